//! A precision as a value.

use std::fmt;

use half::f16;
use twisted_clover_primitives::soft::SoftF64;

use crate::base::{
    precision::{Fixed16, Precision},
    report::InnerPrecision,
};

/// One of the types that implement [`Precision`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PrecisionTag {
    /// `f64`.
    F64,
    /// `f32`.
    F32,
    /// [`Fixed16`].
    Fixed16,
    /// [`struct@f16`].
    F16,
    /// [`SoftF64`].
    SoftF64,
}

impl PrecisionTag {
    /// The precisions of spinors, clover fields and site operators.
    pub const ALL: &[Self] = &[Self::F64, Self::F32, Self::Fixed16, Self::F16, Self::SoftF64];
    /// The precisions of gauge fields, Dirac operators and the solver's iterations.
    pub const OF_LINKS: &[Self] = &[Self::F64, Self::F32, Self::Fixed16];

    /// The type's [`Precision::NAME`].
    pub fn name(self) -> &'static str {
        match self {
            Self::F64 => f64::NAME,
            Self::F32 => f32::NAME,
            Self::Fixed16 => Fixed16::NAME,
            Self::F16 => f16::NAME,
            Self::SoftF64 => SoftF64::NAME,
        }
    }

    /// The same as a setting of the solver, if it can iterate in this precision.
    pub fn to_inner(self) -> Option<InnerPrecision> {
        match self {
            Self::F64 => Some(InnerPrecision::F64),
            Self::F32 => Some(InnerPrecision::F32),
            Self::Fixed16 => Some(InnerPrecision::Fixed16),
            Self::F16 | Self::SoftF64 => None,
        }
    }
}

impl From<InnerPrecision> for PrecisionTag {
    fn from(precision: InnerPrecision) -> Self {
        match precision {
            InnerPrecision::F64 => Self::F64,
            InnerPrecision::F32 => Self::F32,
            InnerPrecision::Fixed16 => Self::Fixed16,
        }
    }
}

impl fmt::Display for PrecisionTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
