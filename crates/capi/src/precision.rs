//! From a precision chosen at run time to the library's type parameter.

use std::any::Any;

use crate::{
    choice::meanings,
    status::{Failure, Outcome, twc_status::*},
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

meanings!(twc_precision as twc_precision {
    TWC_F64 => Self::TWC_F64,
    TWC_F32 => Self::TWC_F32,
    TWC_FIXED16 => Self::TWC_FIXED16,
    TWC_F16 => Self::TWC_F16,
    TWC_SOFT_F64 => Self::TWC_SOFT_F64,
});

/// Evaluates `$body`, an [`Outcome`], with `$P` naming the type of a precision. The first word is
/// the trait that `$P` must have; a precision without it is an error.
macro_rules! dispatch {
    (Real $($rest:tt)*) => {
        dispatch!([TWC_F64 f64, TWC_F32 f32] $($rest)*)
    };
    (LinkPrecision $($rest:tt)*) => {
        dispatch!([TWC_F64 f64, TWC_F32 f32, TWC_FIXED16 twisted_clover::Fixed16] $($rest)*)
    };
    (Precision $($rest:tt)*) => {
        dispatch!([
            TWC_F64 f64, TWC_F32 f32, TWC_FIXED16 twisted_clover::Fixed16,
            TWC_F16 twisted_clover::f16, TWC_SOFT_F64 twisted_clover::SoftF64
        ] $($rest)*)
    };
    ([$($value:ident $type:ty),*] $P:ident = $precision:expr => $body:expr) => {
        match $precision {
            $($crate::precision::twc_precision::$value => {
                type $P = $type;
                $body
            })*
            #[allow(unreachable_patterns)]
            other => Err($crate::status::twc_status::TWC_UNSUPPORTED
                .because(format!("{other:?} is not supported here"))),
        }
    };
}
pub(crate) use dispatch;

/// Puts a new handle in `$place`, with `$value` made in the precision that a caller chose.
macro_rules! new_handle {
    ($place:ident: $handle:ident, $bound:ident $P:ident = $precision:expr => $value:expr) => {{
        let precision = $crate::choice::chosen($precision)?;
        dispatch!($bound $P = precision => {
            $place.put_handle($handle($crate::precision::Erased::new(precision, $value)))
        })
    }};
}
pub(crate) use new_handle;

/// A field or an operator without its type parameter.
pub(crate) struct Erased {
    pub(crate) precision: twc_precision,
    value: Box<dyn Any + Send + Sync>,
}

impl Erased {
    pub(crate) fn new(precision: twc_precision, value: impl Any + Send + Sync) -> Self {
        Self { precision, value: Box::new(value) }
    }

    pub(crate) fn get<T: Any>(&self) -> Outcome<&T> {
        self.value.downcast_ref().ok_or_else(|| mismatch(self.precision))
    }

    pub(crate) fn get_mut<T: Any>(&mut self) -> Outcome<&mut T> {
        self.value.downcast_mut().ok_or_else(|| mismatch(self.precision))
    }
}

pub(crate) fn mismatch(found: twc_precision) -> Failure {
    TWC_MISMATCH.because(format!("an argument is in {found:?}, where another precision is needed"))
}
