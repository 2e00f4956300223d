//! A million cases an operation, against the hardware and against LLVM's APFloat.

use std::fmt::Debug;

use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};
use twisted_clover_primitives::soft::SoftF64;

use crate::soft_cases::{Cases, EDGES};

/// Equal bits, except that each implementation has its own rule for which NaN it gives.
#[track_caller]
fn assert_same(soft: f64, expected: f64, operands: impl Debug) {
    let same = soft.to_bits() == expected.to_bits() || (soft.is_nan() && expected.is_nan());
    assert!(same, "{operands:?} gave {soft:?}, not {expected:?}");
}

fn to_apfloat(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn from_apfloat(value: Double) -> f64 {
    f64::from_bits(value.to_bits() as u64)
}

/// Every combination of signed edge values, then the drawn cases.
fn operands<const N: usize>(draw: fn(&mut Cases) -> [f64; N]) -> impl Iterator<Item = [f64; N]> {
    let edges = [EDGES, EDGES.map(|edge| -edge)].concat();
    let count = edges.len();
    (0..count.pow(N as u32))
        .map(move |case| std::array::from_fn(|i| edges[case / count.pow(i as u32) % count]))
        .chain(Cases::million(draw))
}

fn assert_matches_oracles<const N: usize>(
    draw: fn(&mut Cases) -> [f64; N],
    soft: fn([SoftF64; N]) -> SoftF64,
    hardware: fn([f64; N]) -> f64,
    apfloat: fn([Double; N]) -> Double,
) {
    let (mut subnormals, mut overflows) = (0, 0);
    for operands in operands(draw) {
        let result = soft(operands.map(SoftF64::from_f64)).to_f64();
        assert_same(result, hardware(operands), operands);
        assert_same(result, from_apfloat(apfloat(operands.map(to_apfloat))), operands);
        subnormals += u32::from(result.is_subnormal());
        overflows += u32::from(result.is_infinite() && operands.iter().all(|x| x.is_finite()));
    }
    assert!(subnormals.min(overflows) > 10_000, "{subnormals} subnormals, {overflows} overflows");
}

#[test]
fn add() {
    assert_matches_oracles(Cases::terms, |[a, b]| a + b, |[a, b]| a + b, |[a, b]| (a + b).value);
}

#[test]
fn sub() {
    assert_matches_oracles(Cases::terms, |[a, b]| a - b, |[a, b]| a - b, |[a, b]| (a - b).value);
}

#[test]
fn mul() {
    assert_matches_oracles(Cases::factors, |[a, b]| a * b, |[a, b]| a * b, |[a, b]| (a * b).value);
}

#[test]
fn div() {
    assert_matches_oracles(Cases::fraction, |[a, b]| a / b, |[a, b]| a / b, |[a, b]| (a / b).value);
}

#[test]
fn mul_add() {
    assert_matches_oracles(
        Cases::factors_and_term,
        |[a, b, c]| a.mul_add(b, c),
        |[a, b, c]| a.mul_add(b, c),
        |[a, b, c]| a.mul_add(b, c).value,
    );
}

/// APFloat has no square root, so the second oracle is the definition of correct rounding.
#[test]
fn sqrt() {
    let widen = |value: f64| -> Quad { to_apfloat(value).convert(&mut false).value };
    for [a] in operands(Cases::radicand) {
        let root = SoftF64::from_f64(a).sqrt().to_f64();
        assert_same(root, a.sqrt(), a);
        if root.is_normal() {
            // A midpoint has 54 bits, so its square is exact in binary128.
            let [below, above] = [root.next_down(), root.next_up()].map(|neighbour| {
                let midpoint = (widen(root) + widen(neighbour)).value.scalbn(-1);
                (midpoint * midpoint).value
            });
            assert!(below < widen(a) && widen(a) < above, "{a:?} gave {root:?}");
        }
    }
}

#[test]
fn comparisons_and_classes() {
    for [a, b] in operands(Cases::terms) {
        let [x, y] = [a, b].map(SoftF64::from_f64);
        assert_eq!((x.partial_cmp(&y), x == y), (a.partial_cmp(&b), a == b), "{a:?}, {b:?}");
        assert_eq!(x.partial_cmp(&y), to_apfloat(a).partial_cmp(&to_apfloat(b)), "{a:?}, {b:?}");
        assert_eq!([(-x).to_bits(), x.abs().to_bits()], [(-a).to_bits(), a.abs().to_bits()]);
        assert_eq!(
            [x.is_nan(), x.is_finite(), x.is_infinite(), x.is_sign_negative()],
            [a.is_nan(), a.is_finite(), a.is_infinite(), a.is_sign_negative()],
        );
    }
}

#[test]
fn to_f32() {
    for a in Cases::million(Cases::narrowable) {
        let narrow = f64::from(SoftF64::from_f64(a).to_f32());
        let apfloat: Single = to_apfloat(a).convert(&mut false).value;
        assert_same(narrow, f64::from(a as f32), a);
        assert_same(narrow, f64::from(f32::from_bits(apfloat.to_bits() as u32)), a);
    }
}

#[test]
fn from_32_bit_types() {
    for word in Cases::million(Cases::word) {
        let (signed, float) = (word.cast_signed(), f32::from_bits(word));
        for (soft, hardware, apfloat) in [
            (SoftF64::from(word), f64::from(word), Double::from_u128(word.into())),
            (SoftF64::from(signed), f64::from(signed), Double::from_i128(signed.into())),
            (
                SoftF64::from(float),
                f64::from(float),
                Single::from_bits(word.into()).convert(&mut false),
            ),
        ] {
            assert_same(soft.to_f64(), hardware, word);
            assert_same(soft.to_f64(), from_apfloat(apfloat.value), word);
        }
    }
}
