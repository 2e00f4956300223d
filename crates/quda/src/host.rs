//! A caller's pointers, as references. Each must be null, or point to as many values as are asked for.

use std::{ffi::c_void, slice};

use crate::failure::{Failure, Outcome};

fn check<T>(name: &'static str, start: *const T) -> Outcome {
    if start.is_null() || !start.is_aligned() {
        return Err(Failure::refused(name, start, "the address of its values"));
    }
    Ok(())
}

pub(crate) unsafe fn values<'a, T>(
    name: &'static str,
    start: *const T,
    count: usize,
) -> Outcome<&'a [T]> {
    check(name, start)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

pub(crate) unsafe fn values_mut<'a, T>(
    name: &'static str,
    start: *mut T,
    count: usize,
) -> Outcome<&'a mut [T]> {
    check(name, start)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { slice::from_raw_parts_mut(start, count) })
}

pub(crate) unsafe fn value<'a, T>(name: &'static str, address: *const T) -> Outcome<&'a T> {
    // SAFETY: the caller's promise.
    Ok(&unsafe { values(name, address, 1) }?[0])
}

pub(crate) unsafe fn value_mut<'a, T>(name: &'static str, address: *mut T) -> Outcome<&'a mut T> {
    // SAFETY: the caller's promise.
    Ok(&mut unsafe { values_mut(name, address, 1) }?[0])
}

/// The arrays of x, y, z and t, whose addresses lie at `table`.
pub(crate) unsafe fn directions<'a, T>(
    name: &'static str,
    table: *mut c_void,
    count: usize,
) -> Outcome<[&'a [T]; 4]> {
    // SAFETY: the caller's promise.
    let [x, y, z, t] =
        unsafe { value(name, table.cast::<[*const T; 4]>())?.map(|it| values(name, it, count)) };
    Ok([x?, y?, z?, t?])
}

/// As [`directions`].
pub(crate) unsafe fn directions_mut<'a, T>(
    name: &'static str,
    table: *mut c_void,
    count: usize,
) -> Outcome<[&'a mut [T]; 4]> {
    // SAFETY: the caller's promise.
    let [x, y, z, t] =
        unsafe { value(name, table.cast::<[*mut T; 4]>())?.map(|it| values_mut(name, it, count)) };
    Ok([x?, y?, z?, t?])
}
