//! Handles: values that a caller holds by pointer, and that two threads cannot change at once.
//!
//! Each unsafe function here refuses a null or misaligned pointer. Any other must have come from
//! `put_handle`, and not have been destroyed.

use std::{
    ptr,
    sync::{RwLock, RwLockReadGuard, RwLockWriteGuard, TryLockError, TryLockResult},
};

use crate::{
    pointer::{Out, check, plain},
    status::{Outcome, guard, twc_status::*},
};

/// A type that callers get only from `put_handle`. Their pointer is to an `RwLock` around it.
pub(crate) trait Handle {}

impl<T: Handle> Out<'_, *mut T> {
    pub(crate) fn put_handle(self, value: T) -> Outcome {
        self.put(Box::into_raw(Box::new(RwLock::new(value))).cast())
    }
}

/// No call waits for a lock, since a callback would wait for its own caller.
fn granted<G>(attempt: TryLockResult<G>, name: &str) -> Outcome<G> {
    match attempt {
        Ok(lock) => Ok(lock),
        // The call that panicked has returned TWC_INTERNAL_ERROR.
        Err(TryLockError::Poisoned(lock)) => Ok(lock.into_inner()),
        Err(TryLockError::WouldBlock) => {
            Err(TWC_IN_USE.because(format!("`{name}` is in use by another call")))
        }
    }
}

pub(crate) unsafe fn shared<'a, T: Handle>(
    handle: *const T,
    name: &str,
) -> Outcome<RwLockReadGuard<'a, T>> {
    // SAFETY: the module's contract.
    granted(unsafe { plain(handle.cast::<RwLock<T>>(), name) }?.try_read(), name)
}

pub(crate) unsafe fn exclusive<'a, T: Handle>(
    handle: *mut T,
    name: &str,
) -> Outcome<RwLockWriteGuard<'a, T>> {
    // SAFETY: the module's contract.
    granted(unsafe { plain(handle.cast::<RwLock<T>>(), name) }?.try_write(), name)
}

/// An output, and an input unless that is the same handle, which cannot be locked twice.
pub(crate) unsafe fn input_and_output<'a, T: Handle>(
    input: *const T,
    output: *mut T,
) -> Outcome<(Option<RwLockReadGuard<'a, T>>, RwLockWriteGuard<'a, T>)> {
    // SAFETY: the module's contract.
    unsafe {
        let input = (!ptr::eq(input, output)).then(|| shared(input, "input")).transpose()?;
        Ok((input, exclusive(output, "output")?))
    }
}

pub(crate) fn check_apart<T>(input: *const T, output: *mut T) -> Outcome {
    check(output, "output")?;
    if ptr::eq(input, output) {
        return Err(TWC_OVERLAP.because("this call cannot work in place"));
    }
    Ok(())
}

/// An input and an output that must be different handles.
pub(crate) unsafe fn apart<'a, T: Handle>(
    input: *const T,
    output: *mut T,
) -> Outcome<(RwLockReadGuard<'a, T>, RwLockWriteGuard<'a, T>)> {
    check_apart(input, output)?;
    // SAFETY: the module's contract.
    unsafe { Ok((shared(input, "input")?, exclusive(output, "output")?)) }
}

/// Frees a handle, unless a call is using it.
pub(crate) unsafe fn destroy<T: Handle>(handle: *mut T) {
    if handle.is_null() {
        return;
    }
    guard(|| {
        // SAFETY: the module's contract. The lock shows that no call is using the handle.
        unsafe {
            drop(exclusive(handle, "handle")?);
            drop(Box::from_raw(handle.cast::<RwLock<T>>()));
        }
        Ok(())
    });
}
