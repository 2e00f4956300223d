//! The arithmetic operations. Each settles its special cases, computes enough bits of the exact
//! result with a sticky bit below them, and rounds once.
//!
//! They are kept out of line: inlined, they would multiply a kernel's code and registers.

use core::cmp::Ordering;

use super::format::{BINARY64 as F, DEFAULT_NAN, Unpacked, choose_nan};
use super::integer::{mul_high_u64, shift_right_sticky, shift_right_sticky_wide};

/// The bits that rounding needs above the sticky one: the 53 kept, and the half below them.
const ROUNDING_BITS: i32 = 54;

/// `a + b`. Exact cancellation gives +0.
#[inline(never)]
pub const fn add(a: u64, b: u64) -> u64 {
    if let Some(nan) = choose_nan([a, b]) {
        return nan;
    }
    if a == F.negate(b) {
        return if F.is_infinite(a) { DEFAULT_NAN } else { F.zero(false) };
    }
    let (large, small) = if F.magnitude(a) < F.magnitude(b) { (b, a) } else { (a, b) };
    if F.is_infinite(large) || F.is_zero(small) {
        return large;
    }
    let (large, small) = (F.unpack(large), F.unpack(small));
    // Bits are lost only when the exponents are far apart, and then at most one bit cancels.
    let aligned = shift_right_sticky(small.significand, (large.exponent - small.exponent) as u32);
    let significand = if large.negative == small.negative {
        large.significand + aligned
    } else {
        large.significand - aligned
    };
    F.round(Unpacked { significand, ..large })
}

/// `a - b`. A NaN in `b` keeps its sign.
#[inline]
pub const fn sub(a: u64, b: u64) -> u64 {
    add(a, if F.is_nan(b) { b } else { F.negate(b) })
}

/// `a * b`.
#[inline(never)]
pub const fn mul(a: u64, b: u64) -> u64 {
    if let Some(nan) = choose_nan([a, b]) {
        return nan;
    }
    if let Some(product) = special_product(a, b) {
        return product;
    }
    let (a, b) = (F.unpack(a), F.unpack(b));
    let inexact = a.significand.wrapping_mul(b.significand) != 0;
    F.round(Unpacked {
        negative: a.negative != b.negative,
        exponent: a.exponent + b.exponent + 64,
        significand: mul_high_u64(a.significand, b.significand) | inexact as u64,
    })
}

/// The exact product of two numbers, neither a NaN, if one is zero or infinite.
#[inline(always)]
const fn special_product(a: u64, b: u64) -> Option<u64> {
    let negative = F.is_negative(a ^ b);
    match (F.is_zero(a) || F.is_zero(b), F.is_infinite(a) || F.is_infinite(b)) {
        (true, true) => Some(DEFAULT_NAN),
        (true, false) => Some(F.zero(negative)),
        (false, true) => Some(F.infinity(negative)),
        (false, false) => None,
    }
}

/// `a * b + c`, rounded once. Among NaN operands, [`choose_nan`] sees them in that order.
#[inline(never)]
pub const fn mul_add(a: u64, b: u64, c: u64) -> u64 {
    if let Some(nan) = choose_nan([a, b, c]) {
        return nan;
    }
    if let Some(product) = special_product(a, b) {
        return add(product, c);
    }
    if F.is_infinite(c) {
        return c;
    }
    if F.is_zero(c) {
        return mul(a, b);
    }
    let (a, b, c) = (F.unpack(a), F.unpack(b), F.unpack(c));
    let product_negative = a.negative != b.negative;
    let (product_exponent, addend_exponent) = (a.exponent + b.exponent, c.exponent - 62);
    // Both terms lead at bit 124 or 125 and end in at least 20 zeros. So aligning them loses bits
    // only when they are too far apart for more than one bit to cancel.
    let mut product = a.significand as u128 * b.significand as u128;
    let mut addend = (c.significand as u128) << 62;
    let distance = product_exponent.abs_diff(addend_exponent);
    let exponent = if product_exponent < addend_exponent {
        product = shift_right_sticky_wide(product, distance);
        addend_exponent
    } else {
        addend = shift_right_sticky_wide(addend, distance);
        product_exponent
    };
    let (negative, sum) = if product_negative == c.negative {
        (c.negative, product + addend)
    } else if product > addend {
        (product_negative, product - addend)
    } else if product < addend {
        (c.negative, addend - product)
    } else {
        return F.zero(false);
    };
    let excess_bits = u64::BITS.saturating_sub(sum.leading_zeros());
    F.round(Unpacked {
        negative,
        exponent: exponent + excess_bits as i32,
        significand: shift_right_sticky_wide(sum, excess_bits) as u64,
    })
}

/// `a / b`.
#[inline(never)]
pub const fn div(a: u64, b: u64) -> u64 {
    if let Some(nan) = choose_nan([a, b]) {
        return nan;
    }
    // Zeros and infinities divide as they multiply by the reciprocal.
    let reciprocal_class = if F.is_zero(b) || F.is_infinite(b) { b ^ F.infinity(false) } else { b };
    if let Some(quotient) = special_product(a, reciprocal_class) {
        return quotient;
    }
    let (a, b) = (F.unpack(a), F.unpack(b));
    // Long division in base 2, since a GPU has no integer divider. The first digit may be 0, so
    // there is one step more than the bits needed.
    let (mut quotient, mut remainder) = (0, a.significand);
    let mut step = 0;
    while step <= ROUNDING_BITS {
        let fits = remainder >= b.significand;
        quotient = quotient << 1 | fits as u64;
        remainder = (if fits { remainder - b.significand } else { remainder }) << 1;
        step += 1;
    }
    F.round(Unpacked {
        negative: a.negative != b.negative,
        exponent: a.exponent - b.exponent - ROUNDING_BITS - 1,
        significand: quotient << 1 | (remainder != 0) as u64,
    })
}

/// The square root: -0 for -0, and for any value below zero [`DEFAULT_NAN`].
#[inline(never)]
pub const fn sqrt(a: u64) -> u64 {
    if let Some(nan) = choose_nan([a]) {
        return nan;
    }
    if F.is_zero(a) || a == F.infinity(false) {
        return a;
    }
    if F.is_negative(a) {
        return DEFAULT_NAN;
    }
    let a = F.unpack(a);
    // An odd exponent gives a factor of 2 to the significand, so that it can be halved.
    let mut radicand = a.significand << (a.exponent & 1);
    // Each step brings down two bits of the radicand and settles one bit of the root. The first
    // 32 steps give its integer part.
    let (mut root, mut remainder) = (0, 0);
    let mut step = 0;
    while step < ROUNDING_BITS {
        remainder = remainder << 2 | radicand >> 62;
        radicand <<= 2;
        let growth_of_square = root << 2 | 1;
        let fits = remainder >= growth_of_square;
        root = root << 1 | fits as u64;
        remainder = if fits { remainder - growth_of_square } else { remainder };
        step += 1;
    }
    F.round(Unpacked {
        negative: false,
        exponent: (a.exponent >> 1) - (ROUNDING_BITS - 32) - 1,
        significand: root << 1 | (remainder != 0) as u64,
    })
}

/// How `a` compares with `b`: `None` if either is a NaN, and the two zeros are equal.
#[inline]
pub const fn compare(a: u64, b: u64) -> Option<Ordering> {
    if F.is_nan(a) || F.is_nan(b) {
        return None;
    }
    let (a, b) = (rank(a), rank(b));
    Some(if a < b {
        Ordering::Less
    } else if a > b {
        Ordering::Greater
    } else {
        Ordering::Equal
    })
}

/// The place of a number among all binary64 numbers, counted from zero.
#[inline(always)]
const fn rank(bits: u64) -> i64 {
    let magnitude = F.magnitude(bits) as i64;
    if F.is_negative(bits) { -magnitude } else { magnitude }
}
