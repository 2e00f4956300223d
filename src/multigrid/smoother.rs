//! The smoother: the polynomial p in `K = 1 - Ŝ` that best removes what the level below leaves.
//!
//! `z += q(K) (r - Ŝ z)` multiplies the residual by `p(K)`, where `q = (1 - p) / (1 - K)`. For a typical
//! residual u, the p with `p(1) = 1` and real coefficients that minimises `|p(K) u|` is a multiple of
//! `Σ c_j K^j`, where `G c = (1, 1, …)` and G is the real part of the Gram matrix of the `K^j u`.

use nalgebra::{DMatrix, DVector};

use crate::{
    base::error::Result,
    comm::exchange::Writer,
    field::view::{View, ViewMut},
    multigrid::level::{Level, Step},
};

/// A power of K with less than this part of its squared norm new is mostly rounding.
const DEPENDENT: f64 = 1e-9;

/// The `K^j u` of a typical vector u, as far as a fit needs to know them.
pub(super) struct Powers {
    /// Their norms, over that of u.
    norms: Vec<f64>,
    /// The lower triangle of G, once they are normalised.
    cosines: DMatrix<f64>,
    /// `|u|`.
    pub(super) first_norm: f64,
}

impl Powers {
    /// The first of `vectors` is u. The others are scratch, one for each degree.
    pub(super) fn measure(level: &mut dyn Level, vectors: &mut ViewMut<'_>) -> Result<Self> {
        let count = vectors.space().shape.sources;
        let mut cosines = DMatrix::zeros(count, count);
        let (mut stored_norms, mut norms) = (Vec::<f64>::new(), Vec::<f64>::new());
        for j in 0..count {
            if j > 0 {
                let [earlier, mut later] = vectors.split_sources(j)?;
                let last = earlier.view().source(j - 1)?;
                // Each power is brought back to the size of the first, as binary16 has little range.
                let hops = Some(stored_norms[0] / stored_norms[j - 1]).filter(|it| it.is_finite());
                let step = Step { hops: hops.unwrap_or(0.0), ..Step::K };
                level.step(step, Some(last), last, &mut later.source(0)?)?;
            }
            let overlaps = level.real_overlaps(vectors.view(), j)?;
            stored_norms.push(overlaps[j].sqrt());
            norms.push(norms.last().unwrap_or(&1.0) * stored_norms[j] / stored_norms[0]);
            for (k, overlap) in overlaps.iter().enumerate() {
                cosines[(j, k)] = overlap / (stored_norms[j] * stored_norms[k]);
            }
        }
        Ok(Self { norms, cosines, first_norm: stored_norms[0] })
    }

    /// The powers of a vector that has each u of `parts`, normalised, for a part.
    pub(super) fn joined(parts: &[Self]) -> Self {
        let count = parts.iter().map(|part| part.norms.len()).min().unwrap_or(0);
        let gram = DMatrix::from_fn(count, count, |j, k| {
            let sum = parts.iter().map(|it| it.cosines[(j, k)] * it.norms[j] * it.norms[k]);
            sum.sum::<f64>() / parts.len() as f64
        });
        let norms: Vec<_> = gram.diagonal().iter().map(|square| square.sqrt()).collect();
        let cosines = gram.map_with_location(|j, k, entry| entry / (norms[j] * norms[k]));
        Self { norms, cosines, first_norm: (parts.len() as f64).sqrt() }
    }

    /// The best p up to this degree. If K is too small to leave independent powers, `p = K`.
    pub(super) fn fit(&self, degree: usize) -> Polynomial {
        let best = (1..=degree).rev().find_map(|degree| self.least_squares(degree));
        let (coefficients, reduction) = best.unwrap_or((vec![0.0, 1.0], 0.0));
        // Adding from the top spares q the cancellation in `1 - p`.
        let tails: Vec<f64> =
            (1..coefficients.len()).map(|j| coefficients[j..].iter().sum()).collect();
        Polynomial { p: self.horner(&coefficients), q: self.horner(&tails), reduction }
    }

    /// The coefficients of the best p of this degree, and `|p(K) u| / |u|`. None if the powers that it
    /// needs are dependent.
    fn least_squares(&self, degree: usize) -> Option<(Vec<f64>, f64)> {
        let size = degree + 1;
        let cholesky = self.cosines.view((0, 0), (size, size)).cholesky()?;
        let reciprocals = DVector::from_fn(size, |j, _| self.norms[j].recip());
        let coefficients = cholesky.solve(&reciprocals).component_mul(&reciprocals);
        let at_one = coefficients.sum();
        let is_new = |j: usize| cholesky.l_dirty()[(j, j)].powi(2) > DEPENDENT;
        ((0..size).all(is_new) && at_one.is_normal())
            .then(|| (coefficients.iter().map(|c| c / at_one).collect(), at_one.sqrt().recip()))
    }

    /// Horner's rule `d = c_j v + K d`, with each d scaled to about the size of v.
    fn horner(&self, coefficients: &[f64]) -> Horner {
        let coefficient = |j: usize| coefficients.get(j).copied().unwrap_or(0.0);
        let degree = (coefficients.len() - 1).max(2);
        let size = |j: usize| match j {
            0 => 1.0,
            _ if j == degree => coefficient(j),
            _ => {
                let terms = coefficients.iter().skip(j).zip(&self.norms);
                terms.map(|(c, norm)| c.abs() * norm).fold(f64::MIN_POSITIVE, f64::max)
            }
        };
        let step = |j: usize| Step {
            hops: size(j + 1) / size(j),
            x: coefficient(j) / size(j),
            old: 0.0,
            writer: Writer::HaloQueue,
        };
        Horner {
            first: step(degree - 1),
            middle: (1..degree - 1).rev().map(step).collect(),
            last: step(0),
        }
    }
}

/// The steps that apply a polynomial in K to a vector v, each of which has v for its x.
#[derive(Clone)]
struct Horner {
    /// Its input is v too.
    first: Step,
    middle: Vec<Step>,
    last: Step,
}

impl Horner {
    fn all_but_last(
        &self,
        level: &mut dyn Level,
        writer: Writer,
        v: View<'_>,
        d: &mut ViewMut<'_>,
    ) -> Result<()> {
        level.step(Step { writer, ..self.first }, Some(v), v, d)?;
        self.middle.iter().try_for_each(|&step| level.step(step, None, v, d))
    }
}

#[derive(Clone)]
pub(super) struct Polynomial {
    p: Horner,
    q: Horner,
    /// `|p(K) u| / |u|`, for the u that it was fitted to.
    pub(super) reduction: f64,
}

impl Default for Polynomial {
    /// `p = K`.
    fn default() -> Self {
        Powers { norms: vec![1.0; 2], cosines: DMatrix::zeros(0, 0), first_norm: 1.0 }.fit(0)
    }
}

/// `r -= Ŝ z`.
pub(super) fn subtract_image(
    level: &mut dyn Level,
    z: View<'_>,
    r: &mut ViewMut<'_>,
) -> Result<()> {
    level.step(Step { x: -1.0, old: 1.0, ..Step::K }, Some(z), z, r)
}

impl Polynomial {
    /// A multiple that [`Self::relax`] can apply again and again, within the range of binary16.
    pub(super) fn keeping_norms(mut self) -> Self {
        let factor = self.reduction.recip();
        self.p.last.hops *= factor;
        self.p.last.x *= factor;
        self
    }

    /// `vectors = p(K) vectors`, which leaves their low modes.
    pub(super) fn relax(
        &self,
        level: &mut dyn Level,
        vectors: &mut ViewMut<'_>,
        scratch: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.p.all_but_last(level, Writer::Any, vectors.view(), scratch)?;
        let last = self.p.last;
        level.step(
            Step { x: 0.0, old: last.x, ..last },
            Some(scratch.view()),
            scratch.view(),
            vectors,
        )
    }

    /// `z = q(K) r`, which is what smoothing makes of `z = 0`.
    pub(super) fn solve(
        &self,
        level: &mut dyn Level,
        r: View<'_>,
        z: &mut ViewMut<'_>,
        direction: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.q.all_but_last(level, Writer::Any, r, direction)?;
        level.step(self.q.last, Some(direction.view()), r, z)
    }

    /// Smooths z as a solution for r, but for the last step, which it gives. That step's input is
    /// `direction`, its x is r, which this has overwritten, and its output is z.
    pub(super) fn smooth(
        &self,
        level: &mut dyn Level,
        r: &mut ViewMut<'_>,
        z: View<'_>,
        direction: &mut ViewMut<'_>,
    ) -> Result<Step> {
        subtract_image(level, z, r)?;
        self.q.all_but_last(level, Writer::HaloQueue, r.view(), direction)?;
        Ok(Step { old: 1.0, ..self.q.last })
    }
}

#[cfg(test)]
mod tests {
    use num_complex::Complex;

    use super::*;

    fn value(horner: &Horner, k: Complex<f64>) -> Complex<f64> {
        let steps = [&[horner.first], &horner.middle[..], &[horner.last]].concat();
        steps.iter().fold(Complex::ONE, |d, step| step.hops * k * d + step.x)
    }

    /// At the minimum `p(K) u` is orthogonal to each `(1 - K) K^j u` below its degree.
    #[test]
    fn the_steps_leave_the_least_residual_on_a_complex_spectrum() {
        for (radius, degree) in [(0.9, 4), (30.0, 6), (0.5, 1)] {
            let spectrum =
                || (1..=20).map(|k| Complex::from_polar(radius * k as f64 / 20.0, k as f64));
            let overlap = |j, k| {
                spectrum().map(|s| (s.powu(j as u32).conj() * s.powu(k as u32)).re).sum::<f64>()
            };
            let norm = |j| overlap(j, j).sqrt();
            let powers = Powers {
                norms: (0..=degree).map(|j| norm(j) / norm(0)).collect(),
                cosines: DMatrix::from_fn(degree + 1, degree + 1, |j, k| {
                    overlap(j, k) / norm(j) / norm(k)
                }),
                first_norm: norm(0),
            };
            let Polynomial { p, q, reduction } = powers.fit(degree);
            for j in 0..degree {
                let along =
                    |s: Complex<f64>| (((1.0 - s) * s.powu(j as u32)).conj() * value(&p, s)).re;
                assert!(spectrum().map(along).sum::<f64>().abs() < 1e-11 * (norm(j) + norm(j + 1)));
            }
            assert!(
                spectrum().all(|s| (value(&p, s) - 1.0 + (1.0 - s) * value(&q, s)).norm() < 1e-10)
            );
            let left: f64 = spectrum().map(|s| value(&p, s).norm_sqr()).sum();
            assert!((left.sqrt() / norm(0) - reduction).abs() < 1e-12);
        }
    }
}
