//! Solves of many shifts.

use twisted_clover::{Equations, Multigrid, Shift, SourceReport, dynamic::agree};

use crate::{
    dirac::twc_dirac,
    handle::{apart, exclusive},
    pointer::{OutArray, list, optional_out},
    solve_call::{SolveCall, report_and_cause},
    solver::{twc_solve_options, twc_solve_report},
    spinor::twc_spinor,
    split_call::guard_on_all_ranks,
    status::{Outcome, twc_status, twc_status::*},
};

/// The most spinors that a field holds.
const MAX_SHIFTS: usize = 1024;

/// The shifts of twc_dirac_solve_shifted, as arrays of `count` numbers.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_shifts {
    /// How many there are.
    pub count: usize,
    /// Each is finite and not negative. They may repeat, and come in any order.
    pub values: *const f64,
    /// One tolerance for each, or null for that of the options.
    pub tolerances: *const f64,
    /// Unless it is null, it gets the true residual of each: the largest of any source.
    pub residuals: *mut f64,
}

impl twc_shifts {
    /// The pointers must follow the header's rules.
    unsafe fn read<'a>(self) -> Outcome<(Vec<Shift>, OutArray<'a, f64>)> {
        let count = self.count;
        if !(1..=MAX_SHIFTS).contains(&count) {
            let text = format!("there are {count} shifts, but there must be 1 to {MAX_SHIFTS}");
            return Err(TWC_INVALID_ARGUMENT.because(text));
        }
        // SAFETY: the function's contract.
        let residuals = unsafe { optional_out(self.residuals, count, "residuals") }?;
        // SAFETY: the function's contract.
        let values = unsafe { list(self.values, count, "values") }?.iter().copied();
        if self.tolerances.is_null() {
            return Ok((values.map(Shift::from).collect(), residuals));
        }
        // SAFETY: the function's contract.
        let tolerances = unsafe { list(self.tolerances, count, "tolerances") }?;
        let shifts = values.zip(tolerances).map(|(value, &own)| Shift::with_tolerance(value, own));
        Ok((shifts.collect(), residuals))
    }
}

/// Solves TWC_SYSTEM_NORMAL plus each shift, by multi-shift CG. `x` holds all spinors of the first
/// shift, then of the next, and a report of progress counts its sources in that order. If the options name
/// TWC_SOLVER_AUTO or TWC_SOLVER_MULTIGRID, a doublet's low shifts go as in twc_multigrid_solve_shifted.
///
/// After TWC_NOT_CONVERGED, twc_last_error names the shifts that missed their tolerance. `x` then holds
/// the best that was found for them and the solutions of the others, and the residuals are filled in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_solve_shifted(
    dirac: *mut twc_dirac,
    rho: f64,
    shifts: twc_shifts,
    options: *const twc_solve_options,
    b: *const twc_spinor,
    x: *mut twc_spinor,
    report: *mut twc_solve_report,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac, b, x], || unsafe {
        let call = SolveCall::new(options, report)?;
        solve_shifted(None, dirac, rho, shifts, call, b, x)
    })
}

/// A solve with the caller's `multigrid`, if there is one. The pointers must follow the header's rules.
pub(crate) unsafe fn solve_shifted(
    multigrid: Option<&mut Multigrid>,
    dirac: *mut twc_dirac,
    rho: f64,
    shifts: twc_shifts,
    call: SolveCall<'_>,
    b: *const twc_spinor,
    x: *mut twc_spinor,
) -> Outcome {
    // SAFETY: the function's contract.
    let (mut dirac, (b, mut x)) = unsafe { (exclusive(dirac, "dirac")?, apart(b, x)?) };
    let dirac = dirac.0.typed_mut::<f64>()?;
    let (b, x) = (b.0.typed()?, x.0.typed_mut()?);
    // SAFETY: the function's contract.
    let (shifts, residuals) = agree(dirac.lattice(), unsafe { shifts.read() })?;

    let flavours = if dirac.epsilon().is_some() { 2 } else { 1 };
    let sources = b.shape().sources / flavours;
    let tolerance = |shift: usize| shifts[shift].tolerance.unwrap_or(call.settings.tolerance);
    let outcome = call
        .inverter(dirac)
        .with_multigrid(multigrid)
        .with_progress(|now| call.progress(tolerance(now.source / sources), now))
        .solve(Equations::Shifted { rho, shifts: &shifts }, b, x);
    if let Some((last, _)) = report_and_cause(&outcome) {
        residuals.fill(last.sources.chunks(sources).map(largest_residual));
    }
    call.finish(outcome)
}

fn largest_residual(sources: &[SourceReport]) -> f64 {
    // Without its sign, a NaN is the largest of all.
    sources.iter().map(|source| source.residual.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}
