//! The real types that the algebra runs on.

use core::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;
use twisted_clover_primitives::soft::SoftF64;

/// All that linear algebra needs of a number.
pub trait Arithmetic: Pod + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self> {
    /// 0.
    const ZERO: Self;

    /// `self * b + c`, rounded once.
    fn mul_add(self, b: Self, c: Self) -> Self;
}

/// All that elimination needs. Nothing here branches on a value, so a number may have one for each of
/// several sites.
pub trait Number: Arithmetic + Sub<Output = Self> {
    /// 1.
    const ONE: Self;
    /// Whether it has the digits of an `f64`.
    const IS_DOUBLE: bool;

    /// The copy of a kernel parameter that is already in this precision.
    fn from_scalar(scalar: Scalar) -> Self;

    /// Within 6 % of `1 / self`, from its bits alone.
    fn reciprocal_estimate(self) -> Self;

    /// `1 / self` to about half a unit in the last place, for a positive number well within range.
    ///
    /// A GPU's own division branches to a slow path, and its compiler moves no load across a branch.
    /// Multiply-adds do not branch, and give the same bits on every device.
    #[inline(always)]
    fn reciprocal(self) -> Self {
        let mut estimate = self.reciprocal_estimate();
        for _ in 0..2 {
            let error = (-self).mul_add(estimate, Self::ONE);
            estimate = estimate.mul_add(error.mul_add(error, error), estimate);
        }
        // Each of those steps cubed the error, which leaves 1e-11.
        if Self::IS_DOUBLE {
            estimate = estimate.mul_add((-self).mul_add(estimate, Self::ONE), estimate);
        }
        estimate
    }
}

/// IEEE arithmetic, correctly rounded on every device.
pub trait Real: Number + PartialOrd + Div<Output = Self> {
    /// The distance from 1 to the next number.
    const EPSILON: Self;

    /// The nearest value to `value`.
    fn from_f64(value: f64) -> Self;
    /// The same value, exactly.
    fn to_f64(self) -> f64;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The magnitude.
    fn abs(self) -> Self;
    /// The larger of the two; a NaN only if both are.
    fn larger(self, other: Self) -> Self;
    /// Whether this is neither infinite nor NaN.
    fn is_finite(self) -> bool;

    /// The nearest value in another precision.
    #[inline(always)]
    fn cast<To: Real>(self) -> To {
        To::from_f64(self.to_f64())
    }
}

/// A kernel parameter in both precisions, so that no thread spends time narrowing it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Scalar {
    double: f64,
    single: f32,
}

impl From<f64> for Scalar {
    fn from(double: f64) -> Self {
        Self { double, single: double as f32 }
    }
}

macro_rules! hardware_real {
    ($real:ident, $field:ident, $reciprocal_bits:literal) => {
        impl Arithmetic for $real {
            const ZERO: Self = 0.0;

            #[inline(always)]
            fn mul_add(self, b: Self, c: Self) -> Self {
                core::cfg_select! {
                    // As inline PTX the optimiser cannot see into it, and stencils grow by a tenth.
                    target_arch = "nvptx64" => core::$real::math::mul_add(self, b, c),
                    _ => $real::mul_add(self, b, c),
                }
            }
        }

        impl Number for $real {
            const ONE: Self = 1.0;
            const IS_DOUBLE: bool = size_of::<Self>() == 8;

            #[inline(always)]
            fn from_scalar(scalar: Scalar) -> Self {
                scalar.$field
            }

            #[inline(always)]
            fn reciprocal_estimate(self) -> Self {
                // The bits of a float are nearly its logarithm.
                Self::from_bits($reciprocal_bits.wrapping_sub(self.to_bits()))
            }
        }

        impl Real for $real {
            const EPSILON: Self = $real::EPSILON;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                core::cfg_select! {
                    target_arch = "nvptx64" => core::$real::math::sqrt(self),
                    _ => $real::sqrt(self),
                }
            }

            #[inline(always)]
            fn abs(self) -> Self {
                $real::abs(self)
            }

            #[inline(always)]
            fn larger(self, other: Self) -> Self {
                self.max(other)
            }

            #[inline(always)]
            fn is_finite(self) -> bool {
                $real::is_finite(self)
            }
        }
    };
}

hardware_real!(f64, double, 0x7FDE_6238_0000_0000_u64);
hardware_real!(f32, single, 0x7EF3_11C7_u32);

impl Arithmetic for SoftF64 {
    const ZERO: Self = Self::from_f64(0.0);

    #[inline(always)]
    fn mul_add(self, b: Self, c: Self) -> Self {
        Self::mul_add(self, b, c)
    }
}

impl Number for SoftF64 {
    const ONE: Self = Self::from_f64(1.0);
    const IS_DOUBLE: bool = true;

    #[inline(always)]
    fn from_scalar(scalar: Scalar) -> Self {
        Self::from_f64(scalar.double)
    }

    #[inline(always)]
    fn reciprocal_estimate(self) -> Self {
        Self::from_f64(self.to_f64().reciprocal_estimate())
    }
}

impl Real for SoftF64 {
    const EPSILON: Self = Self::from_f64(f64::EPSILON);

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self::from_f64(value)
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        Self::to_f64(self)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self::sqrt(self)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self::abs(self)
    }

    #[inline(always)]
    fn larger(self, other: Self) -> Self {
        if self < other || self.is_nan() { other } else { self }
    }

    #[inline(always)]
    fn is_finite(self) -> bool {
        Self::is_finite(self)
    }
}
