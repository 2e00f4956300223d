//! What a transport must do with a device's memory.

use crate::{base::error::Result, device::queue::Queue};

/// The most messages in one exchange: one for each face.
pub(crate) const MAX_MESSAGES: usize = 8;

/// Bytes for one rank, and a buffer for as many from another.
#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub(crate) outgoing: *const u8,
    pub(crate) incoming: *mut u8,
    pub(crate) bytes: usize,
    /// The axis along which it travels.
    pub(crate) direction: usize,
    pub(crate) to: usize,
    pub(crate) from: usize,
}

/// An open transport. Each call takes effect in the order of its queue, and all ranks must make it.
///
/// Pointers must be to the device's memory, of the length that is used, and left alone by the other
/// queue until this one has passed the call.
pub(crate) trait Channel: Send + Sync {
    /// Whether each call makes the host wait for the device.
    fn waits_for_device(&self) -> bool;

    /// A message meets the one at the same index in the other rank's list.
    unsafe fn exchange(&self, queue: Queue<'_>, messages: &[Message]) -> Result<()>;

    /// Replaces each of `count` words by its sum over the ranks.
    unsafe fn sum(&self, queue: Queue<'_>, words: *mut i64, count: usize) -> Result<()>;

    /// Fills `all` with the `count` words of each rank, in their order.
    unsafe fn gather(
        &self,
        queue: Queue<'_>,
        own: *const i64,
        count: usize,
        all: *mut i64,
    ) -> Result<()>;
}
