//! The resident links and their clover term.

use std::{ffi::c_void, ptr};

use crate::{
    constants::QudaTboundary::*,
    failure::Failure,
    host,
    member::{meaning, require},
    parameters::{QudaGaugeParam, QudaInvertParam},
    process::call,
};

/// Makes the four arrays at `links` resident. A θ in each direction and a sign on the last time links are
/// found and taken off. Links that come back unchanged cost no copy, and rebuild nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn loadGaugeQuda(links: *mut c_void, param: *mut QudaGaugeParam) {
    call("loadGaugeQuda", |process| {
        // SAFETY: the crate's rule.
        let param = unsafe { host::value("param", param) }?;
        let signs = [(QUDA_PERIODIC_T, false), (QUDA_ANTI_PERIODIC_T, true)];
        let needs_sign = meaning("t_boundary", param.t_boundary, &signs)?;
        let resident = process.resident_for(param)?;
        resident.operator.links = None;
        // SAFETY: the crate's rule.
        let links = unsafe { resident.import(links) }?;
        if needs_sign && links.boundary.last_slice[3] == 0.0 {
            let wanted = "QUDA_PERIODIC_T, since the last time links carry no sign";
            return Err(Failure::refused("t_boundary", QUDA_ANTI_PERIODIC_T, wanted));
        }
        resident.operator.links = Some(links);
        Ok(())
    });
}

/// Writes the resident links, with the phases that they came with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn saveGaugeQuda(links: *mut c_void, param: *mut QudaGaugeParam) {
    call("saveGaugeQuda", |process| {
        // SAFETY: the crate's rule.
        let resident = process.resident_for(unsafe { host::value("param", param) }?)?;
        // SAFETY: the crate's rule.
        let arrays = unsafe { host::directions_mut("the links", links, resident.link_values()) }?;
        Ok(resident.operator.loaded()?.export(arrays)?)
    });
}

/// The links stay until endQuda, because the next ones are often the same.
#[unsafe(no_mangle)]
pub extern "C" fn freeGaugeQuda() {}

/// Writes the mean plaquette of the resident links, and NaN for its parts in space and in time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plaqQuda(plaquette: *mut f64) {
    call("plaqQuda", |process| {
        let mean = process.resident()?.operator.loaded()?.gauge.plaquette()?;
        // SAFETY: the crate's rule.
        *unsafe { host::value_mut("plaquette", plaquette.cast()) }? = without_parts(mean);
        Ok(())
    });
}

/// One of QUDA's triples of a whole, its part in space and its part in time.
pub(crate) fn without_parts(whole: f64) -> [f64; 3] {
    [whole, f64::NAN, f64::NAN]
}

/// Both pointers must be null. The clover term is built from the links when a call needs it.
#[unsafe(no_mangle)]
pub extern "C" fn loadCloverQuda(
    h_clover: *mut c_void,
    h_clovinv: *mut c_void,
    _param: *mut QudaInvertParam,
) {
    call("loadCloverQuda", |_| {
        require("h_clover, a clover term of the caller's,", h_clover, ptr::null_mut())?;
        require("h_clovinv, an inverse of the caller's,", h_clovinv, ptr::null_mut())
    });
}

/// The clover term stays until endQuda, as the links do.
#[unsafe(no_mangle)]
pub extern "C" fn freeCloverQuda() {}
