//! The ends of the spectrum.

use std::{mem::MaybeUninit, ptr};

use twisted_clover::{Error, Multigrid, Spectrum};

use crate::{
    choice::chosen,
    dirac::twc_dirac,
    handle::exclusive,
    lattice::twc_sites,
    pointer::out,
    solve_call::SolveCall,
    solver::twc_solve_options,
    split_call::guard_on_all_ranks,
    status::{Outcome, twc_status},
};

const DEFAULT_TOLERANCE: f64 = 0.01;

/// The ends of a spectrum.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_spectrum {
    /// It is approached from above, so leave a margin below it.
    pub lowest: f64,
    /// It is approached from below.
    pub highest: f64,
    /// A bound on the relative errors of both, which fails for about one operator in ten thousand.
    pub error: f64,
    /// The applications of the matrix, and the iterations of any multigrid.
    pub iterations: u64,
}

/// The lowest and the highest eigenvalue of TWC_SYSTEM_NORMAL on TWC_EVEN or TWC_ODD, by Lanczos's
/// method. The tolerance of `options` is on their relative error. With null options it is 0.01, which is
/// enough to choose the range of twc_zolotarev. A report of progress has the bound on that error
/// for its residual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_spectrum(
    dirac: *mut twc_dirac,
    parity: MaybeUninit<twc_sites>,
    rho: f64,
    options: *const twc_solve_options,
    spectrum: *mut twc_spectrum,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac], || unsafe {
        find_ends(None, dirac, parity, rho, options, spectrum)
    })
}

/// With the caller's `multigrid`, if there is one. The pointers must follow the header's rules.
pub(crate) unsafe fn find_ends(
    multigrid: Option<&mut Multigrid>,
    dirac: *mut twc_dirac,
    parity: MaybeUninit<twc_sites>,
    rho: f64,
    options: *const twc_solve_options,
    result: *mut twc_spectrum,
) -> Outcome {
    // SAFETY: the function's contract.
    let mut call = unsafe { SolveCall::new(options, ptr::null_mut()) }?;
    if options.is_null() {
        call.settings.tolerance = DEFAULT_TOLERANCE;
    }
    // SAFETY: the function's contract.
    let (mut dirac, result) = unsafe { (exclusive(dirac, "dirac")?, out(result, "spectrum")?) };
    let parity = chosen(parity)?.parity().ok_or(Error::NeedsOneParity)?;
    let Spectrum { lowest, highest, error, iterations, .. } =
        call.inverter(dirac.0.typed_mut()?).with_multigrid(multigrid).spectrum(parity, rho)?;
    result.put(twc_spectrum { lowest, highest, error, iterations })
}
