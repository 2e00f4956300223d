//! Taking sources a batch at a time, and trying again when memory runs out.

use std::ops::Range;

use crate::{
    base::{
        error::{Error, Result},
        report::Fallback,
    },
    krylov::{equation::Progress, options::SolveOptions},
    solver::{batch_size::BatchSize, context::Context, outcome::Outcome, request::Problem},
};

/// The sources that have no solution yet, and how many of them to try next.
pub(super) struct Schedule {
    pub(super) left: Range<usize>,
    size: BatchSize,
    has_freed_workspace: bool,
}

impl Schedule {
    pub(super) fn new(sources: usize, options: &SolveOptions) -> Self {
        Self { left: 0..sources, size: BatchSize::new(options.batch), has_freed_workspace: false }
    }

    /// The next batch, if `likely` sources are thought to fit.
    pub(super) fn next(&mut self, likely: usize) -> Range<usize> {
        self.left.start..self.left.start + self.size.next(self.left.len(), likely)
    }

    /// Finds a way to try again after a lack of memory, or else gives `error` back: without what earlier
    /// solves have kept, then with fewer sources, and then without a multigrid that was not asked for.
    pub(super) fn make_room(
        &mut self,
        error: Error,
        context: &mut Context<'_>,
        options: &SolveOptions,
    ) -> Result<()> {
        // A failure on one rank is an error on all, but only that rank has its kind.
        if !context.terms.lattice().ranks().any(matches!(error, Error::OutOfMemory { .. }))? {
            return Err(error);
        }
        context.free_workspace();
        if !std::mem::replace(&mut self.has_freed_workspace, true) || self.size.halve() {
            return Ok(());
        }
        self.size = BatchSize::new(options.batch);
        if context.give_up_multigrid(options, Fallback::LackOfMemory) { Ok(()) } else { Err(error) }
    }
}

impl Context<'_> {
    /// Solves for all sources of `problem`, as many together as fit.
    pub(super) fn solve_all(
        &mut self,
        mut problem: Problem<'_>,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let Problem { system, schur, options, .. } = problem;
        let later = self.waiting;
        let mut outcome = Outcome::unsolved(problem.sources().len());
        let mut schedule = Schedule::new(problem.sources().len(), &options);
        while !schedule.left.is_empty() {
            let is_trial = self.needs_trial(system, schur, &options);
            let batch = schedule.next(if is_trial { 1 } else { usize::MAX });
            self.waiting = later + schedule.left.len() - batch.len();
            let part = problem.part(batch.clone())?;
            match outcome.run_stage(batch.clone(), progress, |it| self.solve_by_slice(part, it)) {
                Ok(()) => schedule.left.start = batch.end,
                Err(error) => schedule.make_room(error, self, &options)?,
            }
        }
        self.memory.largest_batch = self.memory.largest_batch.max(outcome.batch);
        Ok(outcome)
    }
}
