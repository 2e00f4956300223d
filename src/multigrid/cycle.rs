//! The cycle, `z ≈ Ŝ⁻¹ r` on a level with others below it: a coarse correction, then the smoother.
//!
//! ```text
//! z = P M_c⁻¹ P† T r,      and then for each ω:   z += ω (r - Ŝ z)
//! ```
//!
//! `M_c⁻¹` goes through the coarse level's own Schur operator. The coarsest level stores its
//! inverse. Any other solves it roughly by GCR, preconditioned by the cycle one level down: the
//! K-cycle of Notay and Vassilevski (Numer. Linear Algebra Appl. 15 (2008) 473).

use num_complex::Complex;
use twisted_clover_kernels::{variant::Storage, vector::gcr::MAX_STEPS};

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
        coarsest::CoarsestInverse,
        distribution::{GatherMemory, LevelDistribution},
        fine::{FineLevel, FineOperator},
        galerkin::CoarseOperator,
        grid::CoarseGrid,
        level::Level,
        prolongator::Prolongator,
        smoother::Smoother,
        sparse::Weights,
    },
    operator::linear::LinearOperator,
};

/// What a cycle is run as, which sets how hard it works.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CycleKind {
    /// The preconditioner of a solve.
    Solve,
    /// A step of inverse iteration on the test vectors.
    InverseIteration,
}

impl CycleKind {
    /// When GCR on a coarse level ends.
    fn goal(self) -> Goal {
        match self {
            Self::Solve => Goal { ratio: 2e-2, steps: MAX_STEPS },
            Self::InverseIteration => Goal { ratio: 0.0, steps: 3 },
        }
    }
}

/// All that lies below a level.
pub(super) struct Coarsening {
    pub(super) lattice: Lattice,
    pub(super) prolongator: Prolongator,
    /// The smoother of the level above.
    pub(super) smoother: Smoother,
    pub(super) distribution: LevelDistribution,
    pub(super) operator: CoarseOperator,
    pub(super) solver: CoarseSolver,
    pub(super) memory: CycleMemory,
}

pub(super) enum CoarseSolver {
    Coarsest(Box<CoarsestInverse>),
    KCycle(Box<Coarsening>),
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
    /// A coarsening whose matrices are zero. `further` has the grids of the levels below the next.
    pub(super) fn new(
        lattice: &Lattice,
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
                CoarseSolver::KCycle(Box::new(Self::new(coarse, aggregation, further)?))
            }
        };
        Ok(Self {
            lattice: lattice.clone(),
            prolongator: Prolongator::new(lattice, aggregation)?,
            smoother: Smoother::default(),
            operator: CoarseOperator::new(coarse, grid)?,
            distribution,
            solver,
            memory: CycleMemory::default(),
        })
    }

    pub(super) fn cycle(
        &mut self,
        above: &mut dyn Level,
        kind: CycleKind,
        r: View<'_>,
        z: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.coarse_correction(above, kind, r, z)?;
        let omegas = match kind {
            CycleKind::Solve => &self.smoother.in_solves,
            CycleKind::InverseIteration => &self.smoother.in_set_up,
        };
        omegas.iter().try_for_each(|&omega| above.relax(omega, r, z))
    }

    /// The cycle without its smoother.
    pub(super) fn coarse_correction(
        &mut self,
        above: &mut dyn Level,
        kind: CycleKind,
        r: View<'_>,
        z: &mut ViewMut<'_>,
    ) -> Result<()> {
        let Self { prolongator, distribution, operator, solver, memory, .. } = self;
        let half = distribution.space(r.space().shape.sources);
        let whole = half.on(Sites::All);
        let mut segments =
            memory.segments.reserve(r.space().of_segments(prolongator.segments()))?;
        let mut c = memory.source.reserve(whole)?;
        let mut y = memory.solution.reserve(whole)?;
        above.multiply_to_segments(r, &mut segments)?;
        distribution.write_vectors(&mut memory.gather, &mut c, |part| {
            prolongator.restriction.apply(segments.view(), part)
        })?;
        operator.invert_diagonal(c.view(), &mut y)?;

        // Ŝ y_e = y_e - D y_o, and then y_o -= D y_e.
        let [mut y_even, mut y_odd] = y.parities(Parity::Even)?;
        let prepare = Weights::NEGATIVE.plus(y_even.view());
        match solver {
            CoarseSolver::Coarsest(coarsest) => {
                let mut prepared = c.on(Parity::Even)?;
                operator.hop(prepare, y_odd.view(), &mut prepared)?;
                coarsest.inverse.matrix.apply(prepared.view(), &mut y_even)?;
            }
            CoarseSolver::KCycle(below) => {
                let goals = vec![kind.goal(); half.shape.sources];
                let mut gcr = Gcr::new(&mut memory.gcr, half, kind.goal().steps)?;
                operator.hop(prepare, y_odd.view(), &mut gcr.residuals()?)?;
                let runs = gcr.run(&mut CoarseCycle { operator, below, kind }, &goals)?;
                for (source, run) in runs.iter().enumerate() {
                    gcr.solution(source, run, &mut y_even.source(source)?)?;
                }
            }
        }
        let subtract = Weights { output: Complex::ONE, ..Weights::NEGATIVE };
        operator.hop(subtract, y_even.view(), &mut y_odd)?;

        let part = distribution.part_of(y.view(), &mut memory.gather)?;
        prolongator.restriction.apply_adjoint(part, &mut segments)?;
        above.copy_from_segments(segments.view(), z)
    }

    /// Gives the coarse levels another twist.
    pub(super) fn set_twist(&mut self, a: f64) -> Result<()> {
        self.operator.set_twist(a)?;
        match &mut self.solver {
            CoarseSolver::Coarsest(coarsest) => coarsest.set_twist(&self.operator, a),
            CoarseSolver::KCycle(below) => below.set_twist(a),
        }
    }

    pub(super) fn free_scratch(&mut self) {
        self.memory = CycleMemory::default();
        self.operator.free_scratch();
        if let CoarseSolver::KCycle(below) = &mut self.solver {
            below.free_scratch();
        }
    }
}

struct CoarseCycle<'a> {
    operator: &'a mut CoarseOperator,
    below: &'a mut Coarsening,
    kind: CycleKind,
}

impl LinearOperator for CoarseCycle<'_> {
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.operator.apply(input, output)
    }
}

impl Preconditioned for CoarseCycle<'_> {
    fn precondition(&mut self, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        self.below.cycle(self.operator, self.kind, r, z)
    }
}

/// The cycle of the lattice itself, between vectors in `f32` of either parity.
pub(crate) struct FineCycle<'a> {
    pub(super) below: &'a mut Coarsening,
    pub(super) fine: FineLevel<'a>,
    pub(super) rounded: &'a mut [Workspace; 2],
}

impl LinearOperator for FineCycle<'_> {
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.fine.apply(input, output)
    }
}

impl Preconditioned for FineCycle<'_> {
    fn precondition(&mut self, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        let space = r.space().stored_as(Storage::Fixed16);
        let [rounded_r, rounded_z] = self.rounded;
        let mut rounded_r = rounded_r.reserve(space)?;
        let mut rounded_z = rounded_z.reserve(space)?;
        if space.parity()? == Parity::Odd {
            // With D = kappa T⁻¹ H, the inverse of 1 - D_oe D_eo is 1 + D_oe (1 - D_eo D_oe)⁻¹ D_eo.
            let FineOperator { in_f32, in_fixed16 } = self.fine.operator;
            let kappa = in_f32.stencil.kappa();
            rounded_z.set(r)?;
            let mut even_r = rounded_r.into_opposite()?;
            in_fixed16.outer().hop_inverse(kappa, rounded_z.view(), None, &mut even_r)?;
            let mut even_z = rounded_z.into_opposite()?;
            self.below.cycle(&mut self.fine, CycleKind::Solve, even_r.view(), &mut even_z)?;
            let mut widened = self.fine.memory.in_f32.reserve(z.space().opposite())?;
            widened.set(even_z.view())?;
            return in_f32.stencil.hop_inverse(kappa, widened.view(), Some(r), z);
        }
        rounded_r.set(r)?;
        self.below.cycle(&mut self.fine, CycleKind::Solve, rounded_r.view(), &mut rounded_z)?;
        z.set(rounded_z.view())
    }
}
