//! The logarithm, cosine and sine, from multiply-adds alone. Each device's own would differ in the
//! last bit, and a Markov chain would soon make another field of that.

use core::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use crate::{Arithmetic, Complex, Number, complex::quarter_turns};

const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// The series of `atanh(s) / s` in `s²`. What it leaves out is under 1e-18 for `|s| < 0.172`.
const ATANH: [f64; 11] = {
    let mut series = [0.0; 11];
    let mut k = 0;
    while k < series.len() {
        series[k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    series
};

/// The series of `cos x` and of `sin(x) / x` in `x²`. They leave out under 3e-18 for `|x| ≤ π/4`.
const COSINE: [f64; 9] = alternating_inverse_factorials(0);
const SINE: [f64; 9] = alternating_inverse_factorials(1);

/// `(-1)^k / (2 k + first)!`, for a `first` of 0 or 1.
const fn alternating_inverse_factorials(first: usize) -> [f64; 9] {
    let mut series = [1.0; 9];
    let mut k = 1;
    while k < series.len() {
        let n = 2 * k + first;
        series[k] = -series[k - 1] / (n * (n - 1)) as f64;
        k += 1;
    }
    series
}

#[inline(always)]
fn polynomial<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    let mut sum = coefficients[N - 1];
    for k in 1..N {
        sum = Arithmetic::mul_add(sum, x, coefficients[N - 1 - k]);
    }
    sum
}

/// The natural logarithm of a positive normal number, to a few units in the last place.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // x = 2^exponent mantissa, with the mantissa between 1/√2 and √2.
    let bits = x.to_bits() as i64;
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i64) >> MANTISSA_BITS;
    let mantissa = f64::from_bits((bits - (exponent << MANTISSA_BITS)) as u64);

    let s = (mantissa - 1.0) * (mantissa + 1.0).reciprocal();
    let ln_mantissa = 2.0 * s * polynomial(&ATANH, s * s);
    Arithmetic::mul_add(f64::from(exponent as i32), LN_2, ln_mantissa)
}

/// `exp(2 π i turns)`, for `turns` from 0 to 1.
#[inline(always)]
pub fn phase(turns: f64) -> Complex<f64> {
    let nearest_quarter = Arithmetic::mul_add(4.0, turns, 0.5) as u32;
    let angle = FRAC_PI_2 * Arithmetic::mul_add(4.0, turns, -f64::from(nearest_quarter));
    let cosine = polynomial(&COSINE, angle * angle);
    let sine = angle * polynomial(&SINE, angle * angle);
    quarter_turns(nearest_quarter as usize, Complex::new(cosine, sine))
}
