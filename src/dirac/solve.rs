//! Solving `M x = b`.

use std::ops::ControlFlow;

use crate::{
    base::{
        error::{Error, Result, require},
        report::{SolveReport, SourceReport},
        sites::{Parity, Sites},
    },
    dirac::{
        equations::dirac::DiracEquation,
        handle::Dirac,
        methods::{Methods, Task},
        slices,
        upkeep::Upkeep,
    },
    field::spinor::SpinorField,
    krylov::{equation::Progress, options::SolveOptions},
    operator::{schur::Schur, terms::Terms},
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

/// To the tolerance on the whole residual, for a source that is confined if time is open.
pub(super) fn solve(
    dirac: &mut Dirac<f64>,
    multigrid: Option<&mut Upkeep>,
    b: &SpinorField<f64>,
    x: &mut SpinorField<f64>,
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<SolveReport> {
    let terms = &dirac.terms;
    check_request(terms, multigrid.is_some(), options)?;
    let whole = terms.space(Sites::All.batch(b.shape().sources));
    b.view().space().check_is("b", whole)?;
    x.view().space().check_is("x", whole)?;
    terms.check_batch(whole.shape.sources)?;
    terms.check_regular(Sites::All)?;

    let (mut methods, memory) = Methods::new(&mut dirac.solver, multigrid);
    let [x_even, x_odd] = x.view_mut().into_parities(Parity::Even)?;
    let equation = &mut DiracEquation::new(terms, b.view(), x_odd, memory)?;
    let task = Task { equation, schur: Schur::new(terms), shift: None, x: x_even, spent: &[] };
    let outcome = methods.solve(task, options, progress)?;
    methods.report(outcome)
}

/// Fails unless the options are sound, and every rank has the same.
pub(super) fn check_request(
    terms: &Terms,
    has_multigrid: bool,
    options: &SolveOptions,
) -> Result<()> {
    let ranks = terms.lattice().ranks();
    ranks.compare("the choice of solver", [has_multigrid.into()])?;
    ranks.compare("the options of a solve", options.to_words())?;
    if options.slice_tolerance.is_some() {
        return Err(Error::Unsupported("a slice tolerance for anything but M x = b"));
    }
    check_tolerance(options.tolerance)
}

pub(super) fn check_tolerance(tolerance: f64) -> Result<()> {
    let is_valid = tolerance > 0.0 && tolerance.is_finite();
    require(is_valid, "the tolerance", tolerance, "positive and finite")
}
