//! The integer operations beneath the arithmetic.

/// The number of zeros above the highest set bit: 32 for zero.
#[inline(always)]
pub const fn leading_zeros_u32(value: u32) -> u32 {
    value.leading_zeros()
}

/// The number of zeros above the highest set bit: 64 for zero.
#[inline(always)]
pub const fn leading_zeros_u64(value: u64) -> u32 {
    value.leading_zeros()
}

/// The upper 64 bits of the 128-bit unsigned product.
#[inline(always)]
pub const fn mul_high_u64(a: u64, b: u64) -> u64 {
    ((a as u128 * b as u128) >> 64) as u64
}

/// The upper 64 bits of the 128-bit signed product.
#[inline(always)]
pub const fn mul_high_i64(a: i64, b: i64) -> i64 {
    ((a as i128 * b as i128) >> 64) as i64
}

/// `value >> count`, for any `count`, with bit 0 set if a set bit was shifted out.
///
/// This *sticky* bit is all that rounding needs to know about the bits lost.
///
/// ```
/// # use twisted_clover_primitives::soft::shift_right_sticky;
/// assert_eq!(shift_right_sticky(8, 2), 2);
/// assert_eq!(shift_right_sticky(9, 2), 3);
/// assert_eq!(shift_right_sticky(9, 200), 1);
/// ```
#[inline(always)]
pub const fn shift_right_sticky(value: u64, count: u32) -> u64 {
    let kept = value.unbounded_shr(count);
    kept | (kept.unbounded_shl(count) != value) as u64
}

/// [`shift_right_sticky`] for the exact product inside a fused multiply-add.
#[inline(always)]
pub(super) const fn shift_right_sticky_wide(value: u128, count: u32) -> u128 {
    let kept = value.unbounded_shr(count);
    kept | (kept.unbounded_shl(count) != value) as u128
}
