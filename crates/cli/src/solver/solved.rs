//! The result of a solve, and its report.

use std::cmp::max_by;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use twisted_clover::{Error, SolveReport};

/// How the last method ended, with the iterations and the time of all.
pub(super) struct Ending {
    pub(super) report: SolveReport,
    pub(super) failure: Option<Error>,
}

impl Ending {
    /// That of these sources and of the next batch together, for one shift after another.
    pub(super) fn followed_by(self, next: Self, shifts: usize) -> Self {
        let Self { report: earlier, failure } = self;
        let mut report = next.report;
        report.iterations = report.iterations.max(earlier.iterations);
        // Without its sign, a NaN is the largest of all.
        report.residual = max_by(report.residual.abs(), earlier.residual.abs(), f64::total_cmp);
        report.slice_residual =
            report.slice_residual.zip(earlier.slice_residual).map(|(a, b)| a.max(b));
        let [first, second] =
            [&earlier, &report].map(|it| it.sources.chunks(it.sources.len() / shifts));
        report.sources = first.zip(second).flat_map(|(a, b)| [a, b].concat()).collect();
        Self { report, failure: failure.or(next.failure) }
    }
}

/// The report on all sources, whether or not they meet the tolerance.
pub(crate) struct Solved {
    pub(super) ending: Ending,
    /// None if no multigrid was set up.
    pub(super) setup_time: Option<Duration>,
    /// The most sources that were solved together.
    pub(super) batch: usize,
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
            "slice_residual": report.slice_residual,
            "batch": self.batch,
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
