//! Solves of M, and of the systems on one parity.

use std::mem::MaybeUninit;

use twisted_clover::{Multigrid, System};

use crate::{
    choice::{chosen, meanings},
    dirac::twc_dirac,
    handle::{apart, exclusive},
    solve_call::SolveCall,
    solver::{twc_solve_options, twc_solve_report},
    spinor::twc_spinor,
    split_call::guard_on_all_ranks,
    status::{Outcome, twc_status, twc_status::*},
};

/// The matrix of a solve. S is TWC_SCHUR, on the parity of the source.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_system {
    /// M, on all sites. It takes no rho.
    TWC_SYSTEM_DIRAC = 2500,
    /// S.
    TWC_SYSTEM_SCHUR = 2501,
    /// The adjoint of S.
    TWC_SYSTEM_SCHUR_ADJOINT = 2502,
    /// The adjoint of S, times S.
    TWC_SYSTEM_NORMAL = 2503,
}

meanings!(twc_system as fn(f64) -> System {
    TWC_SYSTEM_DIRAC => |_| System::Dirac,
    TWC_SYSTEM_SCHUR => |rho| System::Schur { rho },
    TWC_SYSTEM_SCHUR_ADJOINT => |rho| System::SchurAdjoint { rho },
    TWC_SYSTEM_NORMAL => |rho| System::Normal { rho },
});

pub(crate) fn with_rho(system: MaybeUninit<twc_system>, rho: f64) -> Outcome<System> {
    let system = chosen(system)?(rho);
    if system == System::Dirac && rho != 0.0 {
        return Err(TWC_INVALID_ARGUMENT.because("TWC_SYSTEM_DIRAC takes no rho"));
    }
    Ok(system)
}

/// Solves M x = b on all sites, for each source of a batch. The operator and the two different fields
/// must be in TWC_F64. Null `options` are the defaults.
///
/// Unless the options name a method, it begins with mixed-precision CG, and sets up a multigrid once that
/// costs less than it saves on these links, in this call and the earlier ones together. Without the memory
/// for one it stays with CG. The operator keeps the multigrid until twc_dirac_free_workspace.
///
/// `report` may be null, and otherwise comes from twc_solve_report_init. It gets the most
/// iterations and the largest residual of any source. After TWC_NOT_CONVERGED it is filled in too,
/// with the cause, and `x` holds the best solution found.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_solve(
    dirac: *mut twc_dirac,
    options: *const twc_solve_options,
    b: *const twc_spinor,
    x: *mut twc_spinor,
    report: *mut twc_solve_report,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac, b, x], || unsafe {
        solve(None, dirac, System::Dirac, options, b, x, report)
    })
}

/// As twc_dirac_solve, for any `system`. A Schur system is solved on the parity of `b`, with
/// Hasenbusch's `rho` in the units of mu, and its tolerance is on its own true residual. Its method is
/// CG unless the options name another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_solve_system(
    dirac: *mut twc_dirac,
    system: MaybeUninit<twc_system>,
    rho: f64,
    options: *const twc_solve_options,
    b: *const twc_spinor,
    x: *mut twc_spinor,
    report: *mut twc_solve_report,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac, b, x], || unsafe {
        solve(None, dirac, with_rho(system, rho)?, options, b, x, report)
    })
}

/// A solve with the caller's `multigrid`, if there is one. The pointers must follow the header's rules.
pub(crate) unsafe fn solve(
    multigrid: Option<&mut Multigrid>,
    dirac: *mut twc_dirac,
    system: System,
    options: *const twc_solve_options,
    b: *const twc_spinor,
    x: *mut twc_spinor,
    report: *mut twc_solve_report,
) -> Outcome {
    // SAFETY: the function's contract.
    let call = unsafe { SolveCall::new(options, report) }?;
    // SAFETY: the function's contract.
    let (mut dirac, (b, mut x)) = unsafe { (exclusive(dirac, "dirac")?, apart(b, x)?) };
    let inverter = call.inverter(dirac.0.typed_mut()?).with_multigrid(multigrid);
    let outcome = inverter.solve(system, b.0.typed()?, x.0.typed_mut()?);
    call.finish(outcome)
}
