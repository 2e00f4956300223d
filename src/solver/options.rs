//! What a solve is asked for, and what it reports.

use std::{fmt, time::Duration};

use twisted_clover_kernels::variant::Storage;

/// The precision of the iterations. The solution and its residual are always `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InnerPrecision {
    /// `f64` throughout.
    F64,
    /// `f32`. A source that stalls goes on in `f64`.
    F32,
    /// 16-bit fixed point, the fastest on a GPU. A source that stalls goes on in `f32`, and if
    /// need be in `f64`.
    #[default]
    Fixed16,
}

impl InnerPrecision {
    /// The next, for a system that this one cannot solve.
    pub(super) fn wider(self) -> Option<Self> {
        match self {
            Self::F64 => None,
            Self::F32 => Some(Self::F64),
            Self::Fixed16 => Some(Self::F32),
        }
    }

    pub(super) fn storage(self) -> Storage {
        match self {
            Self::F64 => Storage::F64,
            Self::F32 => Storage::F32,
            Self::Fixed16 => Storage::Fixed16,
        }
    }
}

impl fmt::Display for InnerPrecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
            Self::Fixed16 => "fixed16",
        })
    }
}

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
    /// The most iterations for each source. By default 100 000.
    pub max_iterations: u64,
    /// By default 16-bit fixed point.
    pub inner_precision: InnerPrecision,
    /// Whether to start from the even sites of the solution field. By default it starts from zero.
    pub use_initial_guess: bool,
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
            max_iterations: 100_000,
            inner_precision: InnerPrecision::Fixed16,
            use_initial_guess: false,
        }
    }

    /// The same with this tolerance.
    #[must_use]
    pub const fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The same with this iteration limit.
    #[must_use]
    pub const fn with_max_iterations(self, max_iterations: u64) -> Self {
        Self { max_iterations, ..self }
    }

    /// The same with this inner precision.
    #[must_use]
    pub const fn with_inner_precision(self, inner_precision: InnerPrecision) -> Self {
        Self { inner_precision, ..self }
    }

    /// The same, starting from the solution field or from zero.
    #[must_use]
    pub const fn with_initial_guess(self, use_initial_guess: bool) -> Self {
        Self { use_initial_guess, ..self }
    }
}

/// How far one source has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SourceReport {
    /// Its place in the batch.
    pub source: usize,
    /// Its iterations.
    pub iterations: u64,
    /// The true `|M x - b| / |b|`, computed in `f64`.
    pub residual: f64,
    /// The precision of its last iterations: wider than the one asked for, if that stalled or could
    /// not hold the operator.
    pub inner_precision: InnerPrecision,
}

/// The outcome of a solve.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SolveReport {
    /// The most iterations of any source.
    pub iterations: u64,
    /// The largest true residual of any source.
    pub residual: f64,
    /// The widest that any source needed: normally the one asked for.
    pub inner_precision: InnerPrecision,
    /// The time that the call took.
    pub elapsed: Duration,
    /// Each source.
    pub sources: Vec<SourceReport>,
}

impl SolveReport {
    pub(super) fn new(
        sources: Vec<SourceReport>,
        inner_precision: InnerPrecision,
        elapsed: Duration,
    ) -> Self {
        let iterations = sources.iter().map(|source| source.iterations).max().unwrap_or(0);
        // Without its sign, a NaN is the largest of all.
        let residuals = sources.iter().map(|source| source.residual.abs());
        let residual = residuals.max_by(f64::total_cmp).unwrap_or(0.0);
        Self { iterations, residual, inner_precision, elapsed, sources }
    }
}
