//! Reading a caller's members. Each refusal names the member and its value.

use std::{
    ffi::c_int,
    fmt::Debug,
    mem::{self, MaybeUninit},
};

use strum::VariantArray;

use crate::failure::{Failure, Outcome};

/// An enum of C.
pub(crate) trait Choice: Copy + Debug + PartialEq + VariantArray {}

impl<T: Copy + Debug + PartialEq + VariantArray> Choice for T {}

fn code_of<C: Choice>(value: MaybeUninit<C>) -> c_int {
    const { assert!(size_of::<C>() == size_of::<c_int>()) };
    // SAFETY: the sizes agree, and an enum that comes from C holds an integer.
    unsafe { mem::transmute_copy(&value) }
}

/// The constant that a member holds, if it holds one.
pub(crate) fn known<C: Choice>(value: MaybeUninit<C>) -> Option<C> {
    C::VARIANTS.iter().copied().find(|&it| code_of(MaybeUninit::new(it)) == code_of(value))
}

/// What a member's value means, if it is one of those `offered`.
pub(crate) fn meaning<C: Choice, T: Copy>(
    member: &'static str,
    value: MaybeUninit<C>,
    offered: &[(C, T)],
) -> Outcome<T> {
    let constant = known(value);
    let found = offered.iter().find(|(choice, _)| Some(*choice) == constant);
    found.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let names: Vec<_> = offered.iter().map(|(choice, _)| format!("{choice:?}")).collect();
        let wanted = names.join(" or ");
        match constant {
            Some(constant) => Failure::refused(member, constant, wanted),
            None => Failure::refused(member, code_of(value), wanted),
        }
    })
}

pub(crate) fn require_choice<C: Choice>(
    member: &'static str,
    value: MaybeUninit<C>,
    wanted: C,
) -> Outcome {
    meaning(member, value, &[(wanted, ())])
}

pub(crate) fn require<T: Debug + PartialEq>(member: &'static str, value: T, wanted: T) -> Outcome {
    if value == wanted {
        Ok(())
    } else {
        Err(Failure::refused(member, value, format!("{wanted:?}")))
    }
}

/// A real that starts as NaN.
pub(crate) fn set(member: &'static str, value: f64) -> Outcome<f64> {
    if value.is_nan() {
        Err(Failure::Other(format!("{member} has not been set")))
    } else {
        Ok(value)
    }
}

/// A count from `least` to `most`.
pub(crate) fn count(
    member: &'static str,
    value: c_int,
    least: usize,
    most: usize,
) -> Outcome<usize> {
    let in_range = usize::try_from(value).ok().filter(|it| (least..=most).contains(it));
    in_range.ok_or_else(|| Failure::refused(member, value, format!("from {least} to {most}")))
}

/// The most that a count of C can be.
pub(crate) const ANY_COUNT: usize = c_int::MAX as usize;
