//! Links that move with their momenta, and their gauge action.

use twisted_clover::EvolvingGauge;

use crate::{
    gauge::twc_gauge,
    handle::{Handle, destroy, exclusive, shared},
    heatbath::twc_gauge_action,
    momentum::twc_momentum,
    pointer::out,
    split_call::{OnLattice, guard_on_all_ranks},
    status::{guard, twc_status},
};

/// SU(3) links in TWC_F64 that change in place. A trajectory takes the memory of three gauge fields,
/// and allocates nothing once it has them.
pub struct twc_evolving_gauge(EvolvingGauge);

impl Handle for twc_evolving_gauge {}

impl OnLattice for twc_evolving_gauge {
    fn lattice(&self) -> &twisted_clover::Lattice {
        self.0.lattice()
    }
}

/// Links that start from a copy of `gauge`, which must be in TWC_F64, and in SU(3) to 1e-5.
/// Unless it is in SU(3) to rounding, the copy is reunitarised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_evolving_gauge_create(
    gauge: *const twc_gauge,
    links: *mut *mut twc_evolving_gauge,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let (gauge, links) = unsafe { (shared(gauge, "gauge")?, out(links, "links")?) };
        links.put_handle(twc_evolving_gauge(EvolvingGauge::new(gauge.0.typed()?)?))
    })
}

/// Replaces the links with a copy of such a field, as after a rejection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_evolving_gauge_set_gauge(
    links: *mut twc_evolving_gauge,
    gauge: *const twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([links, gauge], || {
        // SAFETY: the header's rules.
        let (mut links, gauge) = unsafe { (exclusive(links, "links")?, shared(gauge, "gauge")?) };
        Ok(links.0.set_gauge(gauge.0.typed()?)?)
    })
}

/// A new handle to the links as they are now, without a copy. Like every gauge field it never
/// changes, so an operator needs twc_dirac_set_gauge whenever these links have. Destroy the handle
/// when it has served, for its memory to come back into use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_evolving_gauge_gauge(
    links: *const twc_evolving_gauge,
    gauge: *mut *mut twc_gauge,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (links, gauge) = unsafe { (shared(links, "links")?, out(gauge, "gauge")?) };
        gauge.put_handle(twc_gauge(links.0.gauge().into()))
    })
}

/// U = exp(step P) U, to rounding, and reunitarised. The step must be from -1e9 to 1e9. After
/// TWC_NOT_FINITE, with a site of the momenta, the links are as they were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_evolving_gauge_update(
    links: *mut twc_evolving_gauge,
    step: f64,
    momenta: *const twc_momentum,
) -> twc_status {
    guard_on_all_ranks!([links, momenta], || {
        // SAFETY: the header's rules.
        let (mut links, momenta) =
            unsafe { (exclusive(links, "links")?, shared(momenta, "momenta")?) };
        Ok(links.0.update(step, &momenta.0)?)
    })
}

/// Puts every link in SU(3) to rounding, as each update does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_evolving_gauge_reunitarise(
    links: *mut twc_evolving_gauge,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([links], || Ok(unsafe { exclusive(links, "links") }?.0.reunitarise()?))
}

/// The mean of Re tr / 3 over all plaquettes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_evolving_gauge_plaquette(
    links: *const twc_evolving_gauge,
    plaquette: *mut f64,
) -> twc_status {
    guard_on_all_ranks!([links], || {
        // SAFETY: the header's rules.
        let (links, result) = unsafe { (shared(links, "links")?, out(plaquette, "plaquette")?) };
        result.put(links.0.plaquette()?)
    })
}

/// The value of a gauge action, on a lattice of any extents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_evolving_gauge_action(
    links: *const twc_evolving_gauge,
    action: twc_gauge_action,
    value: *mut f64,
) -> twc_status {
    guard_on_all_ranks!([links], || {
        // SAFETY: the header's rules.
        let (links, result) = unsafe { (shared(links, "links")?, out(value, "value")?) };
        result.put(links.0.action(action.into())?)
    })
}

/// Adds `weight` times the force of that action. A step h of an integrator has the weight -h.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_add_gauge_force(
    momenta: *mut twc_momentum,
    weight: f64,
    links: *const twc_evolving_gauge,
    action: twc_gauge_action,
) -> twc_status {
    guard_on_all_ranks!([momenta, links], || {
        // SAFETY: the header's rules.
        let (mut momenta, links) =
            unsafe { (exclusive(momenta, "momenta")?, shared(links, "links")?) };
        Ok(momenta.0.add_gauge_force(weight, &links.0, action.into())?)
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_evolving_gauge_destroy(links: *mut twc_evolving_gauge) {
    // SAFETY: the header's rules.
    unsafe { destroy(links) }
}
