//! The solve that `solve` and `pion` share, and its flags.

mod solved;

use std::ops::ControlFlow;

use clap::ValueEnum;
use twisted_clover::{Dirac, InnerPrecision, Inverter, SolveOptions, Solver, SourceReport};

use crate::{
    console,
    numbers::{count, positive},
    precision,
};
pub(crate) use solved::Solved;

/// The length of the progress bar for each solution.
const STEPS: u64 = 100;

#[derive(clap::Args)]
pub(crate) struct SolverFlags {
    /// The method.
    #[arg(long, default_value = "auto")]
    solver: Method,
    /// The largest true |M x - b| / |b|, or that of another system, that counts as converged.
    #[arg(long, default_value = "1e-10", value_parser = positive, allow_hyphen_values = true)]
    tolerance: f64,
    /// The largest true |(M x - b)(t)| / |x(t)| that counts as converged on any time slice, or none
    /// [default: --tolerance times 1000 / T, or times 30 if that is less]
    #[arg(long, value_name = "R|none", value_parser = positive_or_none, allow_hyphen_values = true)]
    slice_tolerance: Option<f64>,
    /// The precision of CG's iterations. The solution and its residual are always f64.
    #[arg(long, default_value = "fixed16", value_parser = precision::of_iterations())]
    inner_precision: InnerPrecision,
    /// The most iterations for each source, of all methods together.
    #[arg(long, value_name = "N", value_parser = count::<u64>, default_value_t = SolveOptions::default().max_iterations)]
    max_iterations: u64,
    /// How many sources are solved together, up to 1024 [default: as many as fit a GPU, 12 on the CPU]
    #[arg(long, value_name = "N", value_parser = batch_size)]
    batch: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// CG, and then the multigrid if CG is slow enough for a set-up to pay.
    Auto,
    /// Conjugate gradients on the normal equations.
    Cg,
    /// GCR with a multigrid, which is set up first.
    Multigrid,
}

fn positive_or_none(text: &str) -> Result<f64, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(f64::INFINITY);
    }
    positive(text).map_err(|_| "expected a positive, finite number, or none")
}

fn batch_size(text: &str) -> Result<usize, &'static str> {
    count(text).ok().filter(|size| (1..=1024).contains(size)).ok_or("expected from 1 to 1024")
}

impl SolverFlags {
    /// The precision that CG begins in, for this many solutions of a source. Shifts choose their own.
    pub(crate) fn first_precision(&self, solutions: usize) -> Option<InnerPrecision> {
        (solutions == 1).then_some(self.inner_precision)
    }

    fn options(&self) -> SolveOptions {
        let solver = match self.solver {
            Method::Auto => Solver::Auto,
            Method::Cg => Solver::Cg,
            Method::Multigrid => Solver::Multigrid,
        };
        SolveOptions::new(self.tolerance)
            .with_solver(solver)
            .with_batch(self.batch)
            .with_slice_tolerance(self.slice_tolerance)
            .with_max_iterations(self.max_iterations)
            .with_inner_precision(self.inner_precision)
    }

    /// A solver that shows its progress towards this many solutions, until it is dropped.
    pub(crate) fn inverter<'a>(&self, dirac: &'a mut Dirac<f64>, solutions: usize) -> Inverter<'a> {
        let bar = console::progress("solving", STEPS * solutions as u64);
        let mut steps = vec![0; solutions];
        let tolerance = self.tolerance;
        Inverter::new(dirac, &self.options()).with_progress(move |now| {
            // The logarithm of the residual falls at a roughly steady rate.
            steps[now.source] = (now.residual.log(tolerance).clamp(0.0, 1.0) * STEPS as f64) as u64;
            bar.set_position(steps.iter().sum());
            bar.set_message(match *now {
                SourceReport { is_setting_up: true, .. } => "setting up the multigrid".into(),
                _ => format!("iteration {}, residual {:.1e}", now.iterations, now.residual),
            });
            ControlFlow::Continue(())
        })
    }
}
