//! A patch of integers times segments that are rounded to 16-bit fixed point.
//!
//! Each segment of each source gets a scale of its own. The sums over a patch are then exact
//! integers, so tensor cores and a CPU's loops give the same bits, whatever else is in the batch.
//! A patch in 16 bits is taken as two of bytes, its high and its low *digits*.

#[cfg(not(target_arch = "nvptx64"))]
mod loops;
pub(super) mod pieces;
#[cfg(target_arch = "nvptx64")]
mod tensor_cores;

#[cfg(not(target_arch = "nvptx64"))]
pub(super) use loops::Sums;
#[cfg(target_arch = "nvptx64")]
pub(super) use tensor_cores::Sums;
use twisted_clover_site::{Arithmetic, Complex};

use crate::layout::patches::{PatchArray, SegmentBatch};

/// The sources that fill the columns of one product on the tensor cores.
pub(super) const GROUP: usize = 4;

/// A patch, and the segment of each source that it multiplies.
#[derive(Clone, Copy)]
pub(crate) struct Factors {
    pub(super) patches: PatchArray,
    pub(super) patch: u32,
    /// Whether the patch is the first to leave the cache.
    #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code))]
    pub(super) is_streamed: bool,
    pub(super) input: SegmentBatch,
    /// The first and the last source.
    pub(super) sources: [u32; 2],
}

/// The code of a segment's [`Binade`](super::binade::Binade), such that twice as much fits 16 bits.
const BINADE_CODE: f32 = 16383.5;

/// Turns four bytes from offset binary into two's complement.
const SIGN_BITS: u32 = 0x8080_8080;

/// A word whose low half is the integer nearest to `gain value`, in two's complement.
#[inline(always)]
fn code(value: f32, gain: f32) -> u32 {
    const THREE_TIMES_TWO_TO_22: f32 = 12_582_912.0;
    Arithmetic::mul_add(value, gain, THREE_TIMES_TWO_TO_22).to_bits()
}

/// The sum over a row, from those of its digits, the highest first.
#[inline(always)]
fn joined(digits: usize, sums: [[i32; 2]; 2]) -> Complex<f32> {
    let [high, low] = sums;
    let part = |k: usize| match digits {
        1 => high[k] as f32,
        _ => Arithmetic::mul_add(high[k] as f32, 256.0, low[k] as f32),
    };
    Complex::new(part(0), part(1))
}
