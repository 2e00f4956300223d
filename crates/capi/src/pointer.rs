//! From a caller's pointers to references.
//!
//! Each unsafe function here refuses a null or misaligned pointer, and for any other relies on the
//! header's rules: it points to what its type says, and no other thread writes there.

use std::{
    ffi::{CStr, c_char},
    mem::MaybeUninit,
    ptr, slice,
};

use crate::status::{Outcome, guard, twc_status::*};

pub(crate) fn check<T>(pointer: *const T, name: &str) -> Outcome {
    if pointer.is_null() {
        Err(TWC_INVALID_POINTER.because(format!("`{name}` is null")))
    } else if !pointer.is_aligned() {
        Err(TWC_INVALID_POINTER.because(format!("`{name}` is misaligned")))
    } else {
        Ok(())
    }
}

pub(crate) unsafe fn shared<'a, T>(pointer: *const T, name: &str) -> Outcome<&'a T> {
    check(pointer, name)?;
    // SAFETY: the module's contract.
    Ok(unsafe { &*pointer })
}

/// No other reference to the value may exist.
pub(crate) unsafe fn exclusive<'a, T>(pointer: *mut T, name: &str) -> Outcome<&'a mut T> {
    check(pointer, name)?;
    // SAFETY: the module's contract, and the function's.
    Ok(unsafe { &mut *pointer })
}

/// Where a result goes.
pub(crate) unsafe fn place<'a, T>(pointer: *mut T, name: &str) -> Outcome<Place<'a, T>> {
    // SAFETY: the module's contract; the place need not hold a value yet.
    unsafe { exclusive(pointer.cast(), name) }.map(Place)
}

pub(crate) struct Place<'a, T>(&'a mut MaybeUninit<T>);

impl<T> Place<'_, T> {
    pub(crate) fn put(self, value: T) -> Outcome {
        self.0.write(value);
        Ok(())
    }
}

impl<T> Place<'_, *mut T> {
    pub(crate) fn put_handle(self, value: T) -> Outcome {
        self.put(Box::into_raw(Box::new(value)))
    }
}

/// `length` must have been compared with what the call needs.
pub(crate) unsafe fn list<'a, T>(start: *const T, length: usize, name: &str) -> Outcome<&'a [T]> {
    check(start, name)?;
    // SAFETY: the module's contract.
    Ok(unsafe { slice::from_raw_parts(start, length) })
}

pub(crate) unsafe fn text<'a>(start: *const c_char, name: &str) -> Outcome<&'a CStr> {
    check(start, name)?;
    // SAFETY: the module's contract.
    Ok(unsafe { CStr::from_ptr(start) })
}

/// An output, and an input unless that is the same handle: Rust allows no second reference to it.
pub(crate) unsafe fn input_and_output<'a, T>(
    input: *const T,
    output: *mut T,
) -> Outcome<(Option<&'a T>, &'a mut T)> {
    // SAFETY: the module's contract; different handles do not overlap.
    unsafe {
        let input = (!ptr::eq(input, output)).then(|| shared(input, "input")).transpose()?;
        Ok((input, exclusive(output, "output")?))
    }
}

/// An input and an output that must be different handles.
pub(crate) unsafe fn apart<'a, T>(input: *const T, output: *mut T) -> Outcome<(&'a T, &'a mut T)> {
    // SAFETY: the module's contract.
    let (input, output) = unsafe { input_and_output(input, output) }?;
    Ok((input.ok_or_else(|| TWC_OVERLAP.because("this call cannot work in place"))?, output))
}

/// `handle` must have come from `put_handle`, and is not used again.
pub(crate) unsafe fn destroy<T>(handle: *mut T) {
    if handle.is_null() {
        return;
    }
    guard(|| {
        check(handle, "handle")?;
        // SAFETY: the function's contract.
        drop(unsafe { Box::from_raw(handle) });
        Ok(())
    });
}
