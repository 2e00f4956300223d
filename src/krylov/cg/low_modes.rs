//! Keeping the lowest modes resolved, once CG has resolved them.
//!
//! In exact arithmetic the residual r stays orthogonal to every earlier correction. Rounding brings
//! the lowest modes back, and CG would spend a plateau on each of them again. The corrections made
//! on a plateau consist mostly of those modes, so a few are kept, each scaled to `|S w|² = WEIGHT`.
//! Once they show in the residual, CG is preconditioned by `1 + Σ w w†`.
//!
//! The preconditioner is positive definite whatever the w. Projecting them out of the residual now and then would
//! be cheaper, but breaks the recurrence, and can double the iterations.

use num_complex::Complex;
use twisted_clover_kernels::vector::cg::MAX_MODES;

use crate::{
    base::error::Result,
    field::view::{View, ViewMut},
};

/// About the eigenvalue to which a mode is lifted, where the largest of `S† S` is near 4.
const WEIGHT: f64 = 0.1;

/// The preconditioner reads each mode twice an iteration. So it starts only once they hold this part
/// of the fall that the last interval between updates made in `|c - S x|²`.
const RETURNED: f64 = 1e-4;

/// What is known of one source's kept corrections.
#[derive(Default)]
pub(super) struct LowModes {
    /// `|w|² / |S w|²` of each: the larger, the lower the mode.
    depths: Vec<f64>,
    is_preconditioning: bool,
}

impl LowModes {
    pub(super) fn is_empty(&self) -> bool {
        self.depths.is_empty()
    }

    /// Keeps a correction that brought this `fall`, in place of the highest mode if there is no room.
    pub(super) fn learn(
        &mut self,
        kept: &mut ViewMut<'_>,
        correction: View<'_>,
        fall: f64,
    ) -> Result<()> {
        match self.admit(correction.norms_squared(fall.sqrt().recip())?[0]) {
            Some(place) => kept.source(place)?.set_scaled((WEIGHT / fall).sqrt(), correction),
            None => Ok(()),
        }
    }

    fn admit(&mut self, depth: f64) -> Option<usize> {
        if !depth.is_normal() {
            return None;
        } else if self.depths.len() < MAX_MODES {
            self.depths.push(depth);
            return Some(self.depths.len() - 1);
        }
        let (place, least) =
            self.depths.iter_mut().enumerate().min_by(|(_, a), (_, b)| a.total_cmp(b))?;
        (depth > *least).then(|| {
            *least = depth;
            place
        })
    }

    /// `w† residual` for each w that the next iterations are preconditioned by. `fall` is that of the
    /// last ones, in the units of `residual`.
    pub(super) fn overlaps(
        &mut self,
        kept: View<'_>,
        residual: View<'_>,
        fall: f64,
    ) -> Result<Vec<Complex<f64>>> {
        let count = self.depths.len();
        if count == 0 {
            return Ok(Vec::new());
        }
        let overlaps = kept.sources(0..count)?.inner_products(residual.repeated(count))?;
        let held = overlaps.iter().map(Complex::norm_sqr).sum::<f64>() / WEIGHT;
        self.is_preconditioning |= held > RETURNED * fall;
        Ok(if self.is_preconditioning { overlaps } else { Vec::new() })
    }
}
