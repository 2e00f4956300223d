//! From a caller's pointers to references.
//!
//! Each unsafe function here refuses a null or misaligned pointer, and for any other relies on the
//! header's rules: it points to what its type says, and no other thread writes there.

use std::{
    cell::Cell,
    ffi::{CStr, c_char},
    mem::MaybeUninit,
    slice,
};

use crate::status::{Outcome, twc_status::*};

pub(crate) fn check<T>(pointer: *const T, name: &str) -> Outcome {
    if pointer.is_null() {
        Err(TWC_INVALID_POINTER.because(format!("`{name}` is null")))
    } else if !pointer.is_aligned() {
        Err(TWC_INVALID_POINTER.because(format!("`{name}` is misaligned")))
    } else {
        Ok(())
    }
}

/// A value that is no handle.
pub(crate) unsafe fn plain<'a, T>(pointer: *const T, name: &str) -> Outcome<&'a T> {
    check(pointer, name)?;
    // SAFETY: the module's contract.
    Ok(unsafe { &*pointer })
}

/// Where a result goes.
pub(crate) unsafe fn out<'a, T>(pointer: *mut T, name: &str) -> Outcome<Out<'a, T>> {
    check(pointer, name)?;
    // SAFETY: the module's contract; the memory need not hold a value yet.
    Ok(Out(unsafe { &mut *pointer.cast() }))
}

pub(crate) struct Out<'a, T>(&'a mut MaybeUninit<T>);

impl<T> Out<'_, T> {
    pub(crate) fn put(self, value: T) -> Outcome {
        self.0.write(value);
        Ok(())
    }
}

/// `length` must have been compared with what the call needs.
pub(crate) unsafe fn list<'a, T>(start: *const T, length: usize, name: &str) -> Outcome<&'a [T]> {
    check(start, name)?;
    // SAFETY: the module's contract.
    Ok(unsafe { slice::from_raw_parts(start, length) })
}

/// Where `length` results go, unless `start` is null. Such arrays may overlap.
pub(crate) unsafe fn optional_out<'a, T>(
    start: *mut T,
    length: usize,
    name: &str,
) -> Outcome<OutArray<'a, T>> {
    if start.is_null() {
        return Ok(OutArray(&[]));
    }
    // SAFETY: the module's contract; the memory need not hold values yet.
    Ok(OutArray(unsafe { list(start.cast_const().cast(), length, name) }?))
}

pub(crate) struct OutArray<'a, T>(&'a [Cell<MaybeUninit<T>>]);

impl<T> OutArray<'_, T> {
    pub(crate) fn fill(self, values: impl Iterator<Item = T>) {
        for (cell, value) in self.0.iter().zip(values) {
            cell.set(MaybeUninit::new(value));
        }
    }
}

pub(crate) unsafe fn text<'a>(start: *const c_char, name: &str) -> Outcome<&'a CStr> {
    check(start, name)?;
    // SAFETY: the module's contract.
    Ok(unsafe { CStr::from_ptr(start) })
}
