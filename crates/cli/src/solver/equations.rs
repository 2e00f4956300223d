//! What is solved for each source.

use std::ops::ControlFlow;

use twisted_clover::{
    Dirac, Multigrid, Result, SolveOptions, SolveReport, SourceReport, SpinorField, System,
};

pub(crate) enum Equations {
    /// One system.
    Single(System),
    /// `S† S` plus each of some shifts.
    Shifted { rho: f64, shifts: Vec<f64> },
}

impl Equations {
    /// The solutions that each source has.
    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Single(_) => 1,
            Self::Shifted { shifts, .. } => shifts.len(),
        }
    }

    pub(super) fn solve(
        &self,
        (dirac, multigrid): (&mut Dirac<f64>, Option<&mut Multigrid>),
        (b, x): (&SpinorField<f64>, &mut SpinorField<f64>),
        options: &SolveOptions,
        progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        match (self, multigrid) {
            (Self::Single(system), Some(multigrid)) => {
                multigrid.solve_system_with_progress(dirac, *system, b, x, options, progress)
            }
            (Self::Single(system), None) => {
                dirac.solve_system_with_progress(*system, b, x, options, progress)
            }
            (Self::Shifted { rho, shifts }, _) => {
                dirac.solve_shifted_with_progress(*rho, shifts, b, x, options, progress)
            }
        }
    }
}
