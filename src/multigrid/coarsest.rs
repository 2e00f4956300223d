//! The coarsest level, which is inverted outright.

use std::mem;

use twisted_clover_kernels::coarse::products::{Operand, Term};

use crate::{
    base::error::Result,
    lattice::handle::Lattice,
    multigrid::{
        aggregation::CHIRALITIES,
        galerkin::CoarseOperator,
        gauss_jordan::DenseInverses,
        grid::CoarseGrid,
        hops::{first_hop, hops_into},
        patches::{Patches, Plan, alone, product},
    },
};

/// The inverses for this many other twists are kept. They are small, and take most of the time of a
/// change of twist; an HMC goes round a few twists, with both signs.
const KEPT_TWISTS: usize = 7;

/// The inverse of a coarse level's Ŝ, written out.
pub(super) struct CoarsestInverse {
    /// `1 - D D`, row by row.
    plan: Plan,
    pub(super) inverse: DenseInverses,
    /// The twist of `inverse`; none while that is not built.
    twist: Option<f64>,
    /// The inverses for the same links at other twists, the longest unused first.
    kept: Vec<(f64, Patches)>,
}

impl CoarsestInverse {
    pub(super) fn new(lattice: &Lattice, grid: CoarseGrid) -> Result<Self> {
        let size = grid.segments();
        let mut sums = vec![Vec::new(); (size * size) as usize];
        for (site, to) in grid.sites(0).flat_map(|site| CHIRALITIES.map(|to| (site, to))) {
            let row = grid.segment(site, to);
            sums[(row * size + row) as usize].push(alone(Operand::IDENTITY));
            for (outer, hop) in (first_hop(grid, site, to)..).zip(hops_into(grid, site, to)) {
                let inner_hops = hops_into(grid, hop.neighbour, hop.from);
                for (inner, hop) in (first_hop(grid, hop.neighbour, hop.from)..).zip(inner_hops) {
                    let path = product(Operand::patch(outer), Operand::patch(inner));
                    let column = grid.segment(hop.neighbour, hop.from);
                    sums[(row * size + column) as usize].push(Term { weight: -1.0, ..path });
                }
            }
        }
        Ok(Self {
            plan: Plan::in_order(lattice, sums)?,
            inverse: DenseInverses::new(lattice, size, 1)?,
            twist: None,
            kept: Vec::new(),
        })
    }

    /// Inverts an operator with new links, at the twist `a`.
    pub(super) fn rebuild(&mut self, operator: &CoarseOperator, a: f64) -> Result<()> {
        self.kept.clear();
        self.invert(operator, a)
    }

    /// Follows the last operator, which now has the twist `a`.
    pub(super) fn set_twist(&mut self, operator: &CoarseOperator, a: f64) -> Result<()> {
        if let Some(place) = self.kept.iter().position(|&(twist, _)| twist == a) {
            let (_, known) = self.kept.remove(place);
            self.keep_and_take(known);
            self.twist = Some(a);
            return Ok(());
        }
        let spare = if self.kept.len() == KEPT_TWISTS {
            self.kept.remove(0).1
        } else {
            self.inverse.matrix.patches.zeros_like()?
        };
        self.keep_and_take(spare);
        self.invert(operator, a)
    }

    fn keep_and_take(&mut self, next: Patches) {
        let last = mem::replace(&mut self.inverse.matrix.patches, next);
        self.kept.extend(self.twist.take().map(|twist| (twist, last)));
    }

    fn invert(&mut self, operator: &CoarseOperator, a: f64) -> Result<()> {
        self.twist = None;
        let [even, odd] = &operator.twisted.hops;
        let mut schur = self.inverse.zeros()?;
        schur.assign(&self.plan, &even.patches, &odd.patches)?;
        self.inverse.invert(&mut schur)?;
        self.twist = Some(a);
        Ok(())
    }
}
