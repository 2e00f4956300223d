//! Nested integrators, unrolled into their updates of the links and the momenta.

use std::mem;

use crate::base::error::{Result, require};

/// The most updates of the links in a trajectory.
const MOST_LINK_UPDATES: f64 = 1e6;

/// One level of a nested [`Integrator`]. With F its force, each of its steps h is: F for `λ h`, the inner
/// scales for `h / 2`, F for `(1 - 2 λ) h`, the inner scales for `h / 2`, and F for `λ h`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeScale {
    steps: u32,
    lambda: f64,
    has_force_gradient: bool,
}

impl TimeScale {
    /// The λ that minimises the norm of the leading error, after Omelyan, Mryglod and Folk.
    pub const OMELYAN_LAMBDA: f64 = 0.193_183_327_503_783_6;

    /// The scheme 2MN, of second order.
    pub const fn minimal_norm(steps: u32, lambda: f64) -> Self {
        Self { steps, lambda, has_force_gradient: false }
    }

    /// The scheme 2MNFG, of fourth order. It has `λ = 1/6`, and takes the middle force on the links
    /// `exp(-h² F / 24) U`.
    pub const fn force_gradient(steps: u32) -> Self {
        Self { steps, lambda: 1.0 / 6.0, has_force_gradient: true }
    }
}

/// `P = P - step F`, where F is taken on the links `exp(-displacement F) U` if there is a displacement.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Kick {
    pub(super) step: f64,
    pub(super) displacement: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Update {
    /// `U = exp(step P) U`.
    Links {
        step: f64,
    },
    Momenta {
        scale: usize,
        kick: Kick,
    },
}

/// The way from the start of a trajectory to its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Integrator {
    pub(super) scales: usize,
    pub(super) updates: Vec<Update>,
}

impl Integrator {
    /// A trajectory of this `length`, which is √2 times tmLQCD's tau. Scale 0 is the innermost, and the
    /// steps of the last divide the whole length. Where two steps meet, they share one force.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`](crate::Error::InvalidParameter) unless the length is from 0 to 1000,
    /// each scale has a step and a λ from 0 to 1/2, and the links move from 2 to a million times.
    pub fn new(length: f64, scales: &[TimeScale]) -> Result<Self> {
        require(
            (0.0..=1e3).contains(&length),
            "the length of a trajectory",
            length,
            "from 0 to 1000",
        )?;
        require(!scales.is_empty(), "the number of time scales", 0.0, "at least 1")?;
        for &TimeScale { steps, lambda, .. } in scales {
            require(steps > 0, "the number of steps", 0.0, "at least 1")?;
            require((0.0..=0.5).contains(&lambda), "lambda", lambda, "from 0 to 1/2")?;
        }
        let count: f64 = scales.iter().map(|it| 2.0 * f64::from(it.steps)).product();
        require(count <= MOST_LINK_UPDATES, "the number of link updates", count, "at most 1e6")?;

        let mut integrator = Self { scales: scales.len(), updates: Vec::new() };
        let mut pending = vec![Kick::default(); scales.len()];
        integrator.unroll(length, scales, &mut pending);
        integrator.apply_forces(&mut pending);
        Ok(integrator)
    }

    /// `pending` has, for each scale, the kick that is yet to act before the links move.
    fn unroll(&mut self, length: f64, scales: &[TimeScale], pending: &mut [Kick]) {
        let Some((&TimeScale { steps, lambda, has_force_gradient }, inner)) = scales.split_last()
        else {
            self.apply_forces(pending);
            return self.updates.push(Update::Links { step: length });
        };
        let (scale, h) = (inner.len(), length / f64::from(steps));
        for _ in 0..steps {
            pending[scale].step += lambda * h;
            self.unroll(h / 2.0, inner, pending);
            let step = (1.0 - 2.0 * lambda) * h;
            pending[scale] =
                Kick { step, displacement: has_force_gradient.then_some(h * h / 24.0) };
            self.unroll(h / 2.0, inner, pending);
            pending[scale].step += lambda * h;
        }
    }

    fn apply_forces(&mut self, pending: &mut [Kick]) {
        // Inner scales go first, so that the operators leave these links only for the last kick.
        for (scale, kick) in pending.iter_mut().enumerate().filter(|(_, kick)| kick.step != 0.0) {
            self.updates.push(Update::Momenta { scale, kick: mem::take(kick) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scale_covers_the_length_with_the_fewest_forces() -> Result<()> {
        let scales = [
            TimeScale::minimal_norm(2, 0.19),
            TimeScale::force_gradient(1),
            TimeScale::force_gradient(3),
        ];
        let (mut lengths, mut counts) = ([0.0; 4], [0; 4]);
        for update in Integrator::new(1.5, &scales)?.updates {
            let (place, step) = match update {
                Update::Momenta { scale, kick } => (scale, kick.step),
                Update::Links { step } => (3, step),
            };
            lengths[place] += step;
            counts[place] += 1;
        }
        assert!(lengths.iter().all(|length| (length - 1.5).abs() < 1e-14), "{lengths:?}");
        assert_eq!(counts, [49, 13, 7, 48]);
        Ok(())
    }

    #[test]
    fn bad_scales_are_refused() {
        let scale = TimeScale::minimal_norm;
        for scales in [&[][..], &[scale(0, 0.2)], &[scale(1, f64::NAN)], &[scale(u32::MAX, 0.2); 9]]
        {
            assert!(Integrator::new(1.0, scales).is_err(), "{scales:?}");
        }
        assert!(Integrator::new(f64::NAN, &[scale(1, 0.2)]).is_err());
    }
}
