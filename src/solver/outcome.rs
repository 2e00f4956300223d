//! How the sources of a solve have ended, put together from its stages.

use std::{ops::AddAssign, time::Duration};

use crate::{
    base::{
        error::{Error, Result},
        report::{Fallback, InnerPrecision, SolveReport, Solver, SourceReport, StopCause},
    },
    krylov::{equation::Progress, options::SolveOptions, solution::Ending},
    solver::request::Equations,
};

/// What a multigrid has rebuilt during a solve.
#[derive(Clone, Copy, Default)]
pub(super) struct Rebuilds {
    pub(super) refreshes: u32,
    pub(super) setups: u32,
    pub(super) setup_time: Duration,
}

impl AddAssign for Rebuilds {
    fn add_assign(&mut self, other: Self) {
        self.refreshes += other.refreshes;
        self.setups += other.setups;
        self.setup_time += other.setup_time;
    }
}

pub(super) struct Outcome {
    pub(super) endings: Vec<Ending>,
    /// The method of the last stage.
    pub(super) solver: Solver,
    pub(super) fallback: Option<Fallback>,
    pub(super) rebuilds: Rebuilds,
    /// The most sources of any stage.
    pub(super) batch: usize,
    pub(super) elapsed: Duration,
}

impl Outcome {
    /// The outcome of one run of a method.
    pub(super) fn new(solver: Solver, endings: Vec<Ending>) -> Self {
        let (rebuilds, elapsed) = Default::default();
        Self { batch: endings.len(), endings, solver, fallback: None, rebuilds, elapsed }
    }

    /// Sources count as cancelled until a stage has solved them.
    pub(super) fn unsolved(sources: usize) -> Self {
        let ending = |source| Ending::cancelled(SourceReport::blank(source, Solver::Cg));
        Self { batch: 0, ..Self::new(Solver::Cg, (0..sources).map(ending).collect()) }
    }

    /// Runs one more stage, whose sources are those at `places`, and merges its outcome. To `progress`,
    /// its iterations follow theirs so far.
    pub(super) fn run_stage(
        &mut self,
        places: impl IntoIterator<Item = usize>,
        progress: Progress<'_>,
        stage: impl FnOnce(Progress<'_>) -> Result<Self>,
    ) -> Result<()> {
        let places: Vec<_> = places.into_iter().collect();
        let followed_by = |earlier: &Ending, now: &SourceReport| SourceReport {
            source: earlier.report.source,
            iterations: earlier.report.iterations + now.iterations,
            ..*now
        };
        let later =
            stage(&mut |now| progress(&followed_by(&self.endings[places[now.source]], now)))?;
        for (&place, ending) in places.iter().zip(later.endings) {
            let report = followed_by(&self.endings[place], &ending.report);
            self.endings[place] = Ending { report, ..ending };
        }
        self.solver = later.solver;
        self.fallback = self.fallback.or(later.fallback);
        self.rebuilds += later.rebuilds;
        self.batch = self.batch.max(later.batch);
        self.elapsed += later.elapsed;
        Ok(())
    }

    /// `options` with the iterations that the sources at `places` all have left. Those of a fallback
    /// do not count.
    pub(super) fn remaining(
        &self,
        places: impl IntoIterator<Item = usize>,
        options: SolveOptions,
    ) -> SolveOptions {
        let spent = places.into_iter().map(|place| self.endings[place].report.iterations).max();
        options.with_max_iterations(
            options
                .max_iterations
                .saturating_sub(spent.filter(|_| self.fallback.is_none()).unwrap_or(0)),
        )
    }

    /// A cancellation, or else why the first source that did not converge stopped.
    pub(super) fn cause(&self) -> Option<StopCause> {
        let causes = self.endings.iter().filter_map(|ending| ending.cause);
        causes.min_by_key(|&cause| cause != StopCause::Cancelled)
    }

    /// The report, in an error unless every source has converged.
    pub(super) fn into_result(self, equations: Equations<'_>) -> Result<SolveReport> {
        let Some(cause) = self.cause() else { return Ok(self.report()) };
        let report = Box::new(self.report());
        let Equations::Shifted { shifts, .. } = equations else {
            return Err(Error::NotConverged { cause, report });
        };
        let by_shift = self.endings.chunks(self.endings.len() / shifts.len()).enumerate();
        let missed = by_shift.filter(|(_, own)| own.iter().any(|ending| ending.cause.is_some()));
        let missed = missed.map(|(place, _)| (place, shifts[place].value)).collect();
        Err(Error::ShiftsNotConverged { missed, cause, report })
    }

    fn report(&self) -> SolveReport {
        let sources: Vec<_> = self.endings.iter().map(|ending| ending.report).collect();
        // Without its sign, a NaN is the largest of all.
        let residuals = sources.iter().map(|source| source.residual.abs());
        let precisions = sources.iter().map(|source| source.inner_precision);
        let slice_residuals = self.endings.iter().filter_map(|ending| ending.slice_residual);
        SolveReport {
            iterations: sources.iter().map(|source| source.iterations).max().unwrap_or(0),
            residual: residuals.max_by(f64::total_cmp).unwrap_or(0.0),
            inner_precision: precisions.reduce(InnerPrecision::widest).unwrap_or_default(),
            elapsed: self.elapsed,
            setup_time: self.rebuilds.setup_time,
            batch: self.batch,
            solver: self.fallback.map_or(self.solver, |_| Solver::Cg),
            fallback: self.fallback,
            refreshes: self.rebuilds.refreshes,
            setups: self.rebuilds.setups,
            slice_residual: slice_residuals.reduce(f64::max),
            sources,
        }
    }
}
