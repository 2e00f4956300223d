//! The solve that `solve` and `pion` share, and its flags.

mod batch_size;
mod changeover;
mod equations;
mod run;
mod solved;

use clap::ValueEnum;
use twisted_clover::{Dirac, InnerPrecision, Pion, SolveOptions};

use crate::{
    numbers::{count, positive},
    precision,
};
use batch_size::BatchSize;
pub(crate) use equations::Equations;
use run::Run;
pub(crate) use solved::Solved;

#[derive(clap::Args)]
pub(crate) struct Solver {
    /// The method.
    #[arg(long, default_value = "auto")]
    solver: Method,
    /// The largest true |M x - b| / |b|, or that of another system, that counts as converged.
    #[arg(long, default_value = "1e-10", value_parser = positive, allow_hyphen_values = true)]
    tolerance: f64,
    /// The largest true |(M x - b)(t)| / |x(t)| that counts as converged on any time slice, or none
    /// [default: for pion --tolerance times 1000 / T, or times 30 if that is less; for solve none]
    #[arg(long, value_name = "R|none", value_parser = positive_or_none, allow_hyphen_values = true)]
    slice_tolerance: Option<Bound>,
    /// The precision of CG's iterations. The solution and its residual are always f64.
    #[arg(long, default_value = "fixed16", value_parser = precision::of_iterations())]
    inner_precision: InnerPrecision,
    /// The most iterations for each source, of all methods together.
    #[arg(long, value_name = "N", value_parser = count::<u64>, default_value_t = SolveOptions::default().max_iterations)]
    max_iterations: u64,
    /// How many sources are solved together [default: as many as fit a GPU, 12 on the CPU]
    #[arg(long, value_name = "N", value_parser = batch_size::parse)]
    batch: Option<usize>,
}

/// Under its own name, so that clap does not take it for a flag without a value.
type Bound = Option<f64>;

fn positive_or_none(text: &str) -> Result<Bound, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    positive(text).map(Some).map_err(|_| "expected a positive, finite number, or none")
}

/// Whether a command bounds the residual on each time slice, where no flag says.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Slices {
    Bounded,
    Unbounded,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Method {
    /// CG, and then the multigrid if CG is slow enough for a set-up to pay.
    Auto,
    /// Conjugate gradients on the normal equations.
    Cg,
    /// GCR with a multigrid, which is set up first.
    Multigrid,
}

impl Solver {
    pub(crate) fn has_slice_tolerance(&self) -> bool {
        self.slice_tolerance.flatten().is_some()
    }

    /// Gets ready to solve M for this many sources, of which a doublet is one.
    pub(crate) fn start<'a>(
        &self,
        dirac: &'a mut Dirac<f64>,
        sources: usize,
        slices: Slices,
    ) -> Run<'a> {
        let allowance = Pion::slice_allowance(dirac.lattice().extents().t);
        let by_default =
            Some((allowance * self.tolerance).min(f64::MAX)).filter(|_| slices == Slices::Bounded);
        let options = SolveOptions::new(self.tolerance)
            .with_slice_tolerance(self.slice_tolerance.unwrap_or(by_default))
            .with_max_iterations(self.max_iterations)
            .with_inner_precision(self.inner_precision);
        Run::new(dirac, self.solver, options, sources, BatchSize::new(self.batch))
    }
}
