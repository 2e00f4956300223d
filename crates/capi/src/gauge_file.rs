//! Gauge fields from files.

use std::{ffi::c_char, mem::MaybeUninit, path::Path};

use twisted_clover::{
    Extents,
    dynamic::{AnyGaugeField, agree},
};
use twisted_clover_io::{GaugeFile, ReadOptions, Warning};

use crate::{
    choice::chosen,
    gauge::twc_gauge,
    handle::shared,
    lattice::{twc_extents, twc_lattice},
    pointer::{place, text},
    precision::twc_precision,
    status::{Outcome, guard, twc_status, twc_status::*},
};

/// The header's rules must hold for `path`.
unsafe fn open(path: *const c_char, extents: Option<Extents>) -> Outcome<GaugeFile> {
    // SAFETY: the header's rules.
    let path = unsafe { text(path, "path") }?.to_str();
    let path = path.map_err(|_| TWC_INVALID_ARGUMENT.because("the path is not UTF-8"))?;
    Ok(GaugeFile::open_with(Path::new(path), &ReadOptions::new().with_extents(extents))?)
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
        // Mismatches are errors here, and the field itself tells of a boundary sign.
        let mut ignore_warning = |_: &Warning| ();
        let field = AnyGaugeField::read(lattice, chosen(precision)?, &file, &mut ignore_warning)?;
        gauge.put_handle(twc_gauge(field))
    })
}
