//! Structs that start with their size, so that a caller may have an older or a newer one.

use std::{marker::PhantomData, ptr, slice};

use crate::{
    pointer::{check, plain},
    status::{Outcome, twc_status::*},
};

/// Members are added eight bytes at a time, so no struct ends in padding or inside a member.
const STEP: usize = 8;
/// A larger size is taken for one that was never set.
const LARGEST: usize = 1024;

/// A `repr(C)` struct that starts with a `usize`, has no padding, and may hold any bytes.
pub(crate) unsafe trait Growing: Copy {}

fn check_size(size: usize, name: &str) -> Outcome<usize> {
    if (STEP..=LARGEST).contains(&size) && size.is_multiple_of(STEP) {
        return Ok(size);
    }
    Err(TWC_INVALID_ARGUMENT.because(format!("the size of `{name}`, {size}, is not its sizeof")))
}

/// The caller's struct must be as long as it says.
unsafe fn stated_size<T: Growing>(theirs: *const T, name: &str) -> Outcome<usize> {
    // SAFETY: the struct starts with its size.
    check_size(*unsafe { plain(theirs.cast::<usize>(), name) }?, name)
}

/// `defaults` with the members that the caller's struct has, if there is one.
pub(crate) unsafe fn read<T: Growing>(theirs: *const T, mut defaults: T, name: &str) -> Outcome<T> {
    if theirs.is_null() {
        return Ok(defaults);
    }
    // SAFETY: the caller's struct is as long as it says, and ours may hold any bytes.
    let unknown = unsafe {
        let size = stated_size(theirs, name)?;
        let known = size.min(size_of::<T>());
        ptr::copy_nonoverlapping(theirs.cast::<u8>(), (&raw mut defaults).cast(), known);
        slice::from_raw_parts(theirs.cast::<u8>().add(known), size - known)
    };
    check_unset(unknown, name)?;
    Ok(defaults)
}

/// Fails unless these bytes of a struct, which mean nothing yet, are zero.
pub(crate) fn check_unset(unknown: &[u8], name: &str) -> Outcome {
    if unknown.iter().any(|&byte| byte != 0) {
        return Err(TWC_UNSUPPORTED.because(format!("`{name}` sets a member of a later version")));
    }
    Ok(())
}

/// A caller's struct that is to be filled in.
pub(crate) struct OutStruct<'a, T> {
    start: *mut T,
    size: usize,
    memory: PhantomData<&'a mut T>,
}

impl<T: Growing> OutStruct<'_, T> {
    /// `size` bytes at `start` must be writable.
    pub(crate) unsafe fn new(start: *mut T, size: usize, name: &str) -> Outcome<Self> {
        check(start, name)?;
        Ok(Self { start, size: check_size(size, name)?, memory: PhantomData })
    }

    /// As [`Self::new`], with the size that the struct states; `None` for null.
    pub(crate) unsafe fn optional(start: *mut T, name: &str) -> Outcome<Option<Self>> {
        // SAFETY: the caller's struct is as long as it says.
        let form = || unsafe { Self::new(start, stated_size(start, name)?, name) };
        (!start.is_null()).then(form).transpose()
    }

    pub(crate) fn fill(self, ours: T) {
        let theirs = self.start.cast::<u8>();
        let known = self.size.min(size_of::<T>());
        // SAFETY: `new` was promised `size` bytes, and the struct starts with its size.
        unsafe {
            theirs.write_bytes(0, self.size);
            ptr::copy_nonoverlapping((&raw const ours).cast(), theirs, known);
            self.start.cast::<usize>().write(self.size);
        }
    }
}
