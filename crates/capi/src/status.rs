//! Turning errors and panics into a status and a text.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    fmt,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use twc_status::*;
use twisted_clover::{Error, dynamic::ErrorKind};

/// How a call ended.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum twc_status {
    /// It succeeded.
    TWC_OK = 0,
    /// A number, enum value, struct size, device name, site table or grid of ranks is out of range,
    /// or a link that must be in SU(3) is not.
    TWC_INVALID_ARGUMENT = 1,
    /// A pointer is null, misaligned, or not in the memory that it was said to be in.
    TWC_INVALID_POINTER = 2,
    /// An array has the wrong length, or there is a wrong number of arrays.
    TWC_WRONG_LENGTH = 3,
    /// An output overlaps an input or another output.
    TWC_OVERLAP = 4,
    /// Arguments differ in device, lattice, precision, sites or number of sources, or a setting
    /// differs between ranks.
    TWC_MISMATCH = 5,
    /// A value is NaN, infinite, or too large for its precision, and the text names the site. Or
    /// a whole spinor is too small for its precision.
    TWC_NOT_FINITE = 6,
    /// The site operator has no inverse, or a smeared link no projection. The text names the site.
    TWC_SINGULAR = 7,
    /// A solve ended above its tolerance.
    TWC_NOT_CONVERGED = 8,
    /// The library does not offer this combination.
    TWC_UNSUPPORTED = 9,
    /// There is no such GPU, or the library was built without GPU support.
    TWC_NO_DEVICE = 10,
    /// The device has too little memory.
    TWC_OUT_OF_MEMORY = 11,
    /// The CUDA driver is too old, or failed.
    TWC_DRIVER_ERROR = 12,
    /// A file cannot be read or written, is damaged, or holds another lattice.
    TWC_FILE_ERROR = 13,
    /// The same call failed on another rank.
    TWC_OTHER_RANK = 14,
    /// A fault in the library. The call's outputs may hold anything.
    TWC_INTERNAL_ERROR = 15,
    /// Another call that has not returned is using a handle, and one of the two would change it.
    TWC_IN_USE = 16,
}

pub(crate) struct Failure {
    status: twc_status,
    text: String,
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl twc_status {
    pub(crate) fn because(self, text: impl ToString) -> Failure {
        Failure { status: self, text: text.to_string() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match ErrorKind::from(&error) {
            ErrorKind::InvalidArgument => TWC_INVALID_ARGUMENT,
            ErrorKind::InvalidPointer => TWC_INVALID_POINTER,
            ErrorKind::WrongLength => TWC_WRONG_LENGTH,
            ErrorKind::Overlap => TWC_OVERLAP,
            ErrorKind::Mismatch => TWC_MISMATCH,
            ErrorKind::NotFinite => TWC_NOT_FINITE,
            ErrorKind::Singular => TWC_SINGULAR,
            ErrorKind::NotConverged => TWC_NOT_CONVERGED,
            ErrorKind::Unsupported => TWC_UNSUPPORTED,
            ErrorKind::NoDevice => TWC_NO_DEVICE,
            ErrorKind::OutOfMemory => TWC_OUT_OF_MEMORY,
            ErrorKind::Driver => TWC_DRIVER_ERROR,
            ErrorKind::OtherRank => TWC_OTHER_RANK,
        };
        status.because(error)
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub(crate) fn guard(body: impl FnOnce() -> Outcome) -> twc_status {
    // The default hook prints. A C library has its own copy of Rust's runtime, hook included.
    static SILENCE: Once = Once::new();
    if !cfg!(test) {
        SILENCE.call_once(|| panic::set_hook(Box::new(|_| {})));
    }
    let outcome = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let text = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("unknown");
        Err(TWC_INTERNAL_ERROR.because(format!("a fault in twisted-clover: {text}")))
    });
    let Err(Failure { status, text }) = outcome else { return TWC_OK };
    // The slot is gone if the caller is an exit handler.
    let _ = LAST_ERROR.try_with(|slot| slot.replace(c_text(&text)));
    status
}

pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Why the last call that failed on this thread did, or "" if none has. The text stays until the
/// thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn twc_last_error() -> *const c_char {
    LAST_ERROR.try_with(|slot| slot.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_text_on_its_own_thread() {
        let last_error = || LAST_ERROR.with_borrow(CString::clone);
        assert_eq!(guard(|| panic!("lost\0site")), TWC_INTERNAL_ERROR);
        assert_eq!(guard(|| Ok(())), TWC_OK);
        assert_eq!(last_error(), c"a fault in twisted-clover: lost site");
        assert_eq!(std::thread::spawn(last_error).join().unwrap(), c"");
    }
}
