//! The scalars of conjugate gradients on `S† S`, kept on the device so that the host can queue many
//! iterations without waiting. Each source of a batch runs and pauses on its own.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use twisted_clover_site::{Real, complex::VectorOps, format::Format, spinor::Spinor};

use crate::{
    launch::{Body, Thread},
    layout::{
        Sink, Source,
        tiles::{Tiled, Tiles},
    },
};

/// The state of one source, where r is the residual of `S† S` and p the search direction. All zeros
/// is a paused source.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct CgState {
    /// `|r|²`. In a pause it stays that of the last iteration but one, for the next beta.
    pub residual: f64,
    /// The largest `|r|²` since the last pause.
    pub peak: f64,
    /// Pause when `|r|²` is below this part of `peak`.
    pub pause_ratio: f64,
    /// By how much the squared residual of `S` itself has fallen since the last pause.
    pub decrease: f64,
    /// Pause when `decrease` reaches this.
    pub wanted_decrease: f64,
    /// The last step length.
    pub alpha: f64,
    /// The weight of the old direction in the new.
    pub beta: f64,
    /// Iterations so far.
    pub iterations: u64,
    /// Pause when `iterations` reaches this.
    pub iteration_limit: u64,
    /// [`Self::PAUSED`], [`Self::PAUSING`] or [`Self::RUNNING`].
    pub phase: u64,
}

impl CgState {
    /// Every kernel skips this source.
    pub const PAUSED: u64 = 0;
    /// Only its solution still takes the last step.
    pub const PAUSING: u64 = 1;
    /// It iterates.
    pub const RUNNING: u64 = 2;
}

/// The scalars of all sources.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CgArgs {
    /// One for each source; null outside CG.
    pub states: *mut CgState,
    /// `|S p|²` of each source.
    pub curvatures: *const f64,
    /// The new `|r|²` of each source.
    pub residuals: *const f64,
}

impl CgArgs {
    /// For a stencil outside CG.
    pub const NONE: Self = Self {
        states: core::ptr::null_mut(),
        curvatures: core::ptr::null(),
        residuals: core::ptr::null(),
    };

    #[inline(always)]
    unsafe fn state(&self, source: u32) -> &CgState {
        // SAFETY: the launch contract.
        unsafe { &*self.states.add(source as usize) }
    }

    #[inline(always)]
    pub(super) unsafe fn is_running(&self, source: u32) -> bool {
        // SAFETY: the launch contract.
        self.states.is_null() || unsafe { self.state(source) }.phase == CgState::RUNNING
    }

    #[inline(always)]
    pub(super) unsafe fn alpha(&self, source: u32) -> f64 {
        // SAFETY: the launch contract.
        unsafe { self.state(source).residual / *self.curvatures.add(source as usize) }
    }
}

/// Ends an iteration, with one thread for each source.
pub(crate) struct Advance;

impl Body for Advance {
    type Args = CgArgs;
    type Output = ();

    #[inline(always)]
    unsafe fn run(args: &CgArgs, Thread { source, .. }: Thread) {
        // SAFETY: the launch contract; only this thread touches this source.
        let (alpha, residual, state) = unsafe {
            let at = source as usize;
            (args.alpha(source), *args.residuals.add(at), &mut *args.states.add(at))
        };
        if state.phase != CgState::RUNNING {
            state.phase = CgState::PAUSED;
            return;
        }
        state.alpha = alpha;
        state.beta = residual / state.residual;
        state.decrease += alpha * state.residual;
        state.peak = state.peak.max(residual);
        state.iterations += 1;
        // A NaN fails these tests, and so pauses too.
        if residual > state.pause_ratio * state.peak
            && state.decrease < state.wanted_decrease
            && state.iterations < state.iteration_limit
        {
            state.residual = residual;
        } else {
            state.phase = CgState::PAUSING;
        }
    }
}

/// `solution += alpha direction`, then `direction = residual + beta direction`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct UpdateArgs {
    /// The scalars.
    pub cg: CgArgs,
    /// In the real type of the others: 16 bits would lose the small steps.
    pub solution: Tiles,
    /// p.
    pub direction: Tiles,
    /// r.
    pub residual: Tiles,
}

pub(crate) struct Update<F>(PhantomData<F>);

impl<F: Format> Body for Update<F> {
    type Args = UpdateArgs;
    type Output = ();

    #[inline(always)]
    unsafe fn run(args: &UpdateArgs, thread: Thread) {
        // SAFETY: the launch contract.
        unsafe {
            let &CgState { phase, alpha, beta, .. } = args.cg.state(thread.source);
            if phase == CgState::PAUSED {
                return;
            }
            let direction: Spinor<F::Real> = Tiled::<F>::load(&args.direction, thread);
            let residual: Spinor<F::Real> = Tiled::<F>::load(&args.residual, thread);
            let solution: Spinor<F::Real> = Tiled::<F::Real>::load(&args.solution, thread);
            let solution = solution.plus_scaled(Real::from_f64(alpha), &direction);
            Tiled::<F::Real>::store(&args.solution, thread, &solution);
            if phase == CgState::RUNNING {
                let direction = residual.plus_scaled(Real::from_f64(beta), &direction);
                Tiled::<F>::store(&args.direction, thread, &direction);
            }
        }
    }
}
