//! Copying chosen segments or patches from one array to another.

use std::ptr;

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
    device::{buffer::Buffer, launch::Call},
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
    lattice: Lattice,
    /// None for the first ones, in their own order.
    chosen: Option<Buffer>,
    count: u32,
}

impl Selection {
    pub(super) fn new(lattice: &Lattice, chosen: &[u32]) -> Result<Self> {
        let first = Self::first(lattice, chosen.len() as u32);
        Ok(Self { chosen: Some(lattice.upload(chosen)?), ..first })
    }

    pub(super) fn first(lattice: &Lattice, count: u32) -> Self {
        Self { lattice: lattice.clone(), chosen: None, count }
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    /// `input` must have the chosen records, and `output` room for them elsewhere.
    pub(super) unsafe fn copy(
        &self,
        record: Record,
        input: Segments,
        output: Segments,
    ) -> Result<()> {
        let pieces = (record.member_bytes / PIECE_BYTES) as u32;
        let chosen = self.chosen.as_ref().map_or(ptr::null(), |chosen| chosen.start());
        let args = SelectArgs { input, chosen, pieces: divisor(pieces), output };
        let threads = grid(self.count * pieces, Sites::Even.batch(record.members));
        // SAFETY: the caller's promise.
        unsafe { Call::new(table::coarse_select(), threads, args)?.run(self.lattice.device()) }
    }
}
