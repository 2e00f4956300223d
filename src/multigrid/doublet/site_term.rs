//! A doublet's site term on a coarse level, `X + N`, with X that of one flavour at a = 0.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::products::{Operand, Term},
    variant::PatchFormat,
};

use crate::{
    base::error::Result,
    lattice::handle::Lattice,
    multigrid::{
        aggregation::CHIRALITIES,
        gauss_jordan::GaussJordan,
        grid::CoarseGrid,
        patches::{Patches, Plan, alone},
        sparse::SparseMatrix,
    },
    operator::mixing::FlavourTerm,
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
    pub(super) fn new(
        lattice: &Lattice,
        grid: CoarseGrid,
        patch: impl Fn(Component, Component) -> u32,
    ) -> Result<Self> {
        let untwisted = Component::all(grid).flat_map(|to| {
            CHIRALITIES.map(|chirality| {
                let own = Operand::patch(2 * to.within_flavour() + chirality);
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

    /// `x` has X on the sites of that parity.
    pub(super) fn add_to(&self, sum: &mut Patches, x: &Patches, term: FlavourTerm) -> Result<()> {
        sum.add(Complex::ONE, &self.untwisted, x, x)?;
        let weights = [Complex::I * term.a, (-term.e).into(), Complex::I * term.m];
        let mut terms = weights.into_iter().zip(&self.flavour_matrices);
        terms.try_for_each(|(weight, plan)| sum.add(weight, plan, x, x))
    }
}

/// Inverts `X + N` on the sites of one parity.
pub(super) struct SiteInversion {
    lattice: Lattice,
    site_term: SiteTermPlans,
    elimination: GaussJordan,
    /// From the matrix of each site to the rows of the result.
    into_rows: Plan,
    columns: Vec<u32>,
}

impl SiteInversion {
    pub(super) fn new(lattice: &Lattice, grid: CoarseGrid) -> Result<Self> {
        let patch = |to: Component, from: Component| {
            (to.place * COMPONENTS + to.within_site()) * COMPONENTS + from.within_site()
        };
        let entries = || {
            Component::all(grid).flat_map(|to| Component::of_site(to.place).map(move |it| (to, it)))
        };
        let into_rows = entries().map(|(to, from)| [alone(Operand::patch(patch(to, from)))]);
        Ok(Self {
            lattice: lattice.clone(),
            site_term: SiteTermPlans::new(lattice, grid, patch)?,
            elimination: GaussJordan::new(lattice, COMPONENTS, grid.volume() / 2)?,
            into_rows: Plan::in_order(lattice, into_rows)?,
            columns: entries().map(|(_, from)| from.segment(grid)).collect(),
        })
    }

    /// The inverse, with a row for each [`Component`].
    pub(super) fn invert(&self, x: &Patches, term: FlavourTerm) -> Result<SparseMatrix> {
        let mut matrices = self.elimination.zeros()?;
        self.site_term.add_to(&mut matrices, x, term)?;
        self.elimination.invert(&mut matrices)?;
        let columns = self.columns.iter().copied();
        let mut inverse =
            SparseMatrix::zeros(&self.lattice, PatchFormat::Int8, COMPONENTS, columns)?;
        inverse.patches.assign(&self.into_rows, &matrices, &matrices)?;
        Ok(inverse)
    }
}
