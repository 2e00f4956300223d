//! Conversions between binary64 and the 32-bit types.

use super::format::{BINARY32, BINARY64, Unpacked};

/// The bits of `value` as a binary64, exactly. Zero gives +0.
#[inline]
pub const fn from_u32(value: u32) -> u64 {
    from_integer(false, value)
}

/// The bits of `value` as a binary64, exactly. Zero gives +0.
#[inline]
pub const fn from_i32(value: i32) -> u64 {
    from_integer(value < 0, value.unsigned_abs())
}

#[inline(always)]
const fn from_integer(negative: bool, magnitude: u32) -> u64 {
    BINARY64.round(Unpacked { negative, exponent: 0, significand: magnitude as u64 })
}

/// The bits of `value` as a binary64, exactly. A NaN keeps its sign and payload, and is quieted.
#[inline(never)]
pub const fn from_f32(value: f32) -> u64 {
    BINARY64.convert(BINARY32, value.to_bits() as u64)
}

/// The `f32` nearest to a binary64. A NaN keeps its sign and top 23 fraction bits, and is quieted.
#[inline(never)]
pub const fn to_f32(bits: u64) -> f32 {
    f32::from_bits(BINARY32.convert(BINARY64, bits) as u32)
}
