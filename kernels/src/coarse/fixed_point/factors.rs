//! The factors of a product in fixed point, and the rounding that both devices share.

use twisted_clover_site::{Arithmetic, Complex};

use crate::layout::patches::{PatchArray, SegmentBatch};

/// The sources that fill the columns of one product on the tensor cores.
pub(in crate::coarse) const GROUP: usize = 4;

/// A patch, and the segment of each source that it multiplies.
#[derive(Clone, Copy)]
pub(crate) struct Factors {
    pub(in crate::coarse) patches: PatchArray,
    pub(in crate::coarse) patch: u32,
    /// Whether the patch is the first to leave the cache.
    #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code))]
    pub(in crate::coarse) is_streamed: bool,
    pub(in crate::coarse) input: SegmentBatch,
    /// The first and the last source.
    pub(in crate::coarse) sources: [u32; 2],
}

/// The code of a segment's [`Binade`](crate::coarse::binade::Binade), such that twice as much fits 16 bits.
pub(super) const BINADE_CODE: f32 = 16383.5;

/// A word whose low half is the integer nearest to `gain value`, in two's complement.
#[inline(always)]
pub(super) fn code(value: f32, gain: f32) -> u32 {
    const THREE_TIMES_TWO_TO_22: f32 = 12_582_912.0;
    Arithmetic::mul_add(value, gain, THREE_TIMES_TWO_TO_22).to_bits()
}

/// The sum over a row, from those of its digits, the highest first.
#[inline(always)]
pub(super) fn joined(digits: usize, sums: [[i32; 2]; 2]) -> Complex<f32> {
    let [high, low] = sums;
    let part = |k: usize| match digits {
        1 => high[k] as f32,
        _ => Arithmetic::mul_add(high[k] as f32, 256.0, low[k] as f32),
    };
    Complex::new(part(0), part(1))
}
