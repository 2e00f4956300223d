//! One run of flexible GCR on `S x = r`, in `f32`, for each source of a batch.
//!
//! ```text
//! z ≈ S⁻¹ r      w = S z      q = w, orthonormalised against the earlier w      r -= (q† r) q
//! ```
//!
//! The q are never formed. The host keeps them as combinations of the w, so a step reads its vectors
//! twice and waits once, and x is the same combination of the z at the end.

use num_complex::Complex;
use twisted_clover_kernels::{
    variant::Storage,
    vector::{
        gcr::{MAX_STEPS, OverlapArgs, SpanArgs},
        table,
    },
};

use crate::{
    base::{error::Result, geometry::divisor, precision::narrowed},
    device::launch::Call,
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    krylov::gram::Orthonormal,
    lattice::reduction::Sums,
    operator::linear::LinearOperator,
};

/// A w with less than this part of its squared norm new is mostly rounding.
const DEPENDENT: f64 = 1e-6;

/// S, with an approximate inverse that may differ from one call to the next.
pub(crate) trait Preconditioned: LinearOperator {
    /// `z ≈ S⁻¹ r`.
    fn precondition(&mut self, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()>;
}

/// When a source's run ends.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    /// Once `|r|²` has fallen by this factor.
    pub(crate) ratio: f64,
    /// Or after this many steps, which may be none.
    pub(crate) steps: usize,
}

/// How far a source has come.
#[derive(Default)]
pub(crate) struct Run {
    pub(crate) steps: usize,
    /// `|r|²` over its first value.
    pub(crate) ratio: f64,
    first_norm_squared: f64,
    is_running: bool,
    orthonormal: Orthonormal,
    /// x as a combination of the z.
    solution: Vec<Complex<f64>>,
}

impl Run {
    /// Takes a step from `[r† w, w_0† w, …, w† w, r† r]`, and gives its change to r as a combination of
    /// the w if there is to be another.
    fn step(&mut self, overlaps: &[Complex<f64>], goal: Goal) -> Option<Vec<Complex<f64>>> {
        let [r_dot_w, gram @ .., r_squared] = overlaps else { return None };
        if self.steps == 0 {
            self.first_norm_squared = r_squared.re;
        }
        self.steps += 1;
        self.is_running = false;
        let q = self.orthonormal.push(gram, DEPENDENT)?;
        // r is orthogonal to the earlier w already.
        let alpha = q.last()? * r_dot_w.conj();
        self.solution.push(Complex::ZERO);
        self.solution.iter_mut().zip(q).for_each(|(x, q)| *x += alpha * q);
        self.ratio = (r_squared.re - alpha.norm_sqr()) / self.first_norm_squared;
        self.is_running = self.ratio > goal.ratio && self.steps < goal.steps;
        self.is_running.then(|| q.iter().map(|q| -alpha * q).collect())
    }
}

/// The memory of a [`Gcr`], kept from one run to the next.
#[derive(Default)]
pub(crate) struct GcrMemory {
    images: Workspace,
    directions: Workspace,
    sums: Sums,
}

pub(crate) struct Gcr<'a> {
    /// The r of every source, then their w of each step.
    images: ViewMut<'a>,
    /// Their z of each step.
    directions: ViewMut<'a>,
    sums: &'a mut Sums,
    sources: usize,
}

impl<'a> Gcr<'a> {
    /// With room for `steps` steps, at most [`MAX_STEPS`], on fields like `space`.
    pub(crate) fn new(memory: &'a mut GcrMemory, space: Space<'_>, steps: usize) -> Result<Self> {
        let space = space.stored_as(Storage::F32);
        let sources = space.shape.sources;
        let steps = steps.min(MAX_STEPS);
        Ok(Self {
            images: memory.images.reserve(space.batch((steps + 1) * sources))?,
            directions: memory.directions.reserve(space.batch(steps * sources))?,
            sums: &mut memory.sums,
            sources,
        })
    }

    /// Where the right-hand sides go before a run, which overwrites them.
    pub(crate) fn residuals(&mut self) -> Result<ViewMut<'_>> {
        self.images.sources(0..self.sources)
    }

    /// Iterates until every source has reached its goal. Each takes the steps that it would alone.
    pub(crate) fn run(
        &mut self,
        operator: &mut dyn Preconditioned,
        goals: &[Goal],
    ) -> Result<Vec<Run>> {
        let ranks = self.images.space().lattice.ranks();
        ranks.in_lockstep("GCR", || self.iterate(operator, goals))
    }

    fn iterate(&mut self, operator: &mut dyn Preconditioned, goals: &[Goal]) -> Result<Vec<Run>> {
        let sources = self.sources;
        let start = |goal: &Goal| Run { ratio: 1.0, is_running: goal.steps > 0, ..Run::default() };
        let mut runs: Vec<_> = goals.iter().map(start).collect();
        let mut steps = 0;
        while runs.iter().any(|run| run.is_running) {
            let newest = steps * sources..(steps + 1) * sources;
            let [r, mut images] = self.images.split_sources(sources)?;
            let mut z = self.directions.sources(newest.clone())?;
            operator.precondition(r.view(), &mut z)?;
            operator.apply(z.view(), &mut images.sources(newest)?)?;
            steps += 1;

            let overlaps = self.overlaps(steps)?;
            let [mut r, images] = self.images.split_sources(sources)?;
            for (source, run) in runs.iter_mut().enumerate().filter(|(_, run)| run.is_running) {
                let own: Vec<_> = overlaps.iter().copied().skip(source).step_by(sources).collect();
                if let Some(change) = run.step(&own, goals[source]) {
                    let images = images.view().every(source, sources, steps)?;
                    span(&change, images, &mut r.source(source)?, true)?;
                }
            }
        }
        Ok(runs)
    }

    /// Writes the x of a source's run.
    pub(crate) fn solution(&self, source: usize, run: &Run, x: &mut ViewMut<'_>) -> Result<()> {
        let directions = self.directions.view().every(source, self.sources, run.solution.len())?;
        span(&run.solution, directions, x, false)
    }

    fn overlaps(&mut self, steps: usize) -> Result<Vec<Complex<f64>>> {
        let vectors = self.images.view().sources(0..(steps + 1) * self.sources)?;
        let space = vectors.space();
        let args = OverlapArgs {
            vectors: vectors.tiles(),
            sources: divisor(self.sources as u32),
            steps: steps as u32,
        };
        let grid = space.batch((steps + 2) * self.sources).grid();
        let over = space.lattice.summing();
        let call = self.sums.collect(Call::new(table::gcr_overlaps(), grid, args)?, over)?;
        // SAFETY: the vectors cover the grid but for its last members, which read the first again.
        unsafe { call.run(over.device) }?;
        Ok(bytemuck::cast_slice(&self.sums.read(over)?).to_vec())
    }
}

/// `output = Σ coefficient vector`, or that added to `output`.
fn span(
    coefficients: &[Complex<f64>],
    vectors: View<'_>,
    output: &mut ViewMut<'_>,
    adds: bool,
) -> Result<()> {
    let space = output.space().batch(1).stored_as(Storage::F32);
    let mut args = SpanArgs {
        vectors: vectors.tiles_in("vectors", space.batch(coefficients.len()))?,
        count: coefficients.len() as u32,
        coefficients: Default::default(),
        output: output.tiles_in("output", space)?,
        adds,
    };
    for (narrow, &wide) in args.coefficients.iter_mut().zip(coefficients) {
        *narrow = narrowed(wide);
    }
    // SAFETY: the fields cover the grid.
    unsafe { Call::new(table::gcr_span(), space.grid(), args)?.run(space.lattice.device()) }
}
