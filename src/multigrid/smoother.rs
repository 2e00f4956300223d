//! The smoother: a few steps `z += ω (r - Ŝ z)`, with the ω that best remove what the level below leaves.
//!
//! The steps multiply a residual by `p(Ŝ) = Π (1 - ω Ŝ)`. For a typical residual u, the p with `p(0) = 1`
//! and real coefficients that minimises `|p(Ŝ) u|` is a multiple of `Σ c_j (Ŝ - 1)^j`, where
//! `G c = (1, -1, 1, …)` and G is the real part of the Gram matrix of the `(Ŝ - 1)^j u`.

use nalgebra::{DMatrix, DVector};
use num_complex::Complex;

use crate::{
    base::error::Result, field::view::ViewMut, krylov::gram::gram_column, multigrid::level::Level,
};

/// The steps of the smoother within an inverse iteration.
const SET_UP_STEPS: usize = 4;

/// A power of `Ŝ - 1` with less than this part of its squared norm new is mostly rounding.
const DEPENDENT: f64 = 1e-10;

/// The QR algorithm finds eight roots in under 100 steps.
const MOST_QR_STEPS: usize = 1000;

/// The ω of a level, smallest first.
#[derive(Default)]
pub(super) struct Smoother {
    pub(super) in_solves: Vec<Complex<f64>>,
    pub(super) in_set_up: Vec<Complex<f64>>,
}

impl Smoother {
    /// The fields that a fit needs.
    pub(super) fn powers(level: &dyn Level) -> usize {
        level.smoothing_steps().max(SET_UP_STEPS) + 1
    }

    /// The first of `powers` is a typical residual. The others are scratch.
    pub(super) fn fit(level: &mut dyn Level, powers: &mut ViewMut<'_>) -> Result<Self> {
        let count = powers.space().shape.sources;
        let mut gram = DMatrix::zeros(count, count);
        for j in 0..count {
            if j > 0 {
                let [earlier, mut later] = powers.split_sources(j)?;
                let last = earlier.view().source(j - 1)?;
                let mut power = later.source(0)?;
                level.apply(last, &mut power)?;
                power.axpby(-1.0, last, 1.0)?;
            }
            for (k, overlap) in gram_column(powers.view(), j)?.iter().enumerate() {
                gram[(j, k)] = overlap.re;
            }
        }
        let at_most = |steps| (1..=steps).rev().find_map(|degree| omegas(&gram, degree));
        Ok(Self {
            in_solves: at_most(level.smoothing_steps()).unwrap_or_default(),
            in_set_up: at_most(SET_UP_STEPS).unwrap_or_default(),
        })
    }
}

/// The ω of the best p of this degree, from the lower triangle of G. None if the powers that it
/// needs are dependent.
fn omegas(gram: &DMatrix<f64>, degree: usize) -> Option<Vec<Complex<f64>>> {
    let size = degree + 1;
    let cholesky = gram.view((0, 0), (size, size)).cholesky()?;
    let is_new = |j: usize| cholesky.l_dirty()[(j, j)].powi(2) > DEPENDENT * gram[(j, j)];
    if !(0..size).all(is_new) {
        return None;
    }
    let c = cholesky.solve(&DVector::from_fn(size, |j, _| if j % 2 == 0 { 1.0 } else { -1.0 }));
    let companion = DMatrix::from_fn(degree, degree, |i, j| {
        if j + 1 == degree { -c[i] / c[degree] } else { f64::from(i == j + 1) }
    });
    let roots = companion.try_schur(f64::EPSILON, MOST_QR_STEPS)?.complex_eigenvalues();
    let omegas = roots.iter().map(|root| (1.0 + root).inv());
    let mut omegas: Vec<_> = omegas.filter(|omega| omega.is_finite()).collect();
    omegas.sort_by(|a, b| a.norm_sqr().total_cmp(&b.norm_sqr()));
    Some(omegas)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// At the minimum `p(Ŝ) u` is orthogonal to each `Ŝ^k u` with k from 1 to the degree.
    #[test]
    fn the_steps_leave_the_least_residual_on_a_complex_spectrum() {
        let spectrum = || (1..=20).map(|k| 1.0 + Complex::from_polar(0.045 * k as f64, k as f64));
        let overlap = |j, k, s: Complex<f64>| (s - 1.0).powu(j).conj() * (s - 1.0).powu(k);
        let entry = |j, k| spectrum().map(|s| overlap(j as u32, k as u32, s).re).sum();
        let omegas = omegas(&DMatrix::from_fn(5, 5, entry), 4).unwrap();
        let p = |s| omegas.iter().map(|omega| 1.0 - omega * s).product::<Complex<f64>>();
        for k in 1..=4 {
            let slope: f64 = spectrum().map(|s| (s.powu(k).conj() * p(s)).re).sum();
            assert!(slope.abs() < 1e-12, "{slope:e} along power {k}");
        }
    }
}
