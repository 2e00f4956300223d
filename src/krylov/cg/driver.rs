//! A whole solve: from one precision to the next, and from one reliable update to the next.

use std::ops::ControlFlow;

use crate::{
    base::{
        error::{Error, Result},
        report::{InnerPrecision, SourceReport, StopCause},
    },
    krylov::{
        cg::{
            iteration::{CgMemory, Iteration},
            reliable::{CgSource, Status},
        },
        options::SolveOptions,
        solution::{Outer, Solution},
        system::{InnerOperators, Progress},
    },
};

/// CG with all the memory that its first precision needs.
pub(crate) struct Cg<'a> {
    operators: &'a mut dyn InnerOperators,
    memory: &'a mut CgMemory,
    precision: InnerPrecision,
}

/// How the sources of a batch ended.
pub(crate) struct Outcome {
    pub(crate) sources: Vec<SourceReport>,
    /// The widest that was used.
    pub(crate) precision: InnerPrecision,
    /// Why the first source that did not converge stopped.
    pub(crate) cause: Option<StopCause>,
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
        use Error::{InvalidParameter, NotFinite, Singular};
        match (self.iteration(precision).err(), precision.wider()) {
            (None, _) => Ok(precision),
            (Some(Singular { .. } | NotFinite { .. } | InvalidParameter { .. }), Some(wider)) => {
                self.reserve(wider)
            }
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
                sources.iter_mut().try_for_each(|source| source.cancel(outer))?;
            }
            drop(iteration);
            let has_stalled = sources.iter().any(|source| source.status == Status::Waiting);
            let Some(wider) = precision.wider().filter(|_| has_stalled) else { break };
            self.precision = match self.reserve(wider) {
                // The caller still gets the best solution, and its residual.
                Err(Error::OutOfMemory { .. } | Error::OtherRank { .. }) => break,
                reserved => reserved?,
            };
        }

        let cause = sources.iter().find_map(|source| match source.status {
            Status::Converged => None,
            Status::Stopped(cause) => Some(cause),
            Status::Waiting | Status::Running => Some(StopCause::Stagnation),
        });
        let sources = sources.iter().map(CgSource::report).collect();
        Ok(Outcome { sources, precision: self.precision, cause })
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
    for source in sources.iter_mut().filter(|source| source.status == Status::Waiting) {
        source.start(precision, outer, iteration)?;
        is_cancelled |= progress(&source.report()).is_break();
    }
    while !iteration.lattice().ranks().any(is_cancelled)? {
        if sources.iter().all(|source| source.status != Status::Running) {
            return Ok(ControlFlow::Continue(()));
        }
        iteration.run()?;
        for (k, source) in sources.iter_mut().enumerate() {
            if source.status == Status::Running && iteration.has_paused(k) {
                source.update(outer, iteration)?;
                is_cancelled |= progress(&source.report()).is_break();
            }
        }
    }
    Ok(ControlFlow::Break(()))
}
