//! Handles: values that a caller holds by pointer, and that two threads cannot change at once.
//!
//! Each unsafe function here refuses a null or misaligned pointer. Any other must have come from
//! `put_handle`, and the reference that it gives must not outlive the call's `guard`.

use std::ptr;

use crate::{
    claim::{Access, Users},
    pointer::{Place, check},
    status::{Outcome, guard, twc_status::*},
};

/// A type that callers get only from `put_handle`.
pub(crate) trait Handle {}

/// What a handle points to.
struct Slot<T> {
    users: Users,
    value: T,
}

impl<T: Handle> Place<'_, *mut T> {
    pub(crate) fn put_handle(self, value: T) -> Outcome {
        self.put(Box::into_raw(Box::new(Slot { users: Users::default(), value })).cast())
    }
}

/// The handle's slot, if `admit` lets this call use it.
unsafe fn admitted<T: Handle>(
    handle: *const T,
    name: &str,
    admit: impl FnOnce(&Users) -> bool,
) -> Outcome<*mut Slot<T>> {
    let slot = handle.cast::<Slot<T>>().cast_mut();
    check(slot, name)?;
    // SAFETY: the module's contract. The reference leaves out the value, which may be in use.
    if admit(unsafe { &(*slot).users }) {
        return Ok(slot);
    }
    Err(TWC_IN_USE.because(format!("`{name}` is in use by another call")))
}

pub(crate) unsafe fn shared<'a, T: Handle>(handle: *const T, name: &str) -> Outcome<&'a T> {
    // SAFETY: the module's contract; the claim keeps out `destroy` and every call that writes.
    unsafe { Ok(&(*admitted(handle, name, |users| users.claim(Access::Read))?).value) }
}

pub(crate) unsafe fn exclusive<'a, T: Handle>(handle: *mut T, name: &str) -> Outcome<&'a mut T> {
    // SAFETY: the module's contract; the claim keeps out `destroy` and every other use.
    unsafe { Ok(&mut (*admitted(handle, name, |users| users.claim(Access::Change))?).value) }
}

/// An output, and an input unless that is the same handle: Rust allows no second reference to it.
pub(crate) unsafe fn input_and_output<'a, T: Handle>(
    input: *const T,
    output: *mut T,
) -> Outcome<(Option<&'a T>, &'a mut T)> {
    // SAFETY: the module's contract; different handles do not overlap.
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
) -> Outcome<(&'a T, &'a mut T)> {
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
        // SAFETY: the module's contract, and no call has a claim on it.
        unsafe {
            let slot = admitted(handle, "handle", |users| users.enter(Access::Change))?;
            drop(Box::from_raw(slot));
        }
        Ok(())
    });
}
