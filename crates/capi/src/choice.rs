//! C enums, which may hold any integer.
//!
//! They arrive as `MaybeUninit<E>`: it is passed like `E`, which is what cbindgen writes in the
//! header, but lets Rust assume nothing about the value.

use std::{ffi::c_int, mem::MaybeUninit};

use crate::status::{Outcome, twc_status::*};

/// A C enum, with what each value stands for.
pub(crate) trait Choice: Copy + 'static {
    type Meaning: Clone + 'static;
    const NAME: &str;
    const MEANINGS: &[(Self, Self::Meaning)];

    fn code(self) -> c_int;

    fn standing_for(meaning: &Self::Meaning) -> Option<Self>
    where
        Self::Meaning: PartialEq,
    {
        let found = Self::MEANINGS.iter().find(|(_, known)| known == meaning);
        found.map(|&(choice, _)| choice)
    }

    fn naming(meaning: &Self::Meaning) -> Outcome<MaybeUninit<Self>>
    where
        Self::Meaning: PartialEq,
    {
        let missing = || TWC_INTERNAL_ERROR.because(format!("{} lacks a value", Self::NAME));
        Self::standing_for(meaning).map(MaybeUninit::new).ok_or_else(missing)
    }
}

/// The integer in a caller's enum. It must hold one, as all that come from C do.
pub(crate) fn code_of<C: Choice>(value: MaybeUninit<C>) -> c_int {
    const { assert!(size_of::<C>() == size_of::<c_int>()) };
    // SAFETY: the sizes agree, and this crate makes no uninitialised enum.
    unsafe { std::mem::transmute_copy(&value) }
}

/// What a caller's enum value stands for.
pub(crate) fn chosen<C: Choice>(value: MaybeUninit<C>) -> Outcome<C::Meaning> {
    let code = code_of(value);
    let found = C::MEANINGS.iter().find(|(choice, _)| choice.code() == code);
    let unknown = || TWC_INVALID_ARGUMENT.because(format!("{code} is no {}", C::NAME));
    found.map(|(_, meaning)| meaning.clone()).ok_or_else(unknown)
}

macro_rules! meanings {
    ($choice:ident as $type:ty { $($value:ident => $meaning:expr),* $(,)? }) => {
        impl $crate::choice::Choice for $choice {
            type Meaning = $type;
            const NAME: &str = stringify!($choice);
            const MEANINGS: &[(Self, $type)] = &[$((Self::$value, $meaning)),*];

            fn code(self) -> std::ffi::c_int {
                // A value without a meaning does not compile.
                match self {
                    $(Self::$value)|* => self as _,
                }
            }
        }
    };
}
pub(crate) use meanings;
