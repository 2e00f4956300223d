//! Whether a source still gains from its iterations, judged at each reliable update.

use crate::base::error::Result;

/// An update is poor if the residual fell by less than this part of what the iterations claimed.
const POOR: f64 = 0.5;
/// A poor update adds two to a count, and a good one takes one off. At this the source has stalled.
const MOST_POOR_UPDATES: u32 = 6;
/// A source has also stalled after this many idle updates in which its residual did not halve.
const IDLE_UPDATES: u32 = 24;
/// The rounding error of a residual, over the norms of the solution and the residual.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The iterations between two updates. The numbers are values of `|c - S x|²`.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub(super) before: f64,
    pub(super) after: f64,
    /// The fall that the iterations claim: the sum of their `α r†z`.
    pub(super) claimed: f64,
    /// Whether it began without a search direction.
    pub(super) is_restart: bool,
    /// Whether `|r|` fell by δ in a precision below `f64`. If that happens over and over
    /// while the residual stays, the iterations are only removing their own rounding errors.
    pub(super) may_chase_noise: bool,
}

/// The end of such an interval in a Hermitian system. The numbers are values of `|r|²`.
#[derive(Clone, Copy)]
pub(super) struct Drift {
    pub(super) iterated: f64,
    pub(super) recomputed: f64,
    /// As in [`Interval`].
    pub(super) may_chase_noise: bool,
}

#[derive(Default)]
pub(super) struct StagnationCheck {
    poor_updates: u32,
    idle: u32,
    /// The residual when `idle` was last reset.
    milestone: Option<f64>,
    /// Whether the last poor update found the residual as small as `f64` can tell.
    pub(super) is_at_rounding: bool,
}

impl StagnationCheck {
    pub(super) fn has_stalled(&self) -> bool {
        self.poor_updates >= MOST_POOR_UPDATES || self.idle >= IDLE_UPDATES
    }

    /// Whether to keep what the iterations found. Only a poor update needs `solution_norm`.
    pub(super) fn accepts(
        &mut self,
        Interval { before, after, claimed, is_restart, may_chase_noise }: Interval,
        solution_norm: impl FnOnce() -> Result<f64>,
    ) -> Result<bool> {
        let fall = before - after;
        if after < *self.milestone.get_or_insert(before) / 4.0 {
            (self.milestone, self.idle) = (Some(after), 0);
        }
        if fall > 0.0 && fall >= POOR * claimed {
            self.poor_updates = self.poor_updates.saturating_sub(1);
            self.idle += u32::from(may_chase_noise);
            return Ok(true);
        }

        let residual = before.sqrt();
        let rounding = ROUNDING * (solution_norm()?.sqrt() + residual);
        self.is_at_rounding = residual <= rounding;
        // While CG works its way down to a very low mode, the fall is too small to measure.
        if !self.is_at_rounding && (fall - claimed).abs() <= rounding * residual {
            self.idle += 1;
            return Ok(true);
        }
        let is_better = fall > 0.0;
        // After a restart that failed, another would take the very same steps.
        self.poor_updates += if is_restart && !is_better { MOST_POOR_UPDATES } else { 2 };
        Ok(is_better)
    }

    /// As [`Self::accepts`]. Here the residual may well rise, so an update is poor only if the iterations
    /// have lost track of it.
    pub(super) fn accepts_drift(
        &mut self,
        Drift { iterated, recomputed, may_chase_noise }: Drift,
        solution_norm: impl FnOnce() -> Result<f64>,
    ) -> Result<bool> {
        if !recomputed.is_finite() {
            self.poor_updates += MOST_POOR_UPDATES;
            return Ok(false);
        }
        let has_halved = self.milestone.is_none_or(|milestone| recomputed < milestone / 4.0);
        if has_halved {
            self.milestone = Some(recomputed);
            self.idle = 0;
        }
        if has_halved || POOR * recomputed <= iterated {
            self.poor_updates = self.poor_updates.saturating_sub(1);
            self.idle += u32::from(may_chase_noise);
        } else {
            self.is_at_rounding = recomputed <= ROUNDING.powi(2) * solution_norm()?;
            self.poor_updates += 2;
        }
        Ok(true)
    }
}
