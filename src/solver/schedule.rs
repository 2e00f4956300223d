//! Taking sources a batch at a time, and trying again when memory runs out.

use std::ops::Range;

use crate::{
    base::{
        error::{Error, Result},
        report::Fallback,
    },
    krylov::{equation::Progress, options::SolveOptions},
    solver::{context::Context, outcome::Outcome, request::Problem},
};

/// The sources that have no solution yet, and how many of them to try next.
pub(super) struct Schedule {
    pub(super) left: Range<usize>,
    /// The size that the caller has fixed.
    asked: Option<usize>,
    /// The largest that has not failed.
    limit: usize,
    last: usize,
    has_freed_workspace: bool,
}

impl Schedule {
    pub(super) fn new(sources: usize, asked: Option<usize>) -> Self {
        Self { left: 0..sources, asked, limit: usize::MAX, last: 1, has_freed_workspace: false }
    }

    /// The next batch, if `likely` sources are thought to fit. Batches are as few and as equal as they
    /// can be.
    pub(super) fn next(&mut self, likely: usize) -> Range<usize> {
        let left = self.left.len();
        let evenly = left.div_ceil(left.div_ceil(likely.clamp(1, self.limit)));
        self.last = self.asked.map_or(evenly, |asked| asked.min(left));
        self.left.start..self.left.start + self.last
    }

    /// Makes the next batch smaller than the last, if it can be.
    fn halve(&mut self) -> bool {
        self.limit = self.last.div_ceil(2);
        self.last > 1 && self.asked.is_none()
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
        if !std::mem::replace(&mut self.has_freed_workspace, true) || self.halve() {
            return Ok(());
        }
        self.limit = usize::MAX;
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
        self.all_sources = self.all_sources.max(problem.sources().len());
        let mut outcome = Outcome::unsolved(problem.sources().len());
        let mut schedule = Schedule::new(problem.sources().len(), options.batch);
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
        Ok(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes that are tried for this many sources, if twelve are thought to fit and none does.
    fn tries(asked: Option<usize>, sources: usize) -> Vec<usize> {
        let mut schedule = Schedule::new(sources, asked);
        let mut tried = Vec::new();
        while tried.is_empty() || schedule.halve() {
            tried.push(schedule.next(12).len());
        }
        tried
    }

    #[test]
    fn batches_are_even_and_shrink_unless_their_size_was_given() {
        assert_eq!(tries(None, 12), [12, 6, 3, 2, 1]);
        assert_eq!(tries(None, 14), [7, 4, 2, 1]);
        assert_eq!(tries(Some(5), 12), [5]);
    }
}
