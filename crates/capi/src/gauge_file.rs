//! Gauge fields from files.

use std::{ffi::c_char, mem::MaybeUninit, path::Path};

use twisted_clover::{Complex, Extents, GaugeField, Lattice};
use twisted_clover_io::{FilePrecision, GaugeFile, ReadOptions, SubLattice};

use crate::{
    gauge::twc_gauge,
    lattice::{twc_extents, twc_lattice},
    pointer::{place, shared, text},
    precision::{dispatch, new_handle, twc_precision},
    ranks::{agree, whole_checksum},
    status::{Outcome, guard, twc_status, twc_status::*},
};

/// The header's rules must hold for `path`.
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

/// The extents that a gauge file states; TWC_FILE_ERROR if it states none.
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
/// its own part. A boundary sign in the links is taken off: see twc_gauge_had_boundary_sign.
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
        new_handle!(gauge: twc_gauge, LinkPrecision P = precision => {
            GaugeField::<P>::import_file_order(lattice, &read(&file, lattice)?)?
        })
    })
}
