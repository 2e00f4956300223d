//! Reliable updates: when a source pauses, its correction joins the `f64` solution and its residual
//! is recomputed. The search direction is kept, so the Krylov space is not lost.

use twisted_clover_kernels::body::cg::CgState;

use super::{
    inner::Iteration,
    system::{Residual, System},
};
use crate::{InnerPrecision, Parity::Even, Result, SolveOptions, SourceReport, StopCause};

/// A source pauses when its squared residual has fallen by this factor.
const PAUSE_RATIO: f64 = 1e-2;
/// It aims this far below the squared tolerance: one more iteration is cheaper than one more update.
const AIM: f64 = 0.9;
/// An update is poor if the residual fell by less than this part of what the iterations claimed.
const POOR: f64 = 0.5;
/// A poor update adds two strikes and a good one takes one off; at this many the source has stalled.
const STRIKES: u32 = 6;

/// One source on its way.
pub(super) struct Source<'a> {
    system: System<'a>,
    options: &'a SolveOptions,
    pub(super) report: SourceReport,
    /// `None` while it iterates.
    pub(super) outcome: Option<Result<(), StopCause>>,
    source_norm: f64,
    /// Of the solution so far, which is the best.
    residual: Residual,
    /// The `true_norm` at which the whole solution is worth checking.
    target: f64,
    /// The inner fields are the `f64` ones times `gain system.scale`.
    gain: f64,
    strikes: u32,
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
            target: options.tolerance.powi(2) * source_norm,
            gain: 1.0,
            strikes: 0,
        })
    }

    /// Begins iterating from the solution so far.
    pub(super) fn start(
        &mut self,
        precision: InnerPrecision,
        inner: &Iteration<'_>,
        state: &mut CgState,
    ) -> Result<()> {
        (self.report.inner_precision, self.outcome, self.strikes) = (precision, None, 0);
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

        let (fall, claimed) =
            (self.residual.schur_norm - residual.schur_norm, state.decrease / self.gain.powi(2));
        let is_good = fall > 0.0 && fall >= POOR * claimed;
        self.strikes = if is_good { self.strikes.saturating_sub(1) } else { self.strikes + 2 };
        if fall > 0.0 {
            system.x.on(Even).set(system.trial())?;
            self.residual = residual;
            self.go_on(inner, state, true)
        } else {
            self.restart(inner, state)
        }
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
        if true_norm <= self.target {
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
        let gradient = self.system.gradient()?;
        let gain = self.system.norm_squared(gradient)?.sqrt().recip();
        if self.strikes >= STRIKES || !gain.is_normal() {
            return self.stop(StopCause::Stagnation);
        }

        // The inner residual gets unit norm, so that no size of source overflows an `f32`.
        let source = self.report.source;
        let (residual, direction) = (inner.residual.source(source), inner.direction.source(source));
        residual.set_scaled(gain * self.system.scale, gradient)?;
        inner.correction.source(source).set_zero()?;
        if keep_direction {
            // CG's own beta, in the new units, on the part of the direction normal to the residual.
            let beta = self.gain / gain / state.residual;
            let overlap = residual.inner_products(direction)?[0];
            direction.set_sum(1.0 - beta * overlap, residual, beta, direction)?;
        } else {
            direction.set(residual)?;
        }
        self.gain = gain;
        *state = CgState {
            residual: 1.0,
            peak: 1.0,
            pause_ratio: PAUSE_RATIO,
            decrease: 0.0,
            wanted_decrease: gain.powi(2) * schur_norm * (1.0 - AIM * self.target / true_norm),
            iterations: self.report.iterations,
            iteration_limit: self.options.max_iterations,
            phase: CgState::RUNNING,
            ..*state
        };
        Ok(())
    }

    /// Completes the solution, and says whether its true residual meets the tolerance.
    fn complete(&mut self) -> Result<bool> {
        self.report.residual = (self.system.complete()? / self.source_norm).sqrt();
        Ok(self.report.residual <= self.options.tolerance)
    }

    fn stop(&mut self, cause: StopCause) -> Result<()> {
        self.outcome = Some(if self.complete()? { Ok(()) } else { Err(cause) });
        Ok(())
    }
}
