//! The solve that `solve` and `pion` share: its flags, its progress and its report.

use anyhow::Result;
use serde_json::{Value, json};
use twisted_clover::dynamic::{AnyDirac, AnySpinorField};
use twisted_clover::{Error, InnerPrecision, SolveOptions, SolveReport};

use crate::{console, numbers::positive, precision};

/// The length of the progress bar for each source.
const STEPS: u64 = 100;

#[derive(clap::Args)]
pub(crate) struct Solver {
    /// The largest true |M x - b| / |b| that counts as converged.
    #[arg(long, default_value = "1e-10", value_parser = positive, allow_hyphen_values = true)]
    tolerance: f64,
    /// The precision of the iterations. The solution and its residual are always f64.
    #[arg(long, default_value = "fixed16", value_parser = precision::of_iterations())]
    inner_precision: InnerPrecision,
    /// The most iterations for each source.
    #[arg(long, value_name = "N", default_value_t = SolveOptions::default().max_iterations)]
    max_iterations: u64,
}

/// The best solution that was found, whether or not it meets the tolerance.
pub(crate) struct Solved {
    pub(crate) solution: AnySpinorField,
    report: SolveReport,
    failure: Option<Error>,
}

impl Solver {
    /// The operator and the source must be in f64.
    pub(crate) fn solve(&self, mut dirac: AnyDirac, b: AnySpinorField) -> Result<Solved> {
        let dirac = dirac.typed_mut::<f64>()?;
        let b = b.typed::<f64>()?;
        let inner = self.inner_precision;
        let options = SolveOptions::new(self.tolerance)
            .with_max_iterations(self.max_iterations)
            .with_inner_precision(inner);
        let mut solution = b.zeros_like()?;

        let mut steps = vec![0; b.shape().sources];
        let bar = console::progress("solving", STEPS * steps.len() as u64);
        let outcome = dirac.solve_with_progress(b, &mut solution, &options, |now| {
            // The logarithm of the residual falls at a roughly steady rate.
            let share = now.residual.log(self.tolerance).clamp(0.0, 1.0);
            steps[now.source] = (share * STEPS as f64) as u64;
            bar.set_position(steps.iter().sum());
            bar.set_message(format!("iteration {}, residual {:.1e}", now.iterations, now.residual));
            std::ops::ControlFlow::Continue(())
        });
        drop(bar);

        let report = match &outcome {
            Ok(report) => report.clone(),
            Err(Error::NotConverged { report, .. }) => (**report).clone(),
            Err(refusal) => return Err(refusal.clone().into()),
        };
        if report.inner_precision != inner {
            let fallback = report.inner_precision;
            console::note(format_args!(
                "{inner} was not enough, so the solve went on in {fallback}"
            ));
        }
        Ok(Solved { solution: solution.into(), report, failure: outcome.err() })
    }
}

impl Solved {
    pub(crate) fn converged(&self) -> bool {
        self.failure.is_none()
    }

    pub(crate) fn json(&self) -> Value {
        let report = &self.report;
        let sources = report.sources.iter();
        let sources =
            sources.map(|one| json!({"iterations": one.iterations, "residual": one.residual}));
        json!({
            "converged": self.converged(),
            "iterations": report.iterations,
            "residual": report.residual,
            "inner_precision": report.inner_precision.to_string(),
            "seconds": report.elapsed.as_secs_f64(),
            "sources": sources.collect::<Value>(),
        })
    }

    pub(crate) fn summary(&self) -> String {
        let SolveReport { iterations, residual, elapsed, .. } = self.report;
        let verdict = if self.converged() { "converged" } else { "not converged" };
        let seconds = elapsed.as_secs_f64();
        format!(
            "{verdict}: residual {residual:.3e} after {iterations} iterations, in {seconds:.3} s"
        )
    }

    /// An error unless it converged: for the end of a command, once the results are out.
    pub(crate) fn into_status(self) -> Result<()> {
        self.failure.map_or(Ok(()), |failure| Err(failure.into()))
    }
}
