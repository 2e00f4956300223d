//! The result of a solve, and its report.

use anyhow::Result;
use serde_json::{Value, json};
use twisted_clover::{Error, InnerPrecision, SolveReport, Solver};

use crate::console;

/// The report on all sources, whether or not they meet the tolerance.
pub(crate) struct Solved {
    report: SolveReport,
    failure: Option<Error>,
}

impl Solved {
    /// Notes what has not gone as asked. Any error but a lack of convergence ends the command.
    pub(crate) fn new(
        outcome: Result<SolveReport, Error>,
        first: Option<InnerPrecision>,
    ) -> Result<Self> {
        let (report, failure) = match outcome {
            Ok(report) => (report, None),
            Err(error) => match error.unconverged() {
                Some((report, _)) => (report.clone(), Some(error)),
                None => return Err(error.into()),
            },
        };
        if let Some(fallback) = report.fallback {
            console::note(format_args!("{fallback}, so the solver is CG"));
        }
        let used = report.inner_precision;
        if let Some(first) = first.filter(|&first| first != used)
            && report.solver == Solver::Cg
            && used != InnerPrecision::Fixed16
        {
            console::note(format_args!("{first} was not enough, so the solve went on in {used}"));
        }
        Ok(Self { report, failure })
    }

    pub(crate) fn converged(&self) -> bool {
        self.failure.is_none()
    }

    /// The time of the solve without that of a set-up.
    fn seconds(&self) -> f64 {
        self.report.elapsed.saturating_sub(self.report.setup_time).as_secs_f64()
    }

    pub(crate) fn json(&self) -> Value {
        let report = &self.report;
        let sources = report.sources.iter();
        let sources =
            sources.map(|one| json!({"iterations": one.iterations, "residual": one.residual}));
        json!({
            "converged": self.converged(),
            "solver": report.solver.to_string(),
            "iterations": report.iterations,
            "residual": report.residual,
            "slice_residual": report.slice_residual,
            "batch": report.batch,
            "inner_precision": report.inner_precision.to_string(),
            "seconds": self.seconds(),
            "setup_seconds": report.setup_time.as_secs_f64(),
            "sources": sources.collect::<Value>(),
        })
    }

    pub(crate) fn summary(&self) -> String {
        let SolveReport { iterations, residual, setups, setup_time, .. } = self.report;
        let verdict = if self.converged() { "converged" } else { "not converged" };
        let seconds = self.seconds();
        let setup = format!(", and {:.3} s to set up the multigrid", setup_time.as_secs_f64());
        let setup = if setups > 0 { setup.as_str() } else { "" };
        format!(
            "{verdict}: residual {residual:.3e} after {iterations} iterations, \
             in {seconds:.3} s{setup}"
        )
    }

    /// An error unless it converged: for the end of a command, once the results are out.
    pub(crate) fn into_status(self) -> Result<()> {
        self.failure.map_or(Ok(()), |failure| Err(failure.into()))
    }
}
