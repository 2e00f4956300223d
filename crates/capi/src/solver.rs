//! The solver.

use std::{
    ffi::{c_int, c_void},
    mem::MaybeUninit,
    ptr,
    time::Instant,
};

use twisted_clover::{Dirac, Error, InnerPrecision, SolveOptions, SolveReport, SourceReport};

use crate::{
    choice::chosen,
    dirac::twc_dirac,
    pointer::{apart, exclusive},
    precision::twc_precision::{self, *},
    sized::{self, Form, Growing},
    spinor::twc_spinor,
    status::{Outcome, guard, twc_status, twc_status::*},
};

/// How far a solve has come.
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
    /// Non-zero if the residual meets the tolerance.
    pub converged: c_int,
}

// SAFETY: it starts with its size, its 4-byte members are a pair, and its enum is unchecked.
unsafe impl Growing for twc_solve_report {}

/// Called on the solving thread whenever the residual of a source is recomputed: about once for
/// each factor of ten. It must return normally, and not use the solve's operator or fields.
pub type twc_progress = Option<
    unsafe extern "C" fn(source: usize, report: *const twc_solve_report, user_data: *mut c_void),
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
    /// The precision of the iterations: TWC_F64, TWC_F32, or by default TWC_FIXED16.
    pub inner_precision: MaybeUninit<twc_precision>,
    /// Non-zero to start from the even sites of x. By default a solve starts from zero.
    pub use_initial_guess: c_int,
    /// By default null, for no reports.
    pub progress: twc_progress,
    /// Passed on to `progress`.
    pub user_data: *mut c_void,
}

// SAFETY: as for the report; the function pointer is optional, and called only as the caller asks.
unsafe impl Growing for twc_solve_options {}

fn name_of(precision: InnerPrecision) -> MaybeUninit<twc_precision> {
    MaybeUninit::new(match precision {
        InnerPrecision::F64 => TWC_F64,
        InnerPrecision::F32 => TWC_F32,
        _ => TWC_FIXED16,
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
        }
    }

    fn settings(&self) -> Outcome<SolveOptions> {
        let mut options = SolveOptions::new(self.tolerance);
        options.max_iterations = self.max_iterations;
        options.use_initial_guess = self.use_initial_guess != 0;
        Ok(options.with_inner_precision(match chosen(self.inner_precision)? {
            TWC_F64 => InnerPrecision::F64,
            TWC_F32 => InnerPrecision::F32,
            TWC_FIXED16 => InnerPrecision::Fixed16,
            other => {
                return Err(TWC_UNSUPPORTED.because(format!("no solver iterates in {other:?}")));
            }
        }))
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

/// Solves M x = b on all sites, for each source of a batch, by mixed-precision CG. The operator and
/// the two different fields must be in TWC_F64. Null `options` are the defaults.
///
/// `report` may be null, and otherwise must have its `size` set. It gets the most iterations and
/// the largest residual of any source. After TWC_NOT_CONVERGED it is filled in too, and `x` holds
/// the best solution found.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_solve(
    dirac: *mut twc_dirac,
    options: *const twc_solve_options,
    b: *const twc_spinor,
    x: *mut twc_spinor,
    report: *mut twc_solve_report,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (dirac, options, (b, x), form) = unsafe {
            let options = sized::read(options, twc_solve_options::defaults(), "options")?;
            (exclusive(dirac, "dirac")?, options, apart(b, x)?, Form::optional(report, "report")?)
        };
        let start = Instant::now();
        let describe = |iterations, residual: f64, inner_precision| twc_solve_report {
            size: size_of::<twc_solve_report>(),
            iterations,
            residual,
            seconds: start.elapsed().as_secs_f64(),
            inner_precision: name_of(inner_precision),
            converged: (residual <= options.tolerance).into(),
        };
        let progress = |now: &SourceReport| {
            if let Some(callback) = options.progress {
                let report = describe(now.iterations, now.residual, now.inner_precision);
                // SAFETY: the caller vouches for the callback and its data.
                unsafe { callback(now.source, &report, options.user_data) }
            }
            std::ops::ControlFlow::Continue(())
        };
        let (dirac, settings) = (dirac.0.get_mut::<Dirac<f64>>()?, options.settings()?);
        let outcome = dirac.solve_with_progress(b.field()?, x.field_mut()?, &settings, progress);
        let last: Option<&SolveReport> = match &outcome {
            Ok(last) => Some(last),
            Err(Error::NotConverged { report, .. }) => Some(report),
            Err(_) => None,
        };
        if let Some((form, last)) = form.zip(last) {
            form.fill(describe(last.iterations, last.residual, last.inner_precision));
        }
        Ok(outcome.map(drop)?)
    })
}
