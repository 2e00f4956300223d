//! Keeping freed memory for the next allocation of its size. The driver takes about 50 µs to allocate
//! and free, and a free also waits for the device.

use std::{fmt, ptr::NonNull, sync::Arc};

use crate::device::memory::Memory;

/// Until this is dropped, a device keeps the memory of its fields and workspaces when they go, and uses it
/// for later ones. It comes from [`Device::recycle_memory`](crate::Device::recycle_memory).
#[must_use = "memory is recycled only until this is dropped"]
pub struct Recycling {
    memory: Arc<Memory>,
    limit: Limit,
}

/// How much a device may hold, with what it keeps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Limit {
    /// No more than it has held before.
    Peak,
    /// All its memory.
    Device,
}

impl Recycling {
    pub(crate) fn start(memory: &Arc<Memory>, limit: Limit) -> Self {
        memory.start_recycling(limit);
        Self { memory: Arc::clone(memory), limit }
    }
}

impl Drop for Recycling {
    fn drop(&mut self) {
        self.memory.end_recycling(self.limit);
    }
}

impl fmt::Debug for Recycling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recycling({})", self.memory.backend().name())
    }
}

/// Device memory that nothing owns. Work in the main queue may still use it.
pub(super) struct Spare {
    pub(super) start: NonNull<u8>,
    pub(super) bytes: usize,
}

// SAFETY: the allocation belongs to no thread.
unsafe impl Send for Spare {}

/// What a device keeps, from the smallest up.
#[derive(Default)]
pub(super) struct Spares(Vec<Spare>);

impl Spares {
    pub(super) fn bytes(&self) -> usize {
        self.0.iter().map(|spare| spare.bytes).sum()
    }

    pub(super) fn keep(&mut self, spare: Spare) {
        self.0.insert(self.place_for(spare.bytes), spare);
    }

    pub(super) fn take_exactly(&mut self, bytes: usize) -> Option<Spare> {
        let place = self.place_for(bytes);
        (self.0.get(place)?.bytes == bytes).then(|| self.0.remove(place))
    }

    /// The smallest that has this many bytes, or else the largest.
    pub(super) fn take_nearest(&mut self, bytes: usize) -> Option<Spare> {
        let last = self.0.len().checked_sub(1)?;
        Some(self.0.remove(self.place_for(bytes).min(last)))
    }

    fn place_for(&self, bytes: usize) -> usize {
        self.0.partition_point(|spare| spare.bytes < bytes)
    }
}

#[cfg(test)]
mod tests {
    use crate::device::{buffer::Buffer, handle::Device};

    /// The bytes that the device holds, their peak and its allocations, after a buffer of each size in turn.
    fn after(device: &Device, sizes: &[usize]) -> (usize, usize, u64) {
        sizes.iter().for_each(|&bytes| drop(Buffer::zeroed(device, bytes).unwrap()));
        let usage = device.memory_use();
        (usage.bytes, usage.peak_bytes, usage.allocations)
    }

    #[test]
    fn within_the_peak_only_what_is_in_the_way_is_freed() {
        let device = Device::cpu();
        assert_eq!(after(&device, &[100]), (0, 100, 1));
        let recycling = device.recycle_within_peak();
        assert_eq!(after(&device, &[10, 30, 50, 10, 30, 50]), (90, 100, 4));
        assert_eq!(after(&device, &[35, 10, 50]), (95, 100, 5));
        assert_eq!(after(&device, &[200]), (200, 200, 6));
        drop(recycling);
        assert_eq!(after(&device, &[]), (0, 200, 6));
    }

    #[test]
    fn the_wider_limit_holds_for_as_long_as_it_lasts() {
        let device = Device::cpu();
        let (wide, _narrow) = (device.recycle_memory(), device.recycle_within_peak());
        assert_eq!(after(&device, &[10, 20]), (30, 30, 2));
        drop(wide);
        assert_eq!(after(&device, &[10, 15]), (25, 30, 3));
    }

    #[test]
    fn spares_give_way_when_the_memory_runs_out() {
        let device = Device::cpu();
        let _recycling = device.recycle_memory();
        after(&device, &[10]);
        assert!(Buffer::zeroed(&device, usize::MAX / 4).is_err());
        assert_eq!(after(&device, &[]), (0, 10, 1));
    }
}
