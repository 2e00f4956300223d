//! A whole solve: from one precision to the next, and from one reliable update to the next.

use std::ops::ControlFlow;

use crate::{
    base::{error::Result, report::InnerPrecision},
    krylov::{
        cg::{
            iteration::{CgMemory, Iteration},
            reliable::CgSource,
            shifts::{LargerShifts, ShiftProgress},
        },
        equation::{InnerOperators, Progress},
        options::SolveOptions,
        solution::{Ending, Outer, Solution, Status},
    },
};

/// CG with all the memory that its first precision needs.
pub(crate) struct Cg<'a> {
    operators: &'a mut dyn InnerOperators,
    memory: &'a mut CgMemory,
    precision: InnerPrecision,
}

impl<'a> Cg<'a> {
    pub(crate) fn new(
        operators: &'a mut dyn InnerOperators,
        memory: &'a mut CgMemory,
        precision: InnerPrecision,
    ) -> Result<Self> {
        let mut cg = Self { operators, memory, precision };
        cg.change_to(precision)?;
        Ok(cg)
    }

    pub(crate) fn precision(&self) -> InnerPrecision {
        self.precision
    }

    /// Goes on in `precision`, or the next that holds the operator.
    pub(crate) fn change_to(&mut self, precision: InnerPrecision) -> Result<()> {
        self.precision = self.reserve(precision)?;
        Ok(())
    }

    pub(crate) fn iteration(&mut self) -> Result<Iteration<'_>> {
        self.iteration_in(self.precision)
    }

    /// Allocates for the first precision, from `precision` up, that holds the operator.
    fn reserve(&mut self, precision: InnerPrecision) -> Result<InnerPrecision> {
        match (self.iteration_in(precision).err(), precision.wider()) {
            (None, _) => Ok(precision),
            (Some(error), Some(wider)) if error.is_lack_of_precision() => self.reserve(wider),
            (Some(error), _) if error.may_be_lack_of_memory() && self.memory.free_low_modes() => {
                self.reserve(precision)
            }
            (Some(error), _) => Err(error),
        }
    }

    fn iteration_in(&mut self, precision: InnerPrecision) -> Result<Iteration<'_>> {
        Iteration::new(self.operators.stored_as(precision.storage())?, self.memory)
    }

    pub(crate) fn solve(
        self,
        outer: &mut Outer<'_>,
        solutions: Vec<Solution>,
        options: &SolveOptions,
        progress: Progress<'_>,
    ) -> Result<Vec<Ending>> {
        let sources = solutions.into_iter().map(|solution| CgSource::new(solution, options));
        self.finish(outer, sources.collect(), progress)
    }

    /// Solves one source for the smallest shift, and takes the larger ones as far as its iterations can.
    /// It narrows its own precision, down to that of `options`, as soon as they allow.
    pub(crate) fn solve_with_shifts(
        mut self,
        outer: &mut Outer<'_>,
        shifts: &mut LargerShifts<'_>,
        options: &SolveOptions,
        progress: ShiftProgress<'_>,
    ) -> Result<Vec<Ending>> {
        let mut source = CgSource::new(Solution::new(outer, options, 0)?, options);
        source.leads_shifts = true;
        for narrower in [InnerPrecision::F32, InnerPrecision::Fixed16] {
            if narrower.wider() == Some(self.precision)
                && narrower.widest(options.inner_precision) == narrower
                && self.lead(
                    outer,
                    &mut source,
                    shifts,
                    &|it| it.can_narrow_to(narrower),
                    progress,
                )?
            {
                self.change_to(narrower)?;
            }
        }
        if !shifts.are_done() {
            self.lead(outer, &mut source, shifts, &LargerShifts::are_done, progress)?;
        }
        self.finish(outer, vec![source], &mut |now| progress(now, &[]))
    }

    /// Iterates until the shifts have come far enough, and says so unless the source has stopped first.
    fn lead<'s>(
        &mut self,
        outer: &mut Outer<'_>,
        source: &mut CgSource,
        shifts: &mut LargerShifts<'s>,
        is_far_enough: &dyn Fn(&LargerShifts<'s>) -> bool,
        progress: ShiftProgress<'_>,
    ) -> Result<bool> {
        if source.solution.status != Status::Waiting {
            return Ok(false);
        }
        let precision = self.precision;
        let mut iteration = self.iteration()?;
        source.start(precision, outer, &mut iteration)?;
        loop {
            let is_cancelled = progress(&source.report(), &shifts.residuals()).is_break();
            if iteration.lattice().ranks().any(is_cancelled)? {
                source.solution.cancel(outer)?;
            }
            if source.solution.status != Status::Running {
                shifts.give_up();
                return Ok(false);
            } else if is_far_enough(shifts) {
                source.hand_over(&mut iteration)?;
                return Ok(true);
            }
            shifts.follow(&mut iteration, source.units())?;
            source.update(outer, &mut iteration)?;
        }
    }

    fn finish(
        mut self,
        outer: &mut Outer<'_>,
        mut sources: Vec<CgSource>,
        progress: Progress<'_>,
    ) -> Result<Vec<Ending>> {
        loop {
            let precision = self.precision;
            let mut iteration = self.iteration()?;
            if iterate(outer, &mut iteration, precision, &mut sources, progress)?.is_break() {
                sources.iter_mut().try_for_each(|source| source.solution.cancel(outer))?;
            }
            drop(iteration);
            let has_stalled =
                sources.iter().any(|source| source.solution.status == Status::Waiting);
            let Some(wider) = precision.wider().filter(|_| has_stalled) else { break };
            self.precision = match self.reserve(wider) {
                // The caller still gets the best solution, and its residual.
                Err(error) if error.may_be_lack_of_memory() => break,
                reserved => reserved?,
            };
        }
        Ok(sources.iter().map(|source| source.solution.ending(source.report())).collect())
    }
}

/// Takes the waiting sources as far as one precision can, unless `progress` breaks off.
fn iterate(
    outer: &mut Outer<'_>,
    iteration: &mut Iteration<'_>,
    precision: InnerPrecision,
    sources: &mut [CgSource],
    progress: Progress<'_>,
) -> Result<ControlFlow<()>> {
    let mut is_cancelled = false;
    for source in sources.iter_mut().filter(|source| source.solution.status == Status::Waiting) {
        source.start(precision, outer, iteration)?;
        is_cancelled |= progress(&source.report()).is_break();
    }
    while !iteration.lattice().ranks().any(is_cancelled)? {
        if sources.iter().all(|source| source.solution.status != Status::Running) {
            return Ok(ControlFlow::Continue(()));
        }
        iteration.run()?;
        for (k, source) in sources.iter_mut().enumerate() {
            if source.solution.status == Status::Running && iteration.has_paused(k) {
                source.update(outer, iteration)?;
                is_cancelled |= progress(&source.report()).is_break();
            }
        }
    }
    Ok(ControlFlow::Break(()))
}
