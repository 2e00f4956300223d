//! What a solve reports.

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
    /// 16-bit fixed point, the fastest on a GPU. A source that stalls or is very slow goes on in
    /// `f32`, and if need be in `f64`.
    #[default]
    Fixed16,
}

impl InnerPrecision {
    /// The next, for a system that this one cannot solve.
    pub(crate) fn wider(self) -> Option<Self> {
        match self {
            Self::F64 => None,
            Self::F32 => Some(Self::F64),
            Self::Fixed16 => Some(Self::F32),
        }
    }

    pub(crate) fn widest(self, other: Self) -> Self {
        if self.storage().spinor_bytes() >= other.storage().spinor_bytes() { self } else { other }
    }

    pub(crate) fn storage(self) -> Storage {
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

/// The method of a solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Solver {
    /// Conjugate gradients on the normal equations.
    Cg,
    /// GCR, preconditioned by a [`Multigrid`](crate::Multigrid).
    Multigrid,
}

impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cg => "cg",
            Self::Multigrid => "multigrid",
        })
    }
}

/// Why a solve ended above its tolerance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum StopCause {
    /// It used all the iterations that it was allowed.
    #[error("the iteration limit was reached")]
    IterationLimit,
    /// The true residual stopped falling: the tolerance is out of reach, or M is singular.
    #[error("the residual stopped falling")]
    Stagnation,
    /// A NaN or an infinity appeared.
    #[error("a value is not finite")]
    NotFinite,
    /// The progress callback asked for it.
    #[error("it was cancelled")]
    Cancelled,
}

/// How far one source has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SourceReport {
    /// Its place in the batch, where a doublet counts once.
    pub source: usize,
    /// Its iterations.
    pub iterations: u64,
    /// The true `|M x - b| / |b|`, computed in `f64`; without the division if the tolerance is absolute.
    pub residual: f64,
    /// The precision of its last iterations: wider than the one asked for, if that stalled, was
    /// too slow, or could not hold the operator.
    pub inner_precision: InnerPrecision,
}

impl SourceReport {
    /// The same, for a source this many places further on.
    pub(crate) fn moved_by(self, places: usize) -> Self {
        Self { source: self.source + places, ..self }
    }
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
    /// The method that finished. It is CG in a solve with a multigrid if the lattice is too small for
    /// one, or if it stopped converging.
    pub solver: Solver,
    /// How often the multigrid refreshed itself during the call.
    pub refreshes: u32,
    /// How often it was set up afresh during the call.
    pub setups: u32,
    /// The largest true `|(M x - b)(t)| / |x(t)|` of any source and time slice. It is measured only for
    /// a [slice tolerance](crate::SolveOptions::slice_tolerance), once the whole residual meets its own.
    pub slice_residual: Option<f64>,
}

impl SolveReport {
    pub(crate) fn new(
        sources: Vec<SourceReport>,
        inner_precision: InnerPrecision,
        elapsed: Duration,
    ) -> Self {
        let iterations = sources.iter().map(|source| source.iterations).max().unwrap_or(0);
        // Without its sign, a NaN is the largest of all.
        let residuals = sources.iter().map(|source| source.residual.abs());
        let residual = residuals.max_by(f64::total_cmp).unwrap_or(0.0);
        Self {
            iterations,
            residual,
            inner_precision,
            elapsed,
            sources,
            solver: Solver::Cg,
            refreshes: 0,
            setups: 0,
            slice_residual: None,
        }
    }
}
