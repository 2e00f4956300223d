//! One source's solution in `f64`: the latest, the best so far, and whether it is good enough.

use super::system::{Residual, System};
use crate::{Parity::Even, Result, SolveOptions, field::View};

pub(super) struct Solution<'a> {
    pub(super) system: System<'a>,
    /// Of the latest solution.
    pub(super) residual: Residual,
    /// The `true_norm` at which the whole solution is worth checking.
    pub(super) target: f64,
    /// `|M x - b| / |b|` of what `x` holds now.
    pub(super) relative_residual: f64,
    tolerance: f64,
    source_norm: f64,
    /// The `true_norm` of an earlier and better solution, which is in [`System::spare`]. CG lowers
    /// only the `schur_norm` at every step.
    spared: Option<f64>,
}

impl<'a> Solution<'a> {
    /// `peak` is the largest number in the source.
    pub(super) fn new(system: System<'a>, options: &SolveOptions, peak: f64) -> Result<Self> {
        let system = System { scale: peak.max(f64::MIN_POSITIVE).recip(), ..system };
        if peak == 0.0 || !options.use_initial_guess {
            system.x.set_zero()?;
        }
        system.prepare()?;
        let source_norm = system.norm_squared(system.b)?;
        Ok(Self {
            system,
            residual: Residual { true_norm: f64::NAN, schur_norm: f64::NAN },
            target: options.tolerance.powi(2) * source_norm,
            relative_residual: 0.0,
            tolerance: options.tolerance,
            source_norm,
            spared: None,
        })
    }

    pub(super) fn has_finite_source(&self) -> bool {
        self.source_norm.is_finite()
    }

    /// Computes the residual of the solution as it stands.
    pub(super) fn measure(&mut self) -> Result<()> {
        self.system.residual(self.system.x.on(Even)).map(|residual| self.record(residual))
    }

    /// The residual that adding `correction / (gain scale)` would leave.
    pub(super) fn try_out(&self, correction: View<'_>, gain: f64) -> Result<Residual> {
        let system = self.system;
        system.trial().set_sum(1.0 / gain / system.scale, correction, 1.0, system.x.on(Even))?;
        system.residual(system.trial())
    }

    /// Takes up the solution last tried out, which left `residual`.
    pub(super) fn accept(&mut self, residual: Residual) -> Result<()> {
        let (system, even) = (self.system, self.system.x.on(Even));
        if residual.true_norm <= self.spared.unwrap_or(self.residual.true_norm) {
            self.spared = None;
        } else if self.spared.is_none() {
            system.spare().set(even)?;
            self.spared = Some(self.residual.true_norm);
        }
        self.record(residual);
        even.set(system.trial())
    }

    fn record(&mut self, residual: Residual) {
        self.residual = residual;
        self.relative_residual = (residual.true_norm / self.source_norm).sqrt();
    }

    /// Whether the solution meets the tolerance. If so, it is complete.
    pub(super) fn has_converged(&mut self) -> Result<bool> {
        let is_near = self.residual.true_norm <= self.target;
        let has_converged = is_near && self.complete()?;
        if is_near && !has_converged {
            // Rounding on the odd sites took it over the tolerance.
            self.target = self.residual.true_norm / 4.0;
        }
        Ok(has_converged)
    }

    /// Completes the best solution, and says whether its true residual meets the tolerance.
    pub(super) fn complete(&mut self) -> Result<bool> {
        if self.spared.take().is_some() {
            self.system.x.on(Even).set(self.system.spare())?;
        }
        self.relative_residual = (self.system.complete()? / self.source_norm).sqrt();
        Ok(self.relative_residual <= self.tolerance)
    }
}
