//! Solving `M x = b`.

use std::{ops::ControlFlow, time::Instant};

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{
        error::{Error, Result, require},
        report::{SolveReport, Solver, SourceReport},
        sites::{Parity, Shape, Sites},
    },
    dirac::{
        handle::Dirac,
        memory::SolverMemory,
        slices,
        system::DiracSystem,
        upkeep::{History, Upkeep, fine_operator},
    },
    field::spinor::SpinorField,
    krylov::{
        cg::driver::Cg,
        options::SolveOptions,
        restarted::RestartedGcr,
        solution::{Outcome, Outer},
        system::{InnerOperators, Progress},
    },
    operator::{
        linear::LinearOperator,
        rounded::RoundedTerms,
        schur::{Schur, SchurMemory, SymmetricSchur},
        terms::Terms,
    },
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
    /// [`Error::NotConverged`] unless the true residual of every source meets the tolerance; `x` then
    /// holds the best solution found. Also a mismatch of device, lattice or shape, and
    /// [`Error::Singular`] if T has no inverse.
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

/// By the multigrid, if there is one and as far as it gets, and then by CG.
pub(super) fn solve(
    dirac: &mut Dirac<f64>,
    multigrid: Option<&mut Upkeep>,
    b: &SpinorField<f64>,
    x: &mut SpinorField<f64>,
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<SolveReport> {
    let start = Instant::now();
    let terms = &dirac.terms;
    let SolverMemory { system, outer, rounded, single, inner, cg } = &mut dirac.solver;
    terms.lattice().ranks().compare("the choice of solver", [multigrid.is_some().into()])?;
    terms.lattice().ranks().compare("the options of a solve", options.to_words())?;
    let tolerance = options.tolerance;
    let is_valid = tolerance > 0.0 && tolerance.is_finite();
    require(is_valid, "the tolerance", tolerance, "positive and finite")?;
    let whole = terms.space(Sites::All.batch(b.shape().sources));
    b.view().space().check_is("b", whole)?;
    x.view().space().check_is("x", whole)?;

    // Whatever can be refused is refused before `outer.start` changes `x`.
    terms.clover.check_regular(terms.a, Sites::All)?;
    let [x_even, x_odd] = x.view_mut().into_parities(Parity::Even)?;
    let half = x_even.space();
    let mut system = DiracSystem::new(terms, b.view(), x_odd, system)?;
    let mut outer = Outer::new(&mut system, x_even, outer)?;

    let mut history = History::default();
    let mut stalled = None;
    if let Some(upkeep) = multigrid
        && let Some(operator) = fine_operator(terms, single, rounded)?
    {
        upkeep.follow(terms, operator, half)?;
        let mut gcr = RestartedGcr::new(outer.start(options)?);
        history = upkeep.iterate(terms, operator, &mut gcr, &mut outer, progress)?;
        if !gcr.has_stalled() {
            return report(gcr.outcome(), Solver::Multigrid, history, start);
        }
        stalled = Some(gcr.into_solutions());
    }

    let mut operators = RoundedSchur { exact: terms, shape: half.shape, rounded, memory: inner };
    let cg = Cg::new(&mut operators, cg, options.inner_precision)?;
    let solutions = stalled.map_or_else(|| outer.start(options), Ok)?;
    report(cg.solve(&mut outer, solutions, options, progress)?, Solver::Cg, history, start)
}

fn report(
    outcome: Outcome,
    solver: Solver,
    history: History,
    start: Instant,
) -> Result<SolveReport> {
    let History { refreshes, setups } = history;
    let report = SolveReport::new(outcome.sources, outcome.precision, start.elapsed());
    let report = SolveReport { solver, refreshes, setups, ..report };
    match outcome.cause {
        None => Ok(report),
        Some(cause) => Err(Error::NotConverged { cause, report: Box::new(report) }),
    }
}

/// The symmetric Schur operator in each inner precision.
struct RoundedSchur<'a> {
    exact: &'a Terms,
    shape: Shape,
    rounded: &'a mut RoundedTerms,
    memory: &'a mut SchurMemory,
}

impl InnerOperators for RoundedSchur<'_> {
    fn sources(&self) -> usize {
        self.shape.sources
    }

    fn stored_as(&mut self, storage: Storage) -> Result<Box<dyn LinearOperator + '_>> {
        let schur = Schur::new(self.rounded.of(self.exact, storage)?);
        let mut operator = SymmetricSchur { schur, shape: self.shape, memory: self.memory };
        operator.reserve_normal_step()?;
        Ok(Box::new(operator))
    }
}
