//! Report an error once: whichever threads fail, the host gets one code and the lowest index.
//!
//! Give a kernel a zeroed [`ErrorSlot`], and have its threads call
//! [`report_error_once!`](crate::report_error_once). Afterwards copy the slot's eight bytes back and
//! pass them to [`Failure::from_bits`]. Reporting does not stop the kernel.

use core::ffi::CStr;
use core::sync::atomic::{AtomicU64, Ordering};

/// What went wrong, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Failure {
    /// What went wrong, in the caller's own numbering.
    pub code: u32,
    /// The element at which it went wrong.
    pub index: u32,
}

impl Failure {
    /// Decodes the bits of an [`ErrorSlot`]; `None` if nothing was reported.
    #[inline]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        if bits == 0 {
            None
        } else {
            Some(Self { code: !bits as u32, index: (!bits >> 32) as u32 })
        }
    }

    /// Complemented, so that the lowest index has the greatest bits and an empty slot the least.
    #[inline(always)]
    fn to_bits(self) -> u64 {
        (!(u64::from(self.index) << 32 | u64::from(self.code))).max(1)
    }
}

/// One 64-bit word that any number of threads report to. All-zero bytes mean "no error".
///
/// ```
/// use twisted_clover_primitives::report::{ErrorSlot, Failure};
///
/// let slot = ErrorSlot::new();
/// slot.report(1, 70);
/// slot.report(2, 41);
/// assert_eq!(slot.take(), Some(Failure { code: 2, index: 41 }));
/// assert_eq!(slot.get(), None);
/// ```
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct ErrorSlot(AtomicU64);

impl ErrorSlot {
    /// A slot with no error.
    #[inline]
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Records a failure. The slot keeps the lowest index, and for that index the lowest code.
    ///
    /// One bit pattern stands for "no error", so code `u32::MAX` at index `u32::MAX` is recorded as
    /// code `u32::MAX - 1`.
    #[inline(always)]
    pub fn report(&self, code: u32, index: u32) {
        self.report_is_first(code, index);
    }

    /// [`report`](Self::report), returning `true` to the one caller that found the slot empty.
    #[inline(always)]
    pub fn report_is_first(&self, code: u32, index: u32) -> bool {
        self.0.fetch_max(Failure { code, index }.to_bits(), Ordering::Relaxed) == 0
    }

    /// [`report`](Self::report), and on the device the first thread to fail prints one line.
    ///
    /// The line has that thread's own code and index, which need not be those that the slot ends
    /// with. Printing gives the kernel a stack frame. The host prints nothing.
    #[inline(always)]
    pub fn report_and_print(&self, code: u32, index: u32, message: &CStr) {
        if self.report_is_first(code, index) {
            print_line(message, Failure { code, index });
        }
    }

    /// The failure kept so far.
    #[inline]
    pub fn get(&self) -> Option<Failure> {
        Failure::from_bits(self.0.load(Ordering::Relaxed))
    }

    /// The failure kept so far, leaving the slot empty.
    #[inline]
    pub fn take(&self) -> Option<Failure> {
        Failure::from_bits(self.0.swap(0, Ordering::Relaxed))
    }
}

#[cfg(target_arch = "nvptx64")]
#[inline(always)]
fn print_line(message: &CStr, Failure { code, index }: Failure) {
    #[repr(C)]
    struct Arguments(*const core::ffi::c_char, u32, u32);

    // The message is an argument, not the format, so that a `%` in it is only text.
    let format = c"%s (code %u, index %u)\n";
    let arguments = Arguments(message.as_ptr(), code, index);
    // SAFETY: both strings end in a nul, and the arguments match the format in order and alignment.
    unsafe { core::arch::nvptx::vprintf(format.as_ptr().cast(), (&raw const arguments).cast()) };
}

#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
fn print_line(_message: &CStr, _failure: Failure) {}

/// Reports `code` and `index` to an [`ErrorSlot`], and with a message prints one line as well.
///
/// See [`ErrorSlot::report`] and [`ErrorSlot::report_and_print`].
///
/// ```
/// use twisted_clover_primitives::report::{ErrorSlot, Failure};
/// use twisted_clover_primitives::report_error_once;
///
/// const SINGULAR: u32 = 2;
/// let slot = ErrorSlot::new();
/// report_error_once!(slot, SINGULAR, 70);
/// report_error_once!(slot, SINGULAR, 41, "singular block");
/// assert_eq!(slot.get(), Some(Failure { code: SINGULAR, index: 41 }));
/// ```
#[macro_export]
macro_rules! report_error_once {
    ($slot:expr, $code:expr, $index:expr $(,)?) => {
        $slot.report($code, $index)
    };
    ($slot:expr, $code:expr, $index:expr, $message:literal $(,)?) => {
        $slot.report_and_print(
            $code,
            $index,
            const {
                let bytes = ::core::concat!($message, "\0").as_bytes();
                match ::core::ffi::CStr::from_bytes_with_nul(bytes) {
                    ::core::result::Result::Ok(message) => message,
                    ::core::result::Result::Err(_) => ::core::panic!("the message holds a nul"),
                }
            },
        )
    };
}
