//! How often something is done.

use crate::numbers::count;

/// The trajectories whose number this divides; none if it is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frequency(pub(crate) u32);

impl Frequency {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        count(text).map(Self)
    }

    pub(crate) fn includes(self, trajectory: u32) -> bool {
        trajectory.checked_rem(self.0) == Some(0)
    }
}
