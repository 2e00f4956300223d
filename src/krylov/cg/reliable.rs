//! Reliable updates, after Sleijpen and van der Vorst (Computing 56, 141, 1996), which Clark et al.
//! brought to lattice QCD on GPUs (arXiv:0911.3191).
//!
//! In low precision the iterated residual r drifts away from the true one. So the iterations add up
//! only a correction d, and pause once `|r|` has fallen to δ times its largest value since the last
//! update. Then, in `f64`:
//!
//! ```text
//! x += d      d = 0      r = S† (c - S x)      p = r + β (p - r r†p / |r|²)
//! ```
//!
//! The last step keeps the search direction p, and with it the Krylov space, and restores the
//! orthogonality that CG relies on. p is dropped if r had drifted far, and d if it was no gain. In a
//! Hermitian system r is `c - (S† S + shift) x` instead.

use num_complex::Complex;
use twisted_clover_kernels::vector::cg::CgState;

use crate::{
    base::{
        error::Result,
        report::{InnerPrecision, Solver, SourceReport, StopCause},
    },
    field::view::ViewMut,
    krylov::{
        cg::{
            iteration::{CgVectors, Iteration},
            low_modes::LowModes,
            shifts::Units,
            stagnation::{Drift, Interval, StagnationCheck},
        },
        equation::ResidualNorms,
        options::SolveOptions,
        solution::{Outer, Solution, Status, set_scaled_twice},
    },
};

/// δ². With 1e-2 a solve takes as many iterations, and 3 % longer.
const DELTA_SQUARED: f64 = 1e-3;
/// δ² in so many first iterations. It saves a heavy quark up to a sixth of its time, but a nearly singular
/// operator would stall unnoticed. Nor is it for shifts in `f32`, which share what an update repairs.
const EARLY_DELTA_SQUARED: f64 = 1e-5;
const EARLY_ITERATIONS: u64 = 128;
/// A source aims this far below the squared tolerance: one more iteration is cheaper than one more
/// update.
const AIM: f64 = 0.9;
/// Below `f64` it also updates after this many iterations: on a plateau rounding errors pile up
/// while the residual stays.
const LONGEST_INTERVAL: u64 = 64;
/// In a long solve that interval grows to this part of the iterations so far, up to this length. Each
/// correction then holds lower modes, which make a better preconditioner.
const LATE_INTERVAL: (u64, u64) = (32, 256);
/// A source keeps low modes from the first interval of that length in which `|c - S x|²` has not
/// fallen by this factor.
const SLOW: f64 = 1e-2;
/// The longest interval in `f64`, only so that no solve goes unchecked. It is the usual one while
/// shifts may yet allow `f32`.
const LONGEST_F64_INTERVAL: u64 = 1024;
/// A recomputed `r†z` this far above the iterated one is mostly rounding. The old p has nothing to do
/// with it, and would swamp every later one.
const DRIFT: f64 = 2.0;
/// `|r|²` below this part of `|c - S x|²` is rounding: S is singular.
const SINGULAR: f64 = 1e-26;

/// The state of CG for one source, from one reliable update to the next.
pub(super) struct CgSource {
    pub(super) solution: Solution,
    precision: InnerPrecision,
    /// `1 / |r|` at the last update. The inner fields are the scaled `f64` ones times this, so that
    /// no size of source overflows an `f32`.
    normalisation: f64,
    /// Whether the iterations since then began with `p = z`.
    is_restart: bool,
    low_modes: LowModes,
    stagnation: StagnationCheck,
    /// Whether it began with larger shifts following it, which rule out a preconditioner. One that
    /// starts after they have converged saves no iterations, and costs a tenth of the time.
    pub(super) leads_shifts: bool,
    /// The precision that was asked for, to which the shifts may let it narrow.
    narrowest: InnerPrecision,
    /// The precision in which its p has been saved for later iterations, if it has.
    saved_direction: Option<InnerPrecision>,
}

impl CgSource {
    pub(super) fn new(solution: Solution, options: &SolveOptions) -> Self {
        Self {
            solution,
            precision: options.inner_precision,
            normalisation: 1.0,
            is_restart: true,
            low_modes: LowModes::default(),
            stagnation: StagnationCheck::default(),
            leads_shifts: false,
            narrowest: options.inner_precision,
            saved_direction: None,
        }
    }

    pub(super) fn report(&self) -> SourceReport {
        self.solution.report(Solver::Cg, self.precision)
    }

    /// Begins iterating from the solution so far.
    pub(super) fn start(
        &mut self,
        precision: InnerPrecision,
        outer: &mut Outer<'_>,
        inner: &mut Iteration<'_>,
    ) -> Result<()> {
        self.precision = precision;
        self.stagnation = StagnationCheck::default();
        let was_restart = self.is_restart;
        self.restart(outer, inner)?;
        if let Some(saved_in) = self.saved_direction.take() {
            // r has been recomputed to the same bits, so p still goes with it.
            inner.restore_direction(saved_in.storage())?;
            self.is_restart = was_restart;
        }
        Ok(())
    }

    /// Waits, just after a reliable update, to be started again with the same search direction.
    pub(super) fn hand_over(&mut self, inner: &mut Iteration<'_>) -> Result<()> {
        inner.save_direction()?;
        self.saved_direction = Some(self.precision);
        self.solution.status = Status::Waiting;
        Ok(())
    }

    pub(super) fn units(&self) -> Units {
        Units {
            scale: self.solution.size.scale,
            normalisation: self.normalisation,
            target: self.solution.target / self.solution.residual.asked,
            is_restart: self.is_restart,
        }
    }

    fn restart(&mut self, outer: &mut Outer<'_>, inner: &mut Iteration<'_>) -> Result<()> {
        self.low_modes = LowModes::default();
        self.solution.measure(outer)?;
        self.resume_or_stop(outer, inner, false)
    }

    /// The reliable update of a source that has paused.
    pub(super) fn update(
        &mut self,
        outer: &mut Outer<'_>,
        inner: &mut Iteration<'_>,
    ) -> Result<()> {
        let source = self.solution.source;
        let state = *inner.state(source);
        let was_long = state.iterations - self.solution.iterations >= LONGEST_INTERVAL;
        self.solution.iterations = state.iterations;
        let correction = inner.vectors(source)?.correction;
        self.solution.set_trial(outer, correction.view(), self.normalisation)?;
        let residual = self.solution.trial_residual(outer)?;
        let is_rounded = self.precision != InnerPrecision::F64;
        let interval = Interval {
            before: self.solution.residual.iterated,
            after: residual.iterated,
            claimed: state.decrease / self.normalisation.powi(2),
            is_restart: self.is_restart,
            may_chase_noise: is_rounded && state.iterations < state.iteration_limit,
        };
        let solution_norm = || self.solution.own_norm_squared(outer);
        let is_accepted = if outer.equation.is_hermitian() {
            let drift = Drift {
                iterated: state.r_dot_z / self.normalisation.powi(2),
                recomputed: residual.iterated,
                may_chase_noise: interval.may_chase_noise,
            };
            self.stagnation.accepts_drift(drift, solution_norm)?
        } else {
            self.stagnation.accepts(interval, solution_norm)?
        };
        if !is_accepted {
            return self.restart(outer, inner);
        }
        self.solution.accept(outer, residual)?;
        let was_slow = was_long && interval.after > SLOW * interval.before;
        if is_rounded && !self.leads_shifts && (was_slow || !self.low_modes.is_empty()) {
            inner.reserve_modes();
            if let CgVectors { correction, modes: Some(mut modes), .. } = inner.vectors(source)? {
                self.low_modes.learn(&mut modes, correction.view(), state.decrease)?;
            }
        }
        self.resume_or_stop(outer, inner, true)
    }

    /// Ends the source, or sets it running again from the residual just computed.
    fn resume_or_stop(
        &mut self,
        outer: &mut Outer<'_>,
        inner: &mut Iteration<'_>,
        keep_direction: bool,
    ) -> Result<()> {
        inner.state(self.solution.source).is_running = 0;
        self.solution.status = match self.solution.verdict(outer)? {
            Some(ending) => ending,
            None => self.resume(outer, inner, keep_direction)?,
        };
        Ok(())
    }

    /// Recomputes r, and turns p to go with it.
    fn resume(
        &mut self,
        outer: &mut Outer<'_>,
        inner: &mut Iteration<'_>,
        keep_direction: bool,
    ) -> Result<Status> {
        let is_hermitian = outer.equation.is_hermitian();
        let mut r_squared = self.solution.residual.iterated;
        if !is_hermitian {
            outer.equation.normal_residual(outer.residual.view(), &mut outer.trial)?;
            r_squared = self.solution.norm_squared(outer.trial.view())?;
        }
        let normalisation = r_squared.sqrt().recip();
        let is_singular =
            !normalisation.is_normal() || r_squared < SINGULAR * self.solution.residual.iterated;
        if is_singular || (self.stagnation.has_stalled() && self.stagnation.is_at_rounding) {
            return self.solution.give_up(outer, Status::Stopped(StopCause::Stagnation));
        } else if self.stagnation.has_stalled() {
            return self.solution.give_up(outer, Status::Waiting);
        }
        let last = *inner.state(self.solution.source);
        let CgVectors { mut correction, residual: mut r, direction: mut p, modes } =
            inner.vectors(self.solution.source)?;
        let exact = if is_hermitian { &mut outer.residual } else { &mut outer.trial };
        set_scaled_twice(&mut r, normalisation, self.solution.size.scale, exact)?;
        correction.set_zero()?;

        // The norm of the new r, in the units of the last iterations.
        let r_norm = self.normalisation / normalisation;
        let modes = modes.as_ref().map(ViewMut::view);
        let overlaps = match modes {
            Some(modes) => {
                self.low_modes.overlaps(modes, r.view(), last.decrease / r_norm.powi(2))?
            }
            None => Vec::new(),
        };
        let r_dot_z = 1.0 + overlaps.iter().map(Complex::norm_sqr).sum::<f64>();
        self.is_restart = !keep_direction || r_norm.powi(2) * r_dot_z > DRIFT * last.r_dot_z;
        if self.is_restart {
            p.set(r.view())?;
        } else {
            // The iterated β: one from the new r†z would leap when the preconditioner changes.
            let beta = last.beta / r_norm;
            let r_dot_p = r.view().inner_products(p.view())?[0];
            p.axpby(1.0 - beta * r_dot_p, r.view(), beta)?;
        }
        if let Some(modes) = modes {
            for (mode, &overlap) in overlaps.iter().enumerate() {
                p.axpby(overlap, modes.source(mode)?, 1.0)?;
            }
        }
        self.normalisation = normalisation;
        let state = self.next_state(r_squared, is_hermitian);
        *inner.state(self.solution.source) =
            CgState { r_dot_z, modes: overlaps.len() as u64, ..state };
        Ok(Status::Running)
    }

    /// The state in which the iterations go on from a recomputed r.
    fn next_state(&self, r_squared: f64, is_hermitian: bool) -> CgState {
        let ResidualNorms { asked, iterated } = self.solution.residual;
        let mut wanted_ratio = AIM * self.solution.target / asked;
        let is_followed = self.leads_shifts && self.precision == InnerPrecision::F32;
        let is_early = self.solution.iterations < EARLY_ITERATIONS && !is_followed;
        let mut delta_squared = if is_early { EARLY_DELTA_SQUARED } else { DELTA_SQUARED };
        let (part, most) = LATE_INTERVAL;
        let mut longest_interval = (self.solution.iterations / part).clamp(LONGEST_INTERVAL, most);
        if self.precision == InnerPrecision::F64 {
            // Here a recomputed r is no better than the iterated one, and its rounding drowns the
            // lowest modes. So `|c - S x|` calls for an update, and `|r|` only if S is singular.
            wanted_ratio = wanted_ratio.max(DELTA_SQUARED);
            delta_squared = DELTA_SQUARED * SINGULAR * iterated / r_squared;
            if !self.leads_shifts || self.narrowest == InnerPrecision::F64 {
                longest_interval = LONGEST_F64_INTERVAL;
            }
        }
        let (wanted_decrease, wanted_r_squared) = if is_hermitian {
            (f64::INFINITY, wanted_ratio)
        } else {
            (self.normalisation.powi(2) * iterated * (1.0 - wanted_ratio), 0.0)
        };
        CgState {
            r_dot_z: 1.0,
            modes: 0,
            peak: 1.0,
            delta_squared,
            decrease: 0.0,
            wanted_decrease,
            wanted_r_squared,
            alpha: 0.0,
            beta: 0.0,
            iterations: self.solution.iterations,
            iteration_limit: self
                .solution
                .max_iterations
                .min(self.solution.iterations + longest_interval),
            is_running: 1,
            takes_step: 0,
        }
    }
}
