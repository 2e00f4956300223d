//! Preconditioned GCR to any tolerance: runs in `f32`, each from the true residual in `f64`.

use std::ops::ControlFlow;

use twisted_clover_kernels::{variant::Storage, vector::gcr::MAX_STEPS};

use crate::{
    base::{
        error::Result,
        report::{InnerPrecision, Solver, SourceReport},
    },
    field::{
        tiled::Workspace,
        view::{Space, ViewMut},
    },
    krylov::{
        equation::Progress,
        gcr::{Gcr, GcrMemory, Goal, Preconditioned},
        solution::{Ending, Outer, Solution, Status, set_scaled_twice},
    },
};

/// A run ends once `|r|²` has fallen by this factor. In `f32` it would stall not far beyond.
const RESTART_RATIO: f64 = 1e-11;
/// The most steps of a run.
const MAX_RUN_STEPS: u64 = 12;
/// The steps whose vectors a run keeps, which are most of the memory of a batch.
const WINDOW: usize = 4;
/// A source is slow once a run of full length has left this part of `|r|²`. It then has a few modes that
/// the preconditioner misses, which only a longer window removes.
const SLOW_RATIO: f64 = 1e-9;
/// A run aims this far below the squared tolerance: one more step is cheaper than one more run.
const AIM: f64 = 0.8;
/// A source has stalled unless `|r|²` falls by this factor in as many steps as a run has.
const LEAST_FALL: f64 = 100.0;
/// The same in a long window, after which only a rebuild or CG is left.
const LEAST_SLOW_FALL: f64 = 10.0;
/// A residual under this part of the solution is rounding, which no preconditioner mends.
const ROUNDING: f64 = 100.0 * f64::EPSILON;

/// The memory of a [`RestartedGcr`], kept from one solve to the next.
#[derive(Default)]
pub(crate) struct RestartedMemory {
    gcr: GcrMemory,
    correction: Workspace,
    group: usize,
}

impl RestartedMemory {
    /// The sources that it has room for together.
    pub(crate) fn group(&self) -> usize {
        self.group
    }

    /// Keeps its fields, for sources of another kind.
    pub(crate) fn forget_group(&mut self) {
        self.group = 0;
    }

    /// Makes room for the sources of `group`. A step on zeros has the preconditioner do so too, before
    /// a solve has changed anything.
    pub(crate) fn reserve(
        &mut self,
        group: Space<'_>,
        operator: &mut dyn Preconditioned,
    ) -> Result<()> {
        let sources = group.shape.sources;
        operator.select(&Vec::from_iter(0..sources))?;
        let (mut gcr, mut corrections) = self.split(group, WINDOW)?;
        gcr.residuals()?.set_zero()?;
        gcr.run(operator, &vec![Goal::new(0.0, 1); sources], &mut corrections)?;
        self.group = sources;
        Ok(())
    }

    /// The long window, unless even one source of `space` lacks the memory for that.
    pub(crate) fn longest_window(&mut self, space: Space<'_>) -> Result<Window> {
        match self.split(space.batch(1), MAX_STEPS) {
            Err(error) if error.may_be_lack_of_memory() => Ok(Window::Short),
            reserved => reserved.map(|_| Window::Long),
        }
    }

    fn split(&mut self, group: Space<'_>, window: usize) -> Result<(Gcr<'_>, ViewMut<'_>)> {
        let correction = self.correction.reserve(group.stored_as(Storage::F32))?;
        Ok((Gcr::new(&mut self.gcr, group, window)?, correction))
    }
}

/// The state of restarted GCR, for each source.
pub(crate) struct RestartedGcr {
    sources: Vec<GcrSource>,
}

struct GcrSource {
    solution: Solution,
    /// `1 / |r|` at the start of the run, whose fields are the scaled `f64` ones times this.
    normalisation: f64,
    /// The iterations and `|c - S x|²` when that last fell by the least factor.
    milestone: (u64, f64),
    /// The factors of ten by which its norm has fallen in all.
    decades: f64,
    is_at_rounding: bool,
    /// Whether its last run was a rising step.
    has_risen: bool,
}

/// How many steps the runs keep.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Window {
    Short,
    /// The same, but a slow source is left waiting, as one that has stalled is.
    ShortUnlessSlow,
    /// For those, at the price of fewer sources at a time.
    Long,
}

impl Window {
    fn steps(self) -> usize {
        if self == Self::Long { MAX_STEPS } else { WINDOW }
    }
}

impl RestartedGcr {
    pub(crate) fn new(solutions: Vec<Solution>) -> Self {
        let source = |solution| GcrSource {
            solution,
            normalisation: 1.0,
            milestone: (0, f64::INFINITY),
            decades: 0.0,
            is_at_rounding: false,
            has_risen: false,
        };
        Self { sources: solutions.into_iter().map(source).collect() }
    }

    /// Takes every waiting source until it ends or stalls, unless `progress` breaks off.
    pub(crate) fn iterate(
        &mut self,
        window: Window,
        outer: &mut Outer<'_>,
        memory: &mut RestartedMemory,
        operator: &mut dyn Preconditioned,
        progress: Progress<'_>,
    ) -> Result<()> {
        let is_waiting = |source: &&mut GcrSource| source.solution.status == Status::Waiting;
        let mut waiting: Vec<_> = self.sources.iter_mut().filter(is_waiting).collect();
        for group in waiting.chunks_mut((memory.group * WINDOW / window.steps()).max(1)) {
            if iterate_group(group, window, outer, memory, operator, progress)?.is_break() {
                return self.cancel(outer);
            }
        }
        Ok(())
    }

    /// Ends every source where it stands.
    pub(crate) fn cancel(&mut self, outer: &mut Outer<'_>) -> Result<()> {
        self.sources.iter_mut().try_for_each(|source| source.solution.cancel(outer))
    }

    fn stalled(&self) -> impl Iterator<Item = &GcrSource> {
        self.sources.iter().filter(|source| source.solution.status == Status::Waiting)
    }

    pub(crate) fn has_stalled(&self) -> bool {
        self.stalled().next().is_some()
    }

    /// Whether a source has stalled where a better preconditioner could help it.
    pub(crate) fn needs_better_preconditioner(&self) -> bool {
        self.stalled().any(|source| !source.is_at_rounding)
    }

    /// The steps of all sources, and the factors of ten that they gained.
    pub(crate) fn steps_and_decades(&self) -> (f64, f64) {
        let steps = self.sources.iter().map(|source| source.solution.iterations as f64);
        (steps.sum(), self.sources.iter().map(|source| source.decades).sum())
    }

    pub(crate) fn endings(&self) -> Vec<Ending> {
        self.sources.iter().map(|source| source.solution.ending(source.report())).collect()
    }

    /// The solutions so far, for another method to go on with in this many further iterations.
    pub(crate) fn into_solutions(self, iterations: u64) -> Vec<Solution> {
        let extended = |GcrSource { mut solution, .. }| {
            solution.max_iterations = solution.iterations.saturating_add(iterations);
            solution
        };
        self.sources.into_iter().map(extended).collect()
    }
}

fn iterate_group(
    group: &mut [&mut GcrSource],
    window: Window,
    outer: &mut Outer<'_>,
    memory: &mut RestartedMemory,
    operator: &mut dyn Preconditioned,
    progress: Progress<'_>,
) -> Result<ControlFlow<()>> {
    let space = outer.space().batch(group.len());
    operator.select(&Vec::from_iter(group.iter().map(|source| source.solution.source)))?;
    let (mut gcr, mut corrections) = memory.split(space, window.steps())?;
    let mut is_cancelled = false;
    for (place, source) in group.iter_mut().enumerate() {
        source.solution.measure(outer)?;
        source.milestone = (source.solution.iterations, source.solution.residual.iterated);
        source.resume_or_stop(outer, &mut gcr.residuals()?.source(place)?, true)?;
        is_cancelled |= progress(&source.report()).is_break();
    }
    while !space.lattice.ranks().any(is_cancelled)? {
        let goals: Vec<_> = group.iter().map(|source| source.goal()).collect();
        if goals.iter().all(|goal| goal.steps == 0) {
            return Ok(ControlFlow::Continue(()));
        }
        let runs = gcr.run(operator, &goals, &mut corrections)?;
        for (place, run) in runs.iter().enumerate().filter(|(_, run)| run.steps > 0) {
            let source = &mut group[place];
            source.has_risen = run.has_risen;
            let solution = &mut source.solution;
            solution.iterations += run.steps as u64;
            solution.set_trial(outer, corrections.view().source(place)?, source.normalisation)?;
            if solution.end_with_trial(outer, run.ratio)? {
                source.note_fall(run.ratio);
            } else {
                let is_gaining = source.accept_gain(outer, window)?;
                source.resume_or_stop(outer, &mut gcr.residuals()?.source(place)?, is_gaining)?;
                let was_slow = run.steps as u64 == MAX_RUN_STEPS && run.ratio > SLOW_RATIO;
                let status = &mut source.solution.status;
                if window == Window::ShortUnlessSlow && was_slow && *status == Status::Running {
                    *status = Status::Waiting;
                }
            }
            is_cancelled |= progress(&source.report()).is_break();
        }
    }
    Ok(ControlFlow::Break(()))
}

impl GcrSource {
    /// Its inner precision is that of a multigrid's cycle.
    fn report(&self) -> SourceReport {
        self.solution.report(Solver::Multigrid, InnerPrecision::Fixed16)
    }

    fn goal(&self) -> Goal {
        let solution = &self.solution;
        let ratio = (AIM * solution.target / solution.residual.asked).max(RESTART_RATIO);
        let left = solution.max_iterations.saturating_sub(solution.iterations);
        let steps = if solution.status == Status::Running { left.min(MAX_RUN_STEPS) } else { 0 };
        Goal { ratio, steps: steps as usize, may_rise: !self.has_risen }
    }

    /// `ratio` is that of the squared norms after and before.
    fn note_fall(&mut self, ratio: f64) {
        self.decades -= ratio.max(1e-32).log10() / 2.0;
    }

    /// Takes up the trial solution if it is a gain or a rising step, and says whether the source still converges.
    fn accept_gain(&mut self, outer: &mut Outer<'_>, window: Window) -> Result<bool> {
        let residual = self.solution.trial_residual(outer)?;
        let ratio = residual.iterated / self.solution.residual.iterated;
        let is_gain = ratio < 1.0 || self.has_risen && ratio.is_finite();
        if !is_gain {
            return Ok(false);
        }
        self.note_fall(ratio);
        let solution = &mut self.solution;
        solution.accept(outer, residual)?;
        let least_fall = if window == Window::Long { LEAST_SLOW_FALL } else { LEAST_FALL };
        if residual.iterated < self.milestone.1 / least_fall {
            self.milestone = (solution.iterations, residual.iterated);
        }
        Ok(solution.iterations - self.milestone.0 < MAX_RUN_STEPS)
    }

    /// Ends the source, or writes the residual just computed to `r` for another run.
    fn resume_or_stop(
        &mut self,
        outer: &mut Outer<'_>,
        r: &mut ViewMut<'_>,
        is_gaining: bool,
    ) -> Result<()> {
        let solution = &mut self.solution;
        let norm = solution.residual.iterated.sqrt();
        self.normalisation = norm.recip();
        solution.status = if let Some(ending) = solution.verdict(outer)? {
            ending
        } else if is_gaining && self.normalisation.is_normal() {
            set_scaled_twice(r, self.normalisation, solution.size.scale, &mut outer.residual)?;
            Status::Running
        } else {
            self.is_at_rounding = norm <= ROUNDING * solution.own_norm_squared(outer)?.sqrt();
            solution.give_up(outer, Status::Waiting)?
        };
        Ok(())
    }
}
