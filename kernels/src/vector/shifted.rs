//! Several steps of multi-shift CG at once, for all larger shifts.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use twisted_clover_site::{Real, complex::VectorOps, format::Format, spinor::Spinor};

use crate::{
    launch::{Body, Thread},
    layout::{
        Load, Store,
        tiles::{Tiled, Tiles},
    },
};

/// The most steps that are taken at once.
pub const MAX_DEFERRED: usize = 8;

/// What a vector adds to a shift's solution, and to its offset.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Weights {
    /// To the solution, in [`ShiftUpdate::unit`].
    pub solution: f64,
    /// To the new offset.
    pub offset: f64,
}

/// The steps of one shift. Its *offset* is its own search direction minus that of the smallest shift.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ShiftUpdate {
    /// Which of the solutions is its own.
    pub solution: u32,
    /// Which of the offsets is its own.
    pub offset: u32,
    /// The last factor of the change to its solution, which may be beyond the range of `f32`.
    pub unit: f64,
    /// The weights of its old offset.
    pub of_offset: Weights,
    /// The weights of each search direction.
    pub of_directions: [Weights; MAX_DEFERRED],
}

/// The arguments of the update.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ShiftedArgs {
    /// One for each member of the grid.
    pub updates: *const ShiftUpdate,
    /// The search directions of the smallest shift.
    pub directions: Tiles,
    /// How many there are.
    pub steps: u32,
    /// In the real type of the directions.
    pub offsets: Tiles,
    /// In `f64`.
    pub solutions: Tiles,
}

/// A thread takes one site of one shift. The shifts share the directions in the cache.
pub(crate) struct UpdateShifts<F>(PhantomData<F>);

impl<F: Format> Body for UpdateShifts<F> {
    type Args = ShiftedArgs;
    type Output = ();

    #[inline(always)]
    unsafe fn run(args: &ShiftedArgs, thread: Thread) {
        let of = |member| Thread { member, ..thread };
        // SAFETY: `steps` is at most `MAX_DEFERRED`, and no two updates share a solution or offset.
        unsafe {
            let update = &*args.updates.add(thread.member as usize);
            let old: Spinor<F::Real> = Tiled::<F::Real>::load(&args.offsets, of(update.offset));
            let mut change = old.scaled(Real::from_f64(update.of_offset.solution));
            let mut offset = old.scaled(Real::from_f64(update.of_offset.offset));
            for step in 0..args.steps {
                let weights = *update.of_directions.get_unchecked(step as usize);
                let direction = Tiled::<F>::load(&args.directions, of(step));
                change = change.plus_scaled(Real::from_f64(weights.solution), &direction);
                offset = offset.plus_scaled(Real::from_f64(weights.offset), &direction);
            }
            Tiled::<F::Real>::store(&args.offsets, of(update.offset), &offset);

            let solution: Spinor<f64> = Tiled::<f64>::load(&args.solutions, of(update.solution));
            let solution = solution.plus_scaled(update.unit, &change.cast());
            Tiled::<f64>::store(&args.solutions, of(update.solution), &solution);
        }
    }
}
