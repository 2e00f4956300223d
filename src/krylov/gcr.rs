//! One run of flexible GCR on `S x = r`, in `f32`, for each source of a batch.
//!
//! ```text
//! z ≈ S⁻¹ r      w = S z      q = w, orthonormalised against the earlier w      r -= (q† r) q
//! ```
//!
//! The q are never formed. The host keeps them as combinations of the w, so a step reads its vectors
//! twice and waits once, and x is the same combination of the z. Once its memory is full it adds that to
//! x, and forgets the w. It keeps r at a norm of 1, for a preconditioner with little range.
//!
//! If r is mostly low modes, z is far larger than r, and so may be the image of its rounding. A step that
//! minimises the residual then hardly moves. A *rising step* makes the new residual orthogonal to r
//! instead. That residual is larger, but it is mostly high modes, which later steps remove as usual.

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

/// The fall of `|r|²` in one step comes from a difference, which is rounding below this part.
const LEAST_FALL: f64 = 1e-6;

/// A rising step is the better one if even it would leave this part of `|r|²`.
const LEAST_RISING_RATIO: f64 = 0.5;
/// A w with less than this part of r in it shows a poor preconditioner, and not its rounding.
const LEAST_OVERLAP: f64 = 0.5;

/// S, with an approximate inverse that may differ from one call to the next.
pub(crate) trait Preconditioned: LinearOperator {
    /// Tells an S that differs from source to source which of a solve's make up the next batches.
    fn select(&mut self, _sources: &[usize]) -> Result<()> {
        Ok(())
    }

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
    /// Whether the first step may be a rising one, which is then the last too.
    pub(crate) may_rise: bool,
}

impl Goal {
    pub(crate) const fn new(ratio: f64, steps: usize) -> Self {
        Self { ratio, steps, may_rise: false }
    }
}

/// How far a source has come.
#[derive(Default)]
pub(crate) struct Run {
    pub(crate) steps: usize,
    /// `|r|²` over its first value.
    pub(crate) ratio: f64,
    /// Whether it was one rising step.
    pub(crate) has_risen: bool,
    first_norm_squared: f64,
    /// The true r over the stored one.
    scale: f64,
    is_running: bool,
    orthonormal: Orthonormal,
    /// What x still lacks, as a combination of the z.
    correction: Vec<Complex<f64>>,
}

/// `r = old_weight r + Σ coefficient w`.
struct ResidualUpdate {
    old_weight: f64,
    coefficients: Vec<Complex<f64>>,
}

impl Run {
    /// Takes a step from `[r† w, w_0† w, …, w† w, r† r]`, and gives its change to r if there is to be
    /// another.
    fn step(&mut self, overlaps: &[Complex<f64>], goal: Goal) -> Option<ResidualUpdate> {
        let [r_dot_w, gram @ .., r_squared] = overlaps else { return None };
        if self.steps == 0 {
            self.first_norm_squared = r_squared.re;
        }
        self.steps += 1;
        self.is_running = false;
        if let [w_squared] = gram
            && self.steps == 1
            && goal.may_rise
            && self.rise(r_dot_w / r_squared.re, w_squared.re / r_squared.re)
        {
            return None;
        }
        let q = self.orthonormal.push(gram, DEPENDENT)?;
        // r is orthogonal to the earlier w already.
        let alpha = q.last()? * r_dot_w.conj();
        self.correction.push(Complex::ZERO);
        self.correction.iter_mut().zip(q).for_each(|(x, q)| *x += self.scale * alpha * q);
        let left = r_squared.re - alpha.norm_sqr();
        self.ratio = self.scale.powi(2) * left / self.first_norm_squared;
        self.is_running = self.ratio > goal.ratio && self.steps < goal.steps;
        let norm = left.max(LEAST_FALL * r_squared.re).sqrt();
        self.scale *= norm;
        let coefficients = q.iter().map(|q| -alpha * q / norm).collect();
        self.is_running.then_some(ResidualUpdate { old_weight: norm.recip(), coefficients })
    }

    /// Takes a rising step if that is the better one, and says so. Both arguments are over `r† r`.
    fn rise(&mut self, r_dot_w: Complex<f64>, w_squared: f64) -> bool {
        let ratio = w_squared / r_dot_w.norm_sqr() - 1.0;
        self.has_risen = ratio > LEAST_RISING_RATIO && r_dot_w.norm() > LEAST_OVERLAP;
        if self.has_risen {
            self.correction.push(r_dot_w.inv());
            self.ratio = ratio;
        }
        self.has_risen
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
    /// The steps that it has room for.
    window: usize,
}

impl<'a> Gcr<'a> {
    /// With room for `steps` steps at a time, at most [`MAX_STEPS`], on fields like `space`.
    pub(crate) fn new(memory: &'a mut GcrMemory, space: Space<'_>, steps: usize) -> Result<Self> {
        let space = space.stored_as(Storage::F32);
        let sources = space.shape.sources;
        let steps = steps.min(MAX_STEPS);
        Ok(Self {
            images: memory.images.reserve(space.batch((steps + 1) * sources))?,
            directions: memory.directions.reserve(space.batch(steps * sources))?,
            sums: &mut memory.sums,
            sources,
            window: steps,
        })
    }

    /// Where the right-hand sides go before a run, which overwrites them.
    pub(crate) fn residuals(&mut self) -> Result<ViewMut<'_>> {
        self.images.sources(0..self.sources)
    }

    /// Iterates until every source has reached its goal, and writes x. Each takes the steps that it
    /// would alone.
    pub(crate) fn run(
        &mut self,
        operator: &mut dyn Preconditioned,
        goals: &[Goal],
        x: &mut ViewMut<'_>,
    ) -> Result<Vec<Run>> {
        let start = |goal: &Goal| Run {
            ratio: 1.0,
            scale: 1.0,
            is_running: goal.steps > 0,
            ..Run::default()
        };
        let mut runs: Vec<_> = goals.iter().map(start).collect();
        let are_running = |runs: &[Run]| runs.iter().any(|run| run.is_running);
        self.images.space().lattice.ranks().in_lockstep("GCR", || {
            let mut old_weight = 0.0;
            while old_weight == 0.0 || are_running(&runs) {
                for step in 0..self.window {
                    if are_running(&runs) {
                        self.step(step, operator, goals, &mut runs)?;
                    }
                }
                self.correct(old_weight, &mut runs, x)?;
                old_weight = 1.0;
            }
            Ok(())
        })?;
        Ok(runs)
    }

    fn step(
        &mut self,
        step: usize,
        operator: &mut dyn Preconditioned,
        goals: &[Goal],
        runs: &mut [Run],
    ) -> Result<()> {
        let sources = self.sources;
        let newest = step * sources..(step + 1) * sources;
        let [r, mut images] = self.images.split_sources(sources)?;
        let mut z = self.directions.sources(newest.clone())?;
        operator.precondition(r.view(), &mut z)?;
        operator.apply(z.view(), &mut images.sources(newest)?)?;

        let overlaps = self.overlaps(step + 1)?;
        let [mut r, images] = self.images.split_sources(sources)?;
        for (source, run) in runs.iter_mut().enumerate().filter(|(_, run)| run.is_running) {
            let own: Vec<_> = overlaps.iter().copied().skip(source).step_by(sources).collect();
            if let Some(ResidualUpdate { old_weight, coefficients }) = run.step(&own, goals[source])
            {
                let images = images.view().every(source, sources, step + 1)?;
                span(&coefficients, images, old_weight, &mut r.source(source)?)?;
            }
        }
        Ok(())
    }

    /// Adds to `old_weight x` what the steps in memory have found, and forgets them.
    fn correct(&self, old_weight: f64, runs: &mut [Run], x: &mut ViewMut<'_>) -> Result<()> {
        for (source, run) in runs.iter_mut().enumerate() {
            run.orthonormal = Orthonormal::default();
            let correction = std::mem::take(&mut run.correction);
            if old_weight == 0.0 || !correction.is_empty() {
                let directions =
                    self.directions.view().every(source, self.sources, correction.len())?;
                span(&correction, directions, old_weight, &mut x.source(source)?)?;
            }
        }
        Ok(())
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

/// `output = old_weight output + Σ coefficient vector`.
fn span(
    coefficients: &[Complex<f64>],
    vectors: View<'_>,
    old_weight: f64,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let space = output.space().batch(1).stored_as(Storage::F32);
    let mut args = SpanArgs {
        vectors: vectors.tiles_in("vectors", space.batch(coefficients.len()))?,
        count: coefficients.len() as u32,
        coefficients: Default::default(),
        output: output.tiles_in("output", space)?,
        old_weight: old_weight as f32,
    };
    for (narrow, &wide) in args.coefficients.iter_mut().zip(coefficients) {
        *narrow = narrowed(wide);
    }
    // SAFETY: the fields cover the grid.
    unsafe { Call::new(table::gcr_span(), space.grid(), args)?.run(space.lattice.device()) }
}
