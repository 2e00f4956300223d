//! What the calls on gauge files and spinor files share.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    mem::MaybeUninit,
    path::Path,
};

use twisted_clover::{
    Lattice,
    dynamic::{DynamicError, FileError, PrecisionTag, agree},
};
use twisted_clover_io::{FilePrecision, Format, Warning, WriteOptions};

use crate::{
    choice::{chosen, meanings},
    pointer::text,
    precision::twc_precision,
    status::{Failure, Outcome, c_text, twc_status::*},
};

/// The format of a file that is written.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_file_format {
    /// ILDG with a SciDAC checksum, for links.
    TWC_FILE_ILDG = 2100,
    /// The NERSC archive format, for links.
    TWC_FILE_NERSC = 2101,
    /// A NumPy array, for links or spinors.
    TWC_FILE_NPY = 2102,
    /// LIME as tmLQCD writes it, for spinors.
    TWC_FILE_SCIDAC = 2103,
    /// LIME as QIO reads it, for spinors.
    TWC_FILE_QIO = 2104,
}

meanings!(twc_file_format as Format {
    TWC_FILE_ILDG => Format::Ildg,
    TWC_FILE_NERSC => Format::Nersc,
    TWC_FILE_NPY => Format::Npy,
    TWC_FILE_SCIDAC => Format::Scidac,
    TWC_FILE_QIO => Format::Qio,
});

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        match error {
            FileError::File(error) => error.into(),
            FileError::Import(error) => error.into(),
            FileError::Other(error) => error.into(),
            unknown => TWC_INTERNAL_ERROR.because(unknown),
        }
    }
}

impl From<twisted_clover_io::Error> for Failure {
    fn from(error: twisted_clover_io::Error) -> Self {
        TWC_FILE_ERROR.because(error)
    }
}

/// The header's rules must hold for `path`.
pub(crate) unsafe fn path_from<'a>(path: *const c_char) -> Outcome<&'a Path> {
    // SAFETY: the header's rules.
    let path = unsafe { text(path, "path") }?.to_str();
    path.map(Path::new).map_err(|_| TWC_INVALID_ARGUMENT.because("the path is not UTF-8"))
}

/// The arguments of a write, or an error on every rank. The header's rules must hold for `path`.
pub(crate) unsafe fn writing<'a>(
    lattice: &Lattice,
    path: *const c_char,
    format: MaybeUninit<twc_file_format>,
    precision: MaybeUninit<twc_precision>,
) -> Outcome<(&'a Path, Format, WriteOptions)> {
    // SAFETY: the header's rules.
    let path = unsafe { path_from(path) };
    agree(lattice, path.and_then(|path| Ok((path, chosen(format)?, options_for(precision)?))))
}

#[expect(clippy::wildcard_enum_match_arm, reason = "files have only these precisions")]
fn options_for(precision: MaybeUninit<twc_precision>) -> Outcome<WriteOptions> {
    Ok(WriteOptions::new().with_precision(match chosen(precision)? {
        PrecisionTag::F64 => FilePrecision::F64,
        PrecisionTag::F32 => FilePrecision::F32,
        other => return Err(DynamicError::UnsupportedPrecision(other).into()),
    }))
}

thread_local! {
    static LAST_WARNINGS: RefCell<CString> = RefCell::default();
}

/// Runs `read`, and keeps the warnings that it gives for twc_last_warnings.
pub(crate) fn keeping_warnings<T>(read: impl FnOnce(&mut dyn FnMut(&Warning)) -> T) -> T {
    let mut lines = String::new();
    let outcome = read(&mut |warning| lines += &format!("{warning}\n"));
    // The slot is gone if the caller is an exit handler.
    let _ = LAST_WARNINGS.try_with(|slot| slot.replace(c_text(&lines)));
    outcome
}

/// What was doubtful in the file that this thread last read, a line for each, or "": such as links
/// far from SU(3), in another order of axes, or with open boundaries. Each rank judges its own part.
/// The text stays until the thread's next read.
#[unsafe(no_mangle)]
pub extern "C" fn twc_last_warnings() -> *const c_char {
    LAST_WARNINGS.try_with(|slot| slot.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
