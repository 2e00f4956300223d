//! The options and the report of a solve.

use std::{
    ffi::{c_int, c_void},
    mem::{MaybeUninit, offset_of},
    ptr,
};

use twisted_clover::{Fallback, SolveOptions, Solver, StopCause};

use crate::{
    choice::{Choice, chosen, code_of, meanings},
    precision::{c_name, twc_precision},
    sized::{self, Growing, OutStruct},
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
    /// GCR, preconditioned by a multigrid: the caller's, or else one that the operator keeps.
    TWC_SOLVER_MULTIGRID = 1401,
    /// CG, and the multigrid once its set-up costs less than it saves. No report names it.
    TWC_SOLVER_AUTO = 1402,
}

meanings!(twc_solver as Solver {
    TWC_SOLVER_CG => Solver::Cg,
    TWC_SOLVER_MULTIGRID => Solver::Multigrid,
    TWC_SOLVER_AUTO => Solver::Auto,
});

/// Why CG did the work where a multigrid was asked for, or would have paid.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_fallback {
    /// It did not, or this is a report of progress.
    TWC_FALLBACK_NONE = 2700,
    /// The lattice has no coarse level.
    TWC_FALLBACK_SMALL_LATTICE = 2701,
    /// One flavour has shifts, `float` cannot hold the operator, or it is a doublet's whose links are not
    /// in SU(3) or whose C is nearly singular.
    TWC_FALLBACK_UNSUPPORTED_SYSTEM = 2702,
    /// The device has too little memory for a multigrid.
    TWC_FALLBACK_LACK_OF_MEMORY = 2703,
    /// The multigrid stopped converging, also after a new set-up.
    TWC_FALLBACK_STAGNATION = 2704,
}

meanings!(twc_fallback as Option<Fallback> {
    TWC_FALLBACK_NONE => None,
    TWC_FALLBACK_SMALL_LATTICE => Some(Fallback::SmallLattice),
    TWC_FALLBACK_UNSUPPORTED_SYSTEM => Some(Fallback::UnsupportedSystem),
    TWC_FALLBACK_LACK_OF_MEMORY => Some(Fallback::LackOfMemory),
    TWC_FALLBACK_STAGNATION => Some(Fallback::Stagnation),
});

/// How far a solve has come. Start from twc_solve_report_init.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_solve_report {
    /// The struct's sizeof.
    pub size: usize,
    /// The iterations so far.
    pub iterations: u64,
    /// The true |M x - b| / |b|, computed in `double`; |M x - b| for an absolute tolerance.
    pub residual: f64,
    /// The seconds since the solve began.
    pub seconds: f64,
    /// The precision of the last iterations: wider than the one asked for if that stalled.
    pub inner_precision: MaybeUninit<twc_precision>,
    /// Non-zero if the residual meets the tolerance, and at the end every time slice its own.
    pub converged: c_int,
    /// Why the solve gave TWC_NOT_CONVERGED.
    pub stop_cause: MaybeUninit<twc_stop_cause>,
    /// Zero. It stands where the struct would have padding.
    pub reserved: c_int,
    /// The method that finished; in a report of progress, the one that is at work.
    pub solver: MaybeUninit<twc_solver>,
    /// How often the multigrid refreshed itself during the call. Zero in a report of progress.
    pub refreshes: u32,
    /// How often a multigrid was set up during the call. Zero in a report of progress.
    pub setups: u32,
    /// Zero, as `reserved`.
    pub reserved_too: c_int,
    /// The largest true |(M x - b)(t)| / |x(t)| of any time slice. It is measured once `residual`
    /// meets its tolerance. It stays infinite if `slice_tolerance` is, or if that is 0 and no slice
    /// is in doubt.
    pub slice_residual: f64,
    /// The part of `seconds` that went into setting up a multigrid. Zero in a report of progress.
    pub setup_seconds: f64,
    /// The most sources that were solved together. Zero in a report of progress.
    pub batch: usize,
    /// Why `solver` is CG, if a multigrid was asked for or would have paid.
    pub fallback: MaybeUninit<twc_fallback>,
    /// Non-zero in a report of progress that comes during a set-up, and repeats the last one.
    pub is_setting_up: c_int,
}

// SAFETY: it starts with its size, its 4-byte members come in pairs, and its enums are unchecked.
unsafe impl Growing for twc_solve_report {}

impl twc_solve_report {
    pub(crate) fn blank() -> Self {
        Self {
            size: size_of::<Self>(),
            iterations: 0,
            residual: f64::INFINITY,
            seconds: 0.0,
            inner_precision: MaybeUninit::new(twc_precision::TWC_FIXED16),
            converged: 0,
            stop_cause: MaybeUninit::new(twc_stop_cause::TWC_STOP_NONE),
            reserved: 0,
            solver: MaybeUninit::new(twc_solver::TWC_SOLVER_CG),
            refreshes: 0,
            setups: 0,
            reserved_too: 0,
            slice_residual: f64::INFINITY,
            setup_seconds: 0.0,
            batch: 0,
            fallback: MaybeUninit::new(twc_fallback::TWC_FALLBACK_NONE),
            is_setting_up: 0,
        }
    }
}

/// Called on the solving thread whenever the residual of a source is recomputed: about once for
/// each factor of thirty. It is also called a few times while the solve sets up a multigrid. It must
/// return normally, and not use the solve's operator or fields.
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
    /// The largest true |(M x - b)(t)| / |x(t)| that counts as converged on any time slice, without
    /// which a heavy quark's tail is wrong. A residual that is no more than the rounding or the
    /// underflow of `double` counts too. Infinity turns it off.
    ///
    /// By default 0: the relative tolerance times min(1000 / T, 30) in kappa normalisation. On one
    /// parity that applies only to a source that leaves a time slice empty, or nearly so.
    pub slice_tolerance: f64,
    /// Non-zero if `tolerance`, and every residual that is reported, is |M x - b| itself. By default
    /// they are relative to |b|.
    pub is_absolute: c_int,
    /// Zero. It stands where the struct would have padding.
    pub reserved: c_int,
    /// How many sources are solved together, up to 1024. By default 0: as many as fit a GPU, and 12 on
    /// the CPU.
    pub batch: usize,
    /// The method. By default 0, which means TWC_SOLVER_AUTO for M. On one parity it means CG, unless
    /// the call has a twc_multigrid: CG remembers nothing of earlier solves, which keeps an HMC with
    /// rough forces reversible.
    pub solver: MaybeUninit<twc_solver>,
    /// Zero, as `reserved`.
    pub reserved_too: c_int,
}

// SAFETY: as for the report; the function pointer is optional, and called only as the caller asks.
unsafe impl Growing for twc_solve_options {}

/// For each earlier release, the sizeof of its options and of its report. A release that adds to the
/// report must add to the options too, which alone tell a solve the header of its caller.
const EARLIER_SIZES: [(usize, usize); 2] = [
    (offset_of!(twc_solve_options, slice_tolerance), offset_of!(twc_solve_report, solver)),
    (offset_of!(twc_solve_options, batch), offset_of!(twc_solve_report, setup_seconds)),
];

impl twc_solve_options {
    pub(crate) fn defaults() -> Outcome<Self> {
        let options = SolveOptions::default();
        Ok(Self {
            size: size_of::<Self>(),
            tolerance: options.tolerance,
            max_iterations: options.max_iterations,
            inner_precision: Choice::naming(&options.inner_precision.into())?,
            use_initial_guess: options.use_initial_guess.into(),
            progress: None,
            user_data: ptr::null_mut(),
            slice_tolerance: 0.0,
            is_absolute: options.is_absolute.into(),
            reserved: 0,
            batch: 0,
            solver: MaybeUninit::zeroed(),
            reserved_too: 0,
        })
    }

    /// The sizeof of a report in the header that these options came from. A callback may copy the
    /// report that it gets, and a larger `size` would then let a later solve write beyond the copy.
    pub(crate) fn report_size(&self) -> usize {
        let release = EARLIER_SIZES.into_iter().find(|&(options, _)| self.size <= options);
        release.map_or(size_of::<twc_solve_report>(), |(_, report)| report)
    }

    pub(crate) fn settings(&self) -> Outcome<SolveOptions> {
        sized::check_unset(&(self.reserved | self.reserved_too).to_ne_bytes(), "options")?;
        let mut options = SolveOptions::new(self.tolerance);
        options.is_absolute = self.is_absolute != 0;
        options.max_iterations = self.max_iterations;
        options.use_initial_guess = self.use_initial_guess != 0;
        options.slice_tolerance = Some(self.slice_tolerance).filter(|&it| it != 0.0);
        options.batch = Some(self.batch).filter(|&it| it != 0);
        options.solver = (code_of(self.solver) != 0).then(|| chosen(self.solver)).transpose()?;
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
        unsafe { OutStruct::new(options, size, "options") }?.fill(twc_solve_options::defaults()?);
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
        unsafe { OutStruct::new(report, size, "report") }?.fill(twc_solve_report::blank());
        Ok(())
    })
}
