//! Gauge fields.

use std::{ffi::c_int, mem::MaybeUninit};

use twisted_clover::{Complex, GaugeField, Lattice, Sites};

use crate::{
    array::{Arrays, twc_array, with_views},
    lattice::twc_lattice,
    pointer::{destroy, place, shared},
    precision::{Erased, dispatch, new_handle, twc_precision},
    status::{Outcome, guard, twc_status},
};

/// A 3 x 3 matrix on each link. It never changes.
pub struct twc_gauge(pub(crate) Erased);

/// The header's rules must hold for the arrays.
unsafe fn link_arrays<'a>(
    lattice: &Lattice,
    arrays: *const twc_array,
    count: usize,
) -> Outcome<Arrays<'a>> {
    let reals = 72 * lattice.local_sites(Sites::All);
    // SAFETY: the header's rules.
    unsafe { Arrays::equal(lattice, (arrays, count), reals, 4) }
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
    guard(|| {
        // SAFETY: the header's rules.
        let (lattice, arrays, gauge) = unsafe {
            let lattice = &shared(lattice, "lattice")?.0;
            (lattice, link_arrays(lattice, arrays, count)?, place(gauge, "gauge")?)
        };
        with_views!(read arrays as Complex<R>, |views| {
            new_handle!(gauge: twc_gauge, LinkPrecision P = precision => match views[..] {
                [x, y, z, t] => GaugeField::<P>::import_directions(lattice, [x, y, z, t])?,
                _ => GaugeField::<P>::import(lattice, views[0])?,
            })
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
    guard(|| {
        // SAFETY: the header's rules.
        let gauge = &unsafe { shared(gauge, "gauge") }?.0;
        dispatch!(LinkPrecision P = gauge.precision => {
            let gauge = gauge.get::<GaugeField<P>>()?;
            // SAFETY: the header's rules.
            let arrays = unsafe { link_arrays(gauge.lattice(), arrays, count) }?;
            with_views!(write arrays as Complex<R>, |views| match <[_; 4]>::try_from(views) {
                Ok(directions) => Ok(gauge.export_directions(directions)?),
                Err(mut whole) => Ok(gauge.export(whole.remove(0))?),
            })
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
    guard(|| {
        // SAFETY: the header's rules.
        let (lattice, gauge) = unsafe { (shared(lattice, "lattice")?, place(gauge, "gauge")?) };
        new_handle!(gauge: twc_gauge, LinkPrecision P = precision => {
            GaugeField::<P>::random(&lattice.0, seed, roughness)?
        })
    })
}

/// A copy in another precision, converted on the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_convert(
    gauge: *const twc_gauge,
    precision: MaybeUninit<twc_precision>,
    copy: *mut *mut twc_gauge,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (gauge, copy) = unsafe { (&shared(gauge, "gauge")?.0, place(copy, "copy")?) };
        dispatch!(LinkPrecision Q = gauge.precision => {
            let gauge = gauge.get::<GaugeField<Q>>()?;
            new_handle!(copy: twc_gauge, LinkPrecision P = precision => gauge.convert::<P>()?)
        })
    })
}

/// The mean of Re tr / 3 over all plaquettes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_plaquette(
    gauge: *const twc_gauge,
    plaquette: *mut f64,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (gauge, result) =
            unsafe { (&shared(gauge, "gauge")?.0, place(plaquette, "plaquette")?) };
        dispatch!(LinkPrecision P = gauge.precision => {
            result.put(gauge.get::<GaugeField<P>>()?.plaquette()?)
        })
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
        let (gauge, reals) = unsafe { (&shared(gauge, "gauge")?.0, place(reals, "reals")?) };
        dispatch!(LinkPrecision P = gauge.precision => {
            reals.put(gauge.get::<GaugeField<P>>()?.reals_per_link())
        })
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
        let (gauge, had_sign) =
            unsafe { (&shared(gauge, "gauge")?.0, place(had_sign, "had_sign")?) };
        dispatch!(LinkPrecision P = gauge.precision => {
            had_sign.put(gauge.get::<GaugeField<P>>()?.had_boundary_sign().into())
        })
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_destroy(gauge: *mut twc_gauge) {
    // SAFETY: the header's rules.
    unsafe { destroy(gauge) }
}
