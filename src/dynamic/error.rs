//! Errors of precision, and the kinds of error that other languages tell apart.

use crate::{base::error::Error, dynamic::precision::PrecisionTag};

/// Why a call failed that can be given a wrong precision.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DynamicError {
    /// An argument has this precision, where the call needs another.
    #[error("an argument is in {0}, where another precision is needed")]
    PrecisionMismatch(PrecisionTag),
    /// What was asked for does not exist in this precision.
    #[error("{0} is not supported here")]
    UnsupportedPrecision(PrecisionTag),
    /// The precisions were right, and the typed call failed.
    #[error(transparent)]
    Typed(#[from] Error),
}

/// An [`Error`] as the C library and Python classify it. No stable interface.
///
/// Only this crate can match every `Error`. This enum is exhaustive, so that a new error or a new kind
/// does not compile until each language reports it.
#[doc(hidden)]
pub enum ErrorKind {
    InvalidArgument,
    InvalidPointer,
    WrongLength,
    Overlap,
    Mismatch,
    NotFinite,
    Singular,
    NotConverged,
    Unsupported,
    NoDevice,
    OutOfMemory,
    Driver,
    OtherRank,
}

impl From<&Error> for ErrorKind {
    fn from(error: &Error) -> Self {
        match error {
            Error::InvalidExtents(_)
            | Error::TooManySites(_)
            | Error::InvalidParameter { .. }
            | Error::InvalidSiteTable(_)
            | Error::NotSpecialUnitary { .. }
            | Error::LinksInAnotherOrder { .. }
            | Error::BoundaryNotNamed
            | Error::NotAntiHermitian
            | Error::ExtentsUnfitForRectangles(_)
            | Error::OutsideRationalRange
            | Error::UnstableFlow { .. }
            | Error::FlowTooShort { .. }
            | Error::UnknownDevice(_)
            | Error::InvalidRanks(_) => Self::InvalidArgument,
            Error::InvalidPointer(_) => Self::InvalidPointer,
            Error::WrongLength { .. } => Self::WrongLength,
            Error::Overlap => Self::Overlap,
            Error::DeviceMismatch
            | Error::LatticeMismatch(_)
            | Error::SitesMismatch { .. }
            | Error::NeedsOneParity
            | Error::DiffersBetweenRanks(_)
            | Error::SourcesMismatch { .. } => Self::Mismatch,
            Error::NotFinite { .. } | Error::InverseOutOfRange { .. } | Error::Underflow => {
                Self::NotFinite
            }
            Error::Singular { .. } | Error::Unprojectable { .. } => Self::Singular,
            Error::NotConverged { .. } | Error::ShiftsNotConverged { .. } | Error::Interrupted => {
                Self::NotConverged
            }
            Error::Unsupported(_) | Error::MissingTransport { .. } => Self::Unsupported,
            Error::CudaNotBuilt | Error::NoSuchGpu { .. } => Self::NoDevice,
            Error::OutOfMemory { .. } => Self::OutOfMemory,
            Error::Driver { .. } => Self::Driver,
            Error::OtherRank { .. } => Self::OtherRank,
        }
    }
}
