//! A doublet's operator on a coarse level. With Y the hops and X the site term of one flavour at a = 0:
//!
//! ```text
//! D = (X + N)⁻¹ Y        K = (X + N)⁻¹ (Y D - i m Γ τ1)
//! ```
//!
//! The flavours share Y, so D takes two products, and is never stored. The flavour twist is either in N or
//! in K: see [`Twisted`].

use twisted_clover_kernels::coarse::products::Operand;

use crate::{
    base::{error::Result, sites::Parity},
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    lattice::handle::Lattice,
    multigrid::{
        doublet::{by_twist::ByTwist, mix::add_mixed, site_term::SiteInversion},
        grid::CoarseGrid,
        hops::{hop_matrix, hops_onto},
        level::Step,
        patches::{Patches, Plan, alone},
        sparse::{SparseMatrix, Weights},
    },
    operator::mixing::{FlavourTerm, Mixings},
};

/// Where a coarse level has the flavour twist, which on the lattice lies on one parity. To a vector that is
/// smooth on the level's scale, both are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Twisted {
    /// m on the even sites, and outside their inverses, which then serve every shift.
    EvenSites,
    /// `m / 2` in the N of every site.
    AllSites,
}

pub(in crate::multigrid) struct CoarseDoublet {
    /// N without a flavour twist.
    pub(super) term: FlavourTerm,
    /// Y, by the parity of its output. It acts on each flavour alone.
    pub(super) hops: [SparseMatrix; 2],
    /// X, by parity.
    pub(super) diagonals: [SparseMatrix; 2],
    inversion: SiteInversion,
    /// `(X + N)⁻¹`, by parity.
    pub(super) inverses: ByTwist<[SparseMatrix; 2]>,
    /// N for each doublet of a batch, and the `-i m Γ τ1` of K.
    term_mixings: Mixings,
    twist_mixings: Mixings,
    has_twist_in_k: bool,
    between: Workspace,
    hopped: Workspace,
}

impl Twisted {
    /// The flavour twist of all of an even site, and the part of that which is in the N of every site.
    pub(super) fn shares(self, m: f64) -> [f64; 2] {
        match self {
            Self::EvenSites => [m, 0.0],
            Self::AllSites => [m / 2.0; 2],
        }
    }
}

impl CoarseDoublet {
    /// From a level's `links`, and its X on both parities.
    pub(in crate::multigrid) fn new(
        lattice: &Lattice,
        grid: CoarseGrid,
        links: &Patches,
        x: &Patches,
        term: FlavourTerm,
    ) -> Result<Self> {
        let hops = |parity| -> Result<_> {
            let mut matrix = hop_matrix(lattice, grid, parity)?;
            let plan =
                Plan::in_order(lattice, hops_onto(grid, parity).map(|hop| [hop.link(grid)]))?;
            matrix.patches.assign(&plan, links, links)?;
            Ok(matrix)
        };
        let diagonal = |parity: u32| -> Result<_> {
            let mut matrix = SparseMatrix::block_diagonal(lattice, 2, grid.volume() / 2)?;
            let count = matrix.patches.count();
            let own = (0..count).map(|patch| [alone(Operand::patch(parity * count + patch))]);
            matrix.patches.assign(&Plan::in_order(lattice, own)?, x, x)?;
            Ok(matrix)
        };
        Ok(Self {
            term,
            hops: [hops(0)?, hops(1)?],
            diagonals: [diagonal(0)?, diagonal(1)?],
            inversion: SiteInversion::new(lattice, grid)?,
            inverses: ByTwist::new(),
            term_mixings: Mixings::zeros(lattice)?,
            twist_mixings: Mixings::zeros(lattice)?,
            has_twist_in_k: false,
            between: Workspace::default(),
            hopped: Workspace::default(),
        })
    }

    /// Gives each doublet of a batch its flavour twist.
    pub(super) fn set_twists(&mut self, twisted: Twisted, twists: &[f64]) -> Result<()> {
        let Self { term, diagonals: [even, odd], inversion, inverses, .. } = self;
        let shares = twists.iter().map(|&m| twisted.shares(m));
        let (in_n, in_k): (Vec<_>, Vec<_>) = shares.map(|[all, in_n]| (in_n, all - in_n)).unzip();
        let twisted_by = |m| FlavourTerm { m, ..*term };
        inverses.select(&in_n, |_, m, _| {
            let invert = |x: &SparseMatrix| inversion.invert(&x.patches, twisted_by(m));
            Ok([invert(even)?, invert(odd)?])
        })?;
        self.term_mixings.write(in_n.iter().map(|&m| twisted_by(m).matrices()))?;
        self.has_twist_in_k = in_k.iter().any(|&m| m != 0.0);
        let negated = |&m: &f64| FlavourTerm { m: -m, ..FlavourTerm::default() }.matrices();
        self.twist_mixings.write(in_k.iter().map(negated))
    }

    /// `output = (X + N) input`, on the even sites.
    pub(in crate::multigrid) fn multiply(
        &self,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.diagonals[0].apply(input.spinors(), &mut output.spinors())?;
        add_mixed(&self.term_mixings, input, output)
    }

    /// `y = (X + N)⁻¹ c`, on both parities.
    pub(in crate::multigrid) fn invert_diagonal(
        &self,
        c: View<'_>,
        y: &mut ViewMut<'_>,
    ) -> Result<()> {
        Parity::BOTH.into_iter().try_for_each(|parity| {
            invert(&self.inverses, Weights::PRODUCT, c.on(parity)?, &mut y.on(parity)?)
        })
    }

    /// D from one parity to the other, within a sum.
    pub(in crate::multigrid) fn hop(
        &mut self,
        weights: Weights<'_>,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let parity = output.space().parity()? as usize;
        let mut hopped = self.hopped.reserve(output.space())?;
        self.hops[parity].apply(input.spinors(), &mut hopped.spinors())?;
        invert(&self.inverses, weights, hopped.view(), output)
    }

    /// As [`Level::step`](crate::multigrid::level::Level::step).
    pub(in crate::multigrid) fn step(
        &mut self,
        step: Step,
        input: Option<View<'_>>,
        x: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let input = input.unwrap_or(output.view());
        let mut memory = std::mem::take(&mut self.between);
        let mut between = memory.reserve(x.space().opposite())?;
        self.hop(Weights::PRODUCT, input, &mut between)?;
        let mut hopped = self.hopped.reserve(x.space())?;
        self.hops[0].apply(between.view().spinors(), &mut hopped.spinors())?;
        self.between = memory;
        if self.has_twist_in_k {
            add_mixed(&self.twist_mixings, input, &mut hopped)?;
        }
        invert(&self.inverses, Weights::of_step(step, x), hopped.view(), output)
    }
}

/// `(X + N)⁻¹` on one parity, within a sum.
fn invert(
    inverses: &ByTwist<[SparseMatrix; 2]>,
    weights: Weights<'_>,
    input: View<'_>,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let parity = input.space().parity()? as usize;
    inverses.combine(|inverse| &inverse[parity], weights, input, output)
}
