//! The scalars of conjugate gradients on `S† S`, kept on the device so that the host can queue many
//! iterations without waiting. Each source of a batch runs and pauses on its own.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};
use twisted_clover_site::{Complex, Real, complex::VectorOps, format::Format, spinor::Spinor};

use crate::{
    launch::{Sum, Thread},
    layout::{
        Load, Store,
        tiles::{Tiled, Tiles},
    },
    ranks::exact_sum::Totals,
};

/// The most vectors w in a source's preconditioner.
pub const MAX_MODES: usize = 8;

/// The state of one source, where r is the residual of `S† S`, `z = r + Σ w w† r` the same
/// preconditioned, and p the search direction. All zeros is a paused source.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct CgState {
    /// `r† z`.
    pub r_dot_z: f64,
    /// The largest `|r|²` since the last reliable update.
    pub peak: f64,
    /// Pause when `|r|²` is below this part of `peak`.
    pub delta_squared: f64,
    /// By how much the squared residual of `S` itself has fallen since the last reliable update.
    pub decrease: f64,
    /// Pause when `decrease` reaches this.
    pub wanted_decrease: f64,
    /// Pause when `|r|²` is down to this.
    pub wanted_r_squared: f64,
    /// The step length, `r† z / |S p|²`.
    pub alpha: f64,
    /// The weight of the old direction in the new.
    pub beta: f64,
    /// How many w there are.
    pub modes: u64,
    /// Iterations so far.
    pub iterations: u64,
    /// Pause when `iterations` reaches this.
    pub iteration_limit: u64,
    /// 1 while it iterates, and 0 once it has paused.
    pub is_running: u32,
    /// 1 if the solution takes this iteration's step, as it still does when it pauses.
    pub takes_step: u32,
}

/// What one iteration did.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct CgStep {
    /// As [`CgState::alpha`].
    pub alpha: f64,
    /// As [`CgState::beta`].
    pub beta: f64,
    /// `|r|²` afterwards.
    pub r_squared: f64,
}

impl CgStep {
    /// Whether nothing in it has overflowed or underflowed.
    pub fn is_sound(&self) -> bool {
        self.alpha.is_normal() && self.beta.is_finite()
    }
}

/// The arguments of the kernels here.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CgArgs {
    /// One for each source.
    pub states: *mut CgState,
    /// `|S p|²` of each source.
    pub p_ap: Totals,
    /// The new `|r|²` of each source.
    pub r_squared: Totals,
    /// `w† r`, with room for [`MAX_MODES`] for each source.
    pub overlaps: *const Complex<f64>,
    /// In the real type of the others: 16 bits would lose the small steps. It may be [`Tiles::NONE`].
    pub solution: Tiles,
    /// p.
    pub direction: Tiles,
    /// r.
    pub residual: Tiles,
    /// The w, with room for [`MAX_MODES`] for each source.
    pub modes: Tiles,
    /// Where a batch of one source notes this step, or null.
    pub log: *mut CgStep,
    /// Where such a batch keeps the p of this step, or [`Tiles::NONE`].
    pub kept: Tiles,
}

impl CgArgs {
    #[inline(always)]
    fn state(&self, source: u32) -> *mut CgState {
        self.states.wrapping_add(source as usize)
    }
}

/// Where a source's modes, and their overlaps, lie among those of the batch.
#[inline(always)]
fn modes_of(source: u32, state: &CgState) -> Range<u32> {
    let first = source * MAX_MODES as u32;
    first..first + state.modes as u32
}

/// `w† r`, with a thread for each site of each w.
#[inline(always)]
pub(crate) unsafe fn overlaps<F: Format>(args: &CgArgs, thread: Thread) -> Sum<2> {
    let source = thread.member / MAX_MODES as u32;
    // SAFETY: the grid has `MAX_MODES` members for each state, and nothing is written.
    unsafe {
        let state = &*args.state(source);
        if state.is_running == 0 || !modes_of(source, state).contains(&thread.member) {
            return Sum([0.0; 2]);
        }
        let mode: Spinor<F::Real> = Tiled::<F>::load(&args.modes, thread);
        let overlap =
            mode.inner(&Tiled::<F>::load(&args.residual, Thread { member: source, ..thread }));
        Sum([overlap.re.to_f64(), overlap.im.to_f64()])
    }
}

/// Finds alpha, with one thread for each source.
#[inline(always)]
pub(crate) unsafe fn step_length(args: &CgArgs, Thread { member: source, .. }: Thread) {
    // SAFETY: there is one thread for each source, which has that state to itself.
    unsafe {
        let state = &mut *args.state(source);
        state.takes_step = state.is_running;
        if state.is_running != 0 {
            state.alpha = state.r_dot_z / args.p_ap.get(source);
        }
    }
}

/// Finds beta, and whether to pause, with one thread for each source.
#[inline(always)]
pub(crate) unsafe fn advance(args: &CgArgs, Thread { member: source, .. }: Thread) {
    // SAFETY: there is one thread for each source, which has that state to itself.
    let state = unsafe { &mut *args.state(source) };
    if state.is_running == 0 {
        return;
    }
    // SAFETY: there is a norm for each source.
    let r_squared = unsafe { args.r_squared.get(source) };
    let mut r_dot_z = r_squared;
    for mode in modes_of(source, state) {
        // SAFETY: a source has at most `MAX_MODES` modes, and room for as many overlaps.
        r_dot_z += unsafe { *args.overlaps.add(mode as usize) }.norm_sqr();
    }
    state.beta = r_dot_z / state.r_dot_z;
    state.decrease += state.alpha * state.r_dot_z;
    state.r_dot_z = r_dot_z;
    state.peak = state.peak.max(r_squared);
    state.iterations += 1;
    if !args.log.is_null() {
        // SAFETY: only a batch of one source has a log, so no other thread writes it.
        unsafe { *args.log = CgStep { alpha: state.alpha, beta: state.beta, r_squared } };
    }
    // A NaN fails these tests, and so pauses too.
    let goes_on = r_squared > state.delta_squared * state.peak
        && r_squared > state.wanted_r_squared
        && state.decrease < state.wanted_decrease
        && state.iterations < state.iteration_limit;
    state.is_running = goes_on.into();
}

/// `solution += alpha p`, then `p = z + beta p`.
#[inline(always)]
pub(crate) unsafe fn update<F: Format>(args: &CgArgs, thread: Thread) {
    // SAFETY: a thread writes only its own site of its own source, and only reads the state.
    unsafe {
        let state = *args.state(thread.member);
        if state.takes_step == 0 {
            return;
        }
        let direction: Spinor<F::Real> = Tiled::<F>::load(&args.direction, thread);
        let residual: Spinor<F::Real> = Tiled::<F>::load(&args.residual, thread);
        if !args.solution.base.is_null() {
            let solution: Spinor<F::Real> = Tiled::<F::Real>::load(&args.solution, thread);
            let solution = solution.plus_scaled(Real::from_f64(state.alpha), &direction);
            Tiled::<F::Real>::store(&args.solution, thread, &solution);
        }
        if !args.kept.base.is_null() {
            Tiled::<F>::store(&args.kept, thread, &direction);
        }
        if state.is_running != 0 {
            let mut direction = residual.plus_scaled(Real::from_f64(state.beta), &direction);
            for member in modes_of(thread.member, &state) {
                let [overlap] = [*args.overlaps.add(member as usize)].cast();
                let mode = Tiled::<F>::load(&args.modes, Thread { member, ..thread });
                direction = direction.plus_times(overlap, &mode);
            }
            Tiled::<F>::store(&args.direction, thread, &direction);
        }
    }
}
