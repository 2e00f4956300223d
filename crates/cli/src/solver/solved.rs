//! The result of a solve, and its report.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use twisted_clover::dynamic::AnySpinorField;
use twisted_clover::{Error, SolveReport};

/// How the last method ended, with the iterations and the time of all.
pub(super) struct Ending {
    pub(super) report: SolveReport,
    pub(super) failure: Option<Error>,
}

/// The best solution that was found, whether or not it meets the tolerance.
pub(crate) struct Solved {
    pub(crate) solution: AnySpinorField,
    pub(super) ending: Ending,
    /// None if no multigrid was set up.
    pub(super) setup_time: Option<Duration>,
}

impl Solved {
    pub(crate) fn converged(&self) -> bool {
        self.ending.failure.is_none()
    }

    pub(crate) fn json(&self) -> Value {
        let report = &self.ending.report;
        let sources = report.sources.iter();
        let sources =
            sources.map(|one| json!({"iterations": one.iterations, "residual": one.residual}));
        json!({
            "converged": self.converged(),
            "solver": report.solver.to_string(),
            "iterations": report.iterations,
            "residual": report.residual,
            "inner_precision": report.inner_precision.to_string(),
            "seconds": report.elapsed.as_secs_f64(),
            "setup_seconds": self.setup_time.unwrap_or_default().as_secs_f64(),
            "sources": sources.collect::<Value>(),
        })
    }

    pub(crate) fn summary(&self) -> String {
        let SolveReport { iterations, residual, elapsed, .. } = self.ending.report;
        let verdict = if self.converged() { "converged" } else { "not converged" };
        let seconds = elapsed.as_secs_f64();
        let setup = self
            .setup_time
            .map(|time| format!(", and {:.3} s to set up the multigrid", time.as_secs_f64()));
        let setup = setup.unwrap_or_default();
        format!(
            "{verdict}: residual {residual:.3e} after {iterations} iterations, \
             in {seconds:.3} s{setup}"
        )
    }

    /// An error unless it converged: for the end of a command, once the results are out.
    pub(crate) fn into_status(self) -> Result<()> {
        self.ending.failure.map_or(Ok(()), |failure| Err(failure.into()))
    }
}
