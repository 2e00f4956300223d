//! A whole solve: from one precision to the next, and from one reliable update to the next.

use std::ops::ControlFlow;

use crate::{
    base::{error::Result, report::InnerPrecision},
    krylov::{
        cg::{
            iteration::{CgMemory, Iteration},
            reliable::CgSource,
        },
        options::SolveOptions,
        solution::{Outcome, Outer, Solution, Status},
        system::{InnerOperators, Progress},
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
        cg.precision = cg.reserve(precision)?;
        Ok(cg)
    }

    /// Allocates for the first precision, from `precision` up, that holds the operator.
    fn reserve(&mut self, precision: InnerPrecision) -> Result<InnerPrecision> {
        match (self.iteration(precision).err(), precision.wider()) {
            (None, _) => Ok(precision),
            (Some(error), Some(wider)) if error.is_lack_of_precision() => self.reserve(wider),
            (Some(error), _) => Err(error),
        }
    }

    fn iteration(&mut self, precision: InnerPrecision) -> Result<Iteration<'_>> {
        let storage = precision.storage();
        self.memory.make_room_for(storage, self.operators.sources());
        Iteration::new(self.operators.stored_as(storage)?, self.memory)
    }

    pub(crate) fn solve(
        mut self,
        outer: &mut Outer<'_>,
        solutions: Vec<Solution>,
        options: &SolveOptions,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let mut sources: Vec<_> =
            solutions.into_iter().map(|solution| CgSource::new(solution, options)).collect();
        loop {
            let precision = self.precision;
            let mut iteration = self.iteration(precision)?;
            if iterate(outer, &mut iteration, precision, &mut sources, progress)?.is_break() {
                sources.iter_mut().try_for_each(|source| source.solution.cancel(outer))?;
            }
            drop(iteration);
            let has_stalled =
                sources.iter().any(|source| source.solution.status == Status::Waiting);
            let Some(wider) = precision.wider().filter(|_| has_stalled) else { break };
            self.precision = match self.reserve(wider) {
                Err(error) if error.may_be_lack_of_memory() => {
                    if !sources.iter().any(|source| source.prefers_wider) {
                        // The caller still gets the best solution, and its residual.
                        break;
                    }
                    self.reserve(precision)?
                }
                reserved => reserved?,
            };
        }

        let reports = sources.iter().map(|source| (source.solution.status, source.report()));
        Ok(Outcome::new(reports, self.precision))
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
