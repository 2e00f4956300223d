//! Solving `M x = b`.

use std::ops::ControlFlow;

use crate::{
    base::{
        error::Result,
        report::{SolveReport, SourceReport},
    },
    dirac::{handle::Dirac, slices},
    field::spinor::SpinorField,
    krylov::options::SolveOptions,
};

impl Dirac<f64> {
    /// Solves `M x = b` on all sites, for each source of a batch.
    ///
    /// CG runs on the normal equations of the symmetric even Schur system, in the inner precision,
    /// with reliable updates in `f64`. A source takes the same steps, to the bit, alone or in a batch
    /// and on every run. The workspace, and the links and C in the inner precision, are kept for the
    /// next solve. A source that stalls above the rounding of `f64` goes on in the next wider
    /// precision, which the report then names. So does one that converges so slowly in 16 bits that
    /// `f32` is quicker.
    ///
    /// Below `f64`, once a source converges slowly, the workspace grows by 8 fields of one parity in
    /// the inner precision for each source of the batch, to keep its lowest modes. On a device that
    /// lacks that memory the solve goes on without them, and so takes other steps.
    ///
    /// # Errors
    /// [`Error::NotConverged`](crate::Error::NotConverged) unless the true residual of every source
    /// meets the tolerance; `x` then holds the best solution found. Also a mismatch of device, lattice
    /// or shape, and [`Error::Singular`](crate::Error::Singular) if T has no inverse.
    pub fn solve(
        &mut self,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        self.solve_with_progress(b, x, options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::solve`], and calls `progress` each time that a source's residual is recomputed:
    /// about once for each factor of thirty, and more often where convergence is slow.
    ///
    /// If it returns `Break`, on any rank, the sources that are still running stop at their best
    /// solution so far, with [`StopCause::Cancelled`](crate::StopCause::Cancelled).
    pub fn solve_with_progress(
        &mut self,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        mut progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        slices::solve(self, None, b, x, options, &mut progress)
    }
}
