//! Telling a solve that has stalled at the rounding of `f64` from one that has failed.

use crate::{
    base::{
        error::{Error, Result},
        report::{SourceReport, StopCause},
    },
    field::spinor::SpinorField,
    krylov::options::SolveOptions,
    solver::request::Shift,
};

/// A residual under this part of its solution is the rounding of `f64`.
const ROUNDING: f64 = 256.0 * f64::EPSILON;
/// Over this part of its source, such a residual comes from a singular matrix.
const LARGEST_ROUNDED_RESIDUAL: f64 = 1e-9;

impl Error {
    /// Whether this is the error of a solve that has stalled where `f64` can do no better: each residual
    /// that misses its tolerance is under 6e-14 of its solution or source, and under 1e-9 of its source.
    ///
    /// The arguments are those of the solve, with no `shifts` for a single system.
    pub fn is_stall_at_rounding(
        &self,
        options: &SolveOptions,
        shifts: &[Shift],
        b: &SpinorField<f64>,
        x: &SpinorField<f64>,
    ) -> Result<bool> {
        let Some((report, StopCause::Stagnation)) = self.unconverged() else { return Ok(false) };
        let flavours = x.shape().sources.div_ceil(report.sources.len().max(1));
        let norms = |field: &SpinorField<f64>| -> Result<Vec<f64>> {
            let squares = field.norms_squared()?;
            Ok(squares.chunks(flavours).map(|it| it.iter().sum::<f64>().sqrt()).collect())
        };
        let (source_norms, solution_norms) = (norms(b)?, norms(x)?);
        let is_solved = |(k, (source, solution_norm)): (usize, (&SourceReport, f64))| {
            let source_norm = source_norms[k % source_norms.len()];
            let shift = shifts.get(k / source_norms.len());
            let tolerance = shift.and_then(|it| it.tolerance).unwrap_or(options.tolerance);
            let residual = source.residual * if options.is_absolute { 1.0 } else { source_norm };
            let rounding = (ROUNDING * solution_norm.max(source_norm))
                .min(LARGEST_ROUNDED_RESIDUAL * source_norm);
            source.residual <= tolerance || residual <= rounding
        };
        Ok(report.sources.iter().zip(solution_norms).enumerate().all(is_solved))
    }
}
