//! How small the residual must be on each time slice.

use crate::{
    base::error::Result,
    field::view::View,
    operator::terms::DiracTerms,
    solver::request::{Problem, System},
};

/// The rounding error of a residual, over the size of its terms.
const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// Under this, the terms of a residual lose digits to underflow.
pub(super) const UNDERFLOW: f64 = f64::MIN_POSITIVE / f64::EPSILON;
/// A slice of a source counts as empty under this part of the largest.
const EMPTY: f64 = 1e-2;

/// The default slice tolerance on a lattice of this many slices, over the tolerance. The errors of the
/// slices add up along time, and a light quark should all but meet it without trying.
pub(crate) fn allowance(slices: usize) -> f64 {
    (1000.0 / slices as f64).min(30.0)
}

/// The norms of those slices on which fields need not vanish.
pub(super) fn inner_slices<'a>(terms: &DiracTerms, norms: &'a [f64]) -> &'a [f64] {
    let margin = usize::from(terms.boundary.open.is_some());
    &norms[margin..norms.len() - margin]
}

/// Whether a source leaves a slice empty. Only then can a solution fall far along time, since the
/// operator is local.
pub(super) fn has_empty_slice(terms: &DiracTerms, b: View<'_>) -> Result<bool> {
    let norms = b.slice_norms()?;
    let largest = norms.iter().copied().fold(0.0, f64::max);
    Ok(inner_slices(terms, &norms).iter().any(|&norm| norm < EMPTY * largest))
}

impl Problem<'_> {
    /// How many factors like M its matrix has, and how many slices it reaches.
    fn degree_and_reach(&self) -> (i32, usize) {
        match self.system {
            System::Dirac => (1, 1),
            System::Schur { .. } | System::SchurAdjoint { .. } => (1, 2),
            System::Normal { .. } => (2, 4),
        }
    }

    /// The size of a site's twist and flavour mixing.
    fn mass(&self) -> f64 {
        self.schur.outer().a.abs() + self.schur.stencil.terms.e.unwrap_or(0.0).abs()
    }

    /// The bound on `|r(t)| / |x(t)|` where the caller names none, for a tolerance that is this part of
    /// the source. It grows with the matrix, so that it asks as much in any units.
    pub(super) fn default_slice_tolerance(&self, relative_tolerance: f64) -> f64 {
        let terms = self.schur.stencil.terms;
        let size = terms.clover.factor.abs() * self.mass().max(1.0);
        let size = size.powi(self.degree_and_reach().0) + self.shift;
        allowance(terms.lattice().extents().t) * relative_tolerance * size
    }

    /// The largest good residual of each slice: the one asked for, unless `f64` cannot resolve that.
    pub(super) fn slice_bounds(&self, slice_tolerance: f64, solution: &[f64]) -> Vec<f64> {
        let terms = self.schur.stencil.terms;
        let (degree, reach) = self.degree_and_reach();
        let hop = 2.0 * terms.clover.kappa.abs();
        let within = 1.0 + self.mass() + 6.0 * hop;
        let slices = solution.len();
        // The terms of a residual come from the slices that the matrix reaches.
        let reached = (0..reach).fold(solution.to_vec(), |norms, _| {
            let beside = |t: usize| norms[(t + 1) % slices] + norms[(t + slices - 1) % slices];
            (0..slices).map(|t| norms[t] + hop / within * beside(t)).collect()
        });
        let rounding = ROUNDING * ((terms.clover.factor.abs() * within).powi(degree) + self.shift);
        let bound = |(own, reached): (&f64, f64)| {
            (rounding * reached + UNDERFLOW).max(slice_tolerance * own)
        };
        solution.iter().zip(reached).map(bound).collect()
    }
}
