//! What a solve is asked for.

use crate::base::report::{InnerPrecision, Solver};

const DEFAULT_MAX_ITERATIONS: u64 = 100_000;

/// The settings of [`Dirac::solve`](crate::Dirac::solve).
///
/// ```
/// # use twisted_clover::*;
/// # let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// # let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
/// # let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
/// # let b = SpinorField::random(&lattice, Sites::All, 2)?;
/// let options = SolveOptions::new(1e-12).with_inner_precision(InnerPrecision::F32);
/// let mut x = b.zeros_like()?;
/// let outcome = dirac.solve(&b, &mut x, &options.with_max_iterations(5));
/// assert!(matches!(outcome, Err(Error::NotConverged { cause: StopCause::IterationLimit, .. })));
///
/// // `x` holds the best so far, and a second solve can go on from it.
/// let report = dirac.solve(&b, &mut x, &options.with_initial_guess(true))?;
/// assert!(report.residual <= 1e-12);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SolveOptions {
    /// The largest true `|M x - b| / |b|` that counts as converged. By default 1e-10.
    pub tolerance: f64,
    /// Whether the tolerance, and every residual that is reported, is `|M x - b|` itself. By default they
    /// are relative to `|b|`.
    pub is_absolute: bool,
    /// The most iterations for each source. By default 100 000. If CG has to take over from a
    /// multigrid, it gets that many of its own, or this limit if it is larger.
    pub max_iterations: u64,
    /// The method. By default it is [`Solver::Auto`] for M, and CG on one parity unless a multigrid is
    /// given: CG remembers nothing of earlier solves, which keeps an HMC with rough forces reversible.
    pub solver: Option<Solver>,
    /// How many sources are solved together, or how many of a doublet's shifts by the multigrid. By default
    /// as many as fit.
    pub batch: Option<usize>,
    /// The precision of CG's iterations. By default 16-bit fixed point.
    pub inner_precision: InnerPrecision,
    /// Whether to start from the even sites of the solution field. By default it starts from zero.
    pub use_initial_guess: bool,
    /// The largest true `|(M x - b)(t)| / |x(t)|` that counts as converged on any time slice, without
    /// which a heavy quark's tail is wrong. A residual that is no more than the rounding or the underflow
    /// of `f64` counts too. Infinity turns it off.
    ///
    /// By default it is the relative tolerance times `min(1000 / T, 30)` in kappa normalisation. On one
    /// parity that default applies only to a source that leaves a time slice empty, or nearly so.
    pub slice_tolerance: Option<f64>,
}

impl Default for SolveOptions {
    fn default() -> Self {
        Self::new(1e-10)
    }
}

impl SolveOptions {
    /// The defaults, with this tolerance.
    pub const fn new(tolerance: f64) -> Self {
        Self {
            tolerance,
            is_absolute: false,
            max_iterations: DEFAULT_MAX_ITERATIONS,
            solver: None,
            batch: None,
            inner_precision: InnerPrecision::Fixed16,
            use_initial_guess: false,
            slice_tolerance: None,
        }
    }

    /// These options with this tolerance.
    #[must_use]
    pub const fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// These options, with the tolerance absolute or relative.
    #[must_use]
    pub const fn with_absolute(self, is_absolute: bool) -> Self {
        Self { is_absolute, ..self }
    }

    /// These options with this iteration limit.
    #[must_use]
    pub const fn with_max_iterations(self, max_iterations: u64) -> Self {
        Self { max_iterations, ..self }
    }

    /// For CG in place of a multigrid, whose limit would leave it no room.
    pub(crate) fn for_fallback(self) -> Self {
        self.with_max_iterations(self.max_iterations.max(DEFAULT_MAX_ITERATIONS))
    }

    /// These options with this method.
    #[must_use]
    pub const fn with_solver(self, solver: Solver) -> Self {
        Self { solver: Some(solver), ..self }
    }

    /// These options with this many sources at a time, or as many as fit.
    #[must_use]
    pub const fn with_batch(self, batch: Option<usize>) -> Self {
        Self { batch, ..self }
    }

    /// These options with this inner precision.
    #[must_use]
    pub const fn with_inner_precision(self, inner_precision: InnerPrecision) -> Self {
        Self { inner_precision, ..self }
    }

    /// These options, starting from the solution field or from zero.
    #[must_use]
    pub const fn with_initial_guess(self, use_initial_guess: bool) -> Self {
        Self { use_initial_guess, ..self }
    }

    /// These options with this tolerance on every time slice, or with the default.
    #[must_use]
    pub const fn with_slice_tolerance(self, slice_tolerance: Option<f64>) -> Self {
        Self { slice_tolerance, ..self }
    }

    /// Every option, for ranks to compare.
    pub(crate) fn to_words(self) -> [u64; 9] {
        let Self {
            tolerance,
            is_absolute,
            max_iterations,
            solver,
            batch,
            inner_precision,
            use_initial_guess,
            slice_tolerance,
        } = self;
        [
            tolerance.to_bits(),
            is_absolute.into(),
            max_iterations,
            solver.map_or(u64::MAX, |solver| solver as u64),
            batch.map_or(u64::MAX, |batch| batch as u64),
            inner_precision as u64,
            use_initial_guess.into(),
            slice_tolerance.is_some().into(),
            slice_tolerance.unwrap_or(0.0).to_bits(),
        ]
    }
}
