//! Thermalised gauge fields.

use std::ffi::{c_int, c_void};

use twisted_clover::{GaugeAction, Heatbath};

use crate::{
    callback::flow,
    gauge::twc_gauge,
    handle::{Handle, destroy, exclusive, shared},
    lattice::twc_lattice,
    pointer::out,
    split_call::{OnLattice, guard_on_all_ranks},
    status::{guard, twc_status},
};

/// The c1 of Wilson's gauge action, which has no rectangles.
pub const TWC_C1_WILSON: f64 = 0.0;
/// The c1 of Symanzik's action at tree level.
pub const TWC_C1_SYMANZIK: f64 = -1.0 / 12.0;
/// The c1 of Iwasaki's action.
pub const TWC_C1_IWASAKI: f64 = -0.331;

// The header needs the numbers themselves.
const _: () = assert!(
    TWC_C1_SYMANZIK == GaugeAction::symanzik(0.0).c1
        && TWC_C1_IWASAKI == GaugeAction::iwasaki(0.0).c1
);

/// S = beta sum c (1 - Re tr(loop) / 3), over the 6 plaquettes of each site with c = 1 - 8 c1, and
/// its 12 rectangles of 2 x 1 with c = c1.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_gauge_action {
    /// The coupling 6 / g^2, from 0 to 1e9.
    pub beta: f64,
    /// The weight of a rectangle, from -1000 to 1000.
    pub c1: f64,
}

impl From<twc_gauge_action> for GaugeAction {
    fn from(twc_gauge_action { beta, c1 }: twc_gauge_action) -> Self {
        Self::with_rectangles(beta, c1)
    }
}

/// A chain of gauge fields that tend to the weight exp(-S), without quarks. A sweep is one heatbath
/// of every link and four overrelaxations. Every device and grid of ranks gives the same bits.
pub struct twc_heatbath(Heatbath);

impl Handle for twc_heatbath {}

impl OnLattice for twc_heatbath {
    fn lattice(&self) -> &twisted_clover::Lattice {
        self.0.lattice()
    }
}

/// Called on the running thread after each sweep, with the chain's count of them. It must return
/// normally, and not use the chain.
///
/// It returns 0 to go on. Anything else, on any rank, ends the run there with TWC_OK.
pub type twc_heatbath_progress =
    Option<unsafe extern "C" fn(sweeps_done: u32, user_data: *mut c_void) -> c_int>;

/// A chain that starts from the unit field. Unless c1 is 0, the extents must be multiples of 4.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_heatbath_create_cold(
    lattice: *const twc_lattice,
    action: twc_gauge_action,
    seed: u64,
    chain: *mut *mut twc_heatbath,
) -> twc_status {
    guard_on_all_ranks!([lattice], || {
        // SAFETY: the header's rules.
        let (lattice, chain) = unsafe { (shared(lattice, "lattice")?, out(chain, "chain")?) };
        chain.put_handle(twc_heatbath(Heatbath::cold(&lattice.0, action.into(), seed)?))
    })
}

/// The same from a copy of `gauge`, which must be in TWC_F64, and in SU(3) to 1e-5. The chain goes on
/// from the count that links of an earlier chain carry, also through an ILDG or NERSC file. If they
/// carry none, its random numbers depend on the links too, so that no loop repeats them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_heatbath_create(
    gauge: *const twc_gauge,
    action: twc_gauge_action,
    seed: u64,
    chain: *mut *mut twc_heatbath,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let (gauge, chain) = unsafe { (shared(gauge, "gauge")?, out(chain, "chain")?) };
        chain.put_handle(twc_heatbath(Heatbath::new(gauge.0.typed()?, action.into(), seed)?))
    })
}

/// Makes this many sweeps, and waits for each. A chain can make fewer than 2^32 in all. `progress`
/// may be null, and otherwise gets `user_data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_heatbath_run(
    chain: *mut twc_heatbath,
    sweeps: u32,
    progress: twc_heatbath_progress,
    user_data: *mut c_void,
) -> twc_status {
    guard_on_all_ranks!([chain], || {
        // SAFETY: the header's rules.
        let mut chain = unsafe { exclusive(chain, "chain") }?;
        // Also without a callback, since another rank may have one.
        Ok(chain.0.run_with_progress(sweeps, |chain| {
            // SAFETY: the caller vouches for the callback and its data.
            flow(progress.map_or(0, |it| unsafe { it(chain.sweeps_done(), user_data) }))
        })?)
    })
}

/// Overrelaxes every link once more. That keeps the action, and counts as no sweep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_heatbath_overrelax(chain: *mut twc_heatbath) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([chain], || Ok(unsafe { exclusive(chain, "chain") }?.0.overrelax()?))
}

/// A copy of the links as they are now, in TWC_F64.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_heatbath_gauge(
    chain: *const twc_heatbath,
    gauge: *mut *mut twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([chain], || {
        // SAFETY: the header's rules.
        let (chain, gauge) = unsafe { (shared(chain, "chain")?, out(gauge, "gauge")?) };
        gauge.put_handle(twc_gauge(chain.0.gauge()?.into()))
    })
}

/// Their mean of Re tr / 3 over all plaquettes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_heatbath_plaquette(
    chain: *const twc_heatbath,
    plaquette: *mut f64,
) -> twc_status {
    guard_on_all_ranks!([chain], || {
        // SAFETY: the header's rules.
        let (chain, result) = unsafe { (shared(chain, "chain")?, out(plaquette, "plaquette")?) };
        result.put(chain.0.plaquette()?)
    })
}

/// The sweeps made so far, which is the chain's place in its random stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_heatbath_sweeps_done(
    chain: *const twc_heatbath,
    sweeps_done: *mut u32,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (chain, result) =
            unsafe { (shared(chain, "chain")?, out(sweeps_done, "sweeps_done")?) };
        result.put(chain.0.sweeps_done())
    })
}

/// Sets that place, to go on from links that were saved without their count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_heatbath_set_sweeps_done(
    chain: *mut twc_heatbath,
    sweeps_done: u32,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        unsafe { exclusive(chain, "chain") }?.0.set_sweeps_done(sweeps_done);
        Ok(())
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_heatbath_destroy(chain: *mut twc_heatbath) {
    // SAFETY: the header's rules.
    unsafe { destroy(chain) }
}
