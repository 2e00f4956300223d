//! Spinor fields from and to files.

use std::{ffi::c_char, mem::MaybeUninit};

use twisted_clover::{
    Lattice,
    dynamic::{SharedSpinorWriter, agree},
};
use twisted_clover_io::{ReadOptions, SpinorFile};

use crate::{
    file::{keeping_warnings, path_from, twc_file_format, writing},
    handle::{exclusive, shared},
    lattice::twc_lattice,
    pointer::out,
    precision::twc_precision,
    spinor::twc_spinor,
    split_call::guard_on_all_ranks,
    status::{Outcome, twc_status},
};

/// The header's rules must hold for `path`.
unsafe fn open(lattice: &Lattice, path: *const c_char) -> Outcome<SpinorFile> {
    let options = ReadOptions::new().with_extents(lattice.extents());
    // SAFETY: the header's rules.
    let path = unsafe { path_from(path) };
    agree(lattice, path.and_then(|path| Ok(SpinorFile::open_with(path, &options)?)))
}

/// How many spinors a file holds, which must be on this lattice. A 12 x 12 propagator counts as twelve.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_file_count(
    lattice: *const twc_lattice,
    path: *const c_char,
    count: *mut usize,
) -> twc_status {
    guard_on_all_ranks!([lattice], || {
        // SAFETY: the header's rules.
        let (count, file) =
            unsafe { (out(count, "count")?, open(&shared(lattice, "lattice")?.0, path)?) };
        count.put(file.count())
    })
}

/// Fills a field on all sites from a LIME or NumPy file: its sources with the spinors from `first` on,
/// counting from 0. Checksums are verified, and each rank reads its own part. The values are taken as
/// they are, in the lattice's gamma basis. After a failure the field is as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_read(
    spinor: *mut twc_spinor,
    path: *const c_char,
    first: usize,
) -> twc_status {
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let field = &mut unsafe { exclusive(spinor, "spinor") }?.0;
        // SAFETY: the header's rules.
        let file = unsafe { open(field.lattice(), path) }?;
        let mut fresh = field.zeros_like()?;
        keeping_warnings(|warn| {
            (0..field.shape().sources).try_for_each(|source| {
                fresh.read_source(source, &file, first.saturating_add(source), warn)
            })
        })?;
        *field = fresh;
        Ok(())
    })
}

/// Writes every source of a field on all sites, as it is in the lattice's gamma basis, with numbers in
/// TWC_F64 or TWC_F32. Each rank writes its own part. The file takes its name only when it is whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_write(
    spinor: *const twc_spinor,
    path: *const c_char,
    format: MaybeUninit<twc_file_format>,
    precision: MaybeUninit<twc_precision>,
) -> twc_status {
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let field = &unsafe { shared(spinor, "spinor") }?.0;
        let lattice = field.lattice();
        // SAFETY: the header's rules.
        let (path, format, options) = unsafe { writing(lattice, path, format, precision) }?;
        let count = field.shape().sources;
        let mut writer = SharedSpinorWriter::create(lattice, path, format, count, &options)?;
        writer.append(field)?;
        Ok(writer.finish()?)
    })
}
