//! The aggregates: which segments of a level's vectors make up each site of the level below.

use std::{array, ops::Range};

use twisted_clover_kernels::{
    coarse::blocks::{Blocks, first_basis_patch},
    geometry::{Geometry, Sense},
};

use crate::{
    base::error::{Error, Result},
    multigrid::grid::CoarseGrid,
};

/// The two chiralities.
pub(super) const CHIRALITIES: [u32; 2] = [0, 1];

/// The blocks of a level. A *basis* has a patch for each segment, grouped by block, with a row for
/// each test vector.
pub(super) struct Aggregation {
    pub(super) blocks: Blocks,
    /// A site for each block.
    pub(super) grid: CoarseGrid,
    /// The patches of one block, parity and chirality. A block that is smaller than others has zeros.
    pub(super) size: u32,
    /// By parity, the patch of each segment.
    pub(super) patches: [Vec<u32>; 2],
    /// By direction, the patches that the rank behind appends to its basis for its forward hops: whole
    /// blocks of spinors, or the two of each coarse site.
    pub(super) faces: [Vec<u32>; 4],
}

impl Aggregation {
    /// The aggregates of spinors, in the order of blocks.
    pub(super) fn of_spinors(geometry: &Geometry, grid: CoarseGrid) -> Result<Self> {
        let blocks = blocks(geometry.extents, grid)?;
        let size = blocks.spinor_segments();
        let patches = [0, 1].map(|parity| {
            let firsts = (0..grid.volume()).flat_map(|block| {
                CHIRALITIES.map(|side| first_basis_patch(size, block, parity, side))
            });
            firsts.flat_map(|first| first..first + size).collect()
        });
        let first = |block| first_basis_patch(size, block, 0, 0);
        let faces = array::from_fn(|d| {
            let face = grid.face(d, Sense::Forward).into_iter();
            face.flat_map(|block| first(block)..first(block + 1)).collect()
        });
        Ok(Self { blocks, grid, size, patches, faces })
    }

    /// The aggregates of the vectors of a coarse level.
    pub(super) fn of_coarse_sites(above: CoarseGrid, grid: CoarseGrid) -> Result<Self> {
        let blocks = blocks(above.extents, grid)?;
        let mut size = 0;
        let places = [0, 1].map(|parity| {
            let mut filled = vec![0; grid.volume() as usize];
            let place = |site| {
                let block = blocks.index(blocks.locate(above.coordinates(site)).block);
                let slot = filled[block as usize];
                filled[block as usize] += 1;
                size = size.max(slot + 1);
                (block, slot)
            };
            above.sites(parity).map(place).collect::<Vec<_>>()
        });
        let patches: [Vec<_>; 2] = [0, 1].map(|parity| {
            let of_site = |&(block, slot): &(u32, u32)| {
                CHIRALITIES.map(|side| first_basis_patch(size, block, parity, side) + slot)
            };
            places[parity as usize].iter().flat_map(of_site).collect()
        });
        let of_site = |site| {
            CHIRALITIES.map(|side| patches[above.parity(site)][above.segment(site, side) as usize])
        };
        let faces = array::from_fn(|d| {
            above.face(d, Sense::Forward).into_iter().flat_map(of_site).collect()
        });
        Ok(Self { blocks, grid, size, patches, faces })
    }

    /// The patches of a basis.
    pub(super) fn basis_patches(&self) -> u32 {
        first_basis_patch(self.size, self.grid.volume(), 0, 0)
    }

    /// The patches from the next ranks, which follow the basis's own.
    pub(super) fn ghost_patches(&self) -> u32 {
        self.faces.iter().map(|face| face.len() as u32).sum()
    }

    /// For each split direction of spinors, the block at which the next rank's begin; otherwise 0.
    pub(super) fn remote_blocks(&self) -> [u32; 4] {
        let first = |d| self.grid.volume() + self.grid.first_ghost(d);
        array::from_fn(|d| if self.grid.rank.has_halo[d] { first(d) } else { 0 })
    }

    /// The patches of one block, parity and chirality.
    pub(super) fn aggregate(&self, block: u32, parity: u32, chirality: u32) -> Range<u32> {
        let first = first_basis_patch(self.size, block, parity, chirality);
        first..first + self.size
    }

    /// The block that a patch of the basis belongs to.
    pub(super) fn block_of(&self, patch: u32) -> u32 {
        patch / self.size / 4
    }

    /// For each aggregate of the basis, the segment that it belongs to in a whole vector of the level below.
    pub(super) fn owners(&self) -> impl Iterator<Item = u32> {
        let of_block = |block| [0, 1, 0, 1].map(|side| self.grid.whole_segment(block, side));
        (0..self.grid.volume()).flat_map(of_block)
    }
}

fn blocks(extents: [u32; 4], grid: CoarseGrid) -> Result<Blocks> {
    Blocks::new(extents, grid.extents).ok_or(Error::Unsupported("a multigrid on an extent of 2^16"))
}
