//! Mixed-precision conjugate gradients on the symmetric Schur system of the even sites.

mod inner;
mod options;
mod reliable;
mod system;
mod watch;

use std::time::Instant;

use bytemuck::Zeroable;
use inner::{InnerMemory, Iteration};
pub use options::{InnerPrecision, SolveOptions, SolveReport, SourceReport};
use reliable::Source;
use system::System;
use twisted_clover_kernels::{body::cg::CgState, variant::Storage};

use crate::{Dirac, Error, Result, Sites, SpinorField, dirac::Terms, error::require, field::Tiled};

/// What a solver keeps from one solve to the next.
#[derive(Default)]
pub(crate) struct Workspace {
    outer: [Option<Tiled>; 4],
    inner: InnerWorkspace,
}

#[derive(Default)]
struct InnerWorkspace {
    /// The links and the clover term in the last inner precision below `f64`.
    terms: Option<Terms>,
    memory: InnerMemory,
}

impl Workspace {
    pub(crate) fn forget_terms(&mut self) {
        self.inner.terms = None;
    }
}

impl InnerWorkspace {
    fn iteration<'a>(
        &'a mut self,
        outer: &'a Terms,
        storage: Storage,
        sources: usize,
    ) -> Result<Iteration<'a>> {
        let terms = if storage == Storage::F64 {
            outer
        } else {
            let terms = match self.terms.take().filter(|terms| terms.links.storage() == storage) {
                Some(terms) => Terms { a: outer.a, boundary: outer.boundary, ..terms },
                None => outer.convert(storage)?,
            };
            self.terms.insert(terms)
        };
        terms.clover.check_regular(terms.a, Sites::All)?;
        Iteration::new(terms, &mut self.memory, sources)
    }

    /// Makes ready the first precision, from `precision` up, that holds the operator and inverts T.
    fn prepare(
        &mut self,
        outer: &Terms,
        precision: InnerPrecision,
        sources: usize,
    ) -> Result<InnerPrecision> {
        match (self.iteration(outer, precision.storage(), sources).map(drop), precision.wider()) {
            (
                Err(
                    Error::Singular { .. }
                    | Error::NotFinite { .. }
                    | Error::InvalidParameter { .. },
                ),
                Some(wider),
            ) => self.prepare(outer, wider, sources),
            (outcome, _) => outcome.map(|()| precision),
        }
    }

    /// Takes the chosen sources as far as one precision can.
    fn run(
        &mut self,
        outer: &Terms,
        precision: InnerPrecision,
        sources: &mut [Source<'_>],
        chosen: impl Fn(&Source<'_>) -> bool,
        progress: &mut dyn FnMut(&SourceReport),
    ) -> Result<()> {
        let mut iteration = self.iteration(outer, precision.storage(), sources.len())?;
        let mut states = vec![CgState::zeroed(); sources.len()];
        for (source, state) in
            sources.iter_mut().zip(&mut states).filter(|(source, _)| chosen(source))
        {
            source.start(precision, &iteration, state)?;
            progress(&source.report);
        }
        while sources.iter().any(|source| source.outcome.is_none()) {
            iteration.run(&mut states)?;
            for (source, state) in sources.iter_mut().zip(&mut states) {
                if source.outcome.is_none() && state.phase != CgState::RUNNING {
                    source.update(&iteration, state)?;
                    progress(&source.report);
                }
            }
        }
        Ok(())
    }
}

impl Dirac<f64> {
    /// Solves `M x = b` on all sites, for each source of a batch.
    ///
    /// CG runs on the normal equations of the symmetric even Schur system, in the inner precision,
    /// with reliable updates in `f64`. A source takes the same steps, to the bit, alone or in a batch
    /// and on every run. The workspace, and the links and C in the inner precision, are kept for the
    /// next solve. A source that stalls above the rounding of `f64` goes on in the next wider
    /// precision, which the report then names.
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
        self.solve_with_progress(b, x, options, |_| {})
    }

    /// As [`Self::solve`], and calls `progress` each time that a source's residual is recomputed:
    /// about once for each factor of ten, and more often where convergence is slow.
    pub fn solve_with_progress(
        &mut self,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        mut progress: impl FnMut(&SourceReport),
    ) -> Result<SolveReport> {
        self.solve_batch(b, x, options, &mut progress)
    }

    fn solve_batch(
        &mut self,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        progress: &mut dyn FnMut(&SourceReport),
    ) -> Result<SolveReport> {
        let (start, terms, count) = (Instant::now(), &self.terms, b.shape().sources);
        let (lattice, b, x) = (terms.lattice(), b.view(), x.view());
        let tolerance = options.tolerance;
        require(
            tolerance > 0.0 && tolerance.is_finite(),
            "the tolerance",
            tolerance,
            "positive and finite",
        )?;
        b.check_is(lattice, Sites::All.batch(count))?;
        x.check_is(lattice, b.shape)?;

        // Whatever can be refused is refused before `x` changes.
        let Workspace { outer: [prepared, first, second, third], inner } = &mut self.solver;
        terms.clover.check_regular(terms.a, Sites::All)?;
        let mut inner_precision = inner.prepare(terms, options.inner_precision, count)?;
        let field = |slot, sources| Tiled::workspace(slot, lattice, Storage::F64, sources);
        let (prepared, scratch) =
            (field(prepared, count)?, [field(first, 1)?, field(second, 1)?, field(third, 1)?]);

        let source = |(k, peak): (usize, f64)| {
            let (b, x, prepared) = (b.source(k), x.source(k), prepared.source(k));
            let system = System {
                stencil: terms.stencil(),
                factor: terms.clover.factor,
                scale: 1.0,
                b,
                x,
                prepared,
                scratch,
            };
            Source::new(system, options, k, peak)
        };
        let mut sources =
            b.peaks()?.into_iter().enumerate().map(source).collect::<Result<Vec<_>>>()?;

        inner.run(
            terms,
            inner_precision,
            &mut sources,
            |source| source.outcome.is_none(),
            progress,
        )?;
        let stalled = |source: &Source<'_>| source.needs_precision;
        while let Some(wider) = inner_precision.wider().filter(|_| sources.iter().any(stalled)) {
            inner_precision = match inner.prepare(terms, wider, count) {
                // The caller still gets the best solution, and its residual.
                Err(Error::OutOfMemory { .. } | Error::OtherRank { .. }) => break,
                prepared => prepared?,
            };
            inner.run(terms, inner_precision, &mut sources, stalled, progress)?;
        }

        let cause = sources.iter().find_map(|source| source.outcome?.err());
        let sources: Vec<_> = sources.iter().map(|source| source.report).collect();
        let report = SolveReport {
            iterations: sources.iter().map(|source| source.iterations).max().unwrap_or(0),
            residual: sources
                .iter()
                .map(|source| source.residual.abs())
                .max_by(f64::total_cmp)
                .unwrap_or(0.0),
            inner_precision,
            elapsed: start.elapsed(),
            sources,
        };
        match cause {
            None => Ok(report),
            Some(cause) => Err(Error::NotConverged { cause, report: Box::new(report) }),
        }
    }
}
