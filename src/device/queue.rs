//! The two queues of a device, which lets halos travel while the interior is computed.

use std::{ffi::c_void, sync::atomic::Ordering};

use crate::{
    base::error::Result,
    device::{backend::QueueKind, handle::Device},
};

/// Work in one queue takes effect in order. The CPU does all work at once, so there the two are one.
#[derive(Clone, Copy)]
pub(crate) struct Queue<'a> {
    pub(crate) device: &'a Device,
    pub(super) kind: QueueKind,
}

impl<'a> From<&'a Device> for Queue<'a> {
    fn from(device: &'a Device) -> Self {
        Self::main(device)
    }
}

impl<'a> Queue<'a> {
    pub(crate) fn main(device: &'a Device) -> Self {
        Self { device, kind: QueueKind::Main }
    }

    /// Whoever uses it must end with the main queue waiting for it.
    pub(crate) fn for_halos(device: &'a Device) -> Self {
        Self { device, kind: QueueKind::Halos }
    }

    /// Holds later work here until all that the other queue has so far is done. The host goes on.
    pub(crate) fn wait_for_other(self) -> Result<()> {
        self.device.backend().wait_for_other(self.kind)
    }

    /// Whether the next large launch goes backwards. Those of the main queue take turns, so that each
    /// begins with the sites that the last has left in the L2 cache.
    pub(super) fn turn(self, may_reverse: bool) -> bool {
        if self.kind == QueueKind::Halos {
            return false;
        }
        let was_reversed = &self.device.memory.was_reversed;
        let is_reversed = may_reverse && !was_reversed.load(Ordering::Relaxed);
        was_reversed.store(is_reversed, Ordering::Relaxed);
        is_reversed
    }

    /// Makes the host wait for this queue.
    #[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "only transports call it"))]
    pub(crate) fn synchronize(self) -> Result<()> {
        self.device.memory.synchronize(self.kind)
    }

    /// The memory must be this long until the queue has passed this point.
    pub(crate) unsafe fn fill(self, to: *mut u8, bytes: usize, value: u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.device.backend().fill(self.kind, to, bytes, value) }
    }

    /// As [`Self::fill`] for both sides, each of which may be the device's or pinned.
    pub(crate) unsafe fn copy(self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.device.backend().copy(self.kind, from, to, bytes) }
    }

    /// Gives `work` the queue's `CUstream`, with its context current, as NCCL and MPI need.
    #[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "only transports call it"))]
    pub(crate) fn with_stream(self, mut work: impl FnMut(*mut c_void) -> Result<()>) -> Result<()> {
        self.device.backend().with_stream(self.kind, &mut work)
    }
}
