//! The count of a long call's steps, and the way to follow or stop it.

use std::{fmt, ops::ControlFlow};

use crate::{
    base::error::{Error, Result},
    lattice::{arguments::Arguments, handle::Lattice},
};

/// How many steps a smearing or a flow takes. Every call that takes this also takes a plain `u32`.
///
/// ```
/// use std::ops::ControlFlow;
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 2))?;
/// let gauge = GaugeField::random(&lattice, 1, 0.35)?;
/// let mut stop_halfway =
///     |done: f64| if done < 0.5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
/// let steps = Steps::with_progress(10, &mut stop_halfway);
/// assert_eq!(gauge.stout(0.1, Directions::Spacetime, steps).err(), Some(Error::Interrupted));
/// # Ok::<(), Error>(())
/// ```
pub struct Steps<'a> {
    pub(crate) count: u32,
    progress: Option<&'a mut dyn FnMut(f64) -> ControlFlow<()>>,
}

impl From<u32> for Steps<'_> {
    fn from(count: u32) -> Self {
        Self { count, progress: None }
    }
}

impl<'a> Steps<'a> {
    /// Every few steps, `progress` gets the part of the call that the device has done, up to 1. A
    /// `Break`, on any rank, ends the call with [`Error::Interrupted`].
    pub fn with_progress(count: u32, progress: &'a mut dyn FnMut(f64) -> ControlFlow<()>) -> Self {
        Self { count, progress: Some(progress) }
    }

    /// Fails unless all ranks have the `other` arguments and these steps, and all or none of them report.
    pub(crate) fn compare_with(&self, other: Arguments<'_>) -> Result<()> {
        other
            .value("the number of steps", self.count)
            .value("whether progress is reported", self.progress.is_some())
            .compare()
    }

    /// Waits for the device and reports, if anyone follows the call.
    pub(crate) fn report(&mut self, lattice: &Lattice, part_done: f64) -> Result<()> {
        let Some(progress) = &mut self.progress else { return Ok(()) };
        let ranks = lattice.ranks();
        ranks.agree(lattice.device().synchronize())?;
        if ranks.any(progress(part_done).is_break())? { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Takes each step, and reports after it.
    pub(crate) fn take(
        &mut self,
        lattice: &Lattice,
        mut step: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        (1..=self.count).try_for_each(|done| {
            step()?;
            self.report(lattice, f64::from(done) / f64::from(self.count))
        })
    }
}

impl fmt::Debug for Steps<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Steps({})", self.count)
    }
}
