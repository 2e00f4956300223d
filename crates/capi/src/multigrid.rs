//! The multigrid preconditioner.

use std::{
    ffi::{c_int, c_void},
    mem::MaybeUninit,
    ops::ControlFlow,
    ptr,
};

use twisted_clover::{Dirac, Multigrid, System};

use crate::{
    callback::flow,
    dirac::twc_dirac,
    handle::{Handle, destroy, exclusive, shared},
    lattice::{twc_extents, twc_sites},
    pointer::{check, out},
    shifts::{solve_shifted, twc_shifts},
    solve_call::SolveCall,
    solver::{twc_solve_options, twc_solve_report},
    spectrum::{find_ends, twc_spectrum},
    spinor::twc_spinor,
    split_call::{OnLattice, guard_on_all_ranks, guard_without_messages},
    status::{guard, twc_status},
    systems::{solve, twc_system, with_rho},
};

/// A preconditioner for light quarks, with nothing to tune. twc_dirac_solve makes its own; this one can
/// be shared among operators, and set up when the caller chooses.
///
/// One set-up serves every mu, of either sign, and any TWC_F64 operator of its lattice. When the
/// links move it goes on with what it has, and refreshes itself once that pays; a new kappa, csw or
/// boundary refreshes it at once. The same calls give the same bits on every run.
pub struct twc_multigrid(pub(crate) Multigrid);

impl Handle for twc_multigrid {}

impl OnLattice for twc_multigrid {
    fn lattice(&self) -> &twisted_clover::Lattice {
        self.0.lattice()
    }
}

/// Called before each of the three to five passes of a set-up, with the number of those that are done.
/// It must return normally, and not use the multigrid or the operator. It returns 0 to go on. Anything
/// else, on any rank, stops the set-up with TWC_OK, and the next solve sets up afresh.
pub type twc_set_up_progress =
    Option<unsafe extern "C" fn(passes_done: usize, user_data: *mut c_void) -> c_int>;

/// The caller must vouch for the callback and its data.
unsafe fn set_up_callback(
    progress: twc_set_up_progress,
    user_data: *mut c_void,
) -> impl FnMut(usize) -> ControlFlow<()> {
    // SAFETY: the function's contract.
    move |passes| flow(progress.map_or(0, |it| unsafe { it(passes, user_data) }))
}

/// Sets up a preconditioner for `dirac`, which is best at the smallest mu that it will serve. It
/// does not keep the operator. Too little memory gives TWC_OUT_OF_MEMORY before the work starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_create(
    dirac: *mut twc_dirac,
    multigrid: *mut *mut twc_multigrid,
) -> twc_status {
    // SAFETY: the header's rules.
    unsafe { twc_multigrid_create_with_progress(dirac, None, ptr::null_mut(), multigrid) }
}

/// As twc_multigrid_create. `progress` may be null, and otherwise gets `user_data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_create_with_progress(
    dirac: *mut twc_dirac,
    progress: twc_set_up_progress,
    user_data: *mut c_void,
    multigrid: *mut *mut twc_multigrid,
) -> twc_status {
    guard_on_all_ranks!([dirac], || {
        // SAFETY: the header's rules.
        let (mut dirac, result) =
            unsafe { (exclusive(dirac, "dirac")?, out(multigrid, "multigrid")?) };
        // SAFETY: the caller vouches for the callback and its data.
        let progress = unsafe { set_up_callback(progress, user_data) };
        let made = Multigrid::new_with_progress(dirac.0.typed_mut()?, progress)?;
        result.put_handle(twc_multigrid(made))
    })
}

unsafe fn rebuild(
    multigrid: *mut twc_multigrid,
    dirac: *mut twc_dirac,
    how: impl FnOnce(&mut Multigrid, &mut Dirac<f64>) -> twisted_clover::Result<()>,
) -> twc_status {
    guard_on_all_ranks!([multigrid, dirac], || {
        // SAFETY: the header's rules.
        let (mut multigrid, mut dirac) =
            unsafe { (exclusive(multigrid, "multigrid")?, exclusive(dirac, "dirac")?) };
        Ok(how(&mut multigrid.0, dirac.0.typed_mut()?)?)
    })
}

/// Sets it up afresh, from noise. If that fails midway, the next solve sets it up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_set_up(
    multigrid: *mut twc_multigrid,
    dirac: *mut twc_dirac,
) -> twc_status {
    // SAFETY: the header's rules.
    unsafe { rebuild(multigrid, dirac, Multigrid::set_up) }
}

/// As twc_multigrid_set_up. `progress` may be null, and otherwise gets `user_data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_set_up_with_progress(
    multigrid: *mut twc_multigrid,
    dirac: *mut twc_dirac,
    progress: twc_set_up_progress,
    user_data: *mut c_void,
) -> twc_status {
    // SAFETY: the header's rules.
    unsafe {
        let progress = set_up_callback(progress, user_data);
        rebuild(multigrid, dirac, |it, dirac| it.set_up_with_progress(dirac, progress))
    }
}

/// Adapts it to `dirac` from what it has, at a fraction of the cost of a set-up. If that fails
/// midway, the next solve sets it up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_refresh(
    multigrid: *mut twc_multigrid,
    dirac: *mut twc_dirac,
) -> twc_status {
    // SAFETY: the header's rules.
    unsafe { rebuild(multigrid, dirac, Multigrid::refresh) }
}

/// Gives the number of coarse levels in `count`, and the extents of the first `capacity` of them in
/// `extents`, which may be null if `capacity` is 0. A lattice that is too small to coarsen has
/// none, and its solves use CG.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_levels(
    multigrid: *const twc_multigrid,
    extents: *mut twc_extents,
    capacity: usize,
    count: *mut usize,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (multigrid, count) = unsafe { (shared(multigrid, "multigrid")?, out(count, "count")?) };
        let levels = multigrid.0.levels();
        if capacity > 0 {
            check(extents, "extents")?;
        }
        for (index, &level) in levels.iter().take(capacity).enumerate() {
            // SAFETY: the caller's array has room for `capacity` of them.
            unsafe { extents.add(index).write(level.into()) };
        }
        count.put(levels.len())
    })
}

/// As twc_dirac_solve, by GCR with this preconditioner, which the progress callback must not use.
/// If the solve stops converging it refreshes the multigrid, then sets it up afresh, and then hands
/// over to CG, in the inner precision of `options`. The report says so. TWC_SOLVER_CG in the
/// options leaves the multigrid unused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_solve(
    multigrid: *mut twc_multigrid,
    dirac: *mut twc_dirac,
    options: *const twc_solve_options,
    b: *const twc_spinor,
    x: *mut twc_spinor,
    report: *mut twc_solve_report,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([multigrid, dirac, b, x], || unsafe {
        let multigrid = &mut exclusive(multigrid, "multigrid")?.0;
        solve(Some(multigrid), dirac, System::Dirac, options, b, x, report)
    })
}

/// As twc_dirac_solve_system, with a multigrid as in twc_multigrid_solve. TWC_SYSTEM_NORMAL takes two
/// solves. Unless the options name TWC_SOLVER_MULTIGRID, CG takes a heavy rho, and a doublet for which it
/// is the cheaper.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_solve_system(
    multigrid: *mut twc_multigrid,
    dirac: *mut twc_dirac,
    system: MaybeUninit<twc_system>,
    rho: f64,
    options: *const twc_solve_options,
    b: *const twc_spinor,
    x: *mut twc_spinor,
    report: *mut twc_solve_report,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([multigrid, dirac, b, x], || unsafe {
        let multigrid = &mut exclusive(multigrid, "multigrid")?.0;
        solve(Some(multigrid), dirac, with_rho(system, rho)?, options, b, x, report)
    })
}

/// As twc_dirac_solve_shifted. For a doublet, multi-shift CG stops once the multigrid is the cheaper for
/// all shifts that are left, and those go through it as one batch. With TWC_SOLVER_MULTIGRID it takes
/// every shift up to 0.015 in kappa normalisation. One flavour is left to CG.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_solve_shifted(
    multigrid: *mut twc_multigrid,
    dirac: *mut twc_dirac,
    rho: f64,
    shifts: twc_shifts,
    options: *const twc_solve_options,
    b: *const twc_spinor,
    x: *mut twc_spinor,
    report: *mut twc_solve_report,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([multigrid, dirac, b, x], || unsafe {
        let multigrid = &mut exclusive(multigrid, "multigrid")?.0;
        let call = SolveCall::new(options, report)?;
        solve_shifted(Some(multigrid), dirac, rho, shifts, call, b, x)
    })
}

/// As twc_dirac_spectrum. Where a doublet's ends are far enough apart for that to pay, or with
/// TWC_SOLVER_MULTIGRID, the lowest comes from rough solves with the multigrid. The error allows for those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_spectrum(
    multigrid: *mut twc_multigrid,
    dirac: *mut twc_dirac,
    parity: MaybeUninit<twc_sites>,
    rho: f64,
    options: *const twc_solve_options,
    spectrum: *mut twc_spectrum,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([multigrid, dirac], || unsafe {
        let multigrid = &mut exclusive(multigrid, "multigrid")?.0;
        find_ends(Some(multigrid), dirac, parity, rho, options, spectrum)
    })
}

/// Frees the workspace that it keeps from one solve to the next, which for a batch is most of its
/// memory. The coarse levels stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_free_workspace(multigrid: *mut twc_multigrid) -> twc_status {
    // SAFETY: the header's rules.
    guard_without_messages!([multigrid], || unsafe { exclusive(multigrid, "multigrid") }
        .map(|mut it| it.0.free_workspace()))
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_multigrid_destroy(multigrid: *mut twc_multigrid) {
    // SAFETY: the header's rules.
    unsafe { destroy(multigrid) }
}
