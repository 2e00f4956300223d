//! A doublet's operator on a coarse level. With Y the hops and X the site term of one flavour at a = 0:
//!
//! ```text
//! D = (X + N)⁻¹ Y        K = (X + N)⁻¹ (Y D - i m Γ τ1)
//! ```
//!
//! The flavours share Y, so D takes two products, and is never stored.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::products::{Operand, Term},
    variant::PatchFormat,
};

use crate::{
    base::{error::Result, sites::Parity},
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    lattice::handle::Lattice,
    multigrid::{
        aggregation::CHIRALITIES,
        doublet::mix::add_mixed,
        gauss_jordan::GaussJordan,
        grid::CoarseGrid,
        hops::{hop_matrix, hops_onto},
        level::Step,
        patches::{Patches, Plan, alone},
        sparse::{SparseMatrix, Weights},
    },
    operator::mixing::{FlavourTerm, MAX_DOUBLETS, Mixings},
};

pub(super) const FLAVOURS: [u32; 2] = [0, 1];

/// The segments of a doublet on one site.
pub(super) const COMPONENTS: u32 = 4;

/// One segment of a doublet on one parity.
#[derive(Clone, Copy)]
pub(super) struct Component {
    pub(super) flavour: u32,
    /// The place of its site among those of that parity.
    pub(super) place: u32,
    pub(super) chirality: u32,
}

impl Component {
    /// All of one parity, in the order of a vector.
    pub(super) fn all(grid: CoarseGrid) -> impl Iterator<Item = Self> {
        FLAVOURS.into_iter().flat_map(move |flavour| {
            let on = move |place| CHIRALITIES.map(|chirality| Self { flavour, place, chirality });
            (0..grid.volume() / 2).flat_map(on)
        })
    }

    /// The four of one site, in the order of its matrix.
    fn of_site(place: u32) -> impl Iterator<Item = Self> {
        (0..COMPONENTS).map(move |k| Self { flavour: k / 2, place, chirality: k % 2 })
    }

    pub(super) fn within_site(self) -> u32 {
        2 * self.flavour + self.chirality
    }

    /// Its segment among those of its flavour.
    pub(super) fn within_flavour(self) -> u32 {
        2 * self.place + self.chirality
    }

    pub(super) fn segment(self, grid: CoarseGrid) -> u32 {
        self.flavour * grid.segments() + self.within_flavour()
    }
}

/// Adds `X + N` to matrices on one parity, whose patch from one component to another is `patch`.
pub(super) struct SiteTermPlans {
    untwisted: Plan,
    /// `Γ τ3`, `τ1` and `Γ τ1`.
    flavour_matrices: [Plan; 3],
}

impl SiteTermPlans {
    /// X comes from patches that have the sites of this parity from the place `first` on.
    pub(super) fn new(
        lattice: &Lattice,
        grid: CoarseGrid,
        first: u32,
        patch: impl Fn(Component, Component) -> u32,
    ) -> Result<Self> {
        let untwisted = Component::all(grid).flat_map(|to| {
            CHIRALITIES.map(|chirality| {
                let own = Operand::patch(2 * (2 * first + to.within_flavour()) + chirality);
                (patch(to, Component { chirality, ..to }), [alone(own)])
            })
        });
        let flavour_matrix = |exchanges: u32, negates: fn(Component) -> u32| {
            let entry = |to: Component| {
                let weight = if negates(to) == 1 { -1.0 } else { 1.0 };
                let from = Component { flavour: to.flavour ^ exchanges, ..to };
                (patch(to, from), [Term { weight, ..alone(Operand::IDENTITY) }])
            };
            Plan::new(lattice, Component::all(grid).map(entry))
        };
        Ok(Self {
            untwisted: Plan::new(lattice, untwisted)?,
            flavour_matrices: [
                flavour_matrix(0, |it| it.chirality ^ it.flavour)?,
                flavour_matrix(1, |_| 0)?,
                flavour_matrix(1, |it| it.chirality)?,
            ],
        })
    }

    pub(super) fn add_to(&self, sum: &mut Patches, x: &Patches, term: FlavourTerm) -> Result<()> {
        sum.add(Complex::ONE, &self.untwisted, x, x)?;
        let weights = [Complex::I * term.a, (-term.e).into(), Complex::I * term.m];
        let mut terms = weights.into_iter().zip(&self.flavour_matrices);
        terms.try_for_each(|(weight, plan)| sum.add(weight, plan, x, x))
    }
}

pub(in crate::multigrid) struct CoarseDoublet {
    pub(super) term: FlavourTerm,
    /// Y, by the parity of its output. It acts on each flavour alone.
    pub(super) hops: [SparseMatrix; 2],
    /// `(X + N)⁻¹` by parity, with a row for each [`Component`].
    pub(super) inverses: [SparseMatrix; 2],
    /// X on the even sites.
    pub(super) diagonal: SparseMatrix,
    /// N for each doublet of a batch, and `-i m Γ τ1`.
    term_mixings: Mixings,
    twist_mixings: Mixings,
    has_twists: bool,
    between: Workspace,
    hopped: Workspace,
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
        let sites = grid.volume() / 2;
        let hops = |parity| -> Result<_> {
            let mut matrix = hop_matrix(lattice, grid, parity)?;
            let plan =
                Plan::in_order(lattice, hops_onto(grid, parity).map(|hop| [hop.link(grid)]))?;
            matrix.patches.assign(&plan, links, links)?;
            Ok(matrix)
        };
        let patch = |to: Component, from: Component| {
            (to.place * COMPONENTS + to.within_site()) * COMPONENTS + from.within_site()
        };
        let entries = || {
            Component::all(grid).flat_map(|to| Component::of_site(to.place).map(move |it| (to, it)))
        };
        let into_rows = entries().map(|(to, from)| [alone(Operand::patch(patch(to, from)))]);
        let into_rows = Plan::in_order(lattice, into_rows)?;
        let elimination = GaussJordan::new(lattice, COMPONENTS, sites)?;
        let inverse = |parity: u32| -> Result<_> {
            let mut matrices = elimination.zeros()?;
            SiteTermPlans::new(lattice, grid, parity * sites, patch)?.add_to(
                &mut matrices,
                x,
                term,
            )?;
            elimination.invert(&mut matrices)?;
            let columns = entries().map(|(_, from)| from.segment(grid));
            let mut matrix = SparseMatrix::zeros(lattice, PatchFormat::Int8, COMPONENTS, columns)?;
            matrix.patches.assign(&into_rows, &matrices, &matrices)?;
            Ok(matrix)
        };
        let inverses = [inverse(0)?, inverse(1)?];
        let mut diagonal = SparseMatrix::block_diagonal(lattice, 2, sites)?;
        diagonal.patches.copy_from(x)?;
        let term_mixings = Mixings::zeros(lattice)?;
        term_mixings.write([term.matrices(); MAX_DOUBLETS])?;
        Ok(Self {
            term,
            hops: [hops(0)?, hops(1)?],
            inverses,
            diagonal,
            term_mixings,
            twist_mixings: Mixings::zeros(lattice)?,
            has_twists: false,
            between: Workspace::default(),
            hopped: Workspace::default(),
        })
    }

    /// Gives each doublet of a batch its flavour twist.
    pub(super) fn set_twists(&mut self, twists: &[f64]) -> Result<()> {
        self.has_twists = twists.iter().any(|&m| m != 0.0);
        let negated = |&m: &f64| FlavourTerm { m: -m, ..FlavourTerm::default() }.matrices();
        self.twist_mixings.write(twists.iter().map(negated))
    }

    /// `output = (X + N) input`, on the even sites.
    pub(in crate::multigrid) fn multiply(
        &self,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.diagonal.apply(input.spinors(), &mut output.spinors())?;
        add_mixed(&self.term_mixings, input, output)
    }

    /// `y = (X + N)⁻¹ c`, on both parities.
    pub(in crate::multigrid) fn invert_diagonal(
        &self,
        c: View<'_>,
        y: &mut ViewMut<'_>,
    ) -> Result<()> {
        Parity::BOTH.into_iter().try_for_each(|parity| {
            self.inverses[parity as usize].apply(c.on(parity)?, &mut y.on(parity)?)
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
        self.inverses[parity].combine(weights, hopped.view(), output)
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
        if self.has_twists {
            add_mixed(&self.twist_mixings, input, &mut hopped)?;
        }
        self.inverses[0].combine(Weights::of_step(step, x), hopped.view(), output)
    }
}
