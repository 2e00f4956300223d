//! A solve that is accurate on every time slice.
//!
//! A heavy quark's solution falls by many orders of magnitude along time, and a bound on the whole
//! residual says nothing of its tail. So the true residual is taken slice by slice, and then
//!
//! ```text
//! r = b - M x      r(t) = 0 on the slices that are good      M d = r      x += d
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
    dirac::operator::{Operator, apply},
    field::{tiled::Workspace, view::ViewMut},
    krylov::equation::Progress,
    operator::terms::DiracTerms,
    solver::{
        context::Context,
        outcome::Outcome,
        request::Problem,
        slice_corrections::{Correction, SliceCheck, Verdict},
    },
};

/// The rounding error of a residual, over the size of its terms.
const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// Under this, the terms of a residual lose digits to underflow.
const UNDERFLOW: f64 = f64::MIN_POSITIVE / f64::EPSILON;

impl Context<'_> {
    /// Solves to the tolerance on the whole residual, and then to that on the slices if there is one.
    pub(super) fn solve_by_slice(
        &mut self,
        mut problem: Problem<'_>,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let Some(slice_tolerance) = problem.options.slice_tolerance.filter(|it| it.is_finite())
        else {
            return self.solve_whole(problem, progress);
        };
        // This much is allocated before x changes, and before a workspace can take all that is free.
        let mut for_one = mem::take(&mut self.memory.slices);
        for field in &mut for_one {
            field.reserve(problem.b.space().batch(1))?;
        }
        let mut outcome = self.solve_whole(problem.reborrow(), progress)?;
        if outcome.cause().is_none() {
            problem.x.confine(self.terms.boundary)?;
            let tolerance = problem.options.tolerance;
            let checks = problem.sources().map(|_| SliceCheck::new(tolerance)).collect();
            let mut refinement = Refinement { problem, slice_tolerance, checks, outcome };
            refinement.run(self, &mut for_one, progress)?;
            outcome = refinement.outcome;
        }
        self.memory.slices = for_one;
        Ok(outcome)
    }
}

/// A batch that meets its tolerance as a whole, and is to meet that of the slices.
struct Refinement<'a> {
    problem: Problem<'a>,
    slice_tolerance: f64,
    checks: Vec<SliceCheck>,
    outcome: Outcome,
}

impl Refinement<'_> {
    /// Corrects the sources until none needs it. `for_one` holds two fields of one source.
    fn run(
        &mut self,
        context: &mut Context<'_>,
        for_one: &mut [Workspace; 2],
        progress: Progress<'_>,
    ) -> Result<()> {
        let mut changed: Vec<_> = self.problem.sources().collect();
        let mut is_corrected = false;
        while !changed.is_empty() {
            let mut due = Vec::new();
            for source in changed {
                let residual = for_one[0].reserve(self.problem.b.space().batch(1))?;
                due.extend(self.judge(source, residual, is_corrected)?.map(|it| (source, it)));
            }
            self.correct(&due, context, for_one, progress)?;
            changed = due.into_iter().map(|(source, _)| source).collect();
            is_corrected = true;
        }
        Ok(())
    }

    /// Measures a source's residual, and gives the correction that it needs unless it has ended.
    fn judge(
        &mut self,
        source: usize,
        mut residual: ViewMut<'_>,
        is_corrected: bool,
    ) -> Result<Option<Correction>> {
        self.take_residual(source, &mut residual)?;
        let Problem { schur, b, ref x, options, .. } = self.problem;
        let residuals = residual.view().slice_norms()?;
        let solution = x.view().source(source)?.slice_norms()?;
        let bounds = bounds(schur.stencil.terms, self.slice_tolerance, &solution);

        let ending = &mut self.outcome.endings[source];
        if is_corrected {
            let unit =
                if options.is_absolute { 1.0 } else { norm(&b.source(source)?.slice_norms()?) };
            ending.report.residual = norm(&residuals) / unit;
        }
        let ratios = residuals.iter().zip(&solution).filter(|(r, _)| **r > UNDERFLOW);
        ending.slice_residual = Some(ratios.map(|(r, x)| r / x).fold(0.0, f64::max));
        ending.cause = match self.checks[source].judge(ending.report.residual, &residuals, &bounds)
        {
            Verdict::Good => None,
            Verdict::Stopped(cause) => Some(cause),
            Verdict::Needs(_) if ending.cause == Some(StopCause::Cancelled) => ending.cause,
            Verdict::Needs(_) if ending.report.iterations >= options.max_iterations => {
                Some(StopCause::IterationLimit)
            }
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
            self.take_residual(*source, &mut residual)?;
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

    /// `residual = b - M x` of one source.
    fn take_residual(&self, source: usize, residual: &mut ViewMut<'_>) -> Result<()> {
        let Problem { schur, b, ref x, .. } = self.problem;
        let x = x.view().source(source)?.spinors();
        apply(
            schur.stencil,
            &mut Workspace::default(),
            Operator::Dirac,
            x,
            &mut residual.spinors(),
        )?;
        residual.axpby(1.0, b.source(source)?, -1.0)
    }
}

/// The largest good residual of each slice: the one asked for, unless `f64` cannot resolve that.
fn bounds(terms: &DiracTerms, slice_tolerance: f64, solution: &[f64]) -> Vec<f64> {
    let hop = 2.0 * terms.clover.kappa.abs();
    let within = 1.0 + terms.a.abs() + terms.e.unwrap_or(0.0).abs() + 6.0 * hop;
    let slices = solution.len();
    let bound = |t: usize| {
        let beside = solution[(t + 1) % slices] + solution[(t + slices - 1) % slices];
        let rounding = ROUNDING * terms.clover.factor.abs();
        let floor = rounding * within * solution[t] + rounding * hop * beside + UNDERFLOW;
        floor.max(slice_tolerance * solution[t])
    };
    (0..slices).map(bound).collect()
}

fn norm(slices: &[f64]) -> f64 {
    slices.iter().copied().fold(0.0, f64::hypot)
}
