//! The scalars of conjugate gradients on `S† S`, kept on the device so that the host can queue many
//! iterations without waiting. Each source of a batch runs and pauses on its own.

use core::{marker::PhantomData, ops::Range};

use bytemuck::{Pod, Zeroable};
use twisted_clover_site::{Complex, Real, complex::VectorOps, format::Format, spinor::Spinor};

use crate::{
    launch::{Body, Sum, Thread},
    layout::{
        Sink, Source,
        tiles::{Tiled, Tiles},
    },
};

/// The most vectors w in a source's preconditioner.
pub const MAX_MODES: usize = 8;

/// The state of one source, where r is the residual of `S† S`, `z = r + Σ w w† r` the same
/// preconditioned, and p the search direction. All zeros is a paused source.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct CgState {
    /// `r† z`.
    pub rho: f64,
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
    /// How many w there are.
    pub modes: u64,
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
        unsafe { self.state(source).rho / *self.curvatures.add(source as usize) }
    }
}

/// The arguments of the kernels that end an iteration.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct UpdateArgs {
    /// The scalars.
    pub cg: CgArgs,
    /// `w† r`, with room for [`MAX_MODES`] for each source.
    pub overlaps: *const Complex<f64>,
    /// In the real type of the others: 16 bits would lose the small steps.
    pub solution: Tiles,
    /// p.
    pub direction: Tiles,
    /// r.
    pub residual: Tiles,
    /// The w, with room for [`MAX_MODES`] for each source.
    pub modes: Tiles,
}

/// Where a source's modes, and their overlaps, lie among those of the batch.
#[inline(always)]
fn modes_of(source: u32, state: &CgState) -> Range<u32> {
    let first = source * MAX_MODES as u32;
    first..first + state.modes as u32
}

/// `w† r`, with a thread for each site of each w.
pub(crate) struct Overlaps<F>(PhantomData<F>);

impl<F: Format> Body for Overlaps<F> {
    type Args = UpdateArgs;
    type Output = Sum<2>;

    #[inline(always)]
    unsafe fn run(args: &UpdateArgs, thread: Thread) -> Sum<2> {
        let source = thread.source / MAX_MODES as u32;
        // SAFETY: the launch contract.
        unsafe {
            let state = args.cg.state(source);
            if state.phase != CgState::RUNNING || !modes_of(source, state).contains(&thread.source)
            {
                return Sum([0.0; 2]);
            }
            let mode: Spinor<F::Real> = Tiled::<F>::load(&args.modes, thread);
            let overlap =
                mode.inner(&Tiled::<F>::load(&args.residual, Thread { source, ..thread }));
            Sum([overlap.re.to_f64(), overlap.im.to_f64()])
        }
    }
}

/// Finds alpha and beta, and whether to pause, with one thread for each source.
pub(crate) struct Advance;

impl Body for Advance {
    type Args = UpdateArgs;
    type Output = ();

    #[inline(always)]
    unsafe fn run(UpdateArgs { cg, overlaps, .. }: &UpdateArgs, Thread { source, .. }: Thread) {
        // SAFETY: the launch contract; only this thread touches this source.
        let (alpha, residual, state) = unsafe {
            let at = source as usize;
            (cg.alpha(source), *cg.residuals.add(at), &mut *cg.states.add(at))
        };
        if state.phase != CgState::RUNNING {
            state.phase = CgState::PAUSED;
            return;
        }
        let mut rho = residual;
        for mode in modes_of(source, state) {
            // SAFETY: the launch contract.
            rho += unsafe { *overlaps.add(mode as usize) }.norm_sqr();
        }
        state.alpha = alpha;
        state.beta = rho / state.rho;
        state.decrease += alpha * state.rho;
        state.rho = rho;
        state.peak = state.peak.max(residual);
        state.iterations += 1;
        // A NaN fails these tests, and so pauses too.
        let goes_on = residual > state.pause_ratio * state.peak
            && state.decrease < state.wanted_decrease
            && state.iterations < state.iteration_limit;
        if !goes_on {
            state.phase = CgState::PAUSING;
        }
    }
}

/// `solution += alpha p`, then `p = z + beta p`.
pub(crate) struct Update<F>(PhantomData<F>);

impl<F: Format> Body for Update<F> {
    type Args = UpdateArgs;
    type Output = ();

    #[inline(always)]
    unsafe fn run(args: &UpdateArgs, thread: Thread) {
        // SAFETY: the launch contract.
        unsafe {
            let state = *args.cg.state(thread.source);
            if state.phase == CgState::PAUSED {
                return;
            }
            let direction: Spinor<F::Real> = Tiled::<F>::load(&args.direction, thread);
            let residual: Spinor<F::Real> = Tiled::<F>::load(&args.residual, thread);
            let solution: Spinor<F::Real> = Tiled::<F::Real>::load(&args.solution, thread);
            let solution = solution.plus_scaled(Real::from_f64(state.alpha), &direction);
            Tiled::<F::Real>::store(&args.solution, thread, &solution);
            if state.phase == CgState::RUNNING {
                let mut direction = residual.plus_scaled(Real::from_f64(state.beta), &direction);
                for source in modes_of(thread.source, &state) {
                    let [overlap] = [*args.overlaps.add(source as usize)].cast();
                    let mode = Tiled::<F>::load(&args.modes, Thread { source, ..thread });
                    direction = direction.plus_times(overlap, &mode);
                }
                Tiled::<F>::store(&args.direction, thread, &direction);
            }
        }
    }
}
