//! The solutions in `f64`: the latest, the best so far, and whether it is good enough.

use crate::{
    base::{
        error::Result,
        report::{InnerPrecision, Solver, SourceReport, StopCause},
    },
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    krylov::{
        equation::{Equation, ResidualNorms, SourceSize},
        options::SolveOptions,
    },
};

/// The memory of an [`Outer`], kept from one solve to the next.
#[derive(Default)]
pub(crate) struct OuterMemory([Workspace; 2]);

/// The `f64` side of a solve.
pub(crate) struct Outer<'a> {
    pub(super) equation: &'a mut dyn Equation,
    /// The whole batch.
    x: ViewMut<'a>,
    /// The last residual that was computed, of whichever source.
    pub(super) residual: ViewMut<'a>,
    /// One more field of one source.
    pub(super) trial: ViewMut<'a>,
}

impl<'a> Outer<'a> {
    pub(crate) fn new(
        equation: &'a mut dyn Equation,
        x: ViewMut<'a>,
        OuterMemory([residual, trial]): &'a mut OuterMemory,
    ) -> Result<Self> {
        let space = x.space().batch(1);
        Ok(Self { equation, x, residual: residual.reserve(space)?, trial: trial.reserve(space)? })
    }

    /// The space of x.
    pub(crate) fn space(&self) -> Space<'a> {
        self.x.space()
    }

    /// The first change to x, which becomes zero unless it is a guess. Each source has its own tolerance.
    pub(crate) fn start(
        &mut self,
        options: &SolveOptions,
        tolerances: impl IntoIterator<Item = f64>,
    ) -> Result<Vec<Solution>> {
        let sources = (0..self.x.space().shape.sources).zip(tolerances);
        let start = |(source, own)| Solution::new(self, &options.with_tolerance(own), source);
        sources.map(start).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// Not yet started, or stalled in a way that a wider precision or another method may mend.
    Waiting,
    Running,
    Converged,
    Stopped(StopCause),
}

/// How a source ended.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub(crate) report: SourceReport,
    /// Why it stopped, unless it converged.
    pub(crate) cause: Option<StopCause>,
    /// `|b|`.
    pub(crate) source_norm: f64,
    /// The largest `|r(t)| / |x(t)|`, once that has been measured.
    pub(crate) slice_residual: Option<f64>,
}

impl Ending {
    pub(crate) fn cancelled(report: SourceReport) -> Self {
        Self { report, cause: Some(StopCause::Cancelled), source_norm: 0.0, slice_residual: None }
    }
}

/// One source's solution.
pub(crate) struct Solution {
    pub(super) status: Status,
    /// The iterations up to the last time that its residual was computed.
    pub(super) iterations: u64,
    pub(super) max_iterations: u64,
    /// Its place in the batch.
    pub(super) source: usize,
    pub(super) size: SourceSize,
    /// The residual of the latest solution.
    pub(super) residual: ResidualNorms,
    /// The `residual.asked` at which the whole solution is worth checking.
    pub(super) target: f64,
    /// The residual of what x holds now, as the tolerance measures it.
    reported_residual: f64,
    tolerance: f64,
    is_absolute: bool,
    /// Whether x is known to be zero.
    is_zero: bool,
    /// The `residual.asked` of an earlier and better solution, which is in [`Equation::spare`]. A method
    /// minimises another residual, and may even let that rise for a while.
    spared: Option<f64>,
}

impl Solution {
    pub(super) fn new(
        outer: &mut Outer<'_>,
        options: &SolveOptions,
        source: usize,
    ) -> Result<Self> {
        let size = outer.equation.prepare(source)?;
        let is_zero = size.is_zero || !options.use_initial_guess;
        if is_zero {
            outer.x.source(source)?.set_zero()?;
            outer.equation.spare(source)?.set_zero()?;
        }
        let target = if options.is_absolute {
            (options.tolerance * size.scale).powi(2)
        } else {
            options.tolerance.powi(2) * size.norm_squared
        };
        Ok(Self {
            status: if size.is_zero { Status::Converged } else { Status::Waiting },
            iterations: 0,
            max_iterations: options.max_iterations,
            source,
            size,
            residual: ResidualNorms { asked: f64::NAN, iterated: f64::NAN },
            target,
            reported_residual: 0.0,
            tolerance: options.tolerance,
            is_absolute: options.is_absolute,
            is_zero,
            spared: None,
        })
    }

    pub(super) fn report(&self, solver: Solver, inner_precision: InnerPrecision) -> SourceReport {
        let Self { source, iterations, reported_residual: residual, .. } = *self;
        SourceReport {
            iterations,
            residual,
            inner_precision,
            ..SourceReport::blank(source, solver)
        }
    }

    /// How it has ended, where `report` is its own.
    pub(super) fn ending(&self, report: SourceReport) -> Ending {
        let cause = match self.status {
            Status::Converged => None,
            Status::Stopped(cause) => Some(cause),
            Status::Waiting | Status::Running => Some(StopCause::Stagnation),
        };
        let source_norm = self.size.norm_squared.sqrt() / self.size.scale;
        Ending { cause, source_norm, ..Ending::cancelled(report) }
    }

    /// The squared norm of one of this source's fields, in its scale.
    pub(super) fn norm_squared(&self, field: View<'_>) -> Result<f64> {
        Ok(field.norms_squared(self.size.scale)?[0])
    }

    /// The squared norm of x, in that scale.
    pub(super) fn own_norm_squared(&self, outer: &Outer<'_>) -> Result<f64> {
        self.norm_squared(outer.x.view().source(self.source)?)
    }

    /// Computes the residual of the solution as it stands.
    pub(super) fn measure(&mut self, outer: &mut Outer<'_>) -> Result<()> {
        let x = outer.x.view().source(self.source)?;
        self.record(outer.equation.residual(
            self.source,
            (!self.is_zero).then_some(x),
            &mut outer.residual,
        )?);
        Ok(())
    }

    /// Makes a trial solution by adding a correction, which is in units in which the scaled fields are
    /// multiplied by `normalisation`.
    pub(super) fn set_trial(
        &self,
        outer: &mut Outer<'_>,
        correction: View<'_>,
        normalisation: f64,
    ) -> Result<()> {
        let x = outer.x.view().source(self.source)?;
        outer.trial.set_sum(1.0 / normalisation / self.size.scale, correction, x)
    }

    pub(super) fn trial_residual(&self, outer: &mut Outer<'_>) -> Result<ResidualNorms> {
        outer.equation.residual(self.source, Some(outer.trial.view()), &mut outer.residual)
    }

    /// Ends the source if the trial solution meets the tolerance, and says so. It is only tried if the
    /// `expected_ratio` of the squared residuals would do, and then saves computing one of them.
    pub(super) fn end_with_trial(
        &mut self,
        outer: &mut Outer<'_>,
        expected_ratio: f64,
    ) -> Result<bool> {
        let is_promising =
            expected_ratio * self.residual.asked <= self.target && self.spared.is_none();
        if !is_promising {
            return Ok(false);
        }
        let residual =
            self.as_reported(outer.equation.complete(self.source, outer.trial.view(), None)?);
        let has_converged = residual <= self.tolerance;
        if has_converged {
            outer.x.source(self.source)?.set(outer.trial.view())?;
            (self.status, self.reported_residual) = (Status::Converged, residual);
        }
        Ok(has_converged)
    }

    /// Takes up the last trial solution, which left `residual`.
    pub(super) fn accept(&mut self, outer: &mut Outer<'_>, residual: ResidualNorms) -> Result<()> {
        let mut x = outer.x.source(self.source)?;
        if residual.asked <= self.spared.unwrap_or(self.residual.asked) {
            self.spared = None;
        } else if self.spared.is_none() {
            outer.equation.spare(self.source)?.set(x.view())?;
            self.spared = Some(self.residual.asked);
        }
        self.record(residual);
        self.is_zero = false;
        x.set(outer.trial.view())
    }

    fn record(&mut self, residual: ResidualNorms) {
        self.residual = residual;
        self.reported_residual = self.as_reported(residual.asked);
    }

    fn as_reported(&self, asked: f64) -> f64 {
        if self.is_absolute {
            asked.sqrt() / self.size.scale
        } else {
            (asked / self.size.norm_squared).sqrt()
        }
    }

    /// How the source ends, if the residual just computed ends it.
    pub(super) fn verdict(&mut self, outer: &mut Outer<'_>) -> Result<Option<Status>> {
        let ResidualNorms { asked, iterated } = self.residual;
        Ok(Some(if !self.size.norm_squared.is_finite() {
            Status::Stopped(StopCause::NotFinite)
        } else if self.has_converged(outer)? {
            Status::Converged
        } else if !(asked + iterated).is_finite() {
            self.give_up(outer, Status::Stopped(StopCause::NotFinite))?
        } else if self.iterations >= self.max_iterations {
            self.give_up(outer, Status::Stopped(StopCause::IterationLimit))?
        } else {
            return Ok(None);
        }))
    }

    /// Ends the source where it stands, unless it has ended.
    pub(super) fn cancel(&mut self, outer: &mut Outer<'_>) -> Result<()> {
        if let Status::Waiting | Status::Running = self.status {
            self.status = self.give_up(outer, Status::Stopped(StopCause::Cancelled))?;
        }
        Ok(())
    }

    /// Leaves the best solution, which may yet turn out to meet the tolerance.
    pub(super) fn give_up(&mut self, outer: &mut Outer<'_>, status: Status) -> Result<Status> {
        Ok(if self.complete(outer)? { Status::Converged } else { status })
    }

    /// Whether the solution meets the tolerance. If so, it is complete.
    fn has_converged(&mut self, outer: &mut Outer<'_>) -> Result<bool> {
        let is_near = self.residual.asked <= self.target;
        let has_converged = is_near && self.complete(outer)?;
        if is_near && !has_converged {
            // The rounding of its completion took it over the tolerance.
            self.target = self.residual.asked / 4.0;
        }
        Ok(has_converged)
    }

    /// Completes the best solution, and says whether its true residual meets the tolerance.
    fn complete(&mut self, outer: &mut Outer<'_>) -> Result<bool> {
        let mut x = outer.x.source(self.source)?;
        if let Some(asked) = self.spared.take() {
            x.set(outer.equation.spare(self.source)?.view())?;
            self.residual.asked = asked;
        }
        let asked = Some(self.residual.asked).filter(|asked| !asked.is_nan());
        let residual = outer.equation.complete(self.source, x.view(), asked)?;
        self.reported_residual = self.as_reported(residual);
        Ok(self.reported_residual <= self.tolerance)
    }
}

/// `output = a b x`, even where `a b` is out of range. It may overwrite `x`.
pub(super) fn set_scaled_twice(
    output: &mut ViewMut<'_>,
    a: f64,
    b: f64,
    x: &mut ViewMut<'_>,
) -> Result<()> {
    if (a * b).is_normal() {
        return output.set_scaled(a * b, x.view());
    }
    x.scale(b)?;
    output.set_scaled(a, x.view())
}
