//! Reliable updates: when a source pauses, its correction joins the `f64` solution and its residual
//! is recomputed. The search direction is kept, and with it the Krylov space, unless it has drifted
//! or the correction is rejected.

use twisted_clover_kernels::body::cg::CgState;

use super::{
    inner::Iteration,
    system::{Residual, System},
    watch::{Stretch, Watch},
};
use crate::{InnerPrecision, Parity::Even, Result, SolveOptions, SourceReport, StopCause};

/// A source pauses when its squared residual has fallen by this factor.
const PAUSE_RATIO: f64 = 1e-2;
/// It aims this far below the squared tolerance: one more iteration is cheaper than one more update.
const AIM: f64 = 0.9;
/// Below `f64` it also pauses after this many iterations: on a plateau rounding errors pile up
/// while the residual stays. An easy system gains its factor sooner, and never pays for this.
const LONGEST_STRETCH: u64 = 64;
/// The same in `f64`, only so that no solve goes unwatched.
const LONGEST_F64_STRETCH: u64 = 1024;
/// A recomputed squared gradient this far above the iterated one is mostly rounding. The old search
/// direction has nothing to do with it, and would swamp every later one.
const DRIFT: f64 = 2.0;
/// A squared gradient below this part of the squared residual is rounding: M is singular.
const FLAT: f64 = 1e-26;

/// One source on its way.
pub(super) struct Source<'a> {
    system: System<'a>,
    options: &'a SolveOptions,
    pub(super) report: SourceReport,
    /// `None` while it iterates.
    pub(super) outcome: Option<Result<(), StopCause>>,
    source_norm: f64,
    /// Of the solution so far.
    residual: Residual,
    /// The `true_norm` of an earlier and better solution, which is in [`System::spare`]. CG lowers
    /// only the `schur_norm` at every step.
    spared: Option<f64>,
    /// The `true_norm` at which the whole solution is worth checking.
    target: f64,
    /// The inner fields are the `f64` ones times `gain system.scale`.
    gain: f64,
    /// Whether the running iterations began without a search direction.
    is_fresh: bool,
    watch: Watch,
    /// Whether it stalled in a way that a wider inner precision may mend.
    pub(super) needs_precision: bool,
}

impl<'a> Source<'a> {
    /// `peak` is the largest number in the source.
    pub(super) fn new(
        mut system: System<'a>,
        options: &'a SolveOptions,
        source: usize,
        peak: f64,
    ) -> Result<Self> {
        if peak == 0.0 || !options.use_initial_guess {
            system.x.set_zero()?;
        }
        system.scale = peak.max(f64::MIN_POSITIVE).recip();
        system.prepare()?;
        let source_norm = system.norm_squared(system.b)?;
        Ok(Self {
            system,
            options,
            report: SourceReport {
                source,
                iterations: 0,
                residual: 0.0,
                inner_precision: options.inner_precision,
            },
            outcome: (peak == 0.0).then_some(Ok(())),
            source_norm,
            residual: Residual { true_norm: f64::NAN, schur_norm: f64::NAN },
            spared: None,
            target: options.tolerance.powi(2) * source_norm,
            gain: 1.0,
            is_fresh: true,
            watch: Watch::default(),
            needs_precision: false,
        })
    }

    /// Begins iterating from the solution so far.
    pub(super) fn start(
        &mut self,
        precision: InnerPrecision,
        inner: &Iteration<'_>,
        state: &mut CgState,
    ) -> Result<()> {
        (self.report.inner_precision, self.outcome) = (precision, None);
        (self.watch, self.needs_precision) = (Watch::default(), false);
        self.restart(inner, state)
    }

    fn restart(&mut self, inner: &Iteration<'_>, state: &mut CgState) -> Result<()> {
        self.residual = self.system.residual(self.system.x.on(Even))?;
        self.go_on(inner, state, false)
    }

    /// Takes up what the iterations found, if it is an improvement.
    pub(super) fn update(&mut self, inner: &Iteration<'_>, state: &mut CgState) -> Result<()> {
        let (system, correction) = (self.system, inner.correction.source(self.report.source));
        self.report.iterations = state.iterations;
        system.trial().set_sum(
            1.0 / self.gain / system.scale,
            correction,
            1.0,
            system.x.on(Even),
        )?;
        let residual = system.residual(system.trial())?;

        let stretch = Stretch {
            before: self.residual.schur_norm,
            after: residual.schur_norm,
            claimed: state.decrease / self.gain.powi(2),
            is_fresh: self.is_fresh,
            may_chase_noise: self.report.inner_precision != InnerPrecision::F64
                && state.iterations < state.iteration_limit,
        };
        if !self.watch.accepts(stretch, || system.norm_squared(system.x.on(Even)))? {
            return self.restart(inner, state);
        }
        if residual.true_norm <= self.spared.unwrap_or(self.residual.true_norm) {
            self.spared = None;
        } else if self.spared.is_none() {
            system.spare().set(system.x.on(Even))?;
            self.spared = Some(self.residual.true_norm);
        }
        system.x.on(Even).set(system.trial())?;
        self.residual = residual;
        self.go_on(inner, state, true)
    }

    /// Ends the source, or sets it running again from the residual just computed.
    fn go_on(
        &mut self,
        inner: &Iteration<'_>,
        state: &mut CgState,
        keep_direction: bool,
    ) -> Result<()> {
        state.phase = CgState::PAUSED;
        let Residual { true_norm, schur_norm } = self.residual;
        self.report.residual = (true_norm / self.source_norm).sqrt();
        if !self.source_norm.is_finite() {
            self.outcome = Some(Err(StopCause::NotFinite));
            return Ok(());
        } else if true_norm <= self.target {
            if self.complete()? {
                self.outcome = Some(Ok(()));
                return Ok(());
            }
            // Rounding on the odd sites took it over the tolerance.
            self.target = true_norm / 4.0;
        }
        if !(true_norm + schur_norm).is_finite() {
            return self.stop(StopCause::NotFinite);
        } else if self.report.iterations >= self.options.max_iterations {
            return self.stop(StopCause::IterationLimit);
        }
        self.resume(inner, state, keep_direction)
    }

    fn resume(
        &mut self,
        inner: &Iteration<'_>,
        state: &mut CgState,
        keep_direction: bool,
    ) -> Result<()> {
        let (Residual { true_norm, schur_norm }, source) = (self.residual, self.report.source);
        let (residual, direction) = (inner.residual.source(source), inner.direction.source(source));
        let gradient = self.system.gradient()?;
        let slope = self.system.norm_squared(gradient)?;
        let gain = slope.sqrt().recip();
        if !gain.is_normal() || slope < FLAT * schur_norm {
            return self.stop(StopCause::Stagnation);
        } else if self.watch.has_stalled() {
            self.needs_precision = !self.watch.is_at_rounding;
            return self.stop(StopCause::Stagnation);
        }

        // The inner residual gets unit norm, so that no size of source overflows an `f32`.
        if (gain * self.system.scale).is_normal() {
            residual.set_scaled(gain * self.system.scale, gradient)?;
        } else {
            gradient.set_scaled(self.system.scale, gradient)?;
            residual.set_scaled(gain, gradient)?;
        }
        inner.correction.source(source).set_zero()?;
        let is_f64 = self.report.inner_precision == InnerPrecision::F64;
        let has_drifted = (self.gain / gain).powi(2) > DRIFT * state.beta * state.residual;
        self.is_fresh = !keep_direction || has_drifted;
        if self.is_fresh {
            direction.set(residual)?;
        } else {
            // CG's own beta, in the new units, on the part of the direction normal to the residual.
            let beta = self.gain / gain / state.residual;
            let overlap = residual.inner_products(direction)?[0];
            direction.set_sum(1.0 - beta * overlap, residual, beta, direction)?;
        }
        self.gain = gain;
        let wanted_ratio = AIM * self.target / true_norm;
        // In `f64` a recomputed gradient is no better than the iterated one, and its rounding drowns
        // the lowest modes. So there the residual calls for a pause, and the gradient only if flat.
        let (pause_ratio, wanted_ratio, longest) = if is_f64 {
            let flat = PAUSE_RATIO * FLAT * schur_norm / slope;
            (flat, wanted_ratio.max(PAUSE_RATIO), LONGEST_F64_STRETCH)
        } else {
            (PAUSE_RATIO, wanted_ratio, LONGEST_STRETCH)
        };
        *state = CgState {
            residual: 1.0,
            peak: 1.0,
            pause_ratio,
            decrease: 0.0,
            wanted_decrease: gain.powi(2) * schur_norm * (1.0 - wanted_ratio),
            iterations: self.report.iterations,
            iteration_limit: self.options.max_iterations.min(self.report.iterations + longest),
            phase: CgState::RUNNING,
            ..*state
        };
        Ok(())
    }

    /// Completes the best solution, and says whether its true residual meets the tolerance.
    fn complete(&mut self) -> Result<bool> {
        if self.spared.take().is_some() {
            self.system.x.on(Even).set(self.system.spare())?;
        }
        self.report.residual = (self.system.complete()? / self.source_norm).sqrt();
        Ok(self.report.residual <= self.options.tolerance)
    }

    fn stop(&mut self, cause: StopCause) -> Result<()> {
        let has_converged = self.complete()?;
        self.needs_precision &= !has_converged;
        self.outcome = Some(if has_converged { Ok(()) } else { Err(cause) });
        Ok(())
    }
}
