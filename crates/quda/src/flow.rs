//! Wilson's flow of the resident links.

use twisted_clover::Flow;

use crate::{
    constants::QudaGaugeSmearType::*,
    host,
    links::without_parts,
    member::{ANY_COUNT, count, require_choice},
    parameters::{QudaGaugeObservableParam, QudaGaugeSmearParam},
    process::call,
};

/// Flows a copy of the resident links, and fills `n_steps / meas_interval + 1` observables, from t = 0 on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn performWFlowQuda(
    param: *mut QudaGaugeSmearParam,
    observables: *mut QudaGaugeObservableParam,
) {
    call("performWFlowQuda", |process| {
        // SAFETY: the crate's rule.
        let param = unsafe { host::value("param", param) }?;
        require_choice("smear_type", param.smear_type, QUDA_GAUGE_SMEAR_WILSON_FLOW)?;
        let interval = count("meas_interval", param.meas_interval, 1, ANY_COUNT)?;
        let measurements = count("n_steps", param.n_steps, 0, ANY_COUNT)? / interval + 1;
        // SAFETY: the crate's rule.
        let observables = unsafe { host::values_mut("observables", observables, measurements) }?;

        let mut flow =
            Flow::new(&process.resident()?.operator.loaded()?.gauge, param.epsilon, 0.0)?;
        for (place, results) in observables.iter_mut().enumerate() {
            if place > 0 {
                flow.advance(interval as u32)?;
            }
            let now = flow.measure()?;
            results.plaquette = without_parts(1.0 - now.plaquette_energy / 36.0);
            results.energy = without_parts(now.clover_energy);
            results.qcharge = now.charge;
        }
        Ok(())
    });
}
