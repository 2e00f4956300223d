//! The size of some numbers as a power of two, by which they are scaled without a division.

use bytemuck::{Pod, Zeroable};
use twisted_clover_site::{Real, complex::Vector};

/// The power of two below the largest `|re| + |im|` of some numbers; infinity if one is not finite.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Binade {
    /// The bits of the largest sum. A maximum of bits keeps a NaN, which one of floats would lose.
    bits: u32,
}

impl Binade {
    const EXPONENT: u32 = 0x7F80_0000;

    /// 2⁻¹¹⁰, which also serves smaller numbers, as their own gain would overflow.
    pub(super) const LEAST: Self = Self { bits: 17 << 23 };

    /// Of these numbers and the `values`.
    #[inline(always)]
    pub(super) fn with<const N: usize>(self, values: &Vector<f32, N>) -> Self {
        let mut bits = self.bits;
        for k in 0..N {
            bits = bits.max((Real::abs(values[k].re) + Real::abs(values[k].im)).to_bits());
        }
        Self { bits }
    }

    /// The factor that takes the power to `target`, which is between 4 and 2¹⁶.
    #[inline(always)]
    pub(super) fn gain(self, target: f32) -> f32 {
        f32::from_bits(target.to_bits() + 1.0_f32.to_bits() - (self.bits & Self::EXPONENT))
    }

    /// The reciprocal of [`Self::gain`], for a constant `target`.
    #[inline(always)]
    pub(super) fn step(self, target: f32) -> f32 {
        f32::from_bits(self.bits & Self::EXPONENT) * target.recip()
    }
}

/// The whole warp must make these calls.
#[cfg(target_arch = "nvptx64")]
mod in_a_warp {
    use twisted_clover_primitives::warp::{FULL_MASK, shuffle_idx, shuffle_xor};

    use super::Binade;

    impl Binade {
        /// Of the numbers of `LANES` neighbouring lanes, a power of two.
        #[inline(always)]
        pub(crate) unsafe fn across<const LANES: u32>(self) -> Self {
            let mut bits = self.bits;
            for level in 0..LANES.ilog2() {
                // SAFETY: the whole warp gets here.
                bits = bits.max(unsafe { shuffle_xor(FULL_MASK, bits, 1 << level) });
            }
            Self { bits }
        }

        /// Another lane's.
        #[inline(always)]
        pub(crate) unsafe fn of_lane(self, lane: u32) -> Self {
            // SAFETY: the whole warp gets here.
            Self { bits: unsafe { shuffle_idx(FULL_MASK, self.bits, lane) } }
        }
    }
}
