//! Gauge fields.

use std::{ffi::c_char, mem::MaybeUninit, path::Path};

use twisted_clover::{Complex, Extents, GaugeField, Lattice, Sites};
use twisted_clover_io::{FilePrecision, GaugeFile, ReadOptions, SubLattice};

use crate::{
    array::{Arrays, twc_array, with_views},
    choice::chosen,
    lattice::{twc_extents, twc_lattice},
    pointer::{destroy, place, shared, text},
    precision::{Erased, dispatch, twc_precision},
    ranks::{agree, whole_checksum},
    status::{Outcome, guard, twc_status, twc_status::*},
};

/// A 3 x 3 matrix on each link. It never changes.
pub struct twc_gauge(pub(crate) Erased);

/// Makes a handle in a caller's precision, which `$field` knows as `P`.
macro_rules! new_gauge {
    ($place:ident, $precision:ident, $field:expr) => {{
        let precision = chosen($precision)?;
        dispatch!(LinkPrecision P = precision => {
            let field: GaugeField<P> = $field;
            $place.put_handle(twc_gauge(Erased::new(precision, field)))
        })
    }};
}

unsafe fn link_arrays<'a>(
    lattice: &Lattice,
    arrays: *const twc_array,
    count: usize,
) -> Outcome<Arrays<'a>> {
    let reals = 72 * lattice.local_sites(Sites::All);
    // SAFETY: the header's rules.
    unsafe { Arrays::equal(lattice, (arrays, count), reals, 4) }
}

unsafe fn open(path: *const c_char, extents: Option<Extents>) -> Outcome<GaugeFile> {
    // SAFETY: the header's rules.
    let path = unsafe { text(path, "path") }?.to_str();
    let path = path.map_err(|_| TWC_INVALID_ARGUMENT.because("the path is not UTF-8"))?;
    Ok(GaugeFile::open_with(Path::new(path), &ReadOptions::new().with_extents(extents))?)
}

/// This rank's links, verified together with those of the others.
fn read(file: &GaugeFile, lattice: &Lattice) -> Outcome<Vec<Complex<f64>>> {
    if lattice.local_extents() == lattice.extents() {
        return Ok(file.read()?.values);
    }
    let own = file.read_part(SubLattice::new(lattice.origin(), lattice.local_extents()));
    let own = agree(lattice, own.map_err(Into::into))?;
    file.verify_checksum(whole_checksum(lattice, own.checksum))?;
    if file.header_plaquette().is_some() {
        let measured = GaugeField::<f64>::import_file_order(lattice, &own.values)?.plaquette()?;
        file.verify_plaquette(measured, FilePrecision::F64)?;
    }
    Ok(own.values)
}

/// A gauge field with a caller's links, in the lattice's convention. `count` is 1, for an array of
/// 72 reals a site, or with TWC_LINKS_DIRECTION_MAJOR also 4, for an array of 18 for each of x, y,
/// z, t. A sign on all the last time links that the convention does not declare is taken off.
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
            new_gauge!(gauge, precision, match views[..] {
                [x, y, z, t] => GaugeField::import_directions(lattice, [x, y, z, t])?,
                _ => GaugeField::import(lattice, views[0])?,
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

/// The extents that a gauge file states.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_file_extents(
    path: *const c_char,
    extents: *mut twc_extents,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (extents, file) = unsafe { (place(extents, "extents")?, open(path, None)?) };
        extents.put(file.extents().into())
    })
}

/// Reads an ILDG, SciDAC, NERSC, MILC, openQCD, DDalphaAMG or NumPy file, in any convention of the
/// lattice. The checksum and the plaquette are verified where the file has them. Each rank reads
/// its own part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_read(
    lattice: *const twc_lattice,
    precision: MaybeUninit<twc_precision>,
    path: *const c_char,
    gauge: *mut *mut twc_gauge,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (lattice, gauge, file) = unsafe {
            let lattice = &shared(lattice, "lattice")?.0;
            (lattice, place(gauge, "gauge")?, agree(lattice, open(path, Some(lattice.extents())))?)
        };
        new_gauge!(
            gauge,
            precision,
            GaugeField::import_file_order(lattice, &read(&file, lattice)?)?
        )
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
        new_gauge!(gauge, precision, GaugeField::random(&lattice.0, seed, roughness)?)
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
            new_gauge!(copy, precision, gauge.get::<GaugeField<Q>>()?.convert()?)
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

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_destroy(gauge: *mut twc_gauge) {
    // SAFETY: the header's rules.
    unsafe { destroy(gauge) }
}
