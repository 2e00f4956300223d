//! The cycle for a batch of doublets, each with its own flavour twist.

use crate::{
    base::{error::Result, sites::Parity},
    field::view::{Space, View, ViewMut},
    krylov::gcr::Preconditioned,
    multigrid::{
        cycle::{CoarseLevel, CoarseSolver, Coarsening, DoubletSmoother},
        doublet::coarsest::CoarsestDoublet,
        fine_cycle::FineCycle,
        level::Level,
    },
    operator::{
        linear::LinearOperator,
        mixing::{FlavourTerm, SmootherMixings},
    },
};

/// `T⁻¹ S_m` on one parity, with the T of m = 0, and its preconditioner.
struct DoubletCycle<'a> {
    cycle: FineCycle<'a>,
    mixings: &'a SmootherMixings,
    term: FlavourTerm,
    parity: Parity,
    /// The flavour twist of each source of the solve.
    twists: &'a [f64],
    /// The same for the sources in hand.
    selected: Vec<f64>,
}

impl<'a> FineCycle<'a> {
    /// Whether its operator is a doublet's that the smoother can hold.
    pub(crate) fn holds_doublet(&self) -> bool {
        self.fine.operator.mixings().is_some()
    }

    /// The cycle for a solve on this parity, where a doublet's sources have these flavour twists.
    pub(crate) fn for_solve(
        self,
        parity: Parity,
        twists: &'a [f64],
    ) -> Box<dyn Preconditioned + 'a> {
        let operator = self.fine.operator;
        let Some((term, mixings)) =
            FlavourTerm::of(operator.even.stencil.terms).zip(operator.mixings())
        else {
            return Box::new(self);
        };
        Box::new(DoubletCycle { cycle: self, mixings, term, parity, twists, selected: Vec::new() })
    }
}

impl LinearOperator for DoubletCycle<'_> {
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        if self.selected.iter().all(|&m| m == 0.0) {
            return self.cycle.apply(input, output);
        }
        let schur = self.cycle.fine.operator.even;
        let mut between = self.cycle.memory.between.reserve(input.space().opposite())?;
        schur.asymmetric(1.0, input, &mut between, output)?;
        for (source, &m) in self.selected.iter().enumerate() {
            output.source(source)?.add_flavour_twist(m, input.source(source)?)?;
        }
        schur.stencil.invert_in_place(1.0, output)
    }
}

impl Preconditioned for DoubletCycle<'_> {
    fn select(&mut self, sources: &[usize]) -> Result<()> {
        self.selected = sources.iter().map(|&source| self.twists[source]).collect();
        self.mixings.write(self.term, self.parity, &self.selected)?;
        let FineCycle { below, fine, .. } = &mut self.cycle;
        below.set_doublets(fine, self.term, &self.selected)
    }

    /// The cycle inverts `T_m⁻¹ S_m`, which differs from the operator by only `m T⁻¹`.
    fn precondition(&mut self, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        self.cycle.precondition(r, z)
    }
}

impl Coarsening {
    /// Gets every level from here down ready for doublets with these flavour twists. The smoothers are
    /// fitted to the first.
    fn set_doublets(
        &mut self,
        above: &mut dyn Level,
        term: FlavourTerm,
        twists: &[f64],
    ) -> Result<()> {
        self.coarse.set_doublets(term, twists)?;
        let fitted_to = FlavourTerm { m: twists.first().map_or(0.0, |m| m.abs()), ..term };
        if self.doublet_smoother.as_ref().is_none_or(|it| it.fitted_to != fitted_to) {
            let lattice = self.lattice.clone();
            let doublet = Space { flavours: 2, ..above.space(&lattice) };
            let degree = self.effort.degree;
            let (powers, _) = self.powers_of_residual(above, doublet, degree)?;
            let polynomial = powers.fit(degree);
            self.doublet_smoother = Some(DoubletSmoother { polynomial, fitted_to });
        }
        Ok(())
    }
}

impl CoarseLevel {
    fn set_doublets(&mut self, term: FlavourTerm, twists: &[f64]) -> Result<()> {
        let Self { distribution, operator, solver, coarsest_doublet, .. } = self;
        let doublet = match operator.doublet.take().filter(|it| it.term == term) {
            Some(doublet) => doublet,
            None => {
                *coarsest_doublet = None;
                operator.make_doublet(term)?
            }
        };
        let doublet = operator.doublet.insert(doublet);
        doublet.set_twists(twists)?;
        if let CoarseSolver::Cycle(below) = solver {
            return below.set_doublets(operator, term, twists);
        }
        let coarsest = match coarsest_doublet.take() {
            Some(coarsest) => coarsest,
            None => CoarsestDoublet::new(&distribution.lattice, distribution.grid, doublet)?,
        };
        coarsest_doublet.insert(coarsest).set_twists(doublet, twists)
    }
}
