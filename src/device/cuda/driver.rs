//! Calls to `cust::sys` that keep any error code. Only a launch, and the stream and modules that it
//! takes, go through cust's types.

use std::{
    ffi::{CStr, c_char},
    hint::black_box,
    mem, ptr,
};

use cust::{
    error::CudaError,
    sys::{self, CUresult},
};

use crate::base::error::{Error, Result};

const SUCCESS: i32 = CUresult::CUDA_SUCCESS as i32;

/// A pointer to a function of `cust::sys`. Their enum of results lacks the codes that came after
/// CUDA 11.4, and to receive one of those in it would be undefined behaviour.
pub(super) trait DriverFunction {
    /// A function of the same arguments, with an integer for a result.
    type ReturningInteger;

    fn returning_integer(self) -> Self::ReturningInteger;
}

macro_rules! driver_functions {
    ($(($($argument:ident),*))*) => {$(
        impl<$($argument),*> DriverFunction for unsafe extern "C" fn($($argument),*) -> CUresult {
            type ReturningInteger = unsafe extern "C" fn($($argument),*) -> i32;

            fn returning_integer(self) -> Self::ReturningInteger {
                // SAFETY: the function is C's, where the enum is an `int`. `black_box` keeps the
                // optimiser from seeing the declaration, with its range of results.
                unsafe { mem::transmute::<Self, Self::ReturningInteger>(black_box(self)) }
            }
        }
    )*};
}

driver_functions! {
    (A) (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E) (A, B, C, D, E, F, G, H, I, J, K)
}

/// Calls a function of `cust::sys`, and turns its code into a result.
macro_rules! call {
    (@type_of $argument:expr) => { _ };
    ($function:ident($($argument:expr),* $(,)?)) => {{
        use $crate::device::cuda::driver::{DriverFunction, check};

        let declared: unsafe extern "C" fn($(call!(@type_of $argument)),*) -> _ =
            cust::sys::$function;
        check(stringify!($function), declared.returning_integer()($($argument),*))
    }};
}
pub(super) use call;

pub(super) fn check(operation: &'static str, code: i32) -> Result<()> {
    if code == SUCCESS {
        return Ok(());
    }
    Err(Error::Driver { operation, code, detail: describe(code) })
}

/// An error from one of cust's types, whose own `Display` can panic.
pub(super) fn from_cust(operation: &'static str) -> impl Fn(CudaError) -> Error {
    move |error| {
        let code = error as i32;
        let detail = match error {
            CudaError::UnknownError => "an unknown error, or one that cust has no name for".into(),
            _ => describe(code),
        };
        Error::Driver { operation, code, detail }
    }
}

/// The C string that the driver has written to `buffer`.
pub(super) fn text_in(buffer: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(buffer).map_or(buffer, CStr::to_bytes);
    String::from_utf8_lossy(text).into_owned()
}

fn describe(code: i32) -> String {
    type Declared = unsafe extern "C" fn(CUresult, *mut *const c_char) -> CUresult;
    type OnIntegers = unsafe extern "C" fn(i32, *mut *const c_char) -> i32;

    // SAFETY: as in `returning_integer`; this function also takes a code.
    let get_error_string =
        unsafe { mem::transmute::<Declared, OnIntegers>(black_box(sys::cuGetErrorString)) };
    let mut text = ptr::null();
    // SAFETY: the pointer is valid for the call, and any code may be asked about.
    if unsafe { get_error_string(code, &mut text) } != SUCCESS || text.is_null() {
        return "the driver does not describe this code; it may be the toolkit's link stub".into();
    }
    // SAFETY: the driver has pointed `text` at a static C string.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
