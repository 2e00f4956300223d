use std::num::{NonZeroI32, NonZeroU32};

use proptest::prelude::*;
use twisted_clover_primitives::magic::{Divisor, SignedDivisor};

fn divisor(value: u32) -> Divisor {
    Divisor::new(NonZeroU32::new(value).unwrap())
}

fn neighbours(centre: u32) -> [u32; 5] {
    [-2, -1, 0, 1, 2].map(|offset| centre.wrapping_add_signed(offset))
}

/// The neighbours of `n`, 2^31 and 2^32, and of the multiples of `d` just below those.
fn hard_dividends(n: u32, d: u32) -> impl Iterator<Item = u32> {
    [n, 1 << 31, u32::MAX].into_iter().flat_map(move |n| [n, n - n % d]).flat_map(neighbours)
}

fn assert_divides(n: u32, d: u32) {
    let magic = divisor(d);
    assert_eq!(magic.get(), d);
    for n in hard_dividends(n, d) {
        assert_eq!(magic.div_rem(n), (n / d, n % d), "{n} / {d}");
        assert_eq!((n / magic, n % magic), (n / d, n % d), "{n} / {d}");
    }
}

fn assert_divides_signed(n: i32, d: i32) {
    let magic = SignedDivisor::new(NonZeroI32::new(d).unwrap());
    assert_eq!(magic.get(), d);
    for n in hard_dividends(n.unsigned_abs(), d.unsigned_abs()).map(u32::cast_signed) {
        for n in [n, n.wrapping_neg()] {
            let expected = (n.wrapping_div(d), n.wrapping_rem(d));
            assert_eq!(magic.div_rem(n), expected, "{n} / {d}");
            assert_eq!((n / magic, n % magic), expected, "{n} / {d}");
        }
    }
}

#[test]
fn constants_are_those_of_composable_kernel() {
    // The last column is the first dividend for which a 32-bit sum wraps.
    for (d, multiplier, shift, first_wrap) in [
        (1, 0x0000_0001, 0, None),
        (2, 0x0000_0001, 1, None),
        (3, 0x5555_5556, 2, Some(3_221_225_472)),
        (5, 0x9999_999A, 3, Some(2_684_354_560)),
        (7, 0x2492_4925, 3, Some(3_758_096_384)),
        (24, 0x5555_5556, 5, Some(3_221_225_472)),
        (641, 0x98F6_03FF, 10, Some(2_688_548_864)),
        (1000, 0x0624_DD30, 10, Some(4_194_304_000)),
        (13824, 0x2F68_4BDB, 14, Some(3_623_878_656)),
        ((1 << 30) + 1, 0xFFFF_FFF9, 31, Some(2_147_483_650)),
        ((1 << 31) - 1, 0x0000_0003, 31, Some(4_294_967_294)),
    ] {
        assert_eq!((divisor(d).multiplier(), divisor(d).shift()), (multiplier, shift), "{d}");
        assert_divides(first_wrap.unwrap_or(u32::MAX), d);
    }
}

#[test]
fn powers_of_two_only_shift() {
    for shift in 0..32 {
        assert_eq!((divisor(1 << shift).multiplier(), divisor(1 << shift).shift()), (1, shift));
    }
}

#[test]
fn small_divisors_and_those_near_a_power_of_two_are_exact() {
    let near_powers = (0..=32).flat_map(|shift| neighbours(1_u32.unbounded_shl(shift)));
    for d in (1..5000).chain(near_powers).filter(|&d| d != 0) {
        assert_divides(d, d);
        assert_divides_signed(0, d.cast_signed());
        assert_divides_signed(0, d.cast_signed().wrapping_neg());
    }
}

#[test]
fn division_works_at_compile_time() {
    const UNSIGNED: (u32, u32) = Divisor::constant::<7>().div_rem(100);
    const SIGNED: [i32; 3] = [
        SignedDivisor::constant::<3>().quotient(-7),
        SignedDivisor::constant::<2>().quotient(-7),
        SignedDivisor::constant::<-1>().quotient(i32::MIN),
    ];
    assert_eq!((UNSIGNED, SIGNED), ((14, 2), [-2, -3, i32::MIN]));
}

proptest! {
    #![proptest_config(crate::seeded(50_000))]

    #[test]
    fn unsigned_division_equals_the_operators(n: u32, d: u32, shift in 0..32_u32) {
        assert_divides(n, (d >> shift).max(1));
    }

    #[test]
    fn signed_division_equals_the_operators(n: i32, d: i32, shift in 0..32_u32) {
        assert_divides_signed(n, if d >> shift == 0 { 1 } else { d >> shift });
    }
}
