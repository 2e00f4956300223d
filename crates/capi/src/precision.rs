//! Precisions, and errors of precision, under their C names.

use twisted_clover::dynamic::{DynamicError, PrecisionTag};

use crate::{
    choice::{Choice, meanings},
    status::{Failure, twc_status::*},
};

/// How numbers are stored. Gauge fields and Dirac operators take the first three.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum twc_precision {
    /// `double`.
    TWC_F64 = 100,
    /// `float`.
    TWC_F32 = 101,
    /// 16-bit integers with a scale for each site, and `float` arithmetic: QUDA's "half".
    TWC_FIXED16 = 102,
    /// IEEE binary16 with a scale for each site, and `float` arithmetic.
    TWC_F16 = 103,
    /// `double`, on which the site operators use integer instructions only.
    TWC_SOFT_F64 = 104,
}

meanings!(twc_precision as PrecisionTag {
    TWC_F64 => PrecisionTag::F64,
    TWC_F32 => PrecisionTag::F32,
    TWC_FIXED16 => PrecisionTag::Fixed16,
    TWC_F16 => PrecisionTag::F16,
    TWC_SOFT_F64 => PrecisionTag::SoftF64,
});

/// A precision as a caller writes it, for a message.
pub(crate) fn c_name(precision: PrecisionTag) -> String {
    match twc_precision::standing_for(&precision) {
        Some(value) => format!("{value:?}"),
        None => precision.to_string(),
    }
}

impl From<DynamicError> for Failure {
    fn from(error: DynamicError) -> Self {
        match error {
            DynamicError::PrecisionMismatch(found) => TWC_MISMATCH.because(format!(
                "an argument is in {}, where another precision is needed",
                c_name(found)
            )),
            DynamicError::UnsupportedPrecision(precision) => {
                TWC_UNSUPPORTED.because(format!("{} is not supported here", c_name(precision)))
            }
            DynamicError::Typed(error) => error.into(),
            unknown => TWC_INTERNAL_ERROR.because(unknown),
        }
    }
}
