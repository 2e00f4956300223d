//! Everything that can go wrong.

use twisted_clover_site::Extents;

use crate::base::{
    report::{SolveReport, StopCause},
    sites::Sites,
};

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Unless the call says otherwise, its outputs are untouched.
///
/// Each call lists the errors that are its own. Beyond those, any call can give [`Self::Driver`] or
/// [`Self::OtherRank`], any that makes a field [`Self::OutOfMemory`], and any that takes a number
/// [`Self::InvalidParameter`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The extents cannot be split into even and odd sites.
    #[error("the extents {0} are not all even and positive")]
    InvalidExtents(Extents),
    /// The lattice has more sites than the index type holds.
    #[error("the extents {0} give more than 2^31 sites")]
    TooManySites(Extents),
    /// A parameter is NaN, infinite or out of range.
    #[error("{name} is {value}, but must be {expected}")]
    #[non_exhaustive]
    InvalidParameter {
        /// The parameter.
        name: &'static str,
        /// What it was.
        value: f64,
        /// What it should have been.
        expected: &'static str,
    },
    /// Fields live on different devices.
    #[error("the fields are on different devices")]
    DeviceMismatch,
    /// Fields belong to lattices that differ in extents, convention or ranks.
    #[error("the fields belong to different lattices: {0}")]
    LatticeMismatch(String),
    /// A field does not cover the sites that the call needs.
    #[error("`{argument}` covers {found}, where {expected} are needed")]
    #[non_exhaustive]
    SitesMismatch {
        /// The field's name among the call's arguments.
        argument: &'static str,
        /// What the call needs.
        expected: Sites,
        /// What the field covers.
        found: Sites,
    },
    /// A field covers both parities where the call needs one.
    #[error("a Schur operator acts on a field of one parity, not on all sites")]
    NeedsOneParity,
    /// Batches differ in size.
    #[error("`{argument}` holds {found} sources, where {expected} are needed")]
    #[non_exhaustive]
    SourcesMismatch {
        /// The field's name among the call's arguments.
        argument: &'static str,
        /// What the call needs.
        expected: usize,
        /// What the field holds.
        found: usize,
    },
    /// An array has the wrong length.
    #[error("an array holds {found} values, where {expected} are needed")]
    #[non_exhaustive]
    WrongLength {
        /// What the call needs.
        expected: usize,
        /// What the array holds.
        found: usize,
    },
    /// A caller's pointer cannot be used.
    #[error("the pointer {0}")]
    InvalidPointer(&'static str),
    /// An output overlaps an input, or another output.
    #[error("an output overlaps another array")]
    Overlap,
    /// A caller's site table cannot be used.
    #[error("the site table {0}")]
    InvalidSiteTable(String),
    /// An imported or converted value is NaN, infinite, or too large for the precision.
    #[error("a value at the site (x, y, z, t) = {site:?} is not finite in this precision")]
    #[non_exhaustive]
    NotFinite {
        /// The first such site, as x, y, z, t.
        site: [usize; 4],
    },
    /// An imported or converted spinor is not zero, but so small throughout that the precision loses it.
    #[error("all values of a spinor are too small for this precision")]
    Underflow,
    /// A block of `C + i a γ5` has a pivot under epsilon times its norm.
    #[error("the twisted clover matrix is singular at the site (x, y, z, t) = {site:?}")]
    #[non_exhaustive]
    Singular {
        /// The first such site, as x, y, z, t.
        site: [usize; 4],
    },
    /// `(C² + a²)⁻¹` overflows or underflows. The inverse solved on the fly does not.
    #[error("the stored inverse does not fit this precision at the site (x, y, z, t) = {site:?}")]
    #[non_exhaustive]
    InverseOutOfRange {
        /// The first such site, as x, y, z, t.
        site: [usize; 4],
    },
    /// A link that is to evolve or be smeared is further than 1e-5 from SU(3).
    #[error("a link at the site (x, y, z, t) = {site:?} is not in SU(3), even to 1e-5")]
    #[non_exhaustive]
    NotSpecialUnitary {
        /// The first such site, as x, y, z, t.
        site: [usize; 4],
    },
    /// Links have a low plaquette in the order that was declared, and a clearly larger one in another.
    #[error(
        "the links are in another order of axes or directions, or transposed: their plaquette is \
         about {declared:.2}, but {found:.2} if they are read as {order}"
    )]
    #[non_exhaustive]
    LinksInAnotherOrder {
        /// The plaquette in the declared order.
        declared: f64,
        /// The plaquette of a sample, in the best order.
        found: f64,
        /// The best order, from the slowest index to the fastest.
        order: String,
    },
    /// An operator with the default boundary condition was used on links with open boundaries.
    #[error(
        "the time links of the last slice are zero: the field has open boundaries, so the operator \
         needs its boundary to be named"
    )]
    BoundaryNotNamed,
    /// The Hermitian part of a caller's momenta is over a tenth of their norm.
    #[error("the momenta are far from anti-Hermitian: if they are Hermitian, multiply them by i")]
    NotAntiHermitian,
    /// A heatbath with rectangles updates links in four colours, which must close round the lattice.
    #[error("a heatbath with rectangles needs extents that are multiples of 4, not {0}")]
    ExtentsUnfitForRectangles(Extents),
    /// The sum of a link and its staples is singular, so APE smearing has no projection of it.
    #[error(
        "a link and its staples at the site (x, y, z, t) = {site:?} have no projection onto SU(3)"
    )]
    #[non_exhaustive]
    Unprojectable {
        /// The first such site, as x, y, z, t.
        site: [usize; 4],
    },
    /// A step of the gradient flow would amplify the shortest waves, not damp them.
    #[error("the flow is unstable with a step of {step}: take at most {largest:.4}")]
    #[non_exhaustive]
    UnstableFlow {
        /// The step that was asked for.
        step: f64,
        /// The largest stable one.
        largest: f64,
    },
    /// A flow ends before it reaches a scale.
    #[error(
        "the flow is too short to reach {scale}: it ends at t = {time}. If t^2 E has stopped rising, \
         the lattice is too small"
    )]
    #[non_exhaustive]
    FlowTooShort {
        /// `t0` or `w0`.
        scale: &'static str,
        /// The last flow time.
        time: f64,
    },
    /// The callback of [`Steps`](crate::Steps) ended the call.
    #[error("the call was interrupted")]
    Interrupted,
    /// A solve ended above its tolerance. The solution field holds the best that was found.
    #[error(
        "the solver stopped at a residual of {:.3e}{} after {} iterations: {cause}",
        report.residual,
        report.slice_residual.map(|it| format!(", and {it:.3e} on one time slice,")).unwrap_or_default(),
        report.iterations
    )]
    #[non_exhaustive]
    NotConverged {
        /// Why it stopped.
        cause: StopCause,
        /// How far it came.
        report: Box<SolveReport>,
    },
    /// Some shifts of a solve ended above their tolerance. The solution field holds the best that was
    /// found for them, and the solutions of the others.
    #[error("the solver missed the tolerance of {}: {cause}", name_shifts(missed))]
    #[non_exhaustive]
    ShiftsNotConverged {
        /// The place of each in the list of shifts, and its value.
        missed: Vec<(usize, f64)>,
        /// Why the first of them stopped.
        cause: StopCause,
        /// How far every shift came.
        report: Box<SolveReport>,
    },
    /// The series of a [`RationalCorrection`](crate::hmc::RationalCorrection) does not converge.
    #[error("the doublet's spectrum is too far outside the rational range for a correction")]
    OutsideRationalRange,
    /// The library does not offer this combination.
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    /// Text that names no device.
    #[error("`{0}` is not a device: use cpu, cuda or cuda:N")]
    UnknownDevice(String),
    /// A GPU was asked of a build that has none.
    #[error(
        "this build has no GPU support: build it with the feature `cuda`, as `cargo xtask wheel` and \
         `cargo xtask install-c --cuda` do"
    )]
    CudaNotBuilt,
    /// There is no GPU with this number.
    #[error("there is no GPU {ordinal}: the driver sees {count}")]
    #[non_exhaustive]
    NoSuchGpu {
        /// The GPU asked for.
        ordinal: u32,
        /// How many there are.
        count: u32,
    },
    /// The device cannot supply this much memory.
    #[error("the device has too little memory for {bytes} more bytes")]
    OutOfMemory {
        /// The size of the allocation that failed.
        bytes: usize,
    },
    /// The CUDA driver is too old, or a call to it or to NCCL failed.
    #[error("the CUDA driver failed in {operation} with code {code}: {detail}")]
    #[non_exhaustive]
    Driver {
        /// The driver's function.
        operation: &'static str,
        /// Its `CUresult`.
        code: i32,
        /// What is known about the cause.
        detail: String,
    },
    /// A grid of ranks does not fit the lattice or the communicator.
    #[error("the grid of ranks {0}")]
    InvalidRanks(String),
    /// The transport that was named for a split lattice cannot be used. All ranks get this error.
    #[error("the transport `{transport}` is not available: {cause}")]
    #[non_exhaustive]
    MissingTransport {
        /// Its name.
        transport: &'static str,
        /// What it lacks.
        cause: String,
    },
    /// The ranks of a split lattice were given different values of this setting. All get this error.
    #[error("{0} must be the same on every rank")]
    DiffersBetweenRanks(&'static str),
    /// The same call failed on another rank.
    #[error("on rank {rank}: {message}")]
    #[non_exhaustive]
    OtherRank {
        /// The lowest rank that failed.
        rank: usize,
        /// Its error.
        message: String,
    },
}

impl Error {
    /// The report of a solve that ended above its tolerance, and why it stopped.
    pub fn unconverged(&self) -> Option<(&SolveReport, StopCause)> {
        match self {
            Self::NotConverged { report, cause }
            | Self::ShiftsNotConverged { report, cause, .. } => Some((report, *cause)),
            _ => None,
        }
    }

    /// The error of a kernel that reports a link outside SU(3) as it would one that is not finite.
    pub(crate) fn of_special_unitary_check(self) -> Self {
        match self {
            Self::NotFinite { site } => Self::NotSpecialUnitary { site },
            other => other,
        }
    }

    /// Whether every rank can get this because one of them has run out of memory.
    pub(crate) fn may_be_lack_of_memory(&self) -> bool {
        matches!(self, Self::OutOfMemory { .. } | Self::OtherRank { .. })
    }

    /// Whether an operator that is sound in `f64` can give this when it is narrowed.
    pub(crate) fn is_lack_of_precision(&self) -> bool {
        matches!(
            self,
            Self::Singular { .. } | Self::NotFinite { .. } | Self::InvalidParameter { .. }
        )
    }
}

fn name_shifts(shifts: &[(usize, f64)]) -> String {
    let name = |(place, value): &(usize, f64)| format!("shift {place} ({value:e})");
    shifts.iter().map(name).collect::<Vec<_>>().join(", ")
}

/// Passes `value` on if it is finite.
pub(crate) fn finite(name: &'static str, value: f64) -> Result<f64> {
    require(value.is_finite(), name, value, "finite")?;
    Ok(value)
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    value: f64,
    expected: &'static str,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidParameter { name, value, expected }) }
}
