//! The last level, which is inverted outright.

use twisted_clover_kernels::coarse::products::{Factor, Term};

use crate::{
    base::error::Result,
    lattice::handle::Lattice,
    multigrid::{
        aggregation::CHIRALITIES,
        coarse::{CoarseOperator, first_hop, hops_into},
        dense::Inverses,
        grid::CoarseGrid,
        patches::{Plan, alone, product},
    },
};

/// The inverse of a coarse level's Ŝ, written out.
pub(super) struct DenseSchur {
    /// `1 - D D`, row by row.
    plan: Plan,
    pub(super) inverse: Inverses,
}

impl DenseSchur {
    pub(super) fn new(lattice: &Lattice, grid: CoarseGrid) -> Result<Self> {
        let size = grid.segments();
        let mut sums = vec![Vec::new(); (size * size) as usize];
        for (site, to) in grid.sites(0).flat_map(|site| CHIRALITIES.map(|to| (site, to))) {
            let row = grid.segment(site, to);
            sums[(row * size + row) as usize].push(alone(Factor::IDENTITY));
            for (outer, hop) in (first_hop(grid, site, to)..).zip(hops_into(grid, site, to)) {
                let inner_hops = hops_into(grid, hop.neighbour, hop.from);
                for (inner, hop) in (first_hop(grid, hop.neighbour, hop.from)..).zip(inner_hops) {
                    let path = product(Factor::patch(outer), Factor::patch(inner));
                    let column = grid.segment(hop.neighbour, hop.from);
                    sums[(row * size + column) as usize].push(Term { weight: -1.0, ..path });
                }
            }
        }
        Ok(Self { plan: Plan::in_order(lattice, sums)?, inverse: Inverses::new(lattice, size, 1)? })
    }

    pub(super) fn invert(&mut self, operator: &CoarseOperator) -> Result<()> {
        let [even, odd] = &operator.hops;
        let mut schur = self.inverse.zeros()?;
        schur.assign(&self.plan, &even.patches, &odd.patches)?;
        self.inverse.invert(&mut schur)
    }
}
