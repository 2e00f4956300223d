//! All the levels of a lattice, as a solver holds them.

use twisted_clover_site::Extents;

use crate::{
    base::error::Result,
    field::tiled::Workspace,
    lattice::handle::Lattice,
    multigrid::{
        aggregation::Aggregation,
        cycle::Coarsening,
        fine::{FineLevel, FineOperator},
        fine_cycle::{FineCycle, FineCycleMemory},
        footprint::peak_bytes,
        grid::{CoarseGrid, GATHERED_SITES, RankBlock, levels},
        setup::ShouldStop,
    },
    operator::half::HalfTerms,
};

/// A cycle that leaves less than this part of a residual would be held back by rough terms, or by a
/// rough coarse solve.
const NEEDS_PRECISE_TERMS: f64 = 2e-2;

pub(crate) struct Hierarchy {
    below: Coarsening,
    /// The twist of the coarse levels; none until they are built.
    twist: Option<f64>,
    /// Whether solves take the [safe twist](FineOperator::safe_twist), as a set-up always does.
    needs_safe_twist: bool,
    half_terms: Option<HalfTerms>,
    needs_precise_terms: bool,
    between: Workspace,
    memory: FineCycleMemory,
}

impl Hierarchy {
    /// The extents of the coarse levels that a lattice gets.
    pub(crate) fn extents(lattice: &Lattice) -> Vec<Extents> {
        let whole = |grid: CoarseGrid| grid.whole().extents.map(|extent| extent as usize).into();
        grids(lattice).into_iter().map(whole).collect()
    }

    /// Allocates the levels, unless the lattice is too small for any. Fails at once unless the
    /// device has the memory for a set-up.
    pub(crate) fn new(lattice: &Lattice) -> Result<Option<Self>> {
        let grids = grids(lattice);
        let Some((&first, further)) = grids.split_first() else { return Ok(None) };
        let aggregation = Aggregation::of_spinors(lattice.geometry(), first)?;
        let bytes = peak_bytes(lattice, &aggregation, further);
        lattice.ranks().agree(lattice.device().check_allocatable(bytes))?;
        let below = Coarsening::new(lattice, 0, aggregation, further)?;
        Ok(Some(Self {
            below,
            twist: None,
            needs_safe_twist: false,
            half_terms: None,
            needs_precise_terms: false,
            between: Workspace::default(),
            memory: FineCycleMemory::default(),
        }))
    }

    /// Whether the last set-up or refresh came to its end.
    pub(crate) fn is_built(&self) -> bool {
        self.twist.is_some()
    }

    /// Finds test vectors from noise. A set-up that is stopped leaves the levels unbuilt.
    pub(crate) fn set_up(
        &mut self,
        operator: FineOperator<'_>,
        should_stop: ShouldStop<'_>,
    ) -> Result<()> {
        let a = self.begin(operator);
        self.below.effort.is_lenient = false;
        if std::mem::take(&mut self.needs_precise_terms) {
            self.half_terms = None;
        }
        let left = self.preconditioner(operator)?.set_up(a, should_stop)?;
        self.free_scratch();
        self.needs_precise_terms = left.is_some_and(|left| left < NEEDS_PRECISE_TERMS);
        self.below.effort.is_lenient = !self.needs_precise_terms;
        self.preconditioner(operator)?;
        self.twist = left.map(|_| a);
        Ok(())
    }

    /// One inverse iteration, with the old coarse levels and the new operator.
    pub(crate) fn refresh(&mut self, operator: FineOperator<'_>) -> Result<()> {
        self.move_twist(operator.safe_twist())?;
        let a = self.begin(operator);
        let FineCycle { below, mut fine, .. } = self.preconditioner(operator)?;
        below.inverse_iteration(&mut fine, a)?;
        below.complete(&mut fine, a, |it| it.in_refresh)?;
        self.free_scratch();
        self.twist = Some(a);
        Ok(())
    }

    /// Gives the coarse levels the operator's twist, unless they have it.
    pub(crate) fn set_twist(&mut self, operator: FineOperator<'_>) -> Result<()> {
        let a = if self.needs_safe_twist { operator.safe_twist() } else { operator.coarse_twist() };
        self.move_twist(a)
    }

    /// Takes the safe twist until the next build. It slows the few modes that lie under it, but mends a
    /// cluster of them that rounding has scattered around zero.
    pub(crate) fn take_safe_twist(&mut self, operator: FineOperator<'_>) -> Result<()> {
        let a = operator.safe_twist();
        self.needs_safe_twist |= self.twist != Some(a);
        self.move_twist(a)
    }

    fn move_twist(&mut self, a: f64) -> Result<()> {
        if self.twist != Some(a) {
            self.twist = None;
            self.below.coarse.set_twist(a)?;
            self.twist = Some(a);
        }
        Ok(())
    }

    /// Says whether the sources to come were asked for together, however few of them then fit.
    pub(crate) fn set_in_batch(&mut self, is_in_batch: bool) {
        self.below.coarse.set_in_batch(is_in_batch);
    }

    /// The cycle, for GCR on the operator's Ŝ.
    pub(crate) fn preconditioner<'a>(
        &'a mut self,
        operator: FineOperator<'a>,
    ) -> Result<FineCycle<'a>> {
        let operator = HalfTerms::of(&mut self.half_terms, operator.0, self.needs_precise_terms)?;
        let blocks = self.below.prolongator.aggregation.blocks;
        let fine = FineLevel { operator, blocks, between: &mut self.between };
        Ok(FineCycle { below: &mut self.below, fine, memory: &mut self.memory })
    }

    /// Frees what a set-up can spare, and gives its twist.
    fn begin(&mut self, operator: FineOperator<'_>) -> f64 {
        (self.twist, self.needs_safe_twist) = (None, false);
        self.free_scratch();
        operator.safe_twist()
    }

    pub(crate) fn free_scratch(&mut self) {
        (self.between, self.memory) = Default::default();
        self.below.free_scratch();
    }
}

fn grids(lattice: &Lattice) -> Vec<CoarseGrid> {
    let gathered_sites = lattice.ranks().gathered_sites().unwrap_or(GATHERED_SITES);
    levels(lattice.geometry().extents, RankBlock::of(lattice), gathered_sites)
}
