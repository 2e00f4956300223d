//! Mixed-precision conjugate gradients on the symmetric Schur system of the even sites.

mod inner;
mod low_modes;
mod options;
mod reliable;
mod solution;
mod system;
mod watch;
mod workspace;

use std::{ops::ControlFlow, time::Instant};

use inner::Iteration;
pub use options::{InnerPrecision, SolveOptions, SolveReport, SourceReport};
use reliable::{Source, Status};
use system::System;
use twisted_clover_kernels::variant::Storage;
pub(crate) use workspace::Workspace;

use crate::{
    Dirac, Error, Result, Sites, SpinorField, StopCause,
    dirac::Terms,
    error::require,
    field::{Tiled, View},
};

type Progress<'a> = &'a mut dyn FnMut(&SourceReport) -> ControlFlow<()>;

impl Dirac<f64> {
    /// Solves `M x = b` on all sites, for each source of a batch.
    ///
    /// CG runs on the normal equations of the symmetric even Schur system, in the inner precision,
    /// with reliable updates in `f64`. A source takes the same steps, to the bit, alone or in a batch
    /// and on every run. The workspace, and the links and C in the inner precision, are kept for the
    /// next solve. A source that stalls above the rounding of `f64` goes on in the next wider
    /// precision, which the report then names.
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
    /// solution so far, with [`StopCause::Cancelled`].
    pub fn solve_with_progress(
        &mut self,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        mut progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        solve(&self.terms, &mut self.solver, b.view(), x.view(), options, &mut progress)
    }
}

fn solve(
    terms: &Terms,
    Workspace { outer: [prepared, scratch @ ..], inner }: &mut Workspace,
    b: View<'_>,
    x: View<'_>,
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<SolveReport> {
    let (start, lattice, count) = (Instant::now(), terms.lattice(), b.shape.sources);
    let tolerance = options.tolerance;
    let is_valid = tolerance > 0.0 && tolerance.is_finite();
    require(is_valid, "the tolerance", tolerance, "positive and finite")?;
    b.check_is("b", lattice, Sites::All.batch(count))?;
    x.check_is("x", lattice, b.shape)?;

    // Whatever can be refused is refused before `x` changes.
    terms.clover.check_regular(terms.a, Sites::All)?;
    let mut precision = inner.prepare(terms, options.inner_precision, count)?;
    let prepared = Tiled::workspace(prepared, lattice, Storage::F64, count)?;
    let [first, second, third] =
        scratch.each_mut().map(|slot| Tiled::workspace(slot, lattice, Storage::F64, 1));
    let (stencil, factor, scratch) =
        (terms.stencil(), terms.clover.factor, [first?, second?, third?]);

    let source = |(k, peak): (usize, f64)| {
        let (b, x, prepared) = (b.source(k), x.source(k), prepared.source(k));
        Source::new(
            System { stencil, factor, scale: 1.0, b, x, prepared, scratch },
            options,
            k,
            peak,
        )
    };
    let mut sources = b.peaks()?.into_iter().enumerate().map(source).collect::<Result<Vec<_>>>()?;
    loop {
        let iteration = inner.iteration(terms, precision, count)?;
        if iterate(iteration, precision, &mut sources, progress)?.is_break() {
            sources.iter_mut().try_for_each(Source::cancel)?;
        }
        let has_stalled = sources.iter().any(|source| source.status == Status::Waiting);
        let Some(wider) = precision.wider().filter(|_| has_stalled) else { break };
        precision = match inner.prepare(terms, wider, count) {
            // The caller still gets the best solution, and its residual.
            Err(Error::OutOfMemory { .. } | Error::OtherRank { .. }) => break,
            prepared => prepared?,
        };
    }

    let reports = sources.iter().map(Source::report).collect();
    let report = SolveReport::new(reports, precision, start.elapsed());
    let cause = sources.iter().find_map(|source| match source.status {
        Status::Converged => None,
        Status::Stopped(cause) => Some(cause),
        Status::Waiting | Status::Running => Some(StopCause::Stagnation),
    });
    match cause {
        None => Ok(report),
        Some(cause) => Err(Error::NotConverged { cause, report: Box::new(report) }),
    }
}

/// Takes the waiting sources as far as one precision can, unless `progress` breaks off.
fn iterate(
    mut iteration: Iteration<'_>,
    precision: InnerPrecision,
    sources: &mut [Source<'_>],
    progress: Progress<'_>,
) -> Result<ControlFlow<()>> {
    let mut is_cancelled = false;
    for source in sources.iter_mut().filter(|source| source.status == Status::Waiting) {
        source.start(precision, &mut iteration)?;
        is_cancelled |= progress(&source.report()).is_break();
    }
    while !iteration.lattice().ranks().any(is_cancelled) {
        if sources.iter().all(|source| source.status != Status::Running) {
            return Ok(ControlFlow::Continue(()));
        }
        iteration.run()?;
        for (k, source) in sources.iter_mut().enumerate() {
            if source.status == Status::Running && iteration.has_paused(k) {
                source.update(&mut iteration)?;
                is_cancelled |= progress(&source.report()).is_break();
            }
        }
    }
    Ok(ControlFlow::Break(()))
}
