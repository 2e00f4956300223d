//! The number type, with the operators and method names of `f64`.

use core::cmp::Ordering;
use core::fmt;
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};

use super::format::BINARY64;
use super::{arithmetic, convert};

/// An `f64` whose arithmetic uses no floating-point instruction. It has the layout of an `f64`.
///
/// ```
/// use twisted_clover_primitives::soft::SoftF64;
///
/// let [a, b] = [0.1, 0.2].map(SoftF64::from_f64);
/// assert_eq!((a + b).to_f64(), 0.30000000000000004);
/// assert_eq!(a.mul_add(a, b).sqrt().to_f64(), 0.1_f64.mul_add(0.1, 0.2).sqrt());
/// assert!(a < b);
/// ```
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct SoftF64(u64);

impl SoftF64 {
    /// +0.
    pub const ZERO: Self = Self::from_f64(0.0);
    /// 1.
    pub const ONE: Self = Self::from_f64(1.0);

    /// The number with this binary64 encoding.
    #[inline(always)]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The binary64 encoding.
    #[inline(always)]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The number with the same bits as `value`.
    #[inline(always)]
    pub const fn from_f64(value: f64) -> Self {
        Self(value.to_bits())
    }

    /// The `f64` with the same bits.
    #[inline(always)]
    pub const fn to_f64(self) -> f64 {
        f64::from_bits(self.0)
    }

    /// The nearest `f32`.
    #[inline(always)]
    pub const fn to_f32(self) -> f32 {
        convert::to_f32(self.0)
    }

    /// `self * b + c`, rounded once.
    #[inline(always)]
    #[must_use]
    pub const fn mul_add(self, b: Self, c: Self) -> Self {
        Self(arithmetic::mul_add(self.0, b.0, c.0))
    }

    /// The square root; a NaN below zero.
    #[inline(always)]
    #[must_use]
    pub const fn sqrt(self) -> Self {
        Self(arithmetic::sqrt(self.0))
    }

    /// The value with its sign bit cleared.
    #[inline(always)]
    #[must_use]
    pub const fn abs(self) -> Self {
        Self(BINARY64.magnitude(self.0))
    }

    /// Whether this is neither infinite nor a NaN.
    #[inline(always)]
    pub const fn is_finite(self) -> bool {
        BINARY64.is_finite(self.0)
    }

    /// Whether this is an infinity of either sign.
    #[inline(always)]
    pub const fn is_infinite(self) -> bool {
        BINARY64.is_infinite(self.0)
    }

    /// Whether this is a NaN.
    #[inline(always)]
    pub const fn is_nan(self) -> bool {
        BINARY64.is_nan(self.0)
    }

    /// Whether the sign bit is set, as it is in -0.
    #[inline(always)]
    pub const fn is_sign_negative(self) -> bool {
        BINARY64.is_negative(self.0)
    }
}

macro_rules! impl_operators {
    ($($operator:ident::$method:ident, $assign:ident::$assign_method:ident;)*) => {$(
        impl $operator for SoftF64 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(arithmetic::$method(self.0, other.0))
            }
        }

        impl $assign for SoftF64 {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    )*};
}

impl_operators! {
    Add::add, AddAssign::add_assign;
    Sub::sub, SubAssign::sub_assign;
    Mul::mul, MulAssign::mul_assign;
    Div::div, DivAssign::div_assign;
}

impl Neg for SoftF64 {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(BINARY64.negate(self.0))
    }
}

impl PartialEq for SoftF64 {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        matches!(self.partial_cmp(other), Some(Ordering::Equal))
    }
}

impl PartialOrd for SoftF64 {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        arithmetic::compare(self.0, other.0)
    }
}

macro_rules! impl_from {
    ($($source:ty => $function:path),*) => {$(
        impl From<$source> for SoftF64 {
            #[inline(always)]
            fn from(value: $source) -> Self {
                Self($function(value))
            }
        }
    )*};
}

impl_from!(
    u32 => convert::from_u32,
    i32 => convert::from_i32,
    f32 => convert::from_f32,
    f64 => f64::to_bits
);

impl From<SoftF64> for f64 {
    #[inline(always)]
    fn from(value: SoftF64) -> Self {
        value.to_f64()
    }
}

impl fmt::Debug for SoftF64 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("SoftF64").field(&self.to_f64()).finish()
    }
}

impl fmt::Display for SoftF64 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_f64(), formatter)
    }
}
