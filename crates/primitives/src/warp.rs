//! Moving values between the threads of a warp. Device only; the names follow `cuda_std::warp`.
//!
//! Every function moves any [`Pod`] value with one `shfl.sync` for each 32-bit word. [`exchange`],
//! [`permute`] and [`rotate`] are the operations of [`crate::lanes`] with one lane in each thread:
//! each aligned group of `WIDTH` threads is one vector.
//!
//! # The member mask
//!
//! Bit `i` of `mask` says that lane `i` takes part. The calling lane must be in the mask, and every
//! lane in it that has not exited must make the same call with the same mask. A value read from a
//! lane that takes no part is arbitrary.

use core::arch::asm;

use bytemuck::Pod;

pub use crate::lanes::WARP_SIZE;
use crate::lanes::required_level_bit;
use crate::words::{from_words, word};

/// The member mask of a whole warp.
pub const FULL_MASK: u32 = u32::MAX;

/// The member mask of the first `lanes` lanes: the whole warp for 32 or more.
#[inline(always)]
pub const fn first_lanes_mask(lanes: u32) -> u32 {
    !FULL_MASK.unbounded_shl(lanes)
}

/// The calling thread's place in its warp, from 0 to 31.
#[inline(always)]
pub fn lane_id() -> u32 {
    let lane;
    // SAFETY: this only reads a special register, which never changes in a thread.
    unsafe { asm!("mov.u32 {}, %laneid;", out(reg32) lane, options(pure, nomem, nostack)) };
    lane
}

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident($operand:ident) = $mode:literal, last lane $clamp:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        ///
        /// The warp must keep to the [member mask](self#the-member-mask).
        #[inline(always)]
        pub unsafe fn $name<T: Pod>(mask: u32, value: T, $operand: u32) -> T {
            from_words(|index| {
                let received;
                // SAFETY: the caller keeps to the member mask. The result depends on other
                // threads, so the instruction must not be marked `pure`.
                unsafe {
                    asm!(
                        concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, ", $clamp, ", {};"),
                        out(reg32) received,
                        in(reg32) word(&value, index),
                        in(reg32) $operand,
                        in(reg32) mask,
                        options(nomem, nostack),
                    );
                }
                received
            })
        }
    )*};
}

shuffles! {
    /// The `value` of lane `source` modulo 32.
    shuffle_idx(source) = "idx", last lane 31;
    /// The `value` of the lane `delta` below, for `delta < 32`; the caller's own if there is none.
    shuffle_up(delta) = "up", last lane 0;
    /// The `value` of the lane `delta` above, for `delta < 32`; the caller's own if there is none.
    shuffle_down(delta) = "down", last lane 31;
    /// The `value` of lane `lane_id() ^ lane_bits`, for `lane_bits < 32`.
    shuffle_xor(lane_bits) = "bfly", last lane 31;
}

/// `width`, for `const` blocks, where the panic is a compile error.
const fn required_width(width: usize) -> usize {
    assert!(width.is_power_of_two() && width <= WARP_SIZE as usize, "the width must divide 32");
    width
}

/// This thread's lane of [`Lanes::exchange`](crate::lanes::Lanes::exchange) on `a` and `b`.
///
/// `WIDTH` must divide 32 and `LEVEL` be below its log2, or the call does not compile.
///
/// # Safety
///
/// The warp must keep to the [member mask](self#the-member-mask).
#[inline(always)]
pub unsafe fn exchange<const WIDTH: usize, const LEVEL: usize, T: Pod>(
    mask: u32,
    a: T,
    b: T,
) -> (T, T) {
    let bit = const { required_level_bit(required_width(WIDTH), LEVEL) as u32 };
    let is_low = lane_id() & bit == 0;
    // Choosing between whole values would choose between their addresses, in local memory.
    let choose = |low: T, high: T| -> T {
        from_words(|index| {
            let (low, high) = (word(&low, index), word(&high, index));
            if is_low { low } else { high }
        })
    };
    // The low lane of a pair keeps its `a` and the high lane its `b`, so one trade is enough.
    // SAFETY: the caller keeps to the member mask.
    let received = unsafe { shuffle_xor(mask, choose(b, a), bit) };
    (choose(a, received), choose(received, b))
}

macro_rules! named_levels {
    ($($name:ident = $level:literal),*) => {$(
        #[doc = concat!("[`exchange`] at level ", $level, ".")]
        ///
        /// # Safety
        ///
        /// The warp must keep to the [member mask](self#the-member-mask).
        #[inline(always)]
        pub unsafe fn $name<const WIDTH: usize, T: Pod>(mask: u32, a: T, b: T) -> (T, T) {
            // SAFETY: the caller keeps to the member mask.
            unsafe { exchange::<WIDTH, $level, T>(mask, a, b) }
        }
    )*};
}

named_levels!(exchange0 = 0, exchange1 = 1, exchange2 = 2, exchange3 = 3);

/// This thread's lane of [`Lanes::permute`](crate::lanes::Lanes::permute).
///
/// `WIDTH` must divide 32 and `LEVEL` be below its log2, or the call does not compile.
///
/// # Safety
///
/// The warp must keep to the [member mask](self#the-member-mask).
#[inline(always)]
pub unsafe fn permute<const WIDTH: usize, const LEVEL: usize, T: Pod>(mask: u32, value: T) -> T {
    let bit = const { required_level_bit(required_width(WIDTH), LEVEL) as u32 };
    // SAFETY: the caller keeps to the member mask.
    unsafe { shuffle_xor(mask, value, bit) }
}

/// This thread's lane of [`Lanes::rotate`](crate::lanes::Lanes::rotate).
///
/// `WIDTH` must divide 32, or the call does not compile.
///
/// # Safety
///
/// The warp must keep to the [member mask](self#the-member-mask).
#[inline(always)]
pub unsafe fn rotate<const WIDTH: usize, T: Pod>(mask: u32, value: T, count: u32) -> T {
    let within_group = const { required_width(WIDTH) as u32 - 1 };
    let lane = lane_id();
    let source = (lane & !within_group) | (lane.wrapping_add(count) & within_group);
    // SAFETY: the caller keeps to the member mask.
    unsafe { shuffle_idx(mask, value, source) }
}
