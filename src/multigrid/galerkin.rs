//! The Galerkin coarse operator `P† M P`, Lüscher's little Dirac operator. With Γ = ±1 on its two
//! chiralities:
//!
//! ```text
//! (M y)(B) = X(B) y(B) + Σ_m Y_m(B) y(B + m) + Γ Y_m(B - m)† Γ y(B - m)
//! X        = W + Γ W† Γ + i a Γ
//! ```
//!
//! Y and W do not depend on the twist a (Alexandrou et al., arXiv:1610.02370). A solve reads only
//! `D = X⁻¹ hops`, in 8 bits, for which the symmetric Schur operator is `Ŝ = 1 - D D`. A lone source on
//! a large level takes both hops in [one pass](OnePass).

use std::mem;

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::{
        galerkin::{MATRICES, WITHIN, link_patch},
        products::{Operand, Term},
    },
    geometry::Sense,
    variant::{PatchFormat, Storage},
};

use crate::{
    base::{error::Result, sites::Sites},
    field::{
        tiled::{Field, Workspace},
        view::{Space, View, ViewMut},
    },
    krylov::gram::gram_column,
    lattice::handle::Lattice,
    multigrid::{
        aggregation::{Aggregation, CHIRALITIES},
        doublet::coarse::CoarseDoublet,
        gauss_jordan::DenseInverses,
        ghosts::Ghosts,
        grid::CoarseGrid,
        hops::{HOP_TERMS, Hop, ghost_link_patch, hop_matrix, hops_onto, sign},
        level::{Level, Step},
        one_pass::OnePass,
        patches::{Patches, Plan, alone, product},
        sparse::{SparseMatrix, Weights},
    },
    operator::mixing::FlavourTerm,
};

/// From this twist up, a coarse level is solved sooner without those below it.
const HEAVY_TWIST: f64 = 0.013;
/// With this, one step of GCR is usually enough.
const MOST_LENIENCY: f64 = 20.0;

pub(super) struct CoarseOperator {
    lattice: Lattice,
    pub(super) grid: CoarseGrid,
    /// Y and W, at [`link_patch`], and then the Y that lead here from other ranks.
    pub(super) links: Patches,
    ghost_links: Option<Ghosts>,
    pub(super) twisted: TwistedMatrices,
    /// The matrices of an earlier twist, once two of opposite signs have followed each other, as in `S† S`.
    earlier: Option<TwistedMatrices>,
    /// Whether a vector that comes alone is part of a batch. One pass rounds otherwise than two hops, and
    /// a source's bits must not depend on how much of its batch fits into memory.
    pub(super) is_in_batch: bool,
    /// The operator for fields with two flavours, once one has come.
    pub(super) doublet: Option<CoarseDoublet>,
    plans: CoarsePlans,
    between: Workspace,
}

/// The matrices that depend on the twist.
pub(super) struct TwistedMatrices {
    /// None while they are not made.
    twist: Option<f64>,
    /// X on the even sites.
    diagonal: SparseMatrix,
    /// X⁻¹ on both parities.
    inverse: DenseInverses,
    /// D, by the parity of its output.
    pub(super) hops: [SparseMatrix; 2],
    /// None on a level that it does not suit.
    pub(super) one_pass: Option<OnePass>,
}

impl TwistedMatrices {
    fn zeros(lattice: &Lattice, grid: CoarseGrid) -> Result<Self> {
        let one_pass = OnePass::suits(lattice, grid).then(|| OnePass::new(lattice, grid));
        Ok(Self {
            twist: None,
            diagonal: SparseMatrix::block_diagonal(lattice, 2, grid.volume() / 2)?,
            inverse: DenseInverses::new(lattice, 2, grid.volume())?,
            hops: [hop_matrix(lattice, grid, 0)?, hop_matrix(lattice, grid, 1)?],
            one_pass: one_pass.transpose()?,
        })
    }
}

struct CoarsePlans {
    /// `W + Γ W† Γ`, on the even sites and then the odd ones.
    untwisted: Plan,
    /// Γ, in the order of `untwisted`.
    gamma: Plan,
    hops: [Plan; 2],
    /// Made when the level below is first built.
    projection: Option<[Plan; 2]>,
}

/// Each pair of chiralities, in the order of a matrix's patches.
fn quadrants() -> [(u32, u32); 4] {
    [(0, 0), (0, 1), (1, 0), (1, 1)]
}

/// The patches of a level's links, with those of its ghost sites.
fn link_count(grid: CoarseGrid) -> u32 {
    ghost_link_patch(grid, grid.first_ghost(4), 0, 0)
}

impl CoarseOperator {
    pub(super) fn new(lattice: &Lattice, grid: CoarseGrid) -> Result<Self> {
        let plan = |parity| {
            let terms = |hop: Hop| CHIRALITIES.map(|through| hop.term(grid, through));
            Plan::in_order(lattice, hops_onto(grid, parity).map(terms))
        };
        let untwisted = grid.all_sites().flat_map(|site| {
            quadrants().map(|(to, from)| {
                let mirrored = alone(Operand::adjoint(link_patch(site, WITHIN, from, to)));
                let own = alone(Operand::patch(link_patch(site, WITHIN, to, from)));
                [own, Term { weight: sign(to, from), ..mirrored }]
            })
        });
        let gamma = (0..2 * grid.volume()).map(|row| {
            let side = row % 2;
            (2 * row + side, [Term { weight: sign(0, side), ..alone(Operand::IDENTITY) }])
        });
        let ghost_links = Ghosts::of_patches(lattice, Sense::Backward, |d| {
            let link = |site| quadrants().map(|(to, from)| link_patch(site, d as u32, to, from));
            grid.face(d, Sense::Backward).into_iter().flat_map(link).collect()
        })?;
        Ok(Self {
            lattice: lattice.clone(),
            grid,
            links: Patches::zeros(lattice, PatchFormat::Int16, link_count(grid))?,
            ghost_links,
            twisted: TwistedMatrices::zeros(lattice, grid)?,
            earlier: None,
            is_in_batch: false,
            doublet: None,
            plans: CoarsePlans {
                untwisted: Plan::in_order(lattice, untwisted)?,
                gamma: Plan::new(lattice, gamma)?,
                hops: [plan(0)?, plan(1)?],
                projection: None,
            },
            between: Workspace::default(),
        })
    }

    /// Frees the links and D, which new test vectors do not need.
    pub(super) fn free_matrices(&mut self) -> Result<()> {
        (self.twisted.twist, self.earlier) = (None, None);
        self.links = Patches::zeros(&self.lattice, PatchFormat::Int16, 0)?;
        self.resize_hops(0)
    }

    pub(super) fn allocate_links(&mut self) -> Result<()> {
        self.links = Patches::zeros(&self.lattice, PatchFormat::Int16, link_count(self.grid))?;
        Ok(())
    }

    pub(super) fn allocate_hops(&mut self) -> Result<()> {
        self.resize_hops(self.grid.segments() * HOP_TERMS)
    }

    fn resize_hops(&mut self, patches: u32) -> Result<()> {
        for matrix in &mut self.twisted.hops {
            matrix.patches = Patches::zeros(&self.lattice, PatchFormat::Int8, patches)?;
        }
        Ok(())
    }

    /// Completes new links with those of the ranks behind.
    pub(super) fn fetch_ghosts(&mut self) -> Result<()> {
        let own = ghost_link_patch(self.grid, 0, 0, 0);
        self.ghost_links.as_ref().map_or(Ok(()), |ghosts| ghosts.append_to(&mut self.links, own))
    }

    /// X at a = 0 on both parities, in `f32`.
    fn untwisted_diagonal(&self) -> Result<Patches> {
        let mut diagonal = self.twisted.inverse.zeros()?;
        diagonal.assign(&self.plans.untwisted, &self.links, &self.links)?;
        Ok(diagonal)
    }

    pub(super) fn make_doublet(&self, term: FlavourTerm) -> Result<CoarseDoublet> {
        CoarseDoublet::new(&self.lattice, self.grid, &self.links, &self.untwisted_diagonal()?, term)
    }

    /// The doublet's operator, if that is the one for fields of `space`.
    pub(super) fn doublet_for(&mut self, space: Space<'_>) -> Option<&mut CoarseDoublet> {
        self.doublet.as_mut().filter(|_| space.flavours > 1)
    }

    /// Whether the twist leaves this level no slow modes, so that it needs no level below it.
    pub(super) fn is_heavy(&self) -> bool {
        self.twisted.twist.is_some_and(|a| a.abs() >= HEAVY_TWIST)
    }

    /// The part of `|r|²` that a solve on this level may leave, over that for a light quark. The heavier the
    /// quark, the more of its low modes the smoother above removes.
    pub(super) fn leniency(&self) -> f64 {
        let a = self.twisted.twist.unwrap_or_default();
        (a / HEAVY_TWIST).powi(2).clamp(1.0, MOST_LENIENCY)
    }

    /// Makes X, its inverse and D from the links, unless it has kept them.
    pub(super) fn set_twist(&mut self, a: f64) -> Result<()> {
        let is_reversal = a != 0.0 && self.twisted.twist == Some(-a);
        if is_reversal && self.earlier.is_none() {
            // Without the memory for them, each change of the sign makes the matrices anew.
            self.earlier = TwistedMatrices::zeros(&self.lattice, self.grid).ok();
        }
        if let Some(earlier) = &mut self.earlier
            && (is_reversal || earlier.twist == Some(a))
        {
            mem::swap(&mut self.twisted, earlier);
            if self.twisted.twist == Some(a) {
                return Ok(());
            }
        }
        let mut x = self.untwisted_diagonal()?;
        let Self { links, plans, twisted, .. } = self;
        twisted.twist = None;
        if let Some(one_pass) = &mut twisted.one_pass {
            one_pass.set_diagonal(&x, a)?;
        }
        x.add(Complex::new(0.0, a), &plans.gamma, links, links)?;
        twisted.diagonal.patches.copy_from(&x)?;
        twisted.inverse.invert(&mut x)?;
        if let Some(one_pass) = &mut twisted.one_pass {
            one_pass.set_inverse(&x)?;
        }
        for (hops, plan) in twisted.hops.iter_mut().zip(&plans.hops) {
            hops.patches.assign(plan, &x, links)?;
        }
        twisted.twist = Some(a);
        Ok(())
    }

    /// `y = X⁻¹ c`, on both parities.
    pub(super) fn invert_diagonal(&mut self, c: View<'_>, y: &mut ViewMut<'_>) -> Result<()> {
        if let Some(doublet) = self.doublet_for(c.space()) {
            return doublet.invert_diagonal(c, y);
        }
        self.twisted.inverse.matrix.apply(c, y)
    }

    /// D from one parity to the other, within a sum.
    pub(super) fn hop(
        &mut self,
        weights: Weights<'_>,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        if let Some(doublet) = self.doublet_for(input.space()) {
            return doublet.hop(weights, input, output);
        }
        self.twisted.hops[output.space().parity()? as usize].combine(weights, input, output)
    }

    pub(super) fn free_scratch(&mut self) {
        (self.between, self.doublet, self.earlier) = Default::default();
    }

    /// First each matrix times P on the site that it reads, and then `P†` times those, added up for
    /// each block: within it to W, and across its faces to Y.
    fn plan_projection(&self, aggregation: &Aggregation) -> Result<[Plan; 2]> {
        let grid = self.grid;
        let basis =
            |site, side| aggregation.patches[grid.parity(site)][grid.segment(site, side) as usize];
        let ahead = |site, direction, side| match grid.ghost(site, direction, Sense::Forward) {
            Some(ghost) => aggregation.basis_patches() + 2 * ghost + side,
            None => basis(grid.neighbour(site, direction, Sense::Forward), side),
        };
        let mut images = Vec::new();
        let mut sums = vec![Vec::new(); link_patch(aggregation.grid.volume(), 0, 0, 0) as usize];
        for site in 0..grid.volume() {
            let block = aggregation.block_of(basis(site, 0));
            for matrix in 0..MATRICES {
                let is_hop = matrix != WITHIN;
                let read = |side| {
                    if is_hop { ahead(site, matrix as usize, side) } else { basis(site, side) }
                };
                let leaves_block = aggregation.block_of(read(0)) != block;
                for (to, from) in quadrants() {
                    let patch = Operand::patch(link_patch(site, matrix, to, from));
                    images.push([product(patch, Operand::adjoint(read(from)))]);
                    let sum =
                        link_patch(block, if leaves_block { matrix } else { WITHIN }, to, from);
                    sums[sum as usize].push(product(Operand::patch(basis(site, to)), patch));
                }
            }
        }
        Ok([Plan::in_order(&self.lattice, images)?, Plan::in_order(&self.lattice, sums)?])
    }
}

impl Level for CoarseOperator {
    fn space<'a>(&self, lattice: &'a Lattice) -> Space<'a> {
        Space::new(lattice, Storage::F32, Sites::Even.into()).of_segments(self.grid.segments())
    }

    fn step(
        &mut self,
        step: Step,
        input: Option<View<'_>>,
        x: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        if let Some(doublet) = self.doublet_for(x.space()) {
            return doublet.step(step, input, x, output);
        }
        let is_lone = output.space().shape.sources == 1 && !self.is_in_batch;
        if is_lone && let Some(one_pass) = &mut self.twisted.one_pass {
            return one_pass.step(&self.twisted.hops[1], step, input, x, output);
        }
        let mut between = self.between.reserve(x.space().opposite())?;
        self.twisted.hops[1].apply(input.unwrap_or(output.view()), &mut between)?;
        self.twisted.hops[0].combine(Weights::of_step(step, x), between.view(), output)
    }

    fn real_overlaps(&self, vectors: View<'_>, k: usize) -> Result<Vec<f64>> {
        Ok(gram_column(vectors, k)?.iter().map(|overlap| overlap.re).collect())
    }

    fn multiply_to_segments(&mut self, r: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        if let Some(doublet) = self.doublet_for(r.space()) {
            return doublet.multiply(r, segments);
        }
        self.twisted.diagonal.apply(r, segments)
    }

    fn copy_to_segments(&self, field: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        segments.set(field)
    }

    fn copy_from_segments(&self, segments: View<'_>, field: &mut ViewMut<'_>) -> Result<()> {
        field.set(segments)
    }

    fn extend_to_segments(&mut self, even: View<'_>, odd: &mut ViewMut<'_>) -> Result<()> {
        self.hop(Weights::NEGATIVE, even, odd)
    }

    fn set_noise(&mut self, seed: u64, field: &mut ViewMut<'_>) -> Result<()> {
        // Noise fills a field's last tile too, where a product leaves the zeros.
        let mut noise = Field::zeros(field.space())?;
        noise.view_mut().set_random(seed)?;
        self.twisted.diagonal.apply(noise.view(), field)
    }

    fn galerkin_product(
        &mut self,
        aggregation: &Aggregation,
        basis: &Patches,
        links: &mut Patches,
    ) -> Result<()> {
        let plans = match self.plans.projection.take() {
            Some(plans) => plans,
            None => self.plan_projection(aggregation)?,
        };
        let [multiply, add_up] = self.plans.projection.insert(plans);
        let mut images = Patches::zeros(&self.lattice, PatchFormat::Int16, self.links.count())?;
        images.assign(multiply, &self.links, basis)?;
        links.assign(add_up, basis, &images)
    }
}
