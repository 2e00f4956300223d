//! The adaptive set-up: test vectors from filtered noise, improved by inverse iteration with the
//! multigrid's own cycle, as in DDalphaAMG (Frommer et al., arXiv:1303.1377).

use std::ops::Range;

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{
        error::Result,
        sites::{Parity, Sites},
    },
    field::{
        tiled::{Field, Workspace},
        view::ViewMut,
    },
    krylov::{
        chebyshev::LowPass,
        gcr::{Gcr, GcrMemory, Goal},
    },
    multigrid::{
        cycle::{CoarseSolver, Coarsening, CycleKind, FineCycle},
        level::Level,
        patches::Patches,
        prolongator::TEST_VECTORS,
        smoother::Smoother,
    },
    operator::normal::{NormalMatrix, NormalMemory},
};

/// The test vectors that are worked on together. More would be a little quicker, and take more memory.
pub(super) const BATCH: usize = 8;

/// The inverse iterations that every set-up makes, and the most that it does.
const ITERATIONS: [usize; 2] = [3, 5];
/// A set-up ends once a step of GCR gains this many factors of ten. A light quark reaches about 0.9.
const GOOD_RATE: f64 = 0.8;
/// A set-up also ends once an iteration has not raised the rate by this factor.
const LEAST_GAIN: f64 = 1.1;
/// The steps of GCR in which the rate is measured.
const PROBE_STEPS: usize = 4;

const POWER_SEED: u64 = 0x706F_7700;
const VECTOR_SEED: u64 = 0x7665_6300;
const PROBE_SEED: u64 = 0x7072_6F00;
const FIT_SEED: u64 = 0x6669_7400;

/// Whether a set-up is to stop, once it has made this many iterations.
pub(crate) type ShouldStop<'a> = &'a mut dyn FnMut(usize) -> Result<bool>;

/// Writes some of the test vectors, on the even sites of a level.
pub(super) type MakeVectors<'a> =
    dyn FnMut(&mut Coarsening, &mut dyn Level, Range<usize>, &mut ViewMut<'_>) -> Result<()> + 'a;

impl FineCycle<'_> {
    /// Builds every level from noise, at the twist `a`. Gives false if it was stopped.
    pub(super) fn set_up(&mut self, a: f64, should_stop: ShouldStop<'_>) -> Result<bool> {
        self.build_from_noise(a)?;
        self.below.fit_smoother(&mut self.fine)?;
        let [least, most] = ITERATIONS;
        let mut last_rate = 0.0;
        for iteration in 1..=most {
            if should_stop(iteration - 1)? {
                return Ok(false);
            }
            self.below.inverse_iteration(&mut self.fine, a)?;
            if iteration >= least {
                self.below.fit_smoother(&mut self.fine)?;
                let rate = self.measure_rate()?;
                let is_gaining = rate < GOOD_RATE && rate > LEAST_GAIN * last_rate;
                if !is_gaining {
                    break;
                }
                last_rate = rate;
            }
        }
        Ok(true)
    }

    fn build_from_noise(&mut self, a: f64) -> Result<()> {
        let schur = self.fine.operator.in_fixed16;
        let normal = NormalMatrix::symmetric(schur);
        let mut memory = NormalMemory::default();
        let one_vector = schur.stencil.terms.space(Sites::Even.into());
        let low_pass = LowPass::new(&mut normal.on(one_vector, &mut memory)?, POWER_SEED)?;
        let mut filter = Some((low_pass, memory));
        self.below.build(&mut self.fine, a, &mut |_, _, range, vectors| {
            if let Some((low_pass, memory)) = &mut filter {
                let mut normal = normal.on(vectors.space(), memory)?;
                low_pass.fill(&mut normal, VECTOR_SEED + range.start as u64, vectors)?;
            }
            // The rest of the build needs the filter's memory.
            filter.take_if(|_| range.end == TEST_VECTORS);
            Ok(())
        })
    }

    /// The factors of ten that a step of GCR gains on noise.
    fn measure_rate(&mut self) -> Result<f64> {
        let mut memory = GcrMemory::default();
        let space = self.fine.operator.in_f32.stencil.terms.space(Sites::Even.into());
        let mut gcr = Gcr::new(&mut memory, space, PROBE_STEPS)?;
        gcr.residuals()?.set_random(PROBE_SEED)?;
        let runs = gcr.run(self, &[Goal { ratio: 0.0, steps: PROBE_STEPS }])?;
        Ok(-runs[0].ratio.log10() / 2.0 / runs[0].steps as f64)
    }
}

impl Coarsening {
    /// Makes every level from here down, at the twist `a`, from new test vectors. The smoother of the
    /// level above stays as it is.
    pub(super) fn build(
        &mut self,
        above: &mut dyn Level,
        a: f64,
        make: &mut MakeVectors<'_>,
    ) -> Result<()> {
        let lattice = self.lattice.clone();
        let mut basis =
            lattice.ranks().in_lockstep("test vectors", || self.collect(above, make))?;
        self.prolongator.orthonormalise(&mut basis)?;
        self.prolongator.fetch_ghosts(&mut basis)?;
        self.distribution.write_links(&mut self.operator.links, |links| {
            above.galerkin_product(&self.prolongator.aggregation, &basis, links)
        })?;
        drop(basis);
        self.operator.fetch_ghosts()?;
        self.operator.set_twist(a)?;
        match &mut self.solver {
            CoarseSolver::Coarsest(coarsest) => coarsest.rebuild(&self.operator, a)?,
            CoarseSolver::KCycle(below) => {
                let mut memory = Workspace::default();
                let own = self.prolongator.test_vectors.view();
                let inherited = self.distribution.whole_of(own, &mut memory)?.on(Parity::Even)?;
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
                .restriction
                .apply_adjoint(prolongator.test_vectors.view().sources(range)?, &mut segments)?;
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

    /// Fits the smoother to the residual that the coarse correction of noise leaves.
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
