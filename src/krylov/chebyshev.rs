//! A polynomial in `S† S` that damps all but its lowest modes.

use std::f64::consts::PI;

use crate::{
    base::error::Result,
    field::{tiled::Field, view::ViewMut},
    lattice::reduction::Sums,
    operator::{linear::NormalOperator, source_values::SourceValues},
};

/// The degree of the polynomial.
const DEGREE: usize = 20;
/// It is small from this part of the top of the spectrum upwards.
const LOWER_EDGE: f64 = 1.0 / 23.0;
/// The steps of the power method, and the margin on what they find.
const POWER_STEPS: usize = 20;
const MARGIN: f64 = 1.15;
/// How often the top is raised by that margin again, if the polynomial makes vectors grow.
const RETRIES: usize = 8;

/// Chebyshev's polynomial for the upper part of the spectrum, scaled to 1 at 0.
pub(crate) struct LowPass {
    top: f64,
    sums: Sums,
}

impl LowPass {
    /// Finds the top of the spectrum, with `operator` on one source.
    pub(crate) fn new(operator: &mut dyn NormalOperator, seed: u64) -> Result<Self> {
        let mut fields = Field::zeros(operator.space().batch(2))?;
        let mut fields = fields.view_mut();
        let [mut x, mut image] = fields.split_sources(1)?;
        image.set_random(seed)?;
        let mut norm = image.view().norms_squared(1.0)?[0].sqrt();
        for _ in 0..POWER_STEPS {
            x.set_scaled(norm.recip(), image.view())?;
            operator.apply(x.view(), &mut image)?;
            norm = image.view().norms_squared(1.0)?[0].sqrt();
        }
        Ok(Self { top: MARGIN * norm, sums: Sums::default() })
    }

    /// Fills `vectors` with filtered noise.
    pub(crate) fn fill(
        &mut self,
        operator: &mut dyn NormalOperator,
        seed: u64,
        vectors: &mut ViewMut<'_>,
    ) -> Result<()> {
        for _ in 0..RETRIES {
            vectors.set_random(seed)?;
            let before: f64 = vectors.view().norms_squared(1.0)?.iter().sum();
            self.apply(operator, vectors)?;
            if vectors.view().norms_squared(1.0)?.iter().sum::<f64>() < before {
                break;
            }
            self.top *= MARGIN;
        }
        Ok(())
    }

    /// As a product, `x -= S† S x / root` for each root, which needs no other field.
    fn apply(&mut self, operator: &mut dyn NormalOperator, x: &mut ViewMut<'_>) -> Result<()> {
        let steps: Vec<_> = roots().into_iter().map(|root| (root * self.top).recip()).collect();
        let steps = x.space().lattice.upload(&steps)?;
        for k in 0..DEGREE {
            operator.start_step(x.view(), None, &mut self.sums)?;
            operator.finish_step(
                None,
                &|| Ok(()),
                SourceValues::for_all(&steps, k),
                x,
                None,
                &mut self.sums,
            )?;
        }
        Ok(())
    }
}

/// The roots over the top of the spectrum, in Leja's order: each is the furthest from those before,
/// so that no partial product is large enough for rounding to matter.
fn roots() -> Vec<f64> {
    let root = |k: usize| {
        let cosine = (PI * (k as f64 + 0.5) / DEGREE as f64).cos();
        (1.0 + LOWER_EDGE + (1.0 - LOWER_EDGE) * cosine) / 2.0
    };
    let mut roots: Vec<_> = (0..DEGREE).map(root).collect();
    for placed in 1..DEGREE {
        let distance =
            |k: &usize| roots[..placed].iter().map(|it| (it - roots[*k]).abs()).product();
        let furthest = (placed..DEGREE).max_by(|a, b| f64::total_cmp(&distance(a), &distance(b)));
        roots.swap(placed, furthest.unwrap_or(placed));
    }
    roots
}
