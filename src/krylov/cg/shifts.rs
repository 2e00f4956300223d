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
//!
//! No update repairs the rest of a larger shift's rounding, which is in proportion to its steps. So the
//! iterations begin in a wide precision, and narrow it as the steps shrink.

use std::ops::ControlFlow;

use twisted_clover_kernels::{
    variant::Storage,
    vector::{
        cg::CgStep,
        shifted::{MAX_DEFERRED, ShiftUpdate, ShiftedArgs, Weights},
        table,
    },
};

use crate::{
    base::{
        error::Result,
        report::{InnerPrecision, SourceReport},
    },
    device::{buffer::Buffer, launch::Call},
    field::{
        tiled::Workspace,
        view::{Space, ViewMut},
    },
    krylov::cg::iteration::Iteration,
};

/// A shift is followed this far below its squared tolerance, which leaves room for rounding.
const AIM: f64 = 0.5;
/// An iteration in `f64` costs as much as 3.3 in 16 bits, and spares each shift that needs it about 0.6
/// of its own. So it pays for this many.
const SHIFTS_THAT_PAY_FOR_F64: usize = 5;

/// The error in a larger shift's residual, over the length of its longest step in this storage.
fn rounding(storage: Storage) -> f64 {
    match storage {
        Storage::F64 => f64::EPSILON,
        Storage::F32 => 2e-7,
        _ => 1e-4,
    }
}

/// The precision in which to begin, if the smallest shift has this relative tolerance.
pub(crate) fn first_precision(shifts: &[LargerShift], tolerance: f64) -> InnerPrecision {
    let needs_f64 = |it: &&LargerShift| it.relative_tolerance * tolerance < rounding(Storage::F32);
    if shifts.iter().filter(needs_f64).count() >= SHIFTS_THAT_PAY_FOR_F64 {
        InnerPrecision::F64
    } else {
        // In 16 bits the first steps would leave the larger shifts little to keep.
        InnerPrecision::F32
    }
}

/// One of the larger shifts.
#[derive(Clone, Copy)]
pub(crate) struct LargerShift {
    /// The caller's number for it.
    pub(crate) shift: usize,
    /// σ.
    pub(crate) excess: f64,
    /// Its tolerance over that of the smallest.
    pub(crate) relative_tolerance: f64,
    /// The place of its solution.
    pub(crate) solution: usize,
}

/// How far one of the larger shifts has come.
pub(crate) struct ShiftResidual {
    /// As in [`LargerShift`].
    pub(crate) shift: usize,
    /// ζ, its residual over that of the smallest.
    pub(crate) ratio: f64,
}

/// As [`Progress`](crate::krylov::equation::Progress) for the smallest shift, with the larger ones that
/// have not converged.
pub(crate) type ShiftProgress<'a> =
    &'a mut dyn FnMut(&SourceReport, &[ShiftResidual]) -> ControlFlow<()>;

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
    /// The square of the longest among its latest steps, over `normalisation²`.
    latest_step: f64,
    /// In the same units, the squared error in its residual that more rounding would add nothing to:
    /// what it has already, or what its tolerance allows.
    tolerable_error: f64,
}

impl Follower {
    fn new(shift: LargerShift, offset: usize) -> Self {
        Self {
            shift,
            offset,
            zeta: 1.0,
            memory: 0.0,
            pending: 0.0,
            direction_squared: 0.0,
            latest_step: f64::INFINITY,
            tolerable_error: 0.0,
        }
    }

    fn take(&mut self, steps: &[CgStep], storage: Storage, units: Units) -> ShiftUpdate {
        let first_zeta = self.zeta;
        // The old offset, and then each p.
        let mut weights = [Weights::default(); MAX_DEFERRED + 1];
        weights[0].offset = std::mem::replace(&mut self.pending, 1.0);
        self.latest_step = 0.0;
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
            self.latest_step = self.latest_step.max(step);
            self.direction_squared = r_squared + (beta * ratio).powi(2) * self.direction_squared;
        }
        let allowed = self.target(units) / units.normalisation.powi(2);
        self.tolerable_error = self.tolerable_error.max(allowed).max(self.error_in(storage));
        let [of_offset, of_directions @ ..] = weights;
        ShiftUpdate {
            solution: self.shift.solution as u32,
            offset: self.offset as u32,
            unit: first_zeta / units.normalisation / units.scale,
            of_offset,
            of_directions,
        }
    }

    fn target(&self, units: Units) -> f64 {
        AIM * self.shift.relative_tolerance.powi(2) * units.target
    }

    /// The squared error that steps like the latest leave in its residual.
    fn error_in(&self, storage: Storage) -> f64 {
        rounding(storage).powi(2) * self.latest_step
    }

    fn has_converged(&self, r_squared: f64, units: Units) -> bool {
        self.zeta.powi(2) * r_squared <= self.target(units)
    }
}

/// The memory of [`LargerShifts`], kept from one solve to the next.
#[derive(Default)]
pub(crate) struct ShiftMemory {
    /// For the first precision, and for `f32` after `f64`.
    offsets: [Workspace; 2],
    directions: Workspace,
    updates: Option<Buffer>,
}

/// The larger shifts of one source that have not yet converged.
pub(crate) struct LargerShifts<'a> {
    followers: Vec<Follower>,
    solutions: ViewMut<'a>,
    offsets: ViewMut<'a>,
    /// Where the offsets go when the iterations leave `f64`.
    narrow_offsets: Option<ViewMut<'a>>,
    /// Their storage changes with that of the iterations.
    directions: &'a mut Workspace,
    updates: &'a Buffer,
    normalisation: f64,
}

impl<'a> LargerShifts<'a> {
    /// For iterations that begin in `storage`, and may go on down to `narrowest`. It zeroes their solutions.
    pub(crate) fn new(
        shifts: &[LargerShift],
        mut solutions: ViewMut<'a>,
        storage: Storage,
        narrowest: Storage,
        ShiftMemory { offsets: [offsets, narrow], directions, updates }: &'a mut ShiftMemory,
    ) -> Result<Self> {
        let space = solutions.space().stored_as(storage);
        directions.reserve(space.batch(MAX_DEFERRED))?;
        let count = shifts.len().max(1);
        let mut offsets = offsets.reserve(space.stored_as(storage.arithmetic()).batch(count))?;
        offsets.set_zero()?;
        let updates = space.lattice.reserve(updates, count * size_of::<ShiftUpdate>())?;
        shifts.iter().try_for_each(|shift| solutions.source(shift.solution)?.set_zero())?;
        let followers = shifts.iter().enumerate().map(|(k, &it)| Follower::new(it, k)).collect();
        let narrow_offsets = (storage.arithmetic() != narrowest.arithmetic())
            .then(|| narrow.reserve(offsets.space().stored_as(Storage::F32)))
            .transpose()?;
        Ok(Self {
            followers,
            solutions,
            offsets,
            narrow_offsets,
            directions,
            updates,
            normalisation: 1.0,
        })
    }

    pub(super) fn are_done(&self) -> bool {
        self.followers.is_empty()
    }

    pub(super) fn residuals(&self) -> Vec<ShiftResidual> {
        let residual = |it: &Follower| ShiftResidual { shift: it.shift.shift, ratio: it.zeta };
        self.followers.iter().map(residual).collect()
    }

    /// Leaves each to be solved on its own from here.
    pub(super) fn give_up(&mut self) {
        self.followers.clear();
    }

    /// Whether the iterations had better go on in this precision than in the next wider one.
    pub(super) fn can_narrow_to(&self, precision: InnerPrecision) -> bool {
        let needs_wider = |it: &&Follower| it.error_in(precision.storage()) > it.tolerable_error;
        // `f32` costs little more than 16 bits, and so pays for a single shift.
        let shifts_that_pay =
            if precision == InnerPrecision::F32 { SHIFTS_THAT_PAY_FOR_F64 } else { 1 };
        self.followers.iter().filter(needs_wider).count() < shifts_that_pay
    }

    /// Iterates from one reliable update to the next.
    pub(super) fn follow(&mut self, iteration: &mut Iteration<'_>, units: Units) -> Result<()> {
        if iteration.space().storage != Storage::F64
            && let Some(mut narrow) = self.narrow_offsets.take()
        {
            narrow.set(self.offsets.view())?;
            self.offsets = narrow;
        }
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
            let mut directions = self.directions.reserve(iteration.space().batch(MAX_DEFERRED))?;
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
        let take = |it: &mut Follower| it.take(steps, space.storage, units);
        let updates: Vec<_> = self.followers.iter_mut().map(take).collect();
        self.updates.write(&updates)?;
        let shifts = self.offsets.space().shape.sources;
        let offsets_space = space.stored_as(space.storage.arithmetic()).batch(shifts);
        let args = ShiftedArgs {
            updates: self.updates.start(),
            directions: self.directions.reserve(space.batch(MAX_DEFERRED))?.tiles(),
            steps: steps.len() as u32,
            offsets: self.offsets.tiles_in("offsets", offsets_space)?,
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
