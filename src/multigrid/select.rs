//! Copying chosen segments or patches from one array to another.

use std::ops::Range;

use twisted_clover_kernels::{
    coarse::{
        select::{PIECE_BYTES, SelectArgs},
        table,
    },
    layout::patches::{SEGMENT_BYTES, SegmentRun, Segments},
};

use crate::{
    base::{
        error::Result,
        geometry::{divisor, grid},
        sites::Sites,
    },
    device::{buffer::Buffer, launch::Call, queue::Queue},
    lattice::handle::Lattice,
};

/// What is copied as one: a segment of each member of a batch, or some patches.
#[derive(Clone, Copy)]
pub(super) struct Record {
    members: usize,
    member_bytes: usize,
}

impl Record {
    pub(super) fn segment(members: usize) -> Self {
        Self { members, member_bytes: SEGMENT_BYTES }
    }

    /// Patches of this many bytes in all.
    pub(super) fn patches(bytes: usize) -> Self {
        Self { members: 1, member_bytes: bytes }
    }

    pub(super) fn bytes(self) -> usize {
        self.members * self.member_bytes
    }

    /// Such records one after another, as in a message.
    pub(super) fn packed(self, base: *mut u8) -> Segments {
        let run =
            SegmentRun { base, source_stride: self.member_bytes, segment_stride: self.bytes() };
        Segments { runs: [run; 2], first_length: 0 }
    }
}

/// Which records are copied, in the order in which they arrive.
pub(super) struct Selection {
    chosen: Buffer,
    count: u32,
}

impl Selection {
    pub(super) fn new(lattice: &Lattice, chosen: &[u32]) -> Result<Self> {
        Ok(Self { chosen: lattice.upload(chosen)?, count: chosen.len() as u32 })
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn all(&self) -> Chosen {
        self.part(0..self.count)
    }

    /// These places of the selection, as far as it has them.
    pub(super) fn part(&self, places: Range<u32>) -> Chosen {
        let list = self.chosen.start::<u32>().wrapping_add(places.start as usize);
        Chosen { list, count: places.end.min(self.count).saturating_sub(places.start) }
    }
}

/// A stretch of a [`Selection`], which must outlive it.
#[derive(Clone, Copy)]
pub(super) struct Chosen {
    list: *const u32,
    count: u32,
}

impl Chosen {
    /// The first records, in their own order.
    pub(super) fn first(count: u32) -> Self {
        Self { list: std::ptr::null(), count }
    }

    /// `input` must have the chosen records, and `output` room for them elsewhere.
    pub(super) unsafe fn copy(
        self,
        queue: Queue<'_>,
        record: Record,
        input: Segments,
        output: Segments,
    ) -> Result<()> {
        let pieces = (record.member_bytes / PIECE_BYTES) as u32;
        let args = SelectArgs { input, chosen: self.list, pieces: divisor(pieces), output };
        let threads = grid(self.count * pieces, Sites::Even.batch(record.members));
        // SAFETY: the caller's promise.
        unsafe { Call::new(table::coarse_select(), threads, args)?.run(queue) }
    }
}
