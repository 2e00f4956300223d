use std::num::{NonZeroU32, Wrapping};

use twisted_clover_primitives::functor::*;
use twisted_clover_primitives::same_type;

#[test]
fn comparisons_follow_the_operators() {
    for (a, b, expected) in [
        (1.0, 2.0, [true, true, false, false, false, true]),
        (2.0, 1.0, [false, false, true, true, false, true]),
        (0.0, -0.0, [false, true, false, true, true, false]),
        (f64::NAN, 1.0, [false, false, false, false, false, true]),
        (f64::NAN, f64::NAN, [false, false, false, false, false, true]),
    ] {
        let found = [
            Less.holds(&a, &b),
            LessEqual.holds(&a, &b),
            Greater.holds(&a, &b),
            GreaterEqual.holds(&a, &b),
            EqualTo.holds(&a, &b),
            NotEqualTo.holds(&a, &b),
        ];
        assert_eq!(found, expected, "{a}, {b}");
    }
}

#[test]
fn comparisons_accept_two_types() {
    assert!(EqualTo.holds(&String::from("mu"), "mu"));
}

#[test]
fn arithmetic_stays_in_the_operand_type() {
    assert_eq!([Plus.apply(7, 2), Minus.apply(7, 2), Multiplies.apply(7, 2)], [9, 5, 14]);
    assert_eq!(Plus.apply(Wrapping(200_u8), Wrapping(100)), Wrapping(44));
    assert_eq!(Identity.apply(7), 7);
}

#[test]
fn ties_and_nans_go_first_for_max_and_second_for_min() {
    let nan = f64::NAN;
    for (a, b, largest, smallest) in [
        (1.0, 2.0, 2.0, 1.0),
        (2.0, 1.0, 2.0, 1.0),
        (nan, 1.0, nan, 1.0),
        (1.0, nan, 1.0, nan),
        (0.0, -0.0, 0.0, -0.0),
        (-0.0, 0.0, -0.0, 0.0),
    ] {
        let found = [max(a, b), Maximum.apply(a, b), min(a, b), Minimum.apply(a, b)];
        let expected = [largest, largest, smallest, smallest];
        assert_eq!(found.map(f64::to_bits), expected.map(f64::to_bits), "{a}, {b}");
    }
}

#[test]
fn log2_rounds_up() {
    for (n, log) in [(1, 0), (2, 1), (3, 2), (4, 2), (5, 3), (8, 3), (9, 4), (u32::MAX, 32)] {
        assert_eq!(ceil_log2(NonZeroU32::new(n).unwrap()), log, "{n}");
    }
}

#[test]
fn types_give_constants() {
    type Real = f64;
    const SAME: [bool; 4] = [
        same_type!(Real, f64),
        same_type!(f32, f64),
        same_type!(str, str),
        same_type!(Int<1>, Int<2>),
    ];
    assert_eq!(SAME, [true, false, true, false]);
    assert_eq!((Int::<-3>::VALUE, Log2::<5>::VALUE), (-3, 3));
    assert_eq!(size_of::<(Int<3>, Plus, Maximum, Less, Identity)>(), 0);
}
