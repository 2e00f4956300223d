//! Division by a value known before a kernel starts: a multiplication, an addition and a shift.
//!
//! A GPU has no integer divider, so `/` by a run-time value costs a long instruction sequence. The
//! multiplier and shift here are those of Composable Kernel's `MagicDivision`. Keeping the carry of
//! the addition makes the result exact for every dividend and every divisor.

use core::num::{NonZeroI32, NonZeroU32};
use core::ops::{Div, Rem};

use bytemuck::NoUninit;

use crate::functor::ceil_log2;

/// A non-zero `u32` prepared for fast division. Make it on the host and pass it to a kernel.
///
/// ```
/// use core::num::NonZeroU32;
/// use twisted_clover_primitives::magic::Divisor;
///
/// let extent = Divisor::new(NonZeroU32::new(7).unwrap());
/// assert_eq!((extent.multiplier(), extent.shift()), (0x2492_4925, 3));
/// assert_eq!(extent.div_rem(100), (14, 2));
/// assert_eq!(u32::MAX / extent, u32::MAX / 7);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(C)]
pub struct Divisor {
    divisor: NonZeroU32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    /// Prepares `divisor`. This costs one 64-bit division, so keep it out of kernels.
    #[inline]
    pub const fn new(divisor: NonZeroU32) -> Self {
        let shift = ceil_log2(divisor);
        let wide = divisor.get() as u64;
        // 2^(32 + shift) / divisor has 33 bits. Its top bit is left out here, and `quotient`
        // restores it by adding the dividend.
        let multiplier = ((((1 << shift) - wide) << 32) / wide + 1) as u32;
        Self { divisor, multiplier, shift }
    }

    /// The divisor `D`, prepared at compile time.
    ///
    /// ```
    /// # use twisted_clover_primitives::magic::Divisor;
    /// assert_eq!(Divisor::constant::<24>().div_rem(100), (4, 4));
    /// ```
    ///
    /// Zero does not compile:
    ///
    /// ```compile_fail,E0080
    /// # use twisted_clover_primitives::magic::Divisor;
    /// Divisor::constant::<0>().div_rem(100);
    /// ```
    #[inline]
    pub const fn constant<const D: u32>() -> Self {
        const { Self::new(NonZeroU32::new(D).expect("the divisor is zero")) }
    }

    /// The value divided by.
    #[inline]
    pub const fn get(self) -> u32 {
        self.divisor.get()
    }

    /// `floor(2^32 (2^shift - d) / d) + 1`, for the divisor `d`.
    #[inline]
    pub const fn multiplier(self) -> u32 {
        self.multiplier
    }

    /// `ceil(log2 d)`, from 0 to 32, for the divisor `d`.
    #[inline]
    pub const fn shift(self) -> u32 {
        self.shift
    }

    /// `dividend / self.get()`.
    #[inline]
    pub const fn quotient(self, dividend: u32) -> u32 {
        let high = (dividend as u64 * self.multiplier as u64) >> 32;
        // In 32 bits this sum would wrap for dividends above 2^31.
        ((high + dividend as u64) >> self.shift) as u32
    }

    /// `dividend % self.get()`.
    #[inline]
    pub const fn remainder(self, dividend: u32) -> u32 {
        self.div_rem(dividend).1
    }

    /// The quotient and the remainder.
    #[inline]
    pub const fn div_rem(self, dividend: u32) -> (u32, u32) {
        let quotient = self.quotient(dividend);
        (quotient, dividend - quotient * self.get())
    }
}

/// A non-zero `i32` prepared for fast division that truncates towards zero, as `/` does.
///
/// The one quotient that does not fit, `i32::MIN / -1`, wraps as in [`i32::wrapping_div`].
///
/// ```
/// use twisted_clover_primitives::magic::SignedDivisor;
///
/// assert_eq!(SignedDivisor::constant::<3>().div_rem(-7), (-2, -1));
/// assert_eq!(SignedDivisor::constant::<-2>().div_rem(7), (-3, 1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(C)]
pub struct SignedDivisor {
    divisor: NonZeroI32,
    magnitude: Divisor,
}

impl SignedDivisor {
    /// Prepares `divisor`. This costs one 64-bit division, so keep it out of kernels.
    #[inline]
    pub const fn new(divisor: NonZeroI32) -> Self {
        Self { divisor, magnitude: Divisor::new(divisor.unsigned_abs()) }
    }

    /// The divisor `D`, prepared at compile time. Zero does not compile.
    #[inline]
    pub const fn constant<const D: i32>() -> Self {
        const { Self::new(NonZeroI32::new(D).expect("the divisor is zero")) }
    }

    /// The value divided by.
    #[inline]
    pub const fn get(self) -> i32 {
        self.divisor.get()
    }

    /// `dividend.wrapping_div(self.get())`.
    #[inline]
    pub const fn quotient(self, dividend: i32) -> i32 {
        let magnitude = self.magnitude.quotient(dividend.unsigned_abs()).cast_signed();
        if (dividend < 0) == (self.get() < 0) { magnitude } else { magnitude.wrapping_neg() }
    }

    /// `dividend.wrapping_rem(self.get())`: it has the sign of the dividend.
    #[inline]
    pub const fn remainder(self, dividend: i32) -> i32 {
        self.div_rem(dividend).1
    }

    /// The quotient and the remainder.
    #[inline]
    pub const fn div_rem(self, dividend: i32) -> (i32, i32) {
        let quotient = self.quotient(dividend);
        (quotient, dividend.wrapping_sub(quotient.wrapping_mul(self.get())))
    }
}

macro_rules! impl_operators {
    ($integer:ty, $divisor:ty) => {
        impl Div<$divisor> for $integer {
            type Output = Self;

            #[inline]
            fn div(self, divisor: $divisor) -> Self {
                divisor.quotient(self)
            }
        }

        impl Rem<$divisor> for $integer {
            type Output = Self;

            #[inline]
            fn rem(self, divisor: $divisor) -> Self {
                divisor.remainder(self)
            }
        }
    };
}

impl_operators!(u32, Divisor);
impl_operators!(i32, SignedDivisor);
