//! Gauge fields from and to files.

use std::{ffi::c_char, mem::MaybeUninit};

use twisted_clover::{
    Extents,
    dynamic::{AnyGaugeField, agree},
};
use twisted_clover_io::{GaugeFile, ReadOptions};

use crate::{
    choice::chosen,
    file::{keeping_warnings, path_from, twc_file_format, writing},
    gauge::twc_gauge,
    handle::shared,
    lattice::{twc_extents, twc_lattice},
    pointer::out,
    precision::twc_precision,
    split_call::guard_on_all_ranks,
    status::{Outcome, guard, twc_status},
};

/// The header's rules must hold for `path`.
unsafe fn open(path: *const c_char, extents: Option<Extents>) -> Outcome<GaugeFile> {
    // SAFETY: the header's rules.
    let path = unsafe { path_from(path) }?;
    Ok(GaugeFile::open_with(path, &ReadOptions::new().with_extents(extents))?)
}

/// The extents that a gauge file states; TWC_FILE_ERROR if it states none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_file_extents(
    path: *const c_char,
    extents: *mut twc_extents,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (extents, file) = unsafe { (out(extents, "extents")?, open(path, None)?) };
        extents.put(file.extents().into())
    })
}

/// Reads an ILDG, SciDAC, NERSC, MILC, openQCD, DDalphaAMG or NumPy file, in any convention of the
/// lattice. The checksum and the plaquette are verified where the file has them. Each rank reads
/// its own part. A boundary sign in the links is taken off: see twc_gauge_had_boundary_sign.
/// Show twc_last_warnings to the user.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_read(
    lattice: *const twc_lattice,
    precision: MaybeUninit<twc_precision>,
    path: *const c_char,
    gauge: *mut *mut twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([lattice], || {
        // SAFETY: the header's rules.
        let lattice = &unsafe { shared(lattice, "lattice") }?.0;
        // SAFETY: the header's rules.
        let (gauge, file) =
            unsafe { (out(gauge, "gauge")?, agree(lattice, open(path, Some(lattice.extents())))?) };
        let precision = chosen(precision)?;
        let field = keeping_warnings(|warn| AnyGaugeField::read(lattice, precision, &file, warn))?;
        gauge.put_handle(twc_gauge(field))
    })
}

/// Writes the links, without any boundary phases, with numbers in TWC_F64 or TWC_F32. Each rank writes
/// its own part. The file takes its name only when it is whole.
/// Links that were read from a file or made by a heatbath keep their provenance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_write(
    gauge: *const twc_gauge,
    path: *const c_char,
    format: MaybeUninit<twc_file_format>,
    precision: MaybeUninit<twc_precision>,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let field = &unsafe { shared(gauge, "gauge") }?.0;
        // SAFETY: the header's rules.
        let (path, format, options) = unsafe { writing(field.lattice(), path, format, precision) }?;
        Ok(field.write(path, format, &options)?)
    })
}
