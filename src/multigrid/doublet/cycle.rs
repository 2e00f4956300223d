//! The cycle for a batch of doublets, each with its own flavour twist.

use crate::{
    base::{error::Result, sites::Parity},
    field::view::{Space, View, ViewMut},
    krylov::gcr::Preconditioned,
    multigrid::{
        cycle::{CoarseLevel, CoarseSolver, Coarsening, DoubletSmoother},
        doublet::{coarse::Twisted, coarsest::CoarsestDoublet},
        fine_cycle::FineCycle,
        level::Level,
        smoother::Powers,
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

impl DoubletCycle<'_> {
    /// Fits every level's smoother to the sources in hand, from the bottom up, unless it has been. A twist
    /// moves the spectrum of a coarse level, whose polynomial must therefore suit them all. The lattice's
    /// is fitted to the first.
    fn fit_smoothers(&mut self) -> Result<()> {
        let FineCycle { below, fine, .. } = &mut self.cycle;
        let mut twists = self.selected.clone();
        twists.dedup();
        // The sign of a twist only conjugates the spectrum, which a real polynomial does not notice.
        let fitted_to: Vec<_> =
            twists.iter().map(|m| FlavourTerm { m: m.abs(), ..self.term }).collect();
        if below.doublet_smoother.as_ref().is_some_and(|it| it.fitted_to == fitted_to) {
            return Ok(());
        }
        below.doublet_smoother = None;
        let levels = (1..).take_while(|&depth| below.level_at(depth).is_some()).count();
        for depth in (1..=levels).rev() {
            let mut powers = Vec::new();
            for &m in &twists {
                below.set_doublets(0, self.term, &[m])?;
                let Some((level, lower)) = below.level_at(depth) else { continue };
                powers.push(lower.doublet_powers(level)?);
                let polynomial = Powers::joined(&powers).fit(lower.effort.degree);
                lower.doublet_smoother =
                    Some(DoubletSmoother { polynomial, fitted_to: Vec::new() });
            }
        }
        below.set_doublets(0, self.term, &twists[..1])?;
        let polynomial = below.doublet_powers(fine)?.fit(below.effort.degree);
        below.doublet_smoother = Some(DoubletSmoother { polynomial, fitted_to });
        Ok(())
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
        self.fit_smoothers()?;
        self.cycle.below.set_doublets(0, self.term, &self.selected)
    }

    /// The cycle inverts `T_m⁻¹ S_m`, which differs from the operator by only `m T⁻¹`.
    fn precondition(&mut self, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        self.cycle.precondition(r, z)
    }
}

impl Coarsening {
    /// Gives the doublets of a batch these flavour twists, on the levels below that at `depth`.
    fn set_doublets(&mut self, depth: usize, term: FlavourTerm, twists: &[f64]) -> Result<()> {
        let twisted = if depth == 0 { Twisted::EvenSites } else { Twisted::AllSites };
        let CoarseLevel { distribution, operator, solver, coarsest_doublet, .. } = &mut self.coarse;
        let doublet = match operator.doublet.take().filter(|it| it.term == term) {
            Some(doublet) => doublet,
            None => {
                *coarsest_doublet = None;
                operator.make_doublet(term)?
            }
        };
        let doublet = operator.doublet.insert(doublet);
        doublet.set_twists(twisted, twists)?;
        if let CoarseSolver::Cycle(below) = solver {
            return below.set_doublets(depth + 1, term, twists);
        }
        let coarsest = match coarsest_doublet.take() {
            Some(coarsest) => coarsest,
            None => CoarsestDoublet::new(&distribution.lattice, distribution.grid)?,
        };
        coarsest_doublet.insert(coarsest).set_twists(doublet, twisted, twists)
    }

    /// The powers that a doublet's smoother on the level above is fitted to.
    fn doublet_powers(&mut self, above: &mut dyn Level) -> Result<Powers> {
        let lattice = self.lattice.clone();
        let doublet = Space { flavours: 2, ..above.space(&lattice) };
        Ok(self.powers_of_residual(above, doublet, self.effort.degree)?.0)
    }

    /// The level at `depth`, which is 1 or more, and all that lies below it.
    fn level_at(&mut self, depth: usize) -> Option<(&mut dyn Level, &mut Self)> {
        let CoarseLevel { operator, solver: CoarseSolver::Cycle(below), .. } = &mut self.coarse
        else {
            return None;
        };
        if depth == 1 { Some((operator, below)) } else { below.level_at(depth - 1) }
    }
}
