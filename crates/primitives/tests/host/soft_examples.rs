//! Single results: the rounding edges, the NaN rules and the helpers.

use twisted_clover_primitives::soft::*;

const fn bits(value: f64) -> u64 {
    value.to_bits()
}

const fn power_of_two(exponent: i32) -> u64 {
    ((1023 + exponent) as u64) << 52
}

const ONE: u64 = bits(1.0);
const INFINITY: u64 = bits(f64::INFINITY);
const MINUS_INFINITY: u64 = bits(f64::NEG_INFINITY);
const MINUS_ZERO: u64 = bits(-0.0);

/// Asserts each result twice: evaluated by the compiler, and at run time.
macro_rules! assert_bits {
    ($($result:expr => $expected:expr,)*) => {$(
        assert_eq!([const { $result }, $result], [$expected; 2], "{}", stringify!($result));
    )*};
}

#[test]
fn results_round_to_nearest_even() {
    assert_bits! {
        add(ONE, power_of_two(-53)) => ONE,
        add(ONE + 1, power_of_two(-53)) => ONE + 2,
        add(bits(0.1), bits(0.2)) => 0x3FD3_3333_3333_3334,
        div(ONE, bits(3.0)) => 0x3FD5_5555_5555_5555,
        sub(0x0010_0000_0000_0000, 1) => 0x000F_FFFF_FFFF_FFFF,
        mul(1, bits(0.5)) => 0,
        mul(3, bits(0.5)) => 2,
        add(bits(f64::MAX), power_of_two(970)) => INFINITY,
        mul_add(ONE + 1, ONE + 1, (ONE + 2) | MINUS_ZERO) => power_of_two(-104),
        mul_add(bits(f64::MAX), bits(2.0), bits(f64::MIN)) => bits(f64::MAX),
        sqrt(bits(2.0)) => bits(std::f64::consts::SQRT_2),
        sqrt(1) => power_of_two(-537),
    }
}

#[test]
fn zeros_and_infinities_keep_their_signs() {
    assert_bits! {
        sub(ONE, ONE) => 0,
        add(MINUS_ZERO, MINUS_ZERO) => MINUS_ZERO,
        mul(MINUS_ZERO, ONE) => MINUS_ZERO,
        div(ONE, MINUS_ZERO) => MINUS_INFINITY,
        div(MINUS_INFINITY, ONE) => MINUS_INFINITY,
        div(ONE, MINUS_INFINITY) => MINUS_ZERO,
        sqrt(MINUS_ZERO) => MINUS_ZERO,
        mul_add(1, 1 | MINUS_ZERO, 0) => MINUS_ZERO,
    }
}

#[test]
fn invalid_operations_give_the_default_nan() {
    assert_bits! {
        sub(INFINITY, INFINITY) => 0x7FF8_0000_0000_0000,
        mul(0, MINUS_INFINITY) => DEFAULT_NAN,
        div(0, MINUS_ZERO) => DEFAULT_NAN,
        div(MINUS_INFINITY, INFINITY) => DEFAULT_NAN,
        mul_add(0, INFINITY, ONE) => DEFAULT_NAN,
        mul_add(ONE, INFINITY, MINUS_INFINITY) => DEFAULT_NAN,
        sqrt(bits(-1.0)) => DEFAULT_NAN,
    }
}

#[test]
fn the_first_signalling_nan_wins_then_the_first_quiet_one() {
    let [quiet, other_quiet] = [0x7FF8_0000_0000_0001, 0xFFF8_0000_0000_0002];
    let [signalling, other_signalling] = [0x7FF0_0000_0000_0002, 0xFFF0_0000_0000_0003];
    let quieted = 0x7FF8_0000_0000_0002;
    for (a, b, chosen) in [
        (quiet, signalling, quieted),
        (signalling, quiet, quieted),
        (signalling, other_signalling, quieted),
        (quiet, other_quiet, quiet),
        (ONE, 0x7FF8_0000_0000_0005, 0x7FF8_0000_0000_0005),
        (other_quiet, INFINITY, other_quiet),
    ] {
        assert_eq!(choose_nan([a, b]), Some(chosen));
        assert_eq!([add, sub, mul, div].map(|operation| operation(a, b)), [chosen; 4]);
        assert_eq!([mul_add(a, b, ONE), mul_add(a, ONE, b), mul_add(ONE, a, b)], [chosen; 3]);
    }
    assert_eq!(sqrt(other_signalling), 0xFFF8_0000_0000_0003);
    assert_eq!(mul_add(0, INFINITY, other_quiet), other_quiet);
    assert_eq!(choose_nan([ONE, INFINITY]), None);
}

#[test]
fn conversions_meet_their_edges() {
    assert_bits! {
        from_u32(u32::MAX) => 0x41EF_FFFF_FFE0_0000,
        from_i32(i32::MIN) => 0xC1E0_0000_0000_0000,
        from_i32(0) => 0,
        from_f32(f32::from_bits(1)) => power_of_two(-149),
        from_f32(f32::from_bits(0x7F80_0001)) => 0x7FF8_0000_2000_0000,
        from_f32(f32::from_bits(0xFFC0_0003)) => 0xFFF8_0000_6000_0000,
        to_f32(0x3690_0000_0000_0000).to_bits() => 0,
        to_f32(0x3690_0000_0000_0001).to_bits() => 1,
        to_f32(0x47EF_FFFF_EFFF_FFFF).to_bits() => 0x7F7F_FFFF,
        to_f32(0x47EF_FFFF_F000_0000).to_bits() => 0x7F80_0000,
        to_f32(0x7FF0_0000_0000_0001).to_bits() => 0x7FC0_0000,
        to_f32(0xFFF0_0000_7FFF_FFFF).to_bits() => 0xFFC0_0003,
    }
}

#[test]
fn integer_helpers_meet_their_edges() {
    assert_bits! {
        leading_zeros_u32(0) => 32,
        leading_zeros_u64(0) => 64,
        leading_zeros_u64(1 << 62) => 1,
        mul_high_u64(u64::MAX, u64::MAX) => u64::MAX - 1,
        mul_high_i64(-1, 1) => -1,
        mul_high_i64(i64::MIN, i64::MIN) => 1 << 62,
        shift_right_sticky(8, 0) => 8,
        shift_right_sticky(8, 2) => 2,
        shift_right_sticky(9, 2) => 3,
        shift_right_sticky(1 << 63, 64) => 1,
        shift_right_sticky(0, u32::MAX) => 0,
    }
}

#[test]
fn round_pack_rounds_carries_and_accepts_anything() {
    assert_bits! {
        round_pack(false, 1023, 1 << 62) => ONE,
        round_pack(false, 1023, 1 << 62 | 0x200) => ONE,
        round_pack(false, 1023, 1 << 62 | 0x201) => ONE + 1,
        round_pack(false, 1023, 1 << 62 | 0x600) => ONE + 2,
        round_pack(false, 1023, u64::MAX >> 1) => bits(2.0),
        round_pack(false, 0, u64::MAX >> 1) => bits(f64::MIN_POSITIVE),
        round_pack(false, 0, 1 << 62) => 1 << 51,
        round_pack(false, 2046, u64::MAX >> 1) => INFINITY,
        round_pack(true, 2047, 1 << 62) => MINUS_INFINITY,
        round_pack(true, 1085, 3) => bits(-3.0),
        round_pack(false, 1085, u64::MAX) => power_of_two(64),
        round_pack(true, i32::MAX, 0) => MINUS_ZERO,
        round_pack(false, i32::MAX, 1) => INFINITY,
        round_pack(false, i32::MIN, u64::MAX) => 0,
    }
}

#[test]
fn the_number_type_behaves_like_f64() {
    let mut value = SoftF64::from(7);
    value += SoftF64::ONE;
    value -= SoftF64::from(2_u32);
    value *= -SoftF64::from(0.5_f32);
    value /= SoftF64::from(8.0);
    assert_eq!(f64::from(value), -0.375);
    assert_eq!(format!("{value:.2} {value:?}"), "-0.38 SoftF64(-0.375)");
    assert_eq!([SoftF64::default().to_bits(), SoftF64::ZERO.to_bits()], [0, 0]);
}
