//! The cycle, `z ≈ Ŝ⁻¹ r` on a level with others below it: a coarse correction, then the smoother.
//!
//! ```text
//! z = P M_c⁻¹ P† T r,      and then      z += q(K) (r - Ŝ z)
//! ```
//!
//! `M_c⁻¹` goes through the coarse level's own Schur operator. The coarsest level stores its
//! inverse. The first solves roughly by GCR, preconditioned by its own cycle: the K-cycle of Notay and
//! Vassilevski (Numer. Linear Algebra Appl. 15 (2008) 473). The second takes two steps of GCR if it has
//! two levels or more below it. Any other takes one cycle and no sums, since its time is all latency.
//! A level whose twist leaves it no slow modes is preconditioned by its smoother alone.

use num_complex::Complex;
use twisted_clover_kernels::vector::gcr::MAX_STEPS;

use crate::{
    base::{
        error::Result,
        sites::{Parity, Sites},
    },
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    krylov::gcr::{Gcr, GcrMemory, Goal, Preconditioned},
    lattice::handle::Lattice,
    multigrid::{
        aggregation::Aggregation,
        coarsest::CoarsestInverse,
        distribution::{GatherMemory, LevelDistribution},
        doublet::{coarsest::CoarsestDoublet, mix::mix_in_place},
        galerkin::CoarseOperator,
        grid::CoarseGrid,
        level::{Level, Step},
        prolongator::Prolongator,
        smoother::Polynomial,
        sparse::Weights,
    },
    operator::{
        linear::LinearOperator,
        mixing::{FlavourTerm, Mixings},
    },
};

/// How hard a cycle works on one level, and on the next.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// The degree of the level's smoother.
    pub(super) degree: usize,
    /// When GCR on the next level ends. Without a goal that level takes one cycle.
    coarse_goal: Option<Goal>,
    /// Whether a heavy quark [loosens](CoarseOperator::leniency) that goal.
    pub(super) is_lenient: bool,
    /// The inverse iterations that the next level adds to the test vectors that it inherits.
    pub(super) in_set_up: usize,
    pub(super) in_refresh: usize,
}

impl Effort {
    /// For the level at `depth`, of which the lattice has 0, with `further` levels below the next.
    fn new(depth: usize, further: usize) -> Self {
        let coarse_levels = depth + further + 1;
        let (degree, coarse_goal) = match (depth, coarse_levels) {
            (0, _) => (8, Some(Goal::new(1e-2, MAX_STEPS))),
            (1, ..=2) => (3, None),
            (1, 3) => (4, None),
            // With more levels, the lower ones need GCR to keep the count of iterations.
            (1, _) => (3, Some(Goal::new(2e-2, 2))),
            (2, ..=3) => (12, None),
            (2, _) => (8, None),
            _ => (6, None),
        };
        let (in_set_up, in_refresh) = match coarse_levels {
            ..=2 => (1, 1),
            3 => (2, 1),
            _ => (2, 2),
        };
        Self { degree, coarse_goal, is_lenient: false, in_set_up, in_refresh }
    }
}

/// All that lies below a level.
pub(super) struct Coarsening {
    pub(super) lattice: Lattice,
    pub(super) effort: Effort,
    pub(super) prolongator: Prolongator,
    /// The smoother of the level above.
    pub(super) smoother: Polynomial,
    /// The same at a lower degree, for its test vectors.
    pub(super) relaxation: Polynomial,
    pub(super) doublet_smoother: Option<DoubletSmoother>,
    pub(super) coarse: CoarseLevel,
    /// A vector of the level above, in segments.
    pub(super) segments: Workspace,
    /// The smoother's direction on that level.
    pub(super) direction: Workspace,
}

/// The smoother of a doublet's level.
pub(super) struct DoubletSmoother {
    pub(super) polynomial: Polynomial,
    pub(super) fitted_to: Vec<FlavourTerm>,
}

/// A coarse level, and how it is solved.
pub(super) struct CoarseLevel {
    pub(super) distribution: LevelDistribution,
    pub(super) operator: CoarseOperator,
    pub(super) solver: CoarseSolver,
    pub(super) coarsest_doublet: Option<CoarsestDoublet>,
    memory: CoarseMemory,
}

pub(super) enum CoarseSolver {
    Coarsest(Box<CoarsestInverse>),
    Cycle(Box<Coarsening>),
}

#[derive(Default)]
struct CoarseMemory {
    source: Workspace,
    solution: Workspace,
    gcr: GcrMemory,
    gather: GatherMemory,
}

impl Coarsening {
    /// A coarsening of the level at `depth`, whose matrices are zero. `further` has the grids of the
    /// levels below the next.
    pub(super) fn new(
        lattice: &Lattice,
        depth: usize,
        aggregation: Aggregation,
        further: &[CoarseGrid],
    ) -> Result<Self> {
        let distribution = LevelDistribution::new(lattice, aggregation.grid, further.first())?;
        let coarse = &distribution.lattice;
        let grid = distribution.grid;
        let solver = match further {
            [] => CoarseSolver::Coarsest(Box::new(CoarsestInverse::new(coarse, grid)?)),
            [next, further @ ..] => {
                let aggregation = Aggregation::of_coarse_sites(grid, *next)?;
                CoarseSolver::Cycle(Box::new(Self::new(coarse, depth + 1, aggregation, further)?))
            }
        };
        let operator = CoarseOperator::new(coarse, grid)?;
        Ok(Self {
            lattice: lattice.clone(),
            effort: Effort::new(depth, further.len()),
            prolongator: Prolongator::new(lattice, aggregation)?,
            smoother: Polynomial::default(),
            relaxation: Polynomial::default(),
            doublet_smoother: None,
            coarse: CoarseLevel {
                distribution,
                operator,
                solver,
                coarsest_doublet: None,
                memory: CoarseMemory::default(),
            },
            segments: Workspace::default(),
            direction: Workspace::default(),
        })
    }

    /// It overwrites r.
    pub(super) fn cycle(
        &mut self,
        above: &mut dyn Level,
        r: &mut ViewMut<'_>,
        z: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.coarse_correction(above, r.view(), z)?;
        let (last, direction) = self.smooth(above, r, z.view())?;
        above.step(last, Some(direction), r.view(), z)
    }

    /// As [`Polynomial::smooth`], and gives the direction too.
    pub(super) fn smooth(
        &mut self,
        above: &mut dyn Level,
        r: &mut ViewMut<'_>,
        z: View<'_>,
    ) -> Result<(Step, View<'_>)> {
        let of_doublet = self.doublet_smoother.as_ref().filter(|_| z.space().flavours > 1);
        let smoother = of_doublet.map_or(&self.smoother, |it| &it.polynomial);
        let mut direction = self.direction.reserve(r.space())?;
        Ok((smoother.smooth(above, r, z, &mut direction)?, direction.into_view()))
    }

    /// When GCR on the next level ends, for the flavours of `space`.
    fn coarse_goal(&self, space: Space<'_>) -> Option<Goal> {
        let goal = self.effort.coarse_goal?;
        let is_lenient = self.effort.is_lenient && space.flavours == 1;
        let leniency = if is_lenient { self.coarse.operator.leniency() } else { 1.0 };
        Some(Goal { ratio: leniency * goal.ratio, ..goal })
    }

    /// The cycle without its smoother.
    pub(super) fn coarse_correction(
        &mut self,
        above: &mut dyn Level,
        r: View<'_>,
        z: &mut ViewMut<'_>,
    ) -> Result<()> {
        let (goal, prolongator) = (self.coarse_goal(r.space()), &self.prolongator);
        let mut segments = self.segments.reserve(r.space().of_segments(prolongator.segments()))?;
        above.multiply_to_segments(r, &mut segments)?;
        let y = self.coarse.solve(goal, r.space(), above.source_mixings(), |c| {
            prolongator.restriction.apply(segments.view().spinors(), c)
        })?;
        prolongator.restriction.apply_adjoint(y, &mut segments.spinors())?;
        above.copy_from_segments(segments.view().spinors(), &mut z.spinors())
    }

    /// A doublet's matrices go too, so that none outlasts the links that it was made from.
    pub(super) fn free_scratch(&mut self) {
        (self.doublet_smoother, self.coarse.coarsest_doublet) = (None, None);
        (self.segments, self.direction) = Default::default();
        self.coarse.memory = CoarseMemory::default();
        self.coarse.operator.free_scratch();
        if let CoarseSolver::Cycle(below) = &mut self.coarse.solver {
            below.free_scratch();
        }
    }
}

impl CoarseLevel {
    /// `M_c⁻¹ c` roughly, for the sources and flavours of `like`, where c is what `write` gives, times
    /// any `mixings`. Both are on this rank's blocks, with each flavour as a source.
    pub(super) fn solve(
        &mut self,
        goal: Option<Goal>,
        like: Space<'_>,
        mixings: Option<&Mixings>,
        write: impl FnOnce(&mut ViewMut<'_>) -> Result<()>,
    ) -> Result<View<'_>> {
        let Self { distribution, operator, solver, coarsest_doublet, memory } = self;
        let sources = like.shape.sources;
        let half = Space { flavours: like.flavours, ..distribution.space(sources) };
        let mut c = memory.source.reserve(half.on(Sites::All))?;
        let mut y = memory.solution.reserve(half.on(Sites::All))?;
        distribution.write_vectors(&mut memory.gather, &mut c.spinors(), write)?;
        if let Some(mixings) = mixings {
            for parity in Parity::BOTH {
                mix_in_place(mixings, &mut c.on(parity)?)?;
            }
        }
        operator.invert_diagonal(c.view(), &mut y)?;

        // Ŝ y_e = y_e - D y_o, and then y_o -= D y_e.
        let [mut y_even, mut y_odd] = y.parities(Parity::Even)?;
        let prepare = Weights::NEGATIVE.plus(y_even.view());
        let mut r = c.on(Parity::Even)?;
        match (solver, goal) {
            (CoarseSolver::Coarsest(coarsest), _) => {
                operator.hop(prepare, y_odd.view(), &mut r)?;
                match coarsest_doublet.as_mut().zip(operator.doublet_for(half)) {
                    Some((coarsest, doublet)) => coarsest.solve(doublet, r.view(), &mut y_even)?,
                    None => coarsest.inverse.matrix.apply(r.view(), &mut y_even)?,
                }
            }
            (CoarseSolver::Cycle(below), None) => {
                operator.hop(prepare, y_odd.view(), &mut r)?;
                below.cycle(operator, &mut r, &mut y_even)?;
            }
            (CoarseSolver::Cycle(below), Some(goal)) => {
                let mut gcr = Gcr::new(&mut memory.gcr, half, goal.steps)?;
                operator.hop(prepare, y_odd.view(), &mut gcr.residuals()?)?;
                let mut cycle = CoarseCycle { operator, below, r };
                gcr.run(&mut cycle, &vec![goal; sources], &mut y_even)?;
            }
        }
        let subtract = Weights { output: Complex::ONE, ..Weights::NEGATIVE };
        operator.hop(subtract, y_even.view(), &mut y_odd)?;
        distribution.part_of(y.into_view().spinors(), &mut memory.gather)
    }

    /// Sets [`CoarseOperator::is_in_batch`] on this level and those below it.
    pub(super) fn set_in_batch(&mut self, is_in_batch: bool) {
        self.operator.is_in_batch = is_in_batch;
        if let CoarseSolver::Cycle(below) = &mut self.solver {
            below.coarse.set_in_batch(is_in_batch);
        }
    }

    /// Gives this level another twist, and those below it if they are needed at that twist.
    pub(super) fn set_twist(&mut self, a: f64) -> Result<()> {
        self.operator.set_twist(a)?;
        match &mut self.solver {
            CoarseSolver::Cycle(_) if self.operator.is_heavy() => Ok(()),
            CoarseSolver::Coarsest(coarsest) => coarsest.set_twist(&self.operator, a),
            CoarseSolver::Cycle(below) => below.coarse.set_twist(a),
        }
    }
}

struct CoarseCycle<'a> {
    operator: &'a mut CoarseOperator,
    below: &'a mut Coarsening,
    /// For a copy of the residual.
    r: ViewMut<'a>,
}

impl LinearOperator for CoarseCycle<'_> {
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.operator.step(Step::SCHUR, Some(input), input, output)
    }
}

impl Preconditioned for CoarseCycle<'_> {
    fn precondition(&mut self, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        if self.operator.is_heavy() && r.space().flavours == 1 {
            let mut direction = self.below.direction.reserve(r.space())?;
            return self.below.smoother.solve(self.operator, r, z, &mut direction);
        }
        self.r.set(r)?;
        self.below.cycle(self.operator, &mut self.r, z)
    }
}
