//! The solve that `solve` and `pion` share, and its flags.

mod changeover;
mod run;
mod solved;

use anyhow::Result;
use clap::ValueEnum;
use twisted_clover::dynamic::{AnyDirac, AnySpinorField};
use twisted_clover::{InnerPrecision, SolveOptions};

use crate::{
    numbers::{count, positive},
    precision,
};
use run::Run;
pub(crate) use solved::Solved;

#[derive(clap::Args)]
pub(crate) struct Solver {
    /// The method.
    #[arg(long, default_value = "auto")]
    solver: Method,
    /// The largest true |M x - b| / |b| that counts as converged.
    #[arg(long, default_value = "1e-10", value_parser = positive, allow_hyphen_values = true)]
    tolerance: f64,
    /// The precision of CG's iterations. The solution and its residual are always f64.
    #[arg(long, default_value = "fixed16", value_parser = precision::of_iterations())]
    inner_precision: InnerPrecision,
    /// The most iterations for each source, of all methods together.
    #[arg(long, value_name = "N", value_parser = count::<u64>, default_value_t = SolveOptions::default().max_iterations)]
    max_iterations: u64,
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

impl Solver {
    /// The operator and the source must be in f64.
    pub(crate) fn solve(&self, mut dirac: AnyDirac, b: AnySpinorField) -> Result<Solved> {
        let options = SolveOptions::new(self.tolerance)
            .with_max_iterations(self.max_iterations)
            .with_inner_precision(self.inner_precision);
        let mut run = Run::new(dirac.typed_mut()?, b.typed()?, options)?;
        let ending = match self.solver {
            Method::Auto => run.by_the_cheaper(),
            Method::Cg => run.by_cg(),
            Method::Multigrid => run.by_multigrid(),
        }?;
        Ok(run.finish(ending))
    }
}
