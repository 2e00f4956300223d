//! Multi-shift CG, after Jegerlehner (hep-lat/9612014): the larger shifts, which follow the iterations
//! on the smallest.
//!
//! For a shift larger by σ the residual is `ζ r`, and the search direction `ζ (p + o)`. A prime marks
//! the step before:
//!
//! ```text
//! u = σ α + (α β' / α') u' / (1 + u')      ζ ← ζ / (1 + u)
//! x += α ζ (p + o)                         o ← β (o - u p) / (1 + u)
//! ```
//!
//! Built from the very p that the smallest shift used, and not from its r, a near shift shares what the
//! reliable updates repair. The p of several steps are kept, and all shifts take them in one pass.

use twisted_clover_kernels::vector::{
    cg::CgStep,
    shifted::{MAX_DEFERRED, ShiftUpdate, ShiftedArgs, Weights},
    table,
};

use crate::{
    base::error::Result,
    device::{buffer::Buffer, launch::Call},
    field::{
        tiled::{Field, Workspace},
        view::{Space, ViewMut},
    },
    krylov::cg::iteration::Iteration,
};

/// A shift is followed this far below its squared tolerance, which leaves room for rounding.
const AIM: f64 = 0.5;
/// A step's rounding error is in proportion to its length. So 16 bits add no more to it than `f32` has
/// once the squared steps have shrunk by this factor.
const SHORT_STEP: f64 = 4e-6;

/// One of the larger shifts.
#[derive(Clone, Copy)]
pub(crate) struct LargerShift {
    /// σ.
    pub(crate) excess: f64,
    /// Its tolerance over that of the smallest.
    pub(crate) relative_tolerance: f64,
    /// The place of its solution, which must be zero.
    pub(crate) solution: usize,
}

/// What the iterations' fields mean, from one reliable update to the next.
#[derive(Clone, Copy)]
pub(super) struct Units {
    /// The fields are those in `f64` times these two.
    pub(super) scale: f64,
    pub(super) normalisation: f64,
    /// The `|r|²` that meets the tolerance of the smallest shift.
    pub(super) target: f64,
    /// Whether the search direction has been dropped.
    pub(super) is_restart: bool,
}

/// The recurrences of one shift.
struct Follower {
    shift: LargerShift,
    offset: usize,
    zeta: f64,
    /// `(β / α) u / (1 + u)` of the last step.
    memory: f64,
    /// What the stored offset must yet be multiplied by.
    pending: f64,
    /// `|p + o|²`.
    direction_squared: f64,
    /// The squares of its longest step, and of the longest among the latest, over `normalisation²`.
    longest: f64,
    latest: f64,
}

impl Follower {
    fn new(shift: LargerShift, offset: usize) -> Self {
        let [memory, pending, direction_squared, longest, latest] = [0.0; 5];
        Self { shift, offset, zeta: 1.0, memory, pending, direction_squared, longest, latest }
    }

    fn take(&mut self, steps: &[CgStep], units: Units) -> ShiftUpdate {
        let first_zeta = self.zeta;
        // The old offset, and then each p.
        let mut weights = [Weights::default(); MAX_DEFERRED + 1];
        weights[0].offset = std::mem::replace(&mut self.pending, 1.0);
        self.latest = 0.0;
        for (k, &CgStep { alpha, beta, r_squared }) in steps.iter().enumerate() {
            let u = alpha * (self.shift.excess + self.memory);
            let ratio = (1.0 + u).recip();
            self.zeta *= ratio;
            self.memory = beta / alpha * u * ratio;
            let length = alpha * self.zeta / first_zeta;
            for earlier in &mut weights[..=k] {
                earlier.solution += length * earlier.offset;
                earlier.offset *= beta * ratio;
            }
            weights[k + 1] = Weights { solution: length, offset: -beta * u * ratio };

            let step = (alpha * self.zeta / units.normalisation).powi(2) * self.direction_squared;
            self.latest = self.latest.max(step);
            self.direction_squared = r_squared + (beta * ratio).powi(2) * self.direction_squared;
        }
        self.longest = self.longest.max(self.latest);
        let [of_offset, of_directions @ ..] = weights;
        ShiftUpdate {
            solution: self.shift.solution as u32,
            offset: self.offset as u32,
            unit: first_zeta / units.normalisation / units.scale,
            of_offset,
            of_directions,
        }
    }

    fn has_converged(&self, r_squared: f64, units: Units) -> bool {
        self.zeta.powi(2) * r_squared <= AIM * self.shift.relative_tolerance.powi(2) * units.target
    }
}

/// The memory of [`LargerShifts`].
pub(crate) struct ShiftMemory {
    offsets: Field,
    directions: Workspace,
    updates: Buffer,
}

impl ShiftMemory {
    /// For this many larger shifts, and iterations that begin on the fields of `space`.
    pub(crate) fn new(space: Space<'_>, shifts: usize) -> Result<Self> {
        let mut directions = Workspace::default();
        directions.reserve(space.batch(MAX_DEFERRED))?;
        Ok(Self {
            offsets: Field::zeros(space.stored_as(space.storage.arithmetic()).batch(shifts))?,
            directions,
            updates: space.lattice.upload(&vec![ShiftUpdate::default(); shifts])?,
        })
    }
}

/// Those that have not yet converged, for one source.
pub(crate) struct LargerShifts<'a> {
    followers: Vec<Follower>,
    solutions: ViewMut<'a>,
    memory: &'a mut ShiftMemory,
    normalisation: f64,
}

impl<'a> LargerShifts<'a> {
    pub(crate) fn new(
        shifts: &[LargerShift],
        solutions: ViewMut<'a>,
        memory: &'a mut ShiftMemory,
    ) -> Result<Self> {
        memory.offsets.view_mut().set_zero()?;
        let followers = shifts.iter().enumerate().map(|(k, &shift)| Follower::new(shift, k));
        Ok(Self { followers: followers.collect(), solutions, memory, normalisation: 1.0 })
    }

    pub(super) fn are_done(&self) -> bool {
        self.followers.is_empty()
    }

    /// Leaves each to be solved on its own from here.
    pub(super) fn give_up(&mut self) {
        self.followers.clear();
    }

    /// Whether 16 bits are enough for the rest of their way.
    pub(super) fn take_short_steps(&self) -> bool {
        self.followers.iter().all(|it| it.longest > 0.0 && it.latest <= SHORT_STEP * it.longest)
    }

    /// Iterates from one reliable update to the next.
    pub(super) fn follow(&mut self, iteration: &mut Iteration<'_>, units: Units) -> Result<()> {
        let growth = units.normalisation / self.normalisation;
        self.normalisation = units.normalisation;
        for follower in &mut self.followers {
            if units.is_restart {
                follower.memory = 0.0;
                follower.pending = 0.0;
                follower.direction_squared = 1.0;
            } else {
                follower.pending *= growth;
                follower.direction_squared *= growth.powi(2);
            }
        }
        while !iteration.has_paused(0) && !self.are_done() {
            let mut directions =
                self.memory.directions.reserve(iteration.space().batch(MAX_DEFERRED))?;
            let steps = iteration.run_logged(Some(&mut directions))?;
            self.take(iteration.space(), &steps, units)?;
        }
        if iteration.has_paused(0) { Ok(()) } else { iteration.run() }
    }

    fn take(&mut self, space: Space<'_>, steps: &[CgStep], units: Units) -> Result<()> {
        let Some(last) = steps.last().filter(|_| steps.iter().all(CgStep::is_sound)) else {
            self.give_up();
            return Ok(());
        };
        let updates: Vec<_> = self.followers.iter_mut().map(|it| it.take(steps, units)).collect();
        let ShiftMemory { offsets, directions, updates: on_device } = self.memory;
        on_device.write(&updates)?;
        let shifts = offsets.view().space().shape.sources;
        let offsets_space = space.stored_as(space.storage.arithmetic()).batch(shifts);
        let args = ShiftedArgs {
            updates: on_device.start(),
            directions: directions.reserve(space.batch(MAX_DEFERRED))?.tiles(),
            steps: steps.len() as u32,
            offsets: offsets.view().tiles_in("offsets", offsets_space)?,
            solutions: self.solutions.tiles(),
        };
        let grid = space.batch(updates.len()).grid();
        // SAFETY: the fields cover the grid, and each shift has its own solution and offset.
        unsafe {
            Call::new(table::update_shifts(space.storage), grid, args)?.run(space.lattice.device())
        }?;
        self.followers.retain(|follower| !follower.has_converged(last.r_squared, units));
        Ok(())
    }
}
