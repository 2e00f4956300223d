//! The smoother: a few steps `z += ω (r - Ŝ z)`, with the ω that best remove what the level below leaves.
//!
//! The steps multiply a residual by `p(Ŝ) = Π (1 - ω Ŝ)`. For a typical residual u, the p with `p(0) = 1`
//! and real coefficients that minimises `|p(Ŝ) u|` follows from the Gram matrix of the `(Ŝ - 1)^j u`.

use std::f64::consts::TAU;

use num_complex::Complex;

use crate::{
    base::error::Result,
    field::view::ViewMut,
    krylov::gram::{Orthonormal, gram_column},
    multigrid::level::Level,
};

/// The steps in a pass of the set-up.
const PASS_STEPS: usize = 4;

/// A power of `Ŝ - 1` with less than this part of its squared norm new is mostly rounding.
const DEPENDENT: f64 = 1e-10;

/// The ω of a level, smallest first.
#[derive(Default)]
pub(super) struct Smoother {
    pub(super) in_solves: Vec<Complex<f64>>,
    pub(super) in_passes: Vec<Complex<f64>>,
}

impl Smoother {
    /// The fields that a fit needs.
    pub(super) fn powers(level: &dyn Level) -> usize {
        level.smoothing_steps().max(PASS_STEPS) + 1
    }

    /// The first of `powers` is a typical residual. The others are scratch.
    pub(super) fn fit(level: &mut dyn Level, powers: &mut ViewMut<'_>) -> Result<Self> {
        let mut orthonormal = Orthonormal::default();
        for j in 0..powers.space().shape.sources {
            if j > 0 {
                let [earlier, mut later] = powers.split_sources(j)?;
                let last = earlier.view().source(j - 1)?;
                let mut power = later.source(0)?;
                level.apply(last, &mut power)?;
                power.axpby(-1.0, last, 1.0)?;
            }
            let gram: Vec<_> =
                gram_column(powers.view(), j)?.iter().map(|it| it.re.into()).collect();
            if orthonormal.push(&gram, DEPENDENT).is_none() {
                break;
            }
        }
        let all = orthonormal.combinations();
        let with_steps = |steps: usize| omegas(&all[..all.len().min(steps + 1)]);
        Ok(Self {
            in_solves: with_steps(level.smoothing_steps()),
            in_passes: with_steps(PASS_STEPS),
        })
    }
}

/// From orthonormal polynomials q in `ζ = Ŝ - 1`: the best p is `Σ q(-1) q(ζ)`, up to a factor.
fn omegas(orthonormal: &[Vec<Complex<f64>>]) -> Vec<Complex<f64>> {
    let mut best = vec![Complex::ZERO; orthonormal.len()];
    for polynomial in orthonormal {
        let at_zero = evaluate(polynomial, -Complex::ONE);
        best.iter_mut().zip(polynomial).for_each(|(sum, term)| *sum += at_zero * term);
    }
    let omegas = roots(&best).into_iter().map(|root| (1.0 + root).inv());
    let mut omegas: Vec<_> = omegas.filter(|omega| omega.is_finite()).collect();
    omegas.sort_by(|a, b| a.norm_sqr().total_cmp(&b.norm_sqr()));
    omegas
}

/// The coefficients begin with the constant.
fn evaluate(coefficients: &[Complex<f64>], at: Complex<f64>) -> Complex<f64> {
    coefficients.iter().rev().fold(Complex::ZERO, |sum, coefficient| sum * at + coefficient)
}

/// By the simultaneous iteration of Weierstrass, Durand and Kerner.
fn roots(coefficients: &[Complex<f64>]) -> Vec<Complex<f64>> {
    const ITERATIONS: usize = 200;
    let Some((leading, lower)) = coefficients.split_last() else { return Vec::new() };
    let degree = lower.len();
    // Off the real axis, which the iteration would never leave.
    let start = |k: usize| Complex::from_polar(0.7, TAU * (k as f64 + 0.3) / degree as f64);
    let mut roots: Vec<_> = (0..degree).map(start).collect();
    for k in (0..degree).cycle().take(ITERATIONS * degree) {
        let root = roots[k];
        let others: Complex<f64> =
            (0..degree).filter(|&j| j != k).map(|j| root - roots[j]).product();
        roots[k] -= evaluate(coefficients, root) / (leading * others);
    }
    roots
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_and_complex_roots_are_found() {
        // (ζ - 2) (ζ² + 2 ζ + 5)
        let found = roots(&[-10.0, 1.0, 0.0, 1.0].map(Complex::from));
        for root in [Complex::new(2.0, 0.0), Complex::new(-1.0, 2.0), Complex::new(-1.0, -2.0)] {
            assert!(found.iter().any(|it| (it - root).norm() < 1e-12), "{found:?}");
        }
    }
}
