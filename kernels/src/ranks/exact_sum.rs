//! Sums of `f64` that no order of addition changes: Kulisch's long accumulator.
//!
//! Each term becomes a fixed-point number that covers the whole range of `f64`, with 32 bits in each
//! word of 64. The words of up to 2^31 terms are added as integers, and the total is rounded once.

use bytemuck::{Pod, Zeroable};

use crate::launch::Thread;

const DIGIT_BITS: u32 = 32;
/// A finite `f64` is a multiple of 2^-1074 below 2^1024.
const DIGITS: usize = 66;
const LOWEST_EXPONENT: i32 = -1074;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// One term, or the word-by-word sum of several.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ExactSum {
    /// Digit k is worth `2^(32 k - 1074)`.
    digits: [i64; DIGITS],
    /// How many terms were +∞, and how many -∞. A NaN counts as both.
    infinities: [i64; 2],
}

impl ExactSum {
    /// Its 64-bit words.
    pub const WORDS: usize = size_of::<Self>() / size_of::<i64>();

    /// Makes this the one term `value`.
    #[inline(always)]
    pub fn set(&mut self, value: f64) {
        for k in 0..DIGITS {
            self.digits[k] = 0;
        }
        self.infinities = [
            (value.is_nan() || value == f64::INFINITY).into(),
            (value.is_nan() || value == f64::NEG_INFINITY).into(),
        ];
        if !value.is_finite() {
            return;
        }
        let bits = value.abs().to_bits();
        // A subnormal number has no hidden bit, and the place of the smallest normal one.
        let place = (bits >> FRACTION_BITS).saturating_sub(1);
        let significand = bits - (place << FRACTION_BITS);
        let (first, shift) = (place as usize / 32 % 64, place as u32 % DIGIT_BITS);
        let upper = significand >> (DIGIT_BITS - shift);
        let digits = [(significand << shift) as u32, upper as u32, (upper >> DIGIT_BITS) as u32];
        let sign = if value < 0.0 { -1 } else { 1 };
        for k in 0..3 {
            self.digits[first + k] = sign * i64::from(digits[k]);
        }
    }

    /// The nearest `f64`, with ties to even.
    #[inline(always)]
    pub fn rounded(&self) -> f64 {
        let Leading { digits: [low, middle, high], rest, place } = self.leading();
        // Two parts that `f64` holds exactly, so that their sum is the only rounding. Half a unit
        // stands for the rest, as it lies far below the last bit that is kept.
        let upper = (high << 16) + (middle >> 16);
        let lower = 2 * (((middle & 0xFFFF) << DIGIT_BITS) + low) + rest;
        let scaled = upper as f64 * power_of_two(49) + lower as f64;
        let exponent = DIGIT_BITS as i32 * (place as i32 - 2) + LOWEST_EXPONENT - 1;
        let finite = scaled * power_of_two(exponent >> 1) * power_of_two((exponent + 1) >> 1);
        match self.infinities {
            [0, 0] => finite,
            [_, 0] => f64::INFINITY,
            [0, _] => f64::NEG_INFINITY,
            _ => f64::NAN,
        }
    }

    /// Carries from the lowest digit up. Digits are left between -2^31 and 2^31, so that the highest
    /// one that is not zero has the sign of the whole.
    #[inline(always)]
    fn leading(&self) -> Leading {
        // Few digits are in use, and finding them first lets a GPU load all at once.
        let (mut first, mut end) = (DIGITS, 0);
        for k in 0..DIGITS {
            if self.digits[k] != 0 {
                (first, end) = (first.min(k), k + 1);
            }
        }
        let mut leading = Leading { digits: [0; 3], rest: 0, place: 0 };
        let mut latest = leading;
        let mut carry = 0;
        for place in first..end + 2 {
            let total = carry + if place < DIGITS { self.digits[place] } else { 0 };
            let digit = i64::from(total as i32);
            carry = (total - digit) >> DIGIT_BITS;
            let [dropped, low, middle] = latest.digits;
            let rest = if dropped == 0 { latest.rest } else { dropped.signum() };
            latest = Leading { digits: [low, middle, digit], rest, place };
            if digit != 0 {
                leading = latest;
            }
        }
        leading
    }
}

/// The three highest digits of a sum, lowest first.
#[derive(Clone, Copy)]
struct Leading {
    digits: [i64; 3],
    /// The sign of all that lies below them.
    rest: i64,
    /// The place of the highest.
    place: usize,
}

/// For an exponent of a normal number.
#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + f64::MAX_EXP - 1) as u64) << FRACTION_BITS)
}

/// The results of a sum, for a kernel that reads each once and so can round it itself.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Totals {
    /// On one rank.
    pub values: *const f64,
    /// On several ranks; otherwise null.
    pub exact: *const ExactSum,
}

impl Totals {
    #[inline(always)]
    pub(crate) unsafe fn get(&self, k: u32) -> f64 {
        // SAFETY: the caller passes a value of the sum, which one of the arrays holds.
        unsafe {
            match self.exact.is_null() {
                true => *self.values.add(k as usize),
                false => (*self.exact.add(k as usize)).rounded(),
            }
        }
    }
}

/// The arguments for rounding sums, with a thread for each.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RoundArgs {
    /// The sums.
    pub sums: *const ExactSum,
    /// Their values.
    pub results: *mut f64,
}

#[inline(always)]
pub(crate) unsafe fn round(args: &RoundArgs, thread: Thread) {
    let k = thread.index as usize;
    // SAFETY: there is a sum and a result for each thread.
    unsafe { args.results.add(k).write((*args.sums.add(k)).rounded()) }
}
