//! Gauge fields.

use std::{ffi::c_int, mem::MaybeUninit};

use twisted_clover::{Complex, Lattice, Sites, dynamic::AnyGaugeField};

use crate::{
    array::{Arrays, twc_array, with_views},
    choice::chosen,
    handle::{Handle, destroy, shared},
    lattice::twc_lattice,
    pointer::out,
    precision::twc_precision,
    split_call::{OnLattice, guard_on_all_ranks},
    status::{Outcome, guard, twc_status},
};

/// A 3 x 3 matrix on each link. It never changes.
pub struct twc_gauge(pub(crate) AnyGaugeField);

impl Handle for twc_gauge {}

impl OnLattice for twc_gauge {
    fn lattice(&self) -> &Lattice {
        self.0.lattice()
    }
}

/// The header's rules must hold for the arrays.
unsafe fn link_arrays<'a>(
    lattice: &Lattice,
    arrays: *const twc_array,
    count: usize,
) -> Outcome<Arrays<'a>> {
    let reals = 72 * lattice.local_sites(Sites::All);
    // SAFETY: the header's rules.
    unsafe { Arrays::equal(lattice, arrays, count, reals, 4) }
}

/// A gauge field with a caller's links, in the lattice's convention. `count` is 1, for an array of
/// 72 reals a site, or with TWC_LINKS_DIRECTION_MAJOR also 4, for an array of 18 for each of x, y,
/// z, t. A sign on all the last time links that the convention does not declare is taken off: see
/// twc_gauge_had_boundary_sign.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_import(
    lattice: *const twc_lattice,
    precision: MaybeUninit<twc_precision>,
    arrays: *const twc_array,
    count: usize,
    gauge: *mut *mut twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([lattice], || {
        // SAFETY: the header's rules.
        let lattice = &unsafe { shared(lattice, "lattice") }?.0;
        // SAFETY: the header's rules.
        let (arrays, gauge) =
            unsafe { (link_arrays(lattice, arrays, count)?, out(gauge, "gauge")?) };
        with_views!(read arrays as Complex<R>, |views| {
            let precision = chosen(precision)?;
            let field = match views[..] {
                [x, y, z, t] => AnyGaugeField::import_directions(lattice, precision, [x, y, z, t])?,
                _ => AnyGaugeField::import(lattice, precision, views[0])?,
            };
            gauge.put_handle(twc_gauge(field))
        })
    })
}

/// Writes the links to arrays like those of twc_gauge_import.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_export(
    gauge: *const twc_gauge,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let gauge = &unsafe { shared(gauge, "gauge") }?.0;
        // SAFETY: the header's rules.
        let arrays = unsafe { link_arrays(gauge.lattice(), arrays, count) }?;
        with_views!(write arrays as Complex<R>, |views| match <[_; 4]>::try_from(views) {
            Ok(directions) => Ok(gauge.export_directions(directions)?),
            Err(mut whole) => Ok(gauge.export(whole.remove(0))?),
        })
    })
}

/// Seeded SU(3) links, the same on every device. A roughness of 0 gives the unit field, and 0.35 a
/// plaquette near 0.64.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_random(
    lattice: *const twc_lattice,
    precision: MaybeUninit<twc_precision>,
    seed: u64,
    roughness: f64,
    gauge: *mut *mut twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([lattice], || {
        // SAFETY: the header's rules.
        let (lattice, gauge) = unsafe { (shared(lattice, "lattice")?, out(gauge, "gauge")?) };
        let field = AnyGaugeField::random(&lattice.0, chosen(precision)?, seed, roughness)?;
        gauge.put_handle(twc_gauge(field))
    })
}

/// A copy in another precision, converted on the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_convert(
    gauge: *const twc_gauge,
    precision: MaybeUninit<twc_precision>,
    copy: *mut *mut twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let (gauge, copy) = unsafe { (&shared(gauge, "gauge")?.0, out(copy, "copy")?) };
        copy.put_handle(twc_gauge(gauge.convert(chosen(precision)?)?))
    })
}

/// The mean of Re tr / 3 over all plaquettes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_plaquette(
    gauge: *const twc_gauge,
    plaquette: *mut f64,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let (gauge, result) = unsafe { (&shared(gauge, "gauge")?.0, out(plaquette, "plaquette")?) };
        result.put(gauge.plaquette()?)
    })
}

/// 12 if the links are in SU(3) and so are stored as two rows, and otherwise 18. It is 18, and
/// slower, if they carry phases that the convention does not declare.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_reals_per_link(
    gauge: *const twc_gauge,
    reals: *mut usize,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (gauge, reals) = unsafe { (&shared(gauge, "gauge")?.0, out(reals, "reals")?) };
        reals.put(gauge.reals_per_link())
    })
}

/// Non-zero if the last time links all had determinant -1 when they were imported or read, beyond
/// what the convention declares. That sign has been taken off for good, so that only the operator's
/// boundary condition applies one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_had_boundary_sign(
    gauge: *const twc_gauge,
    had_sign: *mut c_int,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (gauge, had_sign) = unsafe { (&shared(gauge, "gauge")?.0, out(had_sign, "had_sign")?) };
        had_sign.put(gauge.had_boundary_sign().into())
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_destroy(gauge: *mut twc_gauge) {
    // SAFETY: the header's rules.
    unsafe { destroy(gauge) }
}
