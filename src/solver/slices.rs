//! A solve that is accurate on every time slice.
//!
//! A heavy quark's solution falls by many orders of magnitude along time, and a bound on the whole
//! residual says nothing of its tail. So the true residual is taken slice by slice, and then
//!
//! ```text
//! r = b - A x      r(t) = 0 on the slices that are good      A d = r      x += d
//! ```
//!
//! until all are good. Each correction d has a source that is as small as the first bad slice, and so
//! reaches up to ten orders further.

use std::mem;

use crate::{
    base::{
        error::Result,
        report::{SourceReport, StopCause},
    },
    field::{tiled::Workspace, view::ViewMut},
    krylov::equation::Progress,
    solver::{
        context::Context,
        outcome::Outcome,
        request::{Problem, System},
        slice_bounds::{UNDERFLOW, has_empty_slice, inner_slices},
        slice_corrections::{Correction, SliceCheck, Verdict},
    },
};

impl Context<'_> {
    /// Solves to the tolerance on the whole residual, and then to that on the slices.
    pub(super) fn solve_by_slice(
        &mut self,
        mut problem: Problem<'_>,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let outcome = self.solve_whole(problem.reborrow(), progress)?;
        let is_cancelled = outcome.cause() == Some(StopCause::Cancelled);
        if is_cancelled || problem.options.slice_tolerance == Some(f64::INFINITY) {
            return Ok(outcome);
        }
        problem.x.confine(self.terms.boundary)?;
        let mut refinement = Refinement { problem, checks: Vec::new(), outcome };
        let doubtful = refinement.make_checks()?;
        if !doubtful.is_empty() {
            let mut for_one = mem::take(&mut self.memory.slices);
            let space = refinement.problem.b.space().batch(1);
            if for_one.iter_mut().any(|field| field.reserve(space).is_err()) {
                self.free_workspace();
            }
            refinement.run(doubtful, self, &mut for_one, progress)?;
            self.memory.slices = for_one;
        }
        Ok(refinement.outcome)
    }
}

/// A batch whose sources are to meet the tolerance of the slices, if they meet that of the whole.
struct Refinement<'a> {
    problem: Problem<'a>,
    checks: Vec<SliceCheck>,
    outcome: Outcome,
}

impl Refinement<'_> {
    /// Gives each source its slice tolerance, and lists those whose slices must be measured.
    ///
    /// By default that spares a source that fills every slice: on one parity always, and for M where the
    /// whole residual is within the bound of each slice.
    fn make_checks(&mut self) -> Result<Vec<usize>> {
        let problem = &self.problem;
        let Problem { system, schur, b, options, .. } = *problem;
        let terms = schur.stencil.terms;
        let mut doubtful = Vec::new();
        for source in problem.sources() {
            if let Some(named) = options.slice_tolerance {
                self.checks.push(SliceCheck::new(options.tolerance, named));
                doubtful.push(source);
                continue;
            }
            let b = b.source(source)?;
            let size = self.outcome.endings[source].source_norm;
            let unit = if options.is_absolute { 1.0 } else { size };
            let tolerance = problem.default_slice_tolerance(options.tolerance * (unit / size));
            self.checks.push(SliceCheck::new(options.tolerance, tolerance));
            // A source under its absolute tolerance needs no solution at all.
            let is_doubtful = options.tolerance * unit < size
                && if system == System::Dirac {
                    let residual = unit * self.outcome.endings[source].report.residual;
                    let solution = problem.x.view().source(source)?.slice_norms()?;
                    inner_slices(terms, &solution).iter().any(|norm| residual > tolerance * norm)
                } else {
                    has_empty_slice(terms, b)?
                };
            doubtful.extend(is_doubtful.then_some(source));
        }
        doubtful.retain(|&source| self.outcome.endings[source].cause.is_none());
        Ok(doubtful)
    }

    /// Corrects these sources until none needs it. `for_one` holds two fields of one source.
    fn run(
        &mut self,
        mut doubtful: Vec<usize>,
        context: &mut Context<'_>,
        for_one: &mut [Workspace; 2],
        progress: Progress<'_>,
    ) -> Result<()> {
        let mut is_corrected = false;
        while !doubtful.is_empty() {
            let mut due = Vec::new();
            for source in doubtful {
                let mut residual = for_one[0].reserve(self.problem.b.space().batch(1))?;
                self.take_residual(source, &mut residual, context)?;
                let residuals = residual.view().slice_norms()?;
                due.extend(self.judge(source, &residuals, is_corrected)?.map(|it| (source, it)));
            }
            self.correct(&due, context, for_one, progress)?;
            doubtful = due.into_iter().map(|(source, _)| source).collect();
            is_corrected = true;
        }
        Ok(())
    }

    /// The correction that a source with these residuals needs, unless it has ended.
    fn judge(
        &mut self,
        source: usize,
        residuals: &[f64],
        is_corrected: bool,
    ) -> Result<Option<Correction>> {
        let Problem { b, ref x, options, .. } = self.problem;
        let check = &mut self.checks[source];
        let solution = x.view().source(source)?.slice_norms()?;
        let bounds = self.problem.slice_bounds(check.slice_tolerance, &solution);
        let iterations_left = self.outcome.remaining([source], options).max_iterations;

        let ending = &mut self.outcome.endings[source];
        if is_corrected {
            let unit =
                if options.is_absolute { 1.0 } else { norm(&b.source(source)?.slice_norms()?) };
            ending.report.residual = norm(residuals) / unit;
        }
        let ratios = residuals.iter().zip(&solution).filter(|(r, _)| **r > UNDERFLOW);
        ending.slice_residual = Some(ratios.map(|(r, x)| r / x).fold(0.0, f64::max));
        ending.cause = match check.judge(ending.report.residual, residuals, &bounds) {
            Verdict::Good => None,
            Verdict::Stopped(cause) => Some(cause),
            Verdict::Needs(_) if ending.cause == Some(StopCause::Cancelled) => ending.cause,
            Verdict::Needs(_) if iterations_left == 0 => Some(StopCause::IterationLimit),
            Verdict::Needs(correction) => return Ok(Some(correction)),
        };
        Ok(None)
    }

    /// Makes these corrections: together, or in halves if they do not fit. One that falls short of its
    /// aim still counts, and the next measurement judges it.
    fn correct(
        &mut self,
        due: &[(usize, Correction)],
        context: &mut Context<'_>,
        for_one: &mut [Workspace; 2],
        progress: Progress<'_>,
    ) -> Result<()> {
        if due.is_empty() {
            return Ok(());
        }
        let space = self.problem.b.space().batch(due.len());
        let mut for_all: [Workspace; 2] = Default::default();
        if due.len() > 1
            && let Err(error) = for_all.iter_mut().try_for_each(|it| it.reserve(space).map(drop))
        {
            if !error.may_be_lack_of_memory() {
                return Err(error);
            }
            drop(for_all);
            let mut halves = due.chunks(due.len().div_ceil(2));
            return halves.try_for_each(|half| self.correct(half, context, for_one, progress));
        }
        let [residuals, corrections] = if due.len() > 1 { &mut for_all } else { for_one };
        let (mut residuals, mut corrections) =
            (residuals.reserve(space)?, corrections.reserve(space)?);
        for (place, (source, correction)) in due.iter().enumerate() {
            let mut residual = residuals.source(place)?;
            self.take_residual(*source, &mut residual, context)?;
            correction.make_source(&mut residual)?;
        }

        let sources = due.iter().map(|&(source, _)| source);
        let options = self.outcome.remaining(sources.clone(), self.problem.options);
        let options = options.with_tolerance(1.0).with_absolute(true).with_initial_guess(false);
        let problem =
            Problem { b: residuals.view(), x: corrections.reborrow(), options, ..self.problem };
        // The caller's residual is that of the whole equation, and not a correction's.
        let before: Vec<_> = self.outcome.endings.iter().map(|it| it.report.residual).collect();
        let progress = &mut |now: &SourceReport| {
            progress(&SourceReport { residual: before[now.source], ..*now })
        };
        self.outcome.run_stage(sources, progress, |it| context.solve_whole(problem, it))?;

        corrections.confine(context.terms.boundary)?;
        for (place, (source, Correction { target, .. })) in due.iter().enumerate() {
            self.problem.x.source(*source)?.axpby(
                *target,
                corrections.view().source(place)?,
                1.0,
            )?;
        }
        Ok(())
    }

    /// `residual = b - A x` of one source.
    fn take_residual(
        &self,
        source: usize,
        residual: &mut ViewMut<'_>,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let Problem { b, ref x, .. } = self.problem;
        self.problem.apply(
            x.view().source(source)?,
            residual,
            &mut context.memory.equation.prepared,
        )?;
        residual.axpby(1.0, b.source(source)?, -1.0)
    }
}

fn norm(slices: &[f64]) -> f64 {
    slices.iter().copied().fold(0.0, f64::hypot)
}
