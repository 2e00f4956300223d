//! The one multigrid. It follows the links and the couplings by itself, so only its first making is a signal.

use std::{ffi::c_void, ptr};

use twisted_clover::Multigrid;

use crate::{
    couplings::Couplings, host, output::summarise, parameters::QudaMultigridParam, process::call,
};

/// Sets up the multigrid, unless there is one. From then on every solve uses it where that pays. The
/// result is not null, and means nothing else.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn newMultigridQuda(param: *mut QudaMultigridParam) -> *mut c_void {
    call("newMultigridQuda", |process| {
        // SAFETY: the crate's rule.
        let operator =
            unsafe { host::value("invert_param", host::value("param", param)?.invert_param) }?;
        let couplings = Couplings::new(operator)?;
        let resident = process.resident()?;
        if resident.multigrid.is_none() {
            let dirac = resident.operator.with(couplings)?;
            // An earlier solve of M may have left the operator a multigrid of its own.
            dirac.free_workspace();
            let levels = resident.multigrid.insert(Multigrid::new(dirac)?).levels();
            summarise(format_args!(
                "The multigrid is set up. Its coarse levels are [{}].",
                Vec::from_iter(levels.iter().map(ToString::to_string)).join(", ")
            ));
        }
        Ok(ptr::dangling_mut())
    })
}

/// The next solve updates the multigrid as far as that pays.
#[unsafe(no_mangle)]
pub extern "C" fn updateMultigridQuda(_multigrid: *mut c_void, _param: *mut QudaMultigridParam) {}

/// The multigrid stays until endQuda, because callers destroy it whenever their links move.
#[unsafe(no_mangle)]
pub extern "C" fn destroyMultigridQuda(_multigrid: *mut c_void) {}
