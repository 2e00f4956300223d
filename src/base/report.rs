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
    /// 16-bit fixed point, the fastest on a GPU. A source that stalls goes on in `f32`, and if need
    /// be in `f64`.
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
    /// CG, and the multigrid once its set-up costs less than it saves. No report names it.
    Auto,
}

impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cg => "cg",
            Self::Multigrid => "multigrid",
            Self::Auto => "auto",
        })
    }
}

/// Why CG did the work where a multigrid was asked for, or would have paid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Fallback {
    /// The lattice has no coarse level.
    #[error("the lattice is too small to coarsen")]
    SmallLattice,
    /// One flavour has shifts, `f32` cannot hold the operator, or it is a doublet's whose links are not
    /// in SU(3) or whose C is nearly singular.
    #[error("the multigrid takes no shifts of one flavour, and no operator beyond its precision")]
    UnsupportedSystem,
    /// The device has too little memory for a multigrid.
    #[error("there is no room for a multigrid")]
    LackOfMemory,
    /// The multigrid stopped converging, also after a new set-up.
    #[error("the multigrid could not finish")]
    Stagnation,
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
    /// The precision of its last iterations: wider than the one asked for, if that stalled or could
    /// not hold the operator.
    pub inner_precision: InnerPrecision,
    /// The method of its last iterations.
    pub solver: Solver,
    /// Whether this is progress of a multigrid's set-up, during which the source stands still.
    pub is_setting_up: bool,
}

impl SourceReport {
    /// The report of a source before its first residual.
    pub(crate) fn blank(source: usize, solver: Solver) -> Self {
        Self {
            source,
            iterations: 0,
            residual: f64::INFINITY,
            inner_precision: InnerPrecision::default(),
            solver,
            is_setting_up: false,
        }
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
    /// The widest precision that any source ended in: normally the one asked for.
    pub inner_precision: InnerPrecision,
    /// The time that the call took, less what the driver took to compile kernels.
    pub elapsed: Duration,
    /// The part of `elapsed` that went into setting up a multigrid.
    pub setup_time: Duration,
    /// The most sources that were solved together.
    pub batch: usize,
    /// Each source.
    pub sources: Vec<SourceReport>,
    /// The method that finished.
    pub solver: Solver,
    /// Why that is CG, if a multigrid was asked for or would have paid.
    pub fallback: Option<Fallback>,
    /// How often the multigrid refreshed itself during the call.
    pub refreshes: u32,
    /// How often a multigrid was set up during the call.
    pub setups: u32,
    /// The largest true `|(M x - b)(t)| / |x(t)|` of any source and time slice. It is measured once the
    /// whole residual meets its tolerance, unless the [slice tolerance](crate::SolveOptions::slice_tolerance)
    /// is off, or is the default and a source fills every slice.
    pub slice_residual: Option<f64>,
}
