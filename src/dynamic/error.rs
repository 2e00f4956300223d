//! The faults that the compiler rules out when precisions are types.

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
