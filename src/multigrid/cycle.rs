//! The cycle, `z ≈ Ŝ⁻¹ r` on a level with others below it:
//!
//! ```text
//! z = P M_c⁻¹ P† T r,      and then for each ω:   z += ω (r - Ŝ z)
//! ```
//!
//! `M_c⁻¹` goes through the coarse level's own Schur operator. That is solved roughly by GCR, with
//! this cycle one level down, or on the last level by its stored inverse.

use num_complex::Complex;
use twisted_clover_kernels::vector::gcr::MAX_STEPS;

use crate::{
    base::{
        error::Result,
        sites::{Parity, Sites},
    },
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    krylov::gcr::{Gcr, GcrMemory, Goal, Preconditioned},
    lattice::handle::Lattice,
    multigrid::{
        aggregation::Aggregation,
        coarse::CoarseOperator,
        gathered::{GatherMemory, Residence},
        grid::CoarseGrid,
        last::DenseSchur,
        level::Level,
        prolongator::Prolongator,
        smoother::Smoother,
        sparse::Weights,
    },
    operator::linear::LinearOperator,
};

/// How well a cycle works.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// As the preconditioner of a solve.
    Solve,
    /// As a step of inverse iteration on the test vectors.
    Pass,
}

impl Effort {
    /// When GCR on a coarse level ends.
    fn goal(self) -> Goal {
        match self {
            Self::Solve => Goal { ratio: 2e-2, steps: MAX_STEPS },
            Self::Pass => Goal { ratio: 0.0, steps: 3 },
        }
    }
}

/// All that lies below a level.
pub(super) struct Coarsening {
    pub(super) lattice: Lattice,
    pub(super) prolongator: Prolongator,
    /// That of the level above.
    pub(super) smoother: Smoother,
    pub(super) residence: Residence,
    pub(super) operator: CoarseOperator,
    pub(super) solver: CoarseSolver,
    pub(super) memory: CycleMemory,
}

pub(super) enum CoarseSolver {
    Dense(Box<DenseSchur>),
    Iterated(Box<Coarsening>),
}

#[derive(Default)]
pub(super) struct CycleMemory {
    /// A vector of the level above, in segments.
    pub(super) segments: Workspace,
    source: Workspace,
    solution: Workspace,
    gcr: GcrMemory,
    gather: GatherMemory,
}

impl Coarsening {
    /// With all its matrices zero. `further` has the grids of the levels below the next.
    pub(super) fn new(
        lattice: &Lattice,
        aggregation: Aggregation,
        further: &[CoarseGrid],
    ) -> Result<Self> {
        let residence = Residence::new(lattice, aggregation.grid, further.first())?;
        let coarse = &residence.lattice;
        let grid = residence.grid;
        let solver = match further {
            [] => CoarseSolver::Dense(Box::new(DenseSchur::new(coarse, grid)?)),
            [next, further @ ..] => {
                let aggregation = Aggregation::of_coarse_sites(grid, *next)?;
                CoarseSolver::Iterated(Box::new(Self::new(coarse, aggregation, further)?))
            }
        };
        Ok(Self {
            lattice: lattice.clone(),
            prolongator: Prolongator::new(lattice, aggregation)?,
            smoother: Smoother::default(),
            operator: CoarseOperator::new(coarse, grid)?,
            residence,
            solver,
            memory: CycleMemory::default(),
        })
    }

    pub(super) fn cycle(
        &mut self,
        above: &mut dyn Level,
        effort: Effort,
        r: View<'_>,
        z: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.correct(above, effort, r, z)?;
        let omegas = match effort {
            Effort::Solve => &self.smoother.in_solves,
            Effort::Pass => &self.smoother.in_passes,
        };
        omegas.iter().try_for_each(|&omega| above.relax(omega, r, z))
    }

    /// The cycle without its smoother.
    pub(super) fn correct(
        &mut self,
        above: &mut dyn Level,
        effort: Effort,
        r: View<'_>,
        z: &mut ViewMut<'_>,
    ) -> Result<()> {
        let Self { prolongator, residence, operator, solver, memory, .. } = self;
        let half = residence.space(r.space().shape.sources);
        let whole = half.on(Sites::All);
        let mut segments =
            memory.segments.reserve(r.space().of_segments(prolongator.segments()))?;
        let mut c = memory.source.reserve(whole)?;
        let mut y = memory.solution.reserve(whole)?;
        above.multiply_to_segments(r, &mut segments)?;
        residence.write_vectors(&mut memory.gather, &mut c, |part| {
            prolongator.restriction.apply(segments.view(), part)
        })?;
        operator.invert_diagonal(c.view(), &mut y)?;

        // Ŝ y_e = y_e - D y_o, and then y_o -= D y_e.
        let [mut y_even, mut y_odd] = y.parities(Parity::Even)?;
        let prepare = Weights::NEGATIVE.plus(y_even.view());
        match solver {
            CoarseSolver::Dense(dense) => {
                let mut prepared = c.on(Parity::Even)?;
                operator.hop(prepare, y_odd.view(), &mut prepared)?;
                dense.inverse.matrix.apply(prepared.view(), &mut y_even)?;
            }
            CoarseSolver::Iterated(below) => {
                let goals = vec![effort.goal(); half.shape.sources];
                let mut gcr = Gcr::new(&mut memory.gcr, half, effort.goal().steps)?;
                operator.hop(prepare, y_odd.view(), &mut gcr.residuals()?)?;
                let runs = gcr.run(&mut CoarseCycle { operator, below, effort }, &goals)?;
                for (source, run) in runs.iter().enumerate() {
                    gcr.solution(source, run, &mut y_even.source(source)?)?;
                }
            }
        }
        operator.hop(
            Weights { output: Complex::ONE, ..Weights::NEGATIVE },
            y_even.view(),
            &mut y_odd,
        )?;

        let part = residence.part_of(y.view(), &mut memory.gather)?;
        prolongator.prolongation.apply(part, &mut segments)?;
        above.copy_from_segments(segments.view(), z)
    }

    /// Gives the coarse levels another twist.
    pub(super) fn set_twist(&mut self, a: f64) -> Result<()> {
        self.operator.set_twist(a)?;
        match &mut self.solver {
            CoarseSolver::Dense(dense) => dense.set_twist(&self.operator, a),
            CoarseSolver::Iterated(below) => below.set_twist(a),
        }
    }

    pub(super) fn free_scratch(&mut self) {
        self.memory = CycleMemory::default();
        self.operator.free_scratch();
        if let CoarseSolver::Iterated(below) = &mut self.solver {
            below.free_scratch();
        }
    }
}

struct CoarseCycle<'a> {
    operator: &'a mut CoarseOperator,
    below: &'a mut Coarsening,
    effort: Effort,
}

impl LinearOperator for CoarseCycle<'_> {
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.operator.apply(input, output)
    }
}

impl Preconditioned for CoarseCycle<'_> {
    fn precondition(&mut self, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        self.below.cycle(self.operator, self.effort, r, z)
    }
}
