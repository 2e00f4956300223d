//! Which slices of a source's residual the next correction takes in, and how far.

use crate::{
    base::{error::Result, report::StopCause},
    field::view::ViewMut,
};

/// A correction takes in the slices whose residual is over this part of its bound, and aims below it, so
/// that what it spills on the others does not take them over theirs.
const MARGIN: f64 = 0.5;
/// The least and the most that a correction may leave of the residual that it takes in.
const FALL: [f64; 2] = [1e-10, 0.3];
/// A source has stalled after this many corrections in a row that did not halve its bad residual.
const IDLE_CORRECTIONS: u32 = 3;

/// What is known of one source between its corrections.
pub(super) struct SliceCheck {
    /// The whole residual that it must keep to.
    tolerance: f64,
    pub(super) slice_tolerance: f64,
    /// The least that its bad residual has been.
    record: f64,
    idle_corrections: u32,
}

pub(super) enum Verdict {
    Needs(Correction),
    Good,
    Stopped(StopCause),
}

pub(super) struct Correction {
    /// Whether the residual on each slice is taken in.
    includes: Vec<bool>,
    /// The norm to which it is to fall.
    pub(super) target: f64,
}

impl Correction {
    /// Turns a residual into the source of the correction, in units of the target, so that one absolute
    /// tolerance serves a whole batch.
    pub(super) fn make_source(&self, residual: &mut ViewMut<'_>) -> Result<()> {
        let mut t = 0;
        for run in self.includes.chunk_by(bool::eq) {
            if !run[0] {
                residual.clear_slices(t..t + run.len())?;
            }
            t += run.len();
        }
        residual.scale(self.target.recip())
    }
}

impl SliceCheck {
    pub(super) fn new(tolerance: f64, slice_tolerance: f64) -> Self {
        Self { tolerance, slice_tolerance, record: f64::INFINITY, idle_corrections: 0 }
    }

    /// What follows from the whole residual, that of each slice, and the bound on each.
    pub(super) fn judge(&mut self, whole: f64, residuals: &[f64], bounds: &[f64]) -> Verdict {
        if !residuals.iter().chain(bounds).all(|norm| norm.is_finite()) {
            return Verdict::Stopped(StopCause::NotFinite);
        }
        // Once a correction has spilt the whole over its tolerance, every slice must give a little.
        let has_spilt = whole > self.tolerance;
        let tightened = |(&residual, &bound): (&f64, &f64)| {
            (residual, if has_spilt { bound.min(residual / 2.0) } else { bound })
        };
        let slices = || residuals.iter().zip(bounds).map(tightened);
        if slices().all(|(residual, bound)| residual <= bound) {
            return Verdict::Good;
        }
        let is_included = |&(residual, bound): &(f64, f64)| residual > MARGIN * bound;
        let included = || slices().filter(is_included);
        let largest = included().map(|(residual, _)| residual).fold(0.0, f64::max);
        let tightest = included().map(|(_, bound)| bound).fold(f64::INFINITY, f64::min);
        let size = included().map(|(residual, _)| residual).fold(0.0, f64::hypot);
        self.idle_corrections =
            if size < self.record / 2.0 { 0 } else { self.idle_corrections + 1 };
        self.record = self.record.min(size);
        if self.idle_corrections == IDLE_CORRECTIONS {
            return Verdict::Stopped(StopCause::Stagnation);
        }
        let [least, most] = FALL;
        let target = size * (MARGIN * tightest / largest).clamp(least, most);
        Verdict::Needs(Correction {
            includes: slices().map(|it| is_included(&it)).collect(),
            target,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOUNDS: [f64; 3] = [1e-10, 1e-20, 1e-30];

    fn included(whole: f64, residuals: [f64; 3]) -> Option<Vec<bool>> {
        match SliceCheck::new(1e-10, 1e-10).judge(whole, &residuals, &BOUNDS) {
            Verdict::Needs(correction) => Some(correction.includes),
            _ => None,
        }
    }

    #[test]
    fn a_correction_takes_in_the_slices_that_are_near_or_over_their_bounds() {
        assert_eq!(included(1e-11, [1e-11, 9e-21, 9e-31]), None);
        assert_eq!(included(1e-11, [1e-11, 9e-21, 1e-25]), Some(vec![false, true, true]));
    }

    #[test]
    fn good_slices_do_not_excuse_a_whole_residual_over_its_tolerance() {
        assert_eq!(included(2e-10, [1e-11, 1e-21, 0.0]), Some(vec![true, true, false]));
    }
}
