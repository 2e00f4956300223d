//! The patches of a coarse level's hops, and the links that they come from.

use twisted_clover_kernels::{
    coarse::{
        galerkin::link_patch,
        products::{Operand, Term},
    },
    geometry::Sense,
    variant::PatchFormat,
};

use crate::{
    base::error::Result,
    lattice::handle::Lattice,
    multigrid::{
        aggregation::CHIRALITIES, ghosts::Ghosts, grid::CoarseGrid, patches::alone,
        sparse::SparseMatrix,
    },
};

/// The patches in a row of D: two chiralities of eight neighbours.
pub(super) const HOP_TERMS: u32 = 16;

/// Γ between two chiralities.
pub(super) fn sign(to: u32, from: u32) -> f32 {
    if to == from { 1.0 } else { -1.0 }
}

/// One patch in a row of D.
#[derive(Clone, Copy)]
pub(super) struct Hop {
    site: u32,
    /// The segment of its row, in a vector on both parities.
    row: u32,
    direction: usize,
    sense: Sense,
    ghost: Option<u32>,
    pub(super) neighbour: u32,
    pub(super) from: u32,
}

/// The patches of D in the row of a site and chirality.
pub(super) fn hops_into(grid: CoarseGrid, site: u32, to: u32) -> impl Iterator<Item = Hop> {
    let ways = (0..4).flat_map(|direction| Sense::BOTH.map(|sense| (direction, sense)));
    let row = grid.whole_segment(site, to);
    ways.flat_map(move |(direction, sense)| {
        let ghost = grid.ghost(site, direction, sense);
        let neighbour = grid.neighbour(site, direction, sense);
        CHIRALITIES.map(|from| Hop { site, row, direction, sense, ghost, neighbour, from })
    })
}

/// The patches of D to one parity, in order.
pub(super) fn hops_onto(grid: CoarseGrid, parity: usize) -> impl Iterator<Item = Hop> {
    let rows = grid.sites(parity).flat_map(|site| CHIRALITIES.map(|to| (site, to)));
    rows.flat_map(move |(site, to)| hops_into(grid, site, to))
}

/// Zeros for those patches.
pub(super) fn hop_matrix(
    lattice: &Lattice,
    grid: CoarseGrid,
    parity: usize,
) -> Result<SparseMatrix> {
    let columns = hops_onto(grid, parity).map(|hop| grid.segment(hop.neighbour, hop.from));
    let matrix = SparseMatrix::zeros(lattice, PatchFormat::Int8, HOP_TERMS, columns)?;
    Ok(matrix.with_ghosts(grid.segments(), Ghosts::of_vectors(lattice, grid, 1 - parity)?))
}

/// The number of the first patch of [`hops_into`].
pub(super) fn first_hop(grid: CoarseGrid, site: u32, to: u32) -> u32 {
    grid.segment(site, to) * HOP_TERMS
}

/// A patch of the Y that leads to a rank from this one of the ghost sites behind it.
pub(super) fn ghost_link_patch(grid: CoarseGrid, ghost: u32, to: u32, from: u32) -> u32 {
    link_patch(grid.volume(), ghost, to, from)
}

impl Hop {
    /// This patch's part of `X⁻¹ hops` that goes through this chirality.
    pub(super) fn term(self, grid: CoarseGrid, through: u32) -> Term {
        let link = self.link_to(grid, through);
        Term { left: Operand::patch(2 * self.row + through), right: link.left, ..link }
    }

    /// This patch of the hops alone.
    pub(super) fn link(self, grid: CoarseGrid) -> Term {
        self.link_to(grid, self.row % 2)
    }

    fn link_to(self, grid: CoarseGrid, through: u32) -> Term {
        let Self { site, direction, sense, ghost, neighbour, from, .. } = self;
        let direction = direction as u32;
        match sense {
            Sense::Forward => alone(Operand::patch(link_patch(site, direction, through, from))),
            Sense::Backward => {
                let link = Operand::adjoint(match ghost {
                    Some(ghost) => ghost_link_patch(grid, ghost, from, through),
                    None => link_patch(neighbour, direction, from, through),
                });
                Term { weight: sign(through, from), ..alone(link) }
            }
        }
    }
}
