//! Building the levels from test vectors, and improving those by inverse iteration with the cycle.

use std::ops::Range;

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{error::Result, sites::Parity},
    field::{
        tiled::{Field, Workspace},
        view::ViewMut,
    },
    multigrid::{
        cycle::{CoarseSolver, Coarsening, CycleKind},
        level::Level,
        patches::Patches,
        prolongator::TEST_VECTORS,
        smoother::Smoother,
    },
};

/// The test vectors that are worked on together. More would be a little quicker, and take more memory.
pub(super) const BATCH: usize = 8;

/// The seed of the noise that a smoother is fitted to.
const FIT_SEED: u64 = 0x6669_7400;

/// Writes some of the test vectors, on the even sites of a level.
pub(super) type MakeVectors<'a> =
    dyn FnMut(&mut Coarsening, &mut dyn Level, Range<usize>, &mut ViewMut<'_>) -> Result<()> + 'a;

impl Coarsening {
    /// Makes every level from here down, at the twist `a`, from new test vectors. The smoother of the
    /// level above stays as it is.
    pub(super) fn build(
        &mut self,
        above: &mut dyn Level,
        a: f64,
        make: &mut MakeVectors<'_>,
    ) -> Result<()> {
        let mut basis = self.collect(above, make)?;
        self.prolongator.orthonormalise(&mut basis)?;
        self.prolongator.fetch_ghosts(&mut basis)?;
        self.distribution.write_links(&mut self.operator.links, |links| {
            above.galerkin_product(&self.prolongator.aggregation, &basis, links)
        })?;
        drop(basis);
        self.operator.fetch_ghosts()?;
        self.operator.set_twist(a)?;
        match &mut self.solver {
            CoarseSolver::Coarsest(dense) => dense.rebuild(&self.operator, a)?,
            CoarseSolver::KCycle(below) => {
                let mut room = Workspace::default();
                let own = self.prolongator.test_vectors.view();
                let inherited = self.distribution.whole_of(own, &mut room)?.on(Parity::Even)?;
                below.build(&mut self.operator, a, &mut |_, _, range, vectors| {
                    vectors.set(inherited.sources(range)?)
                })?;
                below.fit_smoother(&mut self.operator)?;
                below.inverse_iteration(&mut self.operator, a)?;
                below.fit_smoother(&mut self.operator)?;
            }
        }
        Ok(())
    }

    /// Replaces each test vector by its cycle, and builds again.
    pub(super) fn inverse_iteration(&mut self, above: &mut dyn Level, a: f64) -> Result<()> {
        let mut old_vectors = Workspace::default();
        self.build(above, a, &mut |own, above, range, vectors| {
            let prolongator = &own.prolongator;
            let is_last = range.end == TEST_VECTORS;
            let mut segments =
                own.memory.segments.reserve(vectors.space().of_segments(prolongator.segments()))?;
            let mut old = old_vectors.reserve(vectors.space())?;
            prolongator
                .prolongation
                .apply(prolongator.test_vectors.view().sources(range)?, &mut segments)?;
            above.copy_from_segments(segments.view(), &mut old)?;
            own.cycle(above, CycleKind::InverseIteration, old.view(), vectors)?;
            if is_last {
                old_vectors = Workspace::default();
            }
            Ok(())
        })
    }

    /// A basis whose rows are the test vectors, on both parities.
    fn collect(&mut self, above: &mut dyn Level, make: &mut MakeVectors<'_>) -> Result<Patches> {
        let lattice = self.lattice.clone();
        let space = above.space(&lattice).batch(BATCH);
        let mut basis = self.prolongator.empty_basis()?;
        let mut vectors = Field::zeros(space)?;
        let ordered = space.of_segments(self.prolongator.segments());
        for first in (0..TEST_VECTORS).step_by(BATCH) {
            make(self, above, first..first + BATCH, &mut vectors.view_mut())?;
            let mut even = self.memory.segments.reserve(ordered)?;
            above.copy_to_segments(vectors.view(), &mut even)?;
            self.prolongator.set_rows(even.view(), first, &mut basis)?;
            let mut odd = even.into_opposite()?;
            above.extend_to_segments(vectors.view(), &mut odd)?;
            self.prolongator.set_rows(odd.view(), first, &mut basis)?;
        }
        Ok(basis)
    }

    /// To the residual that the coarse correction of noise leaves.
    pub(super) fn fit_smoother(&mut self, above: &mut dyn Level) -> Result<()> {
        let lattice = self.lattice.clone();
        let space = above.space(&lattice);
        let mut fields = Field::zeros(space.batch(2))?;
        let mut fields = fields.view_mut();
        let [mut noise, mut z] = fields.split_sources(1)?;
        above.set_noise(FIT_SEED, &mut noise)?;
        self.coarse_correction(above, CycleKind::Solve, noise.view(), &mut z)?;

        let mut powers =
            Field::zeros(space.stored_as(Storage::F32).batch(Smoother::powers(above)))?;
        let mut powers = powers.view_mut();
        let [mut residual, mut others] = powers.split_sources(1)?;
        let mut widened = others.source(0)?;
        widened.set(z.view())?;
        above.apply(widened.view(), &mut residual)?;
        residual.axpby(1.0, noise.view(), -1.0)?;
        self.smoother = Smoother::fit(above, &mut powers)?;
        Ok(())
    }
}
