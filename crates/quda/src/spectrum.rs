//! The ends of the spectrum of `S† S`.

use std::{ffi::c_void, ptr};

use twisted_clover::{Complex, Inverter, SolveOptions, Spectrum};

use crate::{
    constants::{QUDA_BOOLEAN_FALSE, QUDA_BOOLEAN_TRUE, QudaEigSpectrumType::*},
    couplings::{Couplings, parity},
    failure::Outcome,
    host,
    member::{meaning, require},
    parameters::QudaEigParam,
    process::call,
    resident::{Resident, SpectrumRequest},
};

/// Writes the lowest or the highest eigenvalue, as a `double _Complex`. `vectors` must be null. One search
/// finds both ends, so a call for the other costs nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn eigensolveQuda(
    vectors: *mut *mut c_void,
    value: *mut c_void,
    param: *mut QudaEigParam,
) {
    call("eigensolveQuda", |process| {
        // SAFETY: the crate's rule.
        let (value, param, operator) = unsafe {
            let param = host::value("param", param)?;
            let value = host::value_mut("value", value.cast::<Complex<f64>>())?;
            (value, param, host::value("invert_param", param.invert_param)?)
        };
        require("vectors", vectors, ptr::null_mut())?;
        require("n_conv", param.n_conv, 1)?;
        require("use_pc", param.use_pc, QUDA_BOOLEAN_TRUE)?;
        require("use_norm_op", param.use_norm_op, QUDA_BOOLEAN_TRUE)?;
        require("compute_svd", param.compute_svd, QUDA_BOOLEAN_FALSE)?;
        require("compute_gamma5", param.compute_gamma5, QUDA_BOOLEAN_FALSE)?;
        let ends = [
            (QUDA_SPECTRUM_SR_EIG, false),
            (QUDA_SPECTRUM_SM_EIG, false),
            (QUDA_SPECTRUM_LR_EIG, true),
            (QUDA_SPECTRUM_LM_EIG, true),
        ];
        let is_highest = meaning("spectrum", param.spectrum, &ends)?;
        let (couplings, parity) = (Couplings::new(operator)?, parity(operator)?);
        let request = SpectrumRequest { couplings, parity, tolerance: param.tol };
        let Spectrum { lowest, highest, .. } = spectrum(process.resident()?, request)?;
        *value = if is_highest { highest } else { lowest }.into();
        Ok(())
    });
}

fn spectrum(resident: &mut Resident, request: SpectrumRequest) -> Outcome<Spectrum> {
    let Resident { operator, multigrid, .. } = resident;
    // This forgets the spectrum of other links.
    operator.with(request.couplings)?;
    if let Some((_, known)) = operator.spectrum.filter(|(earlier, _)| *earlier == request) {
        return Ok(known);
    }
    let options = SolveOptions::new(request.tolerance);
    let inverter = Inverter::new(operator.with(request.couplings)?, &options);
    let found = inverter
        .with_multigrid(multigrid.as_mut())
        .spectrum(request.parity, request.couplings.rho)?;
    operator.spectrum = Some((request, found));
    Ok(found)
}
