//! A lattice cut into blocks, and the order in which a block holds its spinors.

use core::num::NonZeroU32;

use twisted_clover_primitives::magic::Divisor;

use crate::layout::patches::SEGMENT;

/// The numbers of one chirality of a spinor.
pub(super) const CHIRAL: u32 = 6;

/// This many sites take turns with their pairs of numbers, so that neighbouring threads read and write
/// whole sectors of memory. Each site on its own takes twice as long to write.
const INTERLEAVED: u32 = 4;

/// Where in its aggregate a site has one of its three pairs of numbers.
#[inline(always)]
pub(super) fn entry_of(slot: u32, pair: usize) -> u32 {
    2 * ((slot / INTERLEAVED * 3 + pair as u32) * INTERLEAVED + slot % INTERLEAVED)
}

/// A box of sites cut into boxes, whose edges lie at `⌊i L / n⌋`.
///
/// The numbers of one block, parity and chirality form an *aggregate*. Its sites are in
/// lexicographic order within the largest block, so a smaller one has gaps.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Blocks {
    lengths: [Divisor; 4],
    counts: [Divisor; 4],
    /// The extents of the largest block, with that in x halved.
    slots: [u32; 4],
    /// The two extents that a block may have in each direction.
    widths: [[Divisor; 2]; 4],
}

/// A box of sites: a block, or a face of one.
#[derive(Clone, Copy)]
pub(super) struct SiteBox<'a> {
    blocks: &'a Blocks,
    starts: [u32; 4],
    extents: [u32; 4],
}

impl SiteBox<'_> {
    /// The last slice normal to `direction`; the whole box if that is none of the four.
    #[inline(always)]
    pub(super) fn face(mut self, direction: u32) -> Self {
        for d in 0..4 {
            if d as u32 == direction {
                (self.starts[d], self.extents[d]) = (self.starts[d] + self.extents[d] - 1, 1);
            }
        }
        self
    }

    #[inline(always)]
    pub(super) fn volume(&self) -> u32 {
        self.extents[0] * self.extents[1] * self.extents[2] * self.extents[3]
    }

    /// The coordinates of the site with this lexicographic index, modulo the volume.
    #[inline(always)]
    pub(super) fn site(&self, mut index: u32) -> [u32; 4] {
        let mut coordinates = self.starts;
        for d in 0..4 {
            let mut rest = index;
            for k in 0..2 {
                let width = self.blocks.widths[d][k];
                rest = if width.get() == self.extents[d] { width.quotient(index) } else { rest };
            }
            (index, coordinates[d]) = (rest, coordinates[d] + index - rest * self.extents[d]);
        }
        coordinates
    }
}

/// Where a site lies among [`Blocks`].
#[derive(Clone, Copy, Debug)]
pub struct BlockSite {
    /// The coordinates of its block.
    pub block: [u32; 4],
    /// Its place among the sites of its parity there.
    pub slot: u32,
}

impl Blocks {
    /// `counts` blocks in each direction, unless one would be empty or an extent is over 2¹⁶.
    pub fn new(lengths: [u32; 4], counts: [u32; 4]) -> Option<Self> {
        let one = Divisor::constant::<1>();
        let mut blocks =
            Self { lengths: [one; 4], counts: [one; 4], slots: [0; 4], widths: [[one; 2]; 4] };
        for d in 0..4 {
            if !(counts[d]..1 << 16).contains(&lengths[d]) {
                return None;
            }
            blocks.lengths[d] = Divisor::new(NonZeroU32::new(lengths[d])?);
            blocks.counts[d] = Divisor::new(NonZeroU32::new(counts[d])?);
            blocks.slots[d] = lengths[d].div_ceil(counts[d]);
            let narrow = NonZeroU32::new(lengths[d] / counts[d])?;
            blocks.widths[d] = [narrow, narrow.saturating_add(1)].map(Divisor::new);
        }
        blocks.slots[0] = blocks.slots[0].div_ceil(2);
        Some(blocks)
    }

    /// The number of blocks.
    pub fn count(&self) -> u32 {
        self.counts.iter().map(|count| count.get()).product()
    }

    /// The places for sites of one parity in a block.
    #[inline(always)]
    fn slots(&self) -> u32 {
        self.slots[0] * self.slots[1] * self.slots[2] * self.slots[3]
    }

    /// The segments of an aggregate of spinors.
    #[inline(always)]
    pub fn spinor_segments(&self) -> u32 {
        (self.slots().next_multiple_of(INTERLEAVED) * CHIRAL).div_ceil(SEGMENT as u32)
    }

    /// The first coordinate of block `i`.
    #[inline(always)]
    fn edge(&self, direction: usize, i: u32) -> u32 {
        self.counts[direction].quotient(i * self.lengths[direction].get())
    }

    /// The block and the slot of a site.
    #[inline(always)]
    pub fn locate(&self, coordinates: [u32; 4]) -> BlockSite {
        let mut site = BlockSite { block: [0; 4], slot: 0 };
        for d in (0..4).rev() {
            site.block[d] =
                self.lengths[d].quotient((coordinates[d] + 1) * self.counts[d].get() - 1);
            let within = coordinates[d] - self.edge(d, site.block[d]);
            site.slot = site.slot * self.slots[d] + if d == 0 { within / 2 } else { within };
        }
        site
    }

    /// The lexicographic index of a block.
    #[inline(always)]
    pub fn index(&self, block: [u32; 4]) -> u32 {
        self.index_without(block, 4)
    }

    /// A block's lexicographic index among the blocks of its slice normal to `direction`.
    #[inline(always)]
    pub(super) fn index_without(&self, block: [u32; 4], direction: usize) -> u32 {
        let mut index = 0;
        for d in (0..4).rev() {
            if d != direction {
                index = index * self.counts[d].get() + block[d];
            }
        }
        index
    }

    /// The sites of the block with this lexicographic index.
    #[inline(always)]
    pub(super) fn sites(&self, mut index: u32) -> SiteBox<'_> {
        let mut sites = SiteBox { blocks: self, starts: [0; 4], extents: [0; 4] };
        for d in 0..4 {
            let (rest, i) = self.counts[d].div_rem(index);
            sites.starts[d] = self.edge(d, i);
            sites.extents[d] = self.edge(d, i + 1) - sites.starts[d];
            index = rest;
        }
        sites
    }
}

/// The first patch of an aggregate in a basis, where each has `segments` patches. A row of the
/// basis is the complex conjugate of a vector, so that the basis is `P†`.
#[inline(always)]
pub fn first_basis_patch(segments: u32, block: u32, parity: u32, chirality: u32) -> u32 {
    ((block * 2 + parity) * 2 + chirality) * segments
}

/// Whether the aggregate at this place in a basis is of the even sites.
#[inline(always)]
pub(super) fn is_even_aggregate(aggregate: u32) -> bool {
    aggregate % 4 < 2
}
