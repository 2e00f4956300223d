//! Finding the test vectors: filtered noise first, and then inverse iteration on the coarse level that
//! they span, as in bootstrap multigrid (Brandt, Brannick, Kahl and Livshits, SIAM J. Sci. Comput. 33
//! (2011) 612).

use std::ops::Range;

use crate::{
    base::{
        error::Result,
        sites::{Parity, Sites},
    },
    field::{
        tiled::{Field, Workspace},
        view::{Content, Space, ViewMut},
    },
    krylov::gcr::{Gcr, GcrMemory, Goal},
    multigrid::{
        cycle::{CoarseSolver, Coarsening, Effort},
        fine_cycle::FineCycle,
        level::Level,
        patches::Patches,
        prolongator::TEST_VECTORS,
        smoother::{Polynomial, Powers, subtract_image},
    },
};

/// The test vectors that are worked on together. Twice as many save 2 % of the time, for a tenth more memory.
pub(super) const BATCH: usize = 4;
/// The test vectors that a coarse level solves for together.
const COARSE_BATCH: usize = 16;

/// The polynomials that filter the noise, and the degree of each.
const FILTER_POLYNOMIALS: usize = 2;
const FILTER_DEGREE: usize = 8;
/// The inverse iterations of a set-up.
const LEAST_ITERATIONS: usize = 3;
const MOST_ITERATIONS: usize = 5;
/// The steps of GCR on the coarse level in an inverse iteration.
const INVERSE_STEPS: usize = 3;
/// The degree of the polynomial that smooths a test vector after that.
const RELAXATION_DEGREE: usize = 5;

/// A filter that leaves less than this part of a vector has found no slow modes, only rounding.
const LEAST_FILTERED: f64 = 1e-2;
/// A set-up ends once a step of GCR gains this many factors of ten. A light quark reaches about 0.8.
const GOOD_RATE: f64 = 0.7;
/// A set-up also ends once an iteration has not raised the rate by this factor.
const LEAST_GAIN: f64 = 1.1;
/// The steps of GCR in which the rate is measured.
const PROBE_STEPS: usize = 4;

const FILTER_SEED: u64 = 0x706F_7700;
const VECTOR_SEED: u64 = 0x7665_6300;
const PROBE_SEED: u64 = 0x7072_6F00;
const FIT_SEED: u64 = 0x6669_7400;

/// Whether a set-up is to stop, once it has made this many iterations.
pub(crate) type ShouldStop<'a> = &'a mut dyn FnMut(usize) -> Result<bool>;

/// Writes some of the test vectors, on the even sites of a level.
pub(super) type MakeVectors<'a> =
    dyn FnMut(&mut Coarsening, &mut dyn Level, Range<usize>, &mut ViewMut<'_>) -> Result<()> + 'a;

impl FineCycle<'_> {
    /// Builds every level from noise, at the twist `a`. Gives what the cycle leaves of a residual, unless
    /// it was stopped.
    pub(super) fn set_up(&mut self, a: f64, should_stop: ShouldStop<'_>) -> Result<Option<f64>> {
        self.below.build_from_noise(&mut self.fine, a)?;
        let mut left = self.below.fit_smoother(&mut self.fine)?;
        let mut last_rate = 0.0;
        for iteration in 1..=MOST_ITERATIONS {
            if should_stop(iteration - 1)? {
                return Ok(None);
            }
            self.below.inverse_iteration(&mut self.fine, a)?;
            if iteration >= LEAST_ITERATIONS {
                left = self.below.complete(&mut self.fine, a, |it| it.in_set_up)?;
                let rate = self.measure_rate()?;
                let is_gaining = rate < GOOD_RATE && rate > LEAST_GAIN * last_rate;
                if !is_gaining {
                    break;
                }
                last_rate = rate;
            }
        }
        Ok(Some(left))
    }

    /// The factors of ten that a step of GCR gains on noise.
    fn measure_rate(&mut self) -> Result<f64> {
        let mut memory = GcrMemory::default();
        let space = self.fine.operator.even.stencil.terms.space(Sites::Even.into());
        let mut gcr = Gcr::new(&mut memory, space, PROBE_STEPS)?;
        let mut x = Field::zeros(space)?;
        x.view_mut().set_random(PROBE_SEED)?;
        let norm = x.view().norms_squared(1.0)?[0].sqrt();
        gcr.residuals()?.set_scaled(norm.recip(), x.view())?;
        let runs = gcr.run(self, &[Goal::new(0.0, PROBE_STEPS)], &mut x.view_mut())?;
        Ok(-runs[0].ratio.log10() / 2.0 / runs[0].steps as f64)
    }
}

impl Coarsening {
    /// Filters noise by restarted GMRES on `Ŝ v = 0`, whose polynomials are fitted to one vector and
    /// serve all. They need no estimate of the spectrum, and suit any.
    pub(super) fn build_from_noise(&mut self, above: &mut dyn Level, a: f64) -> Result<()> {
        let lattice = self.lattice.clone();
        let mut field = Field::zeros(above.space(&lattice).batch(FILTER_DEGREE + 1))?;
        let mut powers = field.view_mut();
        above.set_noise(FILTER_SEED, &mut powers.source(0)?)?;
        let mut filter = Vec::new();
        for _ in 0..FILTER_POLYNOMIALS {
            let polynomial = Powers::measure(above, &mut powers)?.fit(FILTER_DEGREE);
            if polynomial.reduction < LEAST_FILTERED {
                break;
            }
            let polynomial = polynomial.keeping_norms();
            let [mut vector, mut others] = powers.split_sources(1)?;
            polynomial.relax(above, &mut vector, &mut others.source(0)?)?;
            filter.push(polynomial);
        }
        drop(field);
        self.build(above, a, &mut |own, above, range, vectors| {
            above.set_noise(VECTOR_SEED + range.start as u64, vectors)?;
            let mut scratch = own.direction.reserve(vectors.space())?;
            filter.iter().try_for_each(|polynomial: &Polynomial| {
                polynomial.relax(above, vectors, &mut scratch)
            })
        })
    }

    /// Makes every level from here down, at the twist `a`, from new test vectors. Each lower level
    /// inherits them. The smoother of the level above stays as it is.
    pub(super) fn build(
        &mut self,
        above: &mut dyn Level,
        a: f64,
        make: &mut MakeVectors<'_>,
    ) -> Result<()> {
        let lattice = self.lattice.clone();
        // The old matrices and the vectors take turns, which lowers the peak of the memory.
        self.coarse.operator.free_matrices()?;
        let mut basis =
            lattice.ranks().in_lockstep("test vectors", || self.collect(above, make))?;
        (self.segments, self.direction) = Default::default();
        self.coarse.operator.allocate_links()?;
        self.prolongator.orthonormalise(&mut basis)?;
        self.prolongator.fetch_ghosts(&mut basis)?;
        let coarse = &mut self.coarse;
        coarse.distribution.write_links(&mut coarse.operator.links, |links| {
            above.galerkin_product(&self.prolongator.aggregation, &basis, links)
        })?;
        drop(basis);
        coarse.operator.fetch_ghosts()?;
        coarse.operator.allocate_hops()?;
        coarse.operator.set_twist(a)?;
        match &mut coarse.solver {
            CoarseSolver::Coarsest(coarsest) => coarsest.rebuild(&coarse.operator, a),
            CoarseSolver::Cycle(below) => {
                let mut memory = Workspace::default();
                let own = self.prolongator.test_vectors.view();
                let inherited = coarse.distribution.whole_of(own, &mut memory)?.on(Parity::Even)?;
                below.build(&mut coarse.operator, a, &mut |_, _, range, vectors| {
                    vectors.set(inherited.sources(range)?)
                })?;
                below.fit_smoother(&mut coarse.operator).map(drop)
            }
        }
    }

    /// Replaces each test vector `P v` by `p(K) P M_c⁻¹ v`, and builds again. A cycle would also smooth
    /// in the source, which is small beside the solution.
    pub(super) fn inverse_iteration(&mut self, above: &mut dyn Level, a: f64) -> Result<()> {
        let mut test_vectors = self.prolongator.test_vectors.view_mut();
        let goal = Goal::new(0.0, INVERSE_STEPS);
        for first in (0..TEST_VECTORS).step_by(COARSE_BATCH) {
            let mut vectors = test_vectors.sources(first..first + COARSE_BATCH)?;
            let solutions =
                self.coarse.solve(Some(goal), vectors.space(), None, |c| c.set(vectors.view()))?;
            vectors.set(solutions)?;
        }
        self.build(above, a, &mut |own, above, range, vectors| {
            let prolongator = &own.prolongator;
            let mut segments =
                own.segments.reserve(vectors.space().of_segments(prolongator.segments()))?;
            prolongator
                .restriction
                .apply_adjoint(prolongator.test_vectors.view().sources(range)?, &mut segments)?;
            above.copy_from_segments(segments.view(), vectors)?;
            own.relaxation.relax(above, vectors, &mut own.direction.reserve(vectors.space())?)
        })
    }

    /// Gives each lower level inverse iterations of its own, which only the last build needs, and
    /// fits the smoothers to the result. Gives what [`Self::fit_smoother`] does.
    pub(super) fn complete(
        &mut self,
        above: &mut dyn Level,
        a: f64,
        iterations: fn(Effort) -> usize,
    ) -> Result<f64> {
        if let CoarseSolver::Cycle(below) = &mut self.coarse.solver {
            for _ in 0..iterations(self.effort) {
                below.inverse_iteration(&mut self.coarse.operator, a)?;
            }
            below.complete(&mut self.coarse.operator, a, iterations)?;
        }
        self.fit_smoother(above)
    }

    /// A basis whose rows are the test vectors, on both parities.
    fn collect(&mut self, above: &mut dyn Level, make: &mut MakeVectors<'_>) -> Result<Patches> {
        let lattice = self.lattice.clone();
        let is_lattice = above.space(&lattice).content == Content::Sites;
        let batch = if is_lattice { BATCH } else { TEST_VECTORS };
        let space = above.space(&lattice).batch(batch);
        let mut basis = self.prolongator.empty_basis()?;
        let mut vectors = Field::zeros(space)?;
        let ordered = space.of_segments(self.prolongator.segments());
        for first in (0..TEST_VECTORS).step_by(batch) {
            make(self, above, first..first + batch, &mut vectors.view_mut())?;
            let mut even = self.segments.reserve(ordered)?;
            above.copy_to_segments(vectors.view(), &mut even)?;
            self.prolongator.set_rows(even.view(), first, &mut basis)?;
            let mut odd = even.into_opposite()?;
            above.extend_to_segments(vectors.view(), &mut odd)?;
            self.prolongator.set_rows(odd.view(), first, &mut basis)?;
        }
        Ok(basis)
    }

    /// Fits the smoother to the residual that the coarse correction of noise leaves, and gives the part
    /// of that noise which the whole cycle leaves.
    pub(super) fn fit_smoother(&mut self, above: &mut dyn Level) -> Result<f64> {
        let lattice = self.lattice.clone();
        let degree = self.effort.degree.max(RELAXATION_DEGREE);
        let space = above.space(&lattice);
        let (powers, noise_norm) = self.powers_of_residual(above, space, degree)?;
        self.smoother = powers.fit(self.effort.degree);
        self.relaxation = powers.fit(RELAXATION_DEGREE);
        Ok(self.smoother.reduction * powers.first_norm / noise_norm)
    }

    /// The powers of the residual that the coarse correction of noise in `space` leaves, and the norm of
    /// that noise.
    pub(super) fn powers_of_residual(
        &mut self,
        above: &mut dyn Level,
        space: Space<'_>,
        degree: usize,
    ) -> Result<(Powers, f64)> {
        let mut field = Field::zeros(space.batch(degree + 1))?;
        let mut vectors = field.view_mut().with_flavours(space.flavours)?;
        let [mut r, mut others] = vectors.split_sources(1)?;
        let mut z = others.source(0)?;
        above.set_noise(FIT_SEED, &mut r.spinors())?;
        let noise_norm = above.real_overlaps(r.view(), 0)?[0].sqrt();
        self.coarse_correction(above, r.view(), &mut z)?;
        subtract_image(above, z.view(), &mut r)?;
        Ok((Powers::measure(above, &mut vectors)?, noise_norm))
    }
}
