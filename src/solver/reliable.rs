//! Reliable updates: when a source pauses, its correction joins the `f64` solution and its residual
//! is recomputed. The search direction is kept, and with it the Krylov space, unless it has drifted
//! or the correction is rejected. The iterations between two updates are a *stretch*.

use twisted_clover_kernels::body::cg::CgState;

use super::{
    inner::{InnerFields, Iteration},
    low_modes::LowModes,
    solution::Solution,
    system::{Residual, System},
    watch::{Stretch, Watch},
};
use crate::{
    Complex, InnerPrecision, Parity::Even, Result, SolveOptions, SourceReport, StopCause,
    field::View,
};

/// A source pauses when its squared residual has fallen by this factor. With 1e-2 a solve takes as
/// many iterations, and 3 % longer.
const PAUSE_RATIO: f64 = 1e-3;
/// It aims this far below the squared tolerance: one more iteration is cheaper than one more update.
const AIM: f64 = 0.9;
/// Below `f64` it also pauses after this many iterations: on a plateau rounding errors pile up
/// while the residual stays.
const LONGEST_STRETCH: u64 = 64;
/// A source keeps low modes from the first stretch of that length in which its squared residual has
/// not fallen by this factor.
const SLOW: f64 = 1e-2;
/// The longest stretch in `f64`, only so that no solve goes unwatched.
const LONGEST_F64_STRETCH: u64 = 1024;
/// A recomputed squared gradient this far above the iterated one is mostly rounding. The old search
/// direction has nothing to do with it, and would swamp every later one.
const DRIFT: f64 = 2.0;
/// A squared gradient below this part of the squared residual is rounding: M is singular.
const FLAT: f64 = 1e-26;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// Not yet started, or stalled in a way that a wider inner precision may mend.
    Waiting,
    Running,
    Converged,
    Stopped(StopCause),
}

/// One source on its way.
pub(super) struct Source<'a> {
    pub(super) status: Status,
    place: usize,
    solution: Solution<'a>,
    max_iterations: u64,
    precision: InnerPrecision,
    /// Up to the last update.
    iterations: u64,
    /// The inner fields are the `f64` ones times `gain system.scale`.
    gain: f64,
    /// Whether this stretch began without a search direction.
    is_fresh: bool,
    low_modes: LowModes,
    watch: Watch,
}

impl<'a> Source<'a> {
    /// `peak` is the largest number in the source, and `place` its place in the batch.
    pub(super) fn new(
        system: System<'a>,
        options: &SolveOptions,
        place: usize,
        peak: f64,
    ) -> Result<Self> {
        Ok(Self {
            status: if peak == 0.0 { Status::Converged } else { Status::Waiting },
            place,
            solution: Solution::new(system, options, peak)?,
            max_iterations: options.max_iterations,
            precision: options.inner_precision,
            iterations: 0,
            gain: 1.0,
            is_fresh: true,
            low_modes: LowModes::default(),
            watch: Watch::default(),
        })
    }

    pub(super) fn report(&self) -> SourceReport {
        SourceReport {
            source: self.place,
            iterations: self.iterations,
            residual: self.solution.relative_residual,
            inner_precision: self.precision,
        }
    }

    /// Begins iterating from the solution so far.
    pub(super) fn start(
        &mut self,
        precision: InnerPrecision,
        inner: &mut Iteration<'_>,
    ) -> Result<()> {
        (self.precision, self.watch) = (precision, Watch::default());
        self.restart(inner)
    }

    fn restart(&mut self, inner: &mut Iteration<'_>) -> Result<()> {
        self.low_modes = LowModes::default();
        self.solution.measure()?;
        self.go_on(inner, false)
    }

    /// Takes up what the stretch found, if it is an improvement.
    pub(super) fn update(&mut self, inner: &mut Iteration<'_>) -> Result<()> {
        let (state, correction) = (*inner.state(self.place), inner.fields(self.place).correction);
        let was_long = state.iterations - self.iterations >= LONGEST_STRETCH;
        self.iterations = state.iterations;
        let residual = self.solution.try_out(correction, self.gain)?;
        let (system, is_rounded) = (self.solution.system, self.precision != InnerPrecision::F64);
        let stretch = Stretch {
            before: self.solution.residual.schur_norm,
            after: residual.schur_norm,
            claimed: state.decrease / self.gain.powi(2),
            is_fresh: self.is_fresh,
            may_chase_noise: is_rounded && state.iterations < state.iteration_limit,
        };
        if !self.watch.accepts(stretch, || system.norm_squared(system.x.on(Even)))? {
            return self.restart(inner);
        }
        self.solution.accept(residual)?;
        let was_slow = was_long && stretch.after > SLOW * stretch.before;
        if is_rounded && (was_slow || !self.low_modes.is_empty()) {
            inner.reserve_modes();
            if let Some(kept) = inner.modes(self.place) {
                self.low_modes.learn(kept, correction, state.decrease)?;
            }
        }
        self.go_on(inner, true)
    }

    /// Ends the source, or sets it running again from the residual just computed.
    fn go_on(&mut self, inner: &mut Iteration<'_>, keep_direction: bool) -> Result<()> {
        inner.state(self.place).phase = CgState::PAUSED;
        let Residual { true_norm, schur_norm } = self.solution.residual;
        self.status = if !self.solution.has_finite_source() {
            Status::Stopped(StopCause::NotFinite)
        } else if self.solution.has_converged()? {
            Status::Converged
        } else if !(true_norm + schur_norm).is_finite() {
            self.give_up(Status::Stopped(StopCause::NotFinite))?
        } else if self.iterations >= self.max_iterations {
            self.give_up(Status::Stopped(StopCause::IterationLimit))?
        } else {
            self.resume(inner, keep_direction)?
        };
        Ok(())
    }

    /// Ends the source at its last update, unless it has ended.
    pub(super) fn cancel(&mut self) -> Result<()> {
        if let Status::Waiting | Status::Running = self.status {
            self.status = self.give_up(Status::Stopped(StopCause::Cancelled))?;
        }
        Ok(())
    }

    /// Leaves the best solution, which may yet turn out to meet the tolerance.
    fn give_up(&mut self, status: Status) -> Result<Status> {
        Ok(if self.solution.complete()? { Status::Converged } else { status })
    }

    fn resume(&mut self, inner: &mut Iteration<'_>, keep_direction: bool) -> Result<Status> {
        let system = self.solution.system;
        let gradient = system.gradient()?;
        let slope = system.norm_squared(gradient)?;
        // The inner residual gets unit norm, so that no size of source overflows an `f32`.
        let gain = slope.sqrt().recip();
        let is_flat = !gain.is_normal() || slope < FLAT * self.solution.residual.schur_norm;
        if is_flat || (self.watch.has_stalled() && self.watch.is_at_rounding) {
            return self.give_up(Status::Stopped(StopCause::Stagnation));
        } else if self.watch.has_stalled() {
            return self.give_up(Status::Waiting);
        }
        let fields = inner.fields(self.place);
        set_scaled_twice(fields.residual, gain, system.scale, gradient)?;
        fields.correction.set_zero()?;

        // The norm of the new residual, in the units of the last stretch.
        let (last, norm) = (*inner.state(self.place), self.gain / gain);
        let kept = inner.modes(self.place);
        let overlaps = match kept {
            Some(kept) => {
                self.low_modes.overlaps(kept, fields.residual, last.decrease / norm.powi(2))?
            }
            None => Vec::new(),
        };
        let rho = 1.0 + overlaps.iter().map(Complex::norm_sqr).sum::<f64>();
        self.is_fresh = !keep_direction || norm.powi(2) * rho > DRIFT * last.rho;
        if self.is_fresh {
            fields.direction.set(fields.residual)?;
        } else {
            // The iterated beta: one from the new rho would leap when the preconditioner changes.
            turn_direction(fields, last.beta / norm)?;
        }
        for (mode, &overlap) in kept.iter().flat_map(|kept| kept.each_source()).zip(&overlaps) {
            fields.direction.set_sum(overlap, mode, 1.0, fields.direction)?;
        }
        self.gain = gain;
        *inner.state(self.place) =
            CgState { rho, modes: overlaps.len() as u64, ..self.next_stretch(slope) };
        Ok(Status::Running)
    }

    /// The state in which a stretch begins, from a gradient whose squared norm was `slope`.
    fn next_stretch(&self, slope: f64) -> CgState {
        let Residual { true_norm, schur_norm } = self.solution.residual;
        let wanted_ratio = AIM * self.solution.target / true_norm;
        // In `f64` a recomputed gradient is no better than the iterated one, and its rounding drowns
        // the lowest modes. So there the residual calls for a pause, and the gradient only if flat.
        let (pause_ratio, wanted_ratio, longest) = if self.precision == InnerPrecision::F64 {
            let flat = PAUSE_RATIO * FLAT * schur_norm / slope;
            (flat, wanted_ratio.max(PAUSE_RATIO), LONGEST_F64_STRETCH)
        } else {
            (PAUSE_RATIO, wanted_ratio, LONGEST_STRETCH)
        };
        CgState {
            rho: 1.0,
            modes: 0,
            peak: 1.0,
            pause_ratio,
            decrease: 0.0,
            wanted_decrease: self.gain.powi(2) * schur_norm * (1.0 - wanted_ratio),
            alpha: 0.0,
            beta: 0.0,
            iterations: self.iterations,
            iteration_limit: self.max_iterations.min(self.iterations + longest),
            phase: CgState::RUNNING,
        }
    }
}

/// `output = a b x`, even where `a b` is out of range. It may overwrite `x`.
fn set_scaled_twice(output: View<'_>, a: f64, b: f64, x: View<'_>) -> Result<()> {
    if (a * b).is_normal() {
        return output.set_scaled(a * b, x);
    }
    x.set_scaled(b, x)?;
    output.set_scaled(a, x)
}

/// The residual, of unit norm, plus `beta` times the part of the direction normal to it.
fn turn_direction(
    InnerFields { residual, direction, .. }: InnerFields<'_>,
    beta: f64,
) -> Result<()> {
    let overlap = residual.inner_products(direction)?[0];
    direction.set_sum(1.0 - beta * overlap, residual, beta, direction)
}
