//! The phases that a quark picks up as it goes round the lattice, or the ends at which it stops.

use std::f64::consts::FRAC_PI_2;

use num_complex::Complex;
use twisted_clover_site::Extents;

use crate::base::error::{Result, finite};

/// A fermion boundary condition: angles in units of π, for the directions x, y, z, t.
///
/// The kernels apply the phases, so the links stay in SU(3) and stay compressed. A forward hop gets
/// the phase and a backward hop its conjugate. The two kinds of angle differ by a U(1) gauge
/// transformation, and may be combined.
///
/// ```
/// use twisted_clover::Boundary;
///
/// let tmlqcd = Boundary::theta([0.0, 0.0, 0.0, 1.0]);
/// let with_momentum = Boundary::ANTIPERIODIC.with_theta([0.5, 0.0, 0.0, 0.0]);
/// assert_eq!(with_momentum.last_slice, tmlqcd.theta);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Boundary {
    /// Spread evenly over the hops: `exp(i π θ / L)` on each, as in tmLQCD.
    pub theta: [f64; 4],
    /// All on the hop that leaves the last slice: `exp(i π θ)`.
    pub last_slice: [f64; 4],
    /// cF, if time is [open](Self::open).
    pub open: Option<f64>,
}

impl Default for Boundary {
    fn default() -> Self {
        Self::ANTIPERIODIC
    }
}

impl Boundary {
    /// No phases.
    pub const PERIODIC: Self = Self { theta: [0.0; 4], last_slice: [0.0; 4], open: None };

    /// A sign on the last time links: the default.
    pub const ANTIPERIODIC: Self = Self::on_last_slice([0.0, 0.0, 0.0, 1.0]);

    /// Phases spread over the lattice.
    pub const fn theta(theta: [f64; 4]) -> Self {
        Self { theta, ..Self::PERIODIC }
    }

    /// Phases on the links that leave the last slices.
    pub const fn on_last_slice(last_slice: [f64; 4]) -> Self {
        Self { last_slice, ..Self::PERIODIC }
    }

    /// Open in time, as in openQCD and most CLS ensembles, whose `cf` is 1.
    ///
    /// Fields vanish on the slices 0 and T - 1: there an operator or a solve ignores its input, and its
    /// output is zero. C comes from the links as they are, and gains `2 kappa (cf - 1)` on the slices 1
    /// and T - 2. An operator then holds a second copy of the links. Unless `cf` is 1 it also holds a C
    /// of its own, which is as slow as an imported one.
    pub const fn open(cf: f64) -> Self {
        Self { open: Some(cf), ..Self::PERIODIC }
    }

    /// This boundary with these spread phases, as openQCD has beside its sign.
    #[must_use]
    pub const fn with_theta(self, theta: [f64; 4]) -> Self {
        Self { theta, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        for &angle in self.theta.iter().chain(&self.last_slice) {
            finite("a boundary angle", angle)?;
        }
        finite("cF", self.open.unwrap_or(1.0))?;
        Ok(())
    }

    /// The times at which fields vanish.
    pub(crate) fn empty_slices(&self, extents: Extents) -> impl Iterator<Item = usize> + use<> {
        self.open.map(|_| [0, extents.t - 1]).into_iter().flatten()
    }

    /// Whether every phase is a sign.
    pub(crate) fn is_real(&self) -> bool {
        self.theta == [0.0; 4] && self.last_slice.iter().all(|angle| angle.fract() == 0.0)
    }

    /// The phase of a forward hop that does or does not leave the last slice.
    pub(crate) fn phase(&self, extents: Extents, direction: usize, leaves: bool) -> Complex<f64> {
        let spread = half_turns(self.theta[direction] / extents.to_array()[direction] as f64);
        if leaves { spread * half_turns(self.last_slice[direction]) } else { spread }
    }
}

/// `exp(i π angle)`, exact for multiples of a right angle.
fn half_turns(angle: f64) -> Complex<f64> {
    let quarters = 2.0 * (angle % 2.0);
    let whole = quarters.round();
    Complex::cis(FRAC_PI_2 * (quarters - whole)) * Complex::I.powu((whole + 4.0) as u32)
}
