//! The gradient flow.

use std::mem::MaybeUninit;

use twisted_clover::{Flow, FlowScale, Lattice};

use crate::{
    choice::{chosen, meanings},
    gauge::twc_gauge,
    handle::{Handle, destroy, exclusive, shared},
    measure::report,
    pointer::{list, out},
    split_call::{OnLattice, guard_on_all_ranks},
    status::{guard, twc_status},
};

/// Links under the gradient flow, by the Runge-Kutta scheme of third order.
pub struct twc_flow(Flow);

impl Handle for twc_flow {}

impl OnLattice for twc_flow {
    fn lattice(&self) -> &Lattice {
        self.0.lattice()
    }
}

/// What a flow measures. G is the traceless field strength of the four plaquettes around a site. With
/// open boundaries the two end slices are left out.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_flow_observables {
    /// The flow time t.
    pub time: f64,
    /// E = 36 (1 - plaquette).
    pub plaquette_energy: f64,
    /// The mean of E = -sum tr G^2, over the six planes.
    pub clover_energy: f64,
    /// Q = -sum tr(G_xy G_zt + G_yz G_xt + G_zx G_yt) / (4 pi^2).
    pub charge: f64,
}

/// A scale of the flow, in lattice units.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_flow_scale {
    /// The flow time at which t^2 E = 0.3.
    TWC_T0 = 3000,
    /// The root of the flow time at which t d/dt (t^2 E) = 0.3.
    TWC_W0 = 3001,
}

meanings!(twc_flow_scale as FlowScale {
    TWC_T0 => FlowScale::T0,
    TWC_W0 => FlowScale::W0,
});

/// A flow that starts at t = 0 from a copy of `gauge`, which must be as for twc_gauge_ape. `c1` is
/// TWC_C1_WILSON, TWC_C1_SYMANZIK, or any weight of rectangles up to 1/8; with open boundaries it must be
/// 0. A stable `step` is at most 5/32, and for a negative c1 that over 1 - 8 c1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_flow_create(
    gauge: *const twc_gauge,
    step: f64,
    c1: f64,
    flow: *mut *mut twc_flow,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let (gauge, flow) = unsafe { (shared(gauge, "gauge")?, out(flow, "flow")?) };
        flow.put_handle(twc_flow(Flow::new(gauge.0.typed()?, step, c1)?))
    })
}

/// Takes this many steps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_flow_advance(flow: *mut twc_flow, steps: u32) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([flow], || Ok(unsafe { exclusive(flow, "flow") }?.0.advance(steps)?))
}

/// Measures the links as they are now. Unless it is null, `by_slice[3][t]` gets the plaquette's E, the
/// clover's E and Q on each time slice of the whole lattice, and `length` is the number of those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_flow_measure(
    flow: *const twc_flow,
    observables: *mut twc_flow_observables,
    by_slice: *mut f64,
    length: usize,
) -> twc_status {
    guard_on_all_ranks!([flow], || {
        // SAFETY: the header's rules.
        let (flow, result) = unsafe { (shared(flow, "flow")?, out(observables, "observables")?) };
        let found = flow.0.measure()?;
        if !by_slice.is_null() {
            let rows = [
                found.plaquette_energy_by_slice,
                found.clover_energy_by_slice,
                found.charge_by_slice,
            ];
            // SAFETY: the header's rules.
            unsafe { report(&rows.concat(), by_slice, length, "three times the time slices") }?;
        }
        result.put(twc_flow_observables {
            time: found.time,
            plaquette_energy: found.plaquette_energy,
            clover_energy: found.clover_energy,
            charge: found.charge,
        })
    })
}

/// A copy of the links as they are now, in TWC_F64.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_flow_gauge(
    flow: *const twc_flow,
    gauge: *mut *mut twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([flow], || {
        // SAFETY: the header's rules.
        let (flow, gauge) = unsafe { (shared(flow, "flow")?, out(gauge, "gauge")?) };
        gauge.put_handle(twc_gauge(flow.0.gauge()?.into()))
    })
}

/// A scale, by linear interpolation, from the mean E of an ensemble at `count` rising flow times. A flow
/// that is too short gives TWC_INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_flow_find_scale(
    scale: MaybeUninit<twc_flow_scale>,
    times: *const f64,
    energies: *const f64,
    count: usize,
    value: *mut f64,
) -> twc_status {
    // SAFETY: the header's rules. Both arrays have been read when the value is written.
    guard(|| unsafe {
        let found = chosen(scale)?
            .find(list(times, count, "times")?, list(energies, count, "energies")?)?;
        out(value, "value")?.put(found)
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_flow_destroy(flow: *mut twc_flow) {
    // SAFETY: the header's rules.
    unsafe { destroy(flow) }
}
