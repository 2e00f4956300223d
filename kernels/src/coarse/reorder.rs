//! Spinors to and from the order of blocks, and vectors into the rows of a basis.

use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::{
    Number,
    complex::{VectorOps, zeros},
    spinor::{self, Chirality, HalfSpinor},
};

use super::{
    blocks::{Blocks, entry_of},
    panel::conjugated,
};
use crate::{
    geometry::Geometry,
    launch::Thread,
    layout::{
        Load, Store,
        clover::{CloverForm, CloverLayout, TiledClover},
        patches::{Int16, PatchArray, Row, SEGMENT, Segments},
        tiles::Tiles,
    },
    smoother::vectors::InLanes,
};

/// Spinors of one parity in two orders.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ReorderArgs {
    /// The lattice.
    pub geometry: Geometry,
    /// Its blocks.
    pub blocks: Blocks,
    /// In lanes.
    pub spinors: Tiles,
    /// What the spinors are, over the segments.
    pub gain: f32,
    /// The aggregate of each block and chirality in turn, in a single run.
    pub segments: Segments,
}

impl ReorderArgs {
    /// The first segment of this site's aggregate of each chirality, and its slot there.
    #[inline(always)]
    fn place(&self, thread: Thread) -> ([u32; 2], u32) {
        let site = self.blocks.locate(self.geometry.site(thread.index, thread.parity).coordinates);
        let segments = self.blocks.spinor_segments();
        let first = 2 * self.blocks.index(site.block) * segments;
        ([first, first + segments], site.slot)
    }

    /// The chiralities of this site's spinor, without the gain.
    #[inline(always)]
    unsafe fn halves(&self, thread: Thread) -> [HalfSpinor<f32>; 2] {
        // SAFETY: the spinors have the site and member of the caller's thread.
        spinor::split(
            &unsafe { InLanes::load(&self.spinors, thread) }.scaled(self.gain.reciprocal()),
        )
    }

    #[inline(always)]
    unsafe fn set_halves(&self, thread: Thread, halves: &[HalfSpinor<f32>; 2]) {
        let (aggregates, slot) = self.place(thread);
        for side in 0..2 {
            for pair in 0..3 {
                let values = [halves[side][2 * pair], halves[side][2 * pair + 1]];
                let entry = entry_of(slot, pair);
                // SAFETY: no two sites share a slot, and each slot lies within its aggregate.
                unsafe { self.segments.store(thread.member, aggregates[side], entry, &values) };
            }
        }
    }
}

#[inline(always)]
pub(crate) unsafe fn to_blocks(args: &ReorderArgs, thread: Thread) {
    // SAFETY: the spinors cover the grid.
    unsafe { args.set_halves(thread, &args.halves(thread)) }
}

/// The arguments for multiplying by T on the way to the order of blocks.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TwistedReorderArgs {
    /// The spinors, and where T times them goes.
    pub reorder: ReorderArgs,
    /// C, in `f32`.
    pub clover: Tiles,
    /// The twist.
    pub a: f32,
}

#[inline(always)]
pub(crate) unsafe fn multiply_to_blocks<Form: CloverForm>(
    args: &TwistedReorderArgs,
    thread: Thread,
) {
    // SAFETY: the spinors and the clover term cover the grid.
    unsafe {
        let mut halves = args.reorder.halves(thread);
        let blocks = TiledClover::<f32, Form>::blocks(&args.clover, thread);
        for side in 0..2 {
            halves[side] =
                blocks[side].apply_twisted(Chirality::BOTH[side].signed(args.a), &halves[side]);
        }
        args.reorder.set_halves(thread, &halves);
    }
}

#[inline(always)]
pub(crate) unsafe fn from_blocks(args: &ReorderArgs, thread: Thread) {
    let (aggregates, slot) = args.place(thread);
    let mut halves = [zeros(); 2];
    // SAFETY: the slot lies within its aggregate, and only this thread writes this spinor.
    unsafe {
        for side in 0..2 {
            for pair in 0..3 {
                [halves[side][2 * pair], halves[side][2 * pair + 1]] =
                    args.segments.load(thread.member, aggregates[side], entry_of(slot, pair));
            }
        }
        InLanes::store(&args.spinors, thread, &spinor::join(halves).scaled(args.gain));
    }
}

/// Some vectors of one parity, and where a basis takes them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RowArgs {
    /// The vectors.
    pub vectors: Segments,
    /// How many there are.
    pub count: Divisor,
    /// The row of the first.
    pub first_row: u32,
    /// For each of their segments, its patch.
    pub patches: *const u32,
    /// In 16 bits.
    pub basis: PatchArray,
}

/// A thread for each segment of each vector, with the vectors of a segment side by side.
#[inline(always)]
pub(crate) unsafe fn to_rows(args: &RowArgs, thread: Thread) {
    let (segment, vector) = args.count.div_rem(thread.index);
    // SAFETY: `patches` has an entry for each segment, and each thread writes a row of its own.
    unsafe {
        let patch = *args.patches.add(segment as usize);
        let row = Int16::rounded(&conjugated(&args.vectors.load::<SEGMENT>(vector, segment, 0)));
        args.basis.slot::<Int16>(patch, args.first_row + vector).store(&row);
    }
}
