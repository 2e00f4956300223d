//! The freed memory that a device keeps while it recycles.

use std::ptr::NonNull;

/// How much a device may hold, with what it keeps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Limit {
    /// No more than it has held before.
    Peak,
    /// All its memory.
    Device,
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
