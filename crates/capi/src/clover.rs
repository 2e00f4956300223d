//! Clover fields.

use std::mem::MaybeUninit;

use twisted_clover::{CloverParameters, Lattice, Sites, dynamic::AnyCloverField};

use crate::{
    array::{Arrays, twc_array, with_views},
    choice::chosen,
    gauge::twc_gauge,
    handle::{Handle, destroy, shared},
    lattice::{twc_lattice, twc_sites},
    pointer::out,
    precision::twc_precision,
    split_call::{OnLattice, guard_on_all_ranks},
    status::{Outcome, twc_status, twc_status::*},
};

/// The Hermitian clover matrix C of each site, identity included, with its kappa. It never changes.
pub struct twc_clover(pub(crate) AnyCloverField);

impl Handle for twc_clover {}

impl OnLattice for twc_clover {
    fn lattice(&self) -> &Lattice {
        self.0.lattice()
    }
}

/// The header's rules must hold for the arrays.
unsafe fn clover_arrays<'a>(
    lattice: &Lattice,
    arrays: *const twc_array,
    count: usize,
) -> Outcome<Arrays<'a>> {
    let per_site = lattice.convention().clover_packing.reals_per_site();
    let sites = lattice.local_sites(Sites::All);
    let lengths = if count == per_site.len() {
        Ok(per_site.iter().map(|reals| reals * sites).collect())
    } else {
        let text = format!("`count` is {count}, but must be {} in this packing", per_site.len());
        Err(TWC_WRONG_LENGTH.because(text))
    };
    // SAFETY: the header's rules.
    unsafe { Arrays::new(lattice, arrays, lengths) }
}

/// Builds `C = 1 - kappa csw sum_{m<n} g_m g_n F_mn` on the device. For a bare mass m, kappa is
/// 1 / (8 + 2 m).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_clover_from_gauge(
    gauge: *const twc_gauge,
    precision: MaybeUninit<twc_precision>,
    kappa: f64,
    csw: f64,
    clover: *mut *mut twc_clover,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let (gauge, clover) = unsafe { (&shared(gauge, "gauge")?.0, out(clover, "clover")?) };
        let parameters = CloverParameters { kappa, csw };
        let field = AnyCloverField::from_gauge(gauge, chosen(precision)?, parameters)?;
        clover.put_handle(twc_clover(field))
    })
}

/// Any Hermitian blocks, on all sites, in the lattice's convention. `count` is 1, or 2 for Grid's
/// diagonal and triangle; twc_clover_packing gives the lengths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_clover_import(
    lattice: *const twc_lattice,
    precision: MaybeUninit<twc_precision>,
    kappa: f64,
    arrays: *const twc_array,
    count: usize,
    clover: *mut *mut twc_clover,
) -> twc_status {
    guard_on_all_ranks!([lattice], || {
        // SAFETY: the header's rules.
        let lattice = &unsafe { shared(lattice, "lattice") }?.0;
        // SAFETY: the header's rules.
        let (arrays, clover) =
            unsafe { (clover_arrays(lattice, arrays, count)?, out(clover, "clover")?) };
        with_views!(read arrays as R, |views| {
            let precision = chosen(precision)?;
            let field = match views[..] {
                [diagonal, triangle] => {
                    AnyCloverField::import_split(lattice, precision, kappa, diagonal, triangle)?
                }
                _ => AnyCloverField::import(lattice, precision, kappa, views[0])?,
            };
            clover.put_handle(twc_clover(field))
        })
    })
}

/// Writes C, or with a mu `(C² + a²)⁻¹`. The header's rules must hold for the pointers.
unsafe fn export(
    clover: *const twc_clover,
    inverse_at: Option<f64>,
    arrays: *const twc_array,
    count: usize,
) -> Outcome {
    // SAFETY: the header's rules.
    let clover = &unsafe { shared(clover, "clover") }?.0;
    // SAFETY: the header's rules.
    let arrays = unsafe { clover_arrays(clover.lattice(), arrays, count) }?;
    with_views!(write arrays as R, |mut views| {
        match (inverse_at, &mut views[..]) {
            (None, [diagonal, triangle]) => clover.export_split(*diagonal, *triangle)?,
            (None, whole) => clover.export(whole[0])?,
            (Some(mu), [diagonal, triangle]) => {
                clover.export_squared_inverse_split(mu, *diagonal, *triangle)?
            }
            (Some(mu), whole) => clover.export_squared_inverse(mu, whole[0])?,
        }
        Ok(())
    })
}

/// Writes C to arrays like those of twc_clover_import.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_clover_export(
    clover: *const twc_clover,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([clover], || unsafe { export(clover, None, arrays, count) })
}

/// Computes `(C^2 + a^2)^-1` with a = 2 kappa mu, which is QUDA's second clover field, and writes
/// it to arrays like those of twc_clover_import.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_clover_export_squared_inverse(
    clover: *const twc_clover,
    mu: f64,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([clover], || unsafe { export(clover, Some(mu), arrays, count) })
}

/// A copy in another precision, converted on the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_clover_convert(
    clover: *const twc_clover,
    precision: MaybeUninit<twc_precision>,
    copy: *mut *mut twc_clover,
) -> twc_status {
    guard_on_all_ranks!([clover], || {
        // SAFETY: the header's rules.
        let (clover, copy) = unsafe { (&shared(clover, "clover")?.0, out(copy, "copy")?) };
        copy.put_handle(twc_clover(clover.convert(chosen(precision)?)?))
    })
}

/// The sum of `ln det(C^2 + a^2)` over `sites`, with C and a = 2 kappa mu in kappa normalisation.
/// For one flavour, halve it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_clover_log_det(
    clover: *const twc_clover,
    mu: f64,
    sites: MaybeUninit<twc_sites>,
    sum: *mut f64,
) -> twc_status {
    guard_on_all_ranks!([clover], || {
        // SAFETY: the header's rules.
        let (clover, sum) = unsafe { (&shared(clover, "clover")?.0, out(sum, "sum")?) };
        sum.put(clover.log_det(mu, chosen(sites)?)?)
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_clover_destroy(clover: *mut twc_clover) {
    // SAFETY: the header's rules.
    unsafe { destroy(clover) }
}
