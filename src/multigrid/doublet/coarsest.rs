//! A doublet's coarsest level, with an inverse of `S_m = (X + N) (1 - K)` for each flavour twist.

use twisted_clover_kernels::{
    coarse::products::{Operand, Term},
    variant::PatchFormat,
};

use crate::{
    base::error::Result,
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    lattice::handle::Lattice,
    multigrid::{
        aggregation::CHIRALITIES,
        doublet::{
            by_twist::ByTwist,
            coarse::{CoarseDoublet, Twisted},
            site_term::{COMPONENTS, Component, FLAVOURS, SiteTermPlans},
        },
        gauss_jordan::GaussJordan,
        grid::CoarseGrid,
        hops::{HOP_TERMS, Hop, first_hop, hops_into, sign},
        patches::{Patches, Plan, alone, product},
        sparse::{SparseMatrix, Weights},
    },
    operator::mixing::FlavourTerm,
};

pub(in crate::multigrid) struct CoarsestDoublet {
    lattice: Lattice,
    /// The patches along a side.
    size: u32,
    /// D to the odd sites, at [`d_patch`].
    d: Plan,
    /// `-Y D`, row by row.
    hops: Plan,
    site_term: SiteTermPlans,
    /// `Γ τ1 A† Γ τ1`, which takes the inverse at m to that at -m.
    mirror: Plan,
    elimination: GaussJordan,
    inverses: ByTwist<SparseMatrix>,
    source: Workspace,
}

/// The patch of D from one flavour through the `hop`th of the [`hops_into`] a component.
fn d_patch(grid: CoarseGrid, to: Component, hop: u32, flavour: u32) -> u32 {
    2 * (to.segment(grid) * HOP_TERMS + hop) + flavour
}

/// Each component of a parity, with its site.
fn components(grid: CoarseGrid, parity: usize) -> impl Iterator<Item = (Component, u32)> {
    let sites: Vec<_> = grid.sites(parity).collect();
    Component::all(grid).map(move |it| (it, sites[it.place as usize]))
}

fn read_by(hop: Hop, flavour: u32) -> Component {
    Component { flavour, place: hop.neighbour / 2, chirality: hop.from }
}

fn plan_d(lattice: &Lattice, grid: CoarseGrid) -> Result<Plan> {
    let entries = components(grid, 1).flat_map(|(to, site)| {
        let entry = move |hop, flavour| {
            let term = |chirality| {
                let through = Component { flavour, chirality, ..to };
                let inverse = to.segment(grid) * COMPONENTS + through.within_site();
                let link = first_hop(grid, site, chirality) + hop;
                product(Operand::patch(inverse), Operand::patch(link))
            };
            (d_patch(grid, to, hop, flavour), CHIRALITIES.map(term))
        };
        (0..HOP_TERMS).flat_map(move |hop| FLAVOURS.map(|flavour| entry(hop, flavour)))
    });
    Plan::new(lattice, entries)
}

fn plan_hops(lattice: &Lattice, grid: CoarseGrid) -> Result<Plan> {
    let size = 2 * grid.segments();
    let mut sums = vec![Vec::new(); (size * size) as usize];
    for (to, site) in components(grid, 0) {
        let outer_hops = hops_into(grid, site, to.chirality);
        for (link, outer) in (first_hop(grid, site, to.chirality)..).zip(outer_hops) {
            for (hop, inner) in (0..).zip(hops_into(grid, outer.neighbour, outer.from)) {
                for flavour in FLAVOURS {
                    let d = d_patch(grid, read_by(outer, to.flavour), hop, flavour);
                    let path = product(Operand::patch(link), Operand::patch(d));
                    let patch = to.segment(grid) * size + read_by(inner, flavour).segment(grid);
                    sums[patch as usize].push(Term { weight: -1.0, ..path });
                }
            }
        }
    }
    Plan::in_order(lattice, sums)
}

impl CoarsestDoublet {
    pub(super) fn new(lattice: &Lattice, grid: CoarseGrid) -> Result<Self> {
        let size = 2 * grid.segments();
        let patch = |to: Component, from: Component| to.segment(grid) * size + from.segment(grid);
        let exchanged = |it: Component| Component { flavour: it.flavour ^ 1, ..it };
        let mirrored = Component::all(grid).flat_map(|to| {
            Component::all(grid).map(move |from| {
                let weight = sign(to.chirality, from.chirality);
                [Term { weight, ..alone(Operand::adjoint(patch(exchanged(from), exchanged(to)))) }]
            })
        });
        Ok(Self {
            lattice: lattice.clone(),
            size,
            d: plan_d(lattice, grid)?,
            hops: plan_hops(lattice, grid)?,
            site_term: SiteTermPlans::new(lattice, grid, patch)?,
            mirror: Plan::in_order(lattice, mirrored)?,
            elimination: GaussJordan::new(lattice, size, 1)?,
            inverses: ByTwist::new(),
            source: Workspace::default(),
        })
    }

    /// Gives each doublet of a batch its flavour twist, which `doublet` has already.
    pub(super) fn set_twists(
        &mut self,
        doublet: &CoarseDoublet,
        twisted: Twisted,
        twists: &[f64],
    ) -> Result<()> {
        self.inverses.select(twists, |place, m, known| {
            let mut inverse = SparseMatrix::block_diagonal(&self.lattice, self.size, 1)?;
            if let Some(opposite) = known.at(-m) {
                inverse.patches.assign(&self.mirror, &opposite.patches, &opposite.patches)?;
                return Ok(inverse);
            }
            let [even_hops, odd_hops] = doublet.hops.each_ref().map(|hops| &hops.patches);
            let mut d =
                Patches::zeros(&self.lattice, PatchFormat::Int16, 2 * self.size * HOP_TERMS)?;
            d.assign(&self.d, &doublet.inverses.of(place)?[1].patches, odd_hops)?;
            let mut schur = self.elimination.zeros()?;
            schur.assign(&self.hops, even_hops, &d)?;
            let [m, _] = twisted.shares(m);
            let term = FlavourTerm { m, ..doublet.term };
            self.site_term.add_to(&mut schur, &doublet.diagonals[0].patches, term)?;
            self.elimination.invert(&mut schur)?;
            inverse.patches.copy_from(&schur)?;
            Ok(inverse)
        })
    }

    /// `y = (1 - K)⁻¹ r`, which is `S_m⁻¹ (X + N) r`.
    pub(in crate::multigrid) fn solve(
        &mut self,
        doublet: &CoarseDoublet,
        r: View<'_>,
        y: &mut ViewMut<'_>,
    ) -> Result<()> {
        let mut source = self.source.reserve(r.space())?;
        doublet.multiply(r, &mut source)?;
        self.inverses.combine(|inverse| inverse, Weights::PRODUCT, source.view(), y)
    }
}
