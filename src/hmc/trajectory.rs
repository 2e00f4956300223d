//! What a caller asks of one trajectory, and what it reports.

use std::{fmt, ops::ControlFlow, time::Duration};

/// One trajectory of an [`Hmc`](super::Hmc).
pub struct Trajectory<'a> {
    pub(super) seed: u64,
    pub(super) number: u32,
    pub(super) has_accept_step: bool,
    pub(super) checks_reversibility: bool,
    pub(super) progress: Box<dyn FnMut(f64) -> ControlFlow<()> + 'a>,
}

impl<'a> Trajectory<'a> {
    /// Its random numbers depend on `seed` and `number` alone, and not on the device or the ranks. No
    /// two trajectories of a chain may have both in common.
    pub fn new(seed: u64, number: u32) -> Self {
        let progress = Box::new(|_| ControlFlow::Continue(()));
        Self { seed, number, has_accept_step: true, checks_reversibility: false, progress }
    }

    /// Without the accept step, the new links are always kept. That serves only to thermalise.
    #[must_use]
    pub fn with_accept_step(self, has_accept_step: bool) -> Self {
        Self { has_accept_step, ..self }
    }

    /// Integrates back to the start too, for the report's [`Reversal`]. The chain stays the same.
    #[must_use]
    pub fn with_reversibility_check(self, checks_reversibility: bool) -> Self {
        Self { checks_reversibility, ..self }
    }

    /// Calls `progress` before each call of a monomial, with the part of the link updates that is done.
    /// If it returns `Break`, on any rank, the trajectory ends in
    /// [`Error::Interrupted`](crate::Error::Interrupted).
    #[must_use]
    pub fn with_progress(self, progress: impl FnMut(f64) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }
}

impl fmt::Debug for Trajectory<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Trajectory({} of the seed {})", self.number, self.seed)
    }
}

/// The outcome of a trajectory. Its counts and times leave out any check of reversibility.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TrajectoryReport {
    /// The change of the energy.
    pub delta_h: f64,
    /// Whether the new links were kept.
    pub is_accepted: bool,
    /// Each monomial, in the order in which they were added.
    pub monomials: Vec<MonomialReport>,
    /// The outcome of the check of reversibility, if there was one.
    pub reversal: Option<Reversal>,
    /// The time that it took, less what the driver took to compile kernels.
    pub elapsed: Duration,
    /// The part of `elapsed` in solves, with their set-ups.
    pub solve_time: Duration,
    /// The part of `solve_time` in a multigrid's set-ups.
    pub setup_time: Duration,
    /// The part of `elapsed` in forces, without their solves.
    pub force_time: Duration,
}

/// One monomial's share of a trajectory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MonomialReport {
    /// The change of its action.
    pub delta_action: f64,
    /// The mean of `-tr F²` over the links, for its first force.
    pub force_squared: f64,
    /// The iterations for its heatbath and its action.
    pub action_iterations: u64,
    /// The iterations for its forces.
    pub force_iterations: u64,
    /// The time in its calls.
    pub elapsed: Duration,
}

/// How far from its start a trajectory ends that is integrated there and back.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reversal {
    /// The change of the energy.
    pub delta_h: f64,
    /// The energy at the start.
    pub energy: f64,
    /// The mean over the links of the Frobenius norm of their change.
    pub link_distance: f64,
}
