//! The solver.

use std::{
    ffi::{c_int, c_void},
    mem::MaybeUninit,
    ops::ControlFlow,
    ptr,
    time::Instant,
};

use twisted_clover::{
    Error, InnerPrecision, Multigrid, SolveOptions, Solver, SourceReport, StopCause,
};

use crate::{
    choice::{Choice, chosen, meanings},
    dirac::twc_dirac,
    handle::{apart, exclusive},
    precision::{c_name, twc_precision},
    sized::{self, Form, Growing},
    spinor::twc_spinor,
    status::{Outcome, guard, twc_status, twc_status::*},
};

/// Why a solve ended above its tolerance. Of a batch, it is that of the first such source.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_stop_cause {
    /// It has not: it converged, or this is a report of progress.
    TWC_STOP_NONE = 1300,
    /// It used all the iterations that it was allowed.
    TWC_STOP_ITERATION_LIMIT = 1301,
    /// The residual stopped falling.
    TWC_STOP_STAGNATION = 1302,
    /// A NaN or an infinity appeared.
    TWC_STOP_NOT_FINITE = 1303,
    /// The progress callback asked for it.
    TWC_STOP_CANCELLED = 1304,
}

meanings!(twc_stop_cause as Option<StopCause> {
    TWC_STOP_NONE => None,
    TWC_STOP_ITERATION_LIMIT => Some(StopCause::IterationLimit),
    TWC_STOP_STAGNATION => Some(StopCause::Stagnation),
    TWC_STOP_NOT_FINITE => Some(StopCause::NotFinite),
    TWC_STOP_CANCELLED => Some(StopCause::Cancelled),
});

/// The method of a solve.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_solver {
    /// Conjugate gradients on the normal equations.
    TWC_SOLVER_CG = 1400,
    /// GCR, preconditioned by a twc_multigrid.
    TWC_SOLVER_MULTIGRID = 1401,
}

meanings!(twc_solver as Solver {
    TWC_SOLVER_CG => Solver::Cg,
    TWC_SOLVER_MULTIGRID => Solver::Multigrid,
});

/// How far a solve has come. Start from twc_solve_report_init.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_solve_report {
    /// The struct's sizeof.
    pub size: usize,
    /// The iterations so far.
    pub iterations: u64,
    /// The true |M x - b| / |b|, computed in `double`.
    pub residual: f64,
    /// The seconds since the solve began.
    pub seconds: f64,
    /// The precision of the last iterations: wider than the one asked for if that stalled.
    pub inner_precision: MaybeUninit<twc_precision>,
    /// Non-zero if the residual meets the tolerance, and at the end any `slice_tolerance` too.
    pub converged: c_int,
    /// Why the solve gave TWC_NOT_CONVERGED.
    pub stop_cause: MaybeUninit<twc_stop_cause>,
    /// Zero. It stands where the struct would have padding.
    pub reserved: c_int,
    /// The method that finished; in a report of progress, the one that the solve set out with.
    pub solver: MaybeUninit<twc_solver>,
    /// How often the multigrid refreshed itself during the call. Zero in a report of progress.
    pub refreshes: u32,
    /// How often it was set up afresh during the call. Zero in a report of progress.
    pub setups: u32,
    /// Zero, as `reserved`.
    pub reserved_too: c_int,
    /// The largest true |(M x - b)(t)| / |x(t)| of any time slice. It is measured only for a
    /// `slice_tolerance`, once `residual` meets its own, and is otherwise infinite.
    pub slice_residual: f64,
}

// SAFETY: it starts with its size, its 4-byte members come in pairs, and its enums are unchecked.
unsafe impl Growing for twc_solve_report {}

impl twc_solve_report {
    fn blank() -> Self {
        Self {
            size: size_of::<Self>(),
            iterations: 0,
            residual: f64::INFINITY,
            seconds: 0.0,
            inner_precision: name_of(InnerPrecision::default()),
            converged: 0,
            stop_cause: MaybeUninit::new(twc_stop_cause::TWC_STOP_NONE),
            reserved: 0,
            solver: MaybeUninit::new(twc_solver::TWC_SOLVER_CG),
            refreshes: 0,
            setups: 0,
            reserved_too: 0,
            slice_residual: f64::INFINITY,
        }
    }
}

/// Called on the solving thread whenever the residual of a source is recomputed: about once for
/// each factor of thirty. It must return normally, and not use the solve's operator or fields.
///
/// It returns 0 to go on. Anything else, on any rank, stops the sources that are still running:
/// those above the tolerance end with TWC_STOP_CANCELLED.
pub type twc_progress = Option<
    unsafe extern "C" fn(
        source: usize,
        report: *const twc_solve_report,
        user_data: *mut c_void,
    ) -> c_int,
>;

/// The settings of a solve. Start from twc_solve_options_init.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_solve_options {
    /// The struct's sizeof.
    pub size: usize,
    /// The largest true |M x - b| / |b| that counts as converged. By default 1e-10.
    pub tolerance: f64,
    /// The most iterations for each source. By default 100000.
    pub max_iterations: u64,
    /// The precision of CG's iterations: TWC_F64, TWC_F32, or by default TWC_FIXED16.
    pub inner_precision: MaybeUninit<twc_precision>,
    /// Non-zero to start from the even sites of x. By default a solve starts from zero.
    pub use_initial_guess: c_int,
    /// By default null, for no reports.
    pub progress: twc_progress,
    /// Passed on to `progress`.
    pub user_data: *mut c_void,
    /// Unless it is 0, the default, the largest true |(M x - b)(t)| / |x(t)| that counts as converged
    /// on any time slice, as a heavy quark's correlator needs. A residual that is no more than the
    /// rounding or the underflow of `double` counts too.
    pub slice_tolerance: f64,
}

// SAFETY: as for the report; the function pointer is optional, and called only as the caller asks.
unsafe impl Growing for twc_solve_options {}

fn name_of(precision: InnerPrecision) -> MaybeUninit<twc_precision> {
    MaybeUninit::new(match precision {
        InnerPrecision::F64 => twc_precision::TWC_F64,
        InnerPrecision::F32 => twc_precision::TWC_F32,
        _ => twc_precision::TWC_FIXED16,
    })
}

impl twc_solve_options {
    fn defaults() -> Self {
        let options = SolveOptions::default();
        Self {
            size: size_of::<Self>(),
            tolerance: options.tolerance,
            max_iterations: options.max_iterations,
            inner_precision: name_of(options.inner_precision),
            use_initial_guess: options.use_initial_guess.into(),
            progress: None,
            user_data: ptr::null_mut(),
            slice_tolerance: 0.0,
        }
    }

    fn settings(&self) -> Outcome<SolveOptions> {
        let mut options = SolveOptions::new(self.tolerance);
        options.max_iterations = self.max_iterations;
        options.use_initial_guess = self.use_initial_guess != 0;
        options.slice_tolerance = Some(self.slice_tolerance).filter(|&it| it != 0.0);
        let precision = chosen(self.inner_precision)?;
        let refusal =
            || TWC_UNSUPPORTED.because(format!("no solver iterates in {}", c_name(precision)));
        options.inner_precision = precision.to_inner().ok_or_else(refusal)?;
        Ok(options)
    }
}

/// Fills in `options`, whose sizeof is `size`, with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_solve_options_init(
    options: *mut twc_solve_options,
    size: usize,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        unsafe { Form::new(options, size, "options") }?.fill(twc_solve_options::defaults());
        Ok(())
    })
}

/// Fills in `report`, whose sizeof is `size`, as before any solve: no iterations, and an infinite
/// residual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_solve_report_init(
    report: *mut twc_solve_report,
    size: usize,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        unsafe { Form::new(report, size, "report") }?.fill(twc_solve_report::blank());
        Ok(())
    })
}

/// Solves M x = b on all sites, for each source of a batch, by mixed-precision CG. The operator and
/// the two different fields must be in TWC_F64. Null `options` are the defaults.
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
    guard(|| unsafe { solve(None, dirac, options, b, x, report) })
}

/// A solve with `multigrid`, or else by CG. The pointers must follow the header's rules.
pub(crate) unsafe fn solve(
    multigrid: Option<&mut Multigrid>,
    dirac: *mut twc_dirac,
    options: *const twc_solve_options,
    b: *const twc_spinor,
    x: *mut twc_spinor,
    report: *mut twc_solve_report,
) -> Outcome {
    // SAFETY: the function's contract.
    let (dirac, options, (b, x), form) = unsafe {
        let options = sized::read(options, twc_solve_options::defaults(), "options")?;
        (exclusive(dirac, "dirac")?, options, apart(b, x)?, Form::optional(report, "report")?)
    };
    let start = Instant::now();
    let has_levels = multigrid.as_ref().is_some_and(|it| !it.levels().is_empty());
    let first_solver = Choice::naming(if has_levels { &Solver::Multigrid } else { &Solver::Cg })?;
    let describe = |iterations, residual: f64, inner_precision| twc_solve_report {
        iterations,
        residual,
        seconds: start.elapsed().as_secs_f64(),
        inner_precision: name_of(inner_precision),
        converged: (residual <= options.tolerance).into(),
        solver: first_solver,
        ..twc_solve_report::blank()
    };
    let progress = |now: &SourceReport| {
        let report = describe(now.iterations, now.residual, now.inner_precision);
        // SAFETY: the caller vouches for the callback and its data.
        let answer =
            options.progress.map(|it| unsafe { it(now.source, &report, options.user_data) });
        if answer.unwrap_or(0) == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let dirac = dirac.0.typed_mut::<f64>()?;
    let settings = options.settings()?;
    let (b, x) = (b.0.typed()?, x.0.typed_mut()?);
    let outcome = match multigrid {
        Some(multigrid) => multigrid.solve_with_progress(dirac, b, x, &settings, progress),
        None => dirac.solve_with_progress(b, x, &settings, progress),
    };
    let ending = match &outcome {
        Ok(last) => Some((last, None)),
        Err(Error::NotConverged { report, cause, .. }) => Some((&**report, Some(*cause))),
        Err(_) => None,
    };
    if let Some((form, (last, cause))) = form.zip(ending) {
        form.fill(twc_solve_report {
            stop_cause: Choice::naming(&cause)?,
            solver: Choice::naming(&last.solver)?,
            refreshes: last.refreshes,
            setups: last.setups,
            converged: cause.is_none().into(),
            slice_residual: last.slice_residual.unwrap_or(f64::INFINITY),
            ..describe(last.iterations, last.residual, last.inner_precision)
        });
    }
    Ok(outcome.map(drop)?)
}
