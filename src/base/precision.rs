//! The precisions of fields, and the number types of a caller's arrays.

use half::f16;
use num_complex::Complex;
use twisted_clover_kernels::variant::Storage;
use twisted_clover_primitives::soft::SoftF64;

use crate::base::error::{Result, require};

/// 16-bit fixed point with one `f32` scale for each site: QUDA's "half", rounded to nearest.
#[derive(Clone, Copy, Debug)]
pub enum Fixed16 {}

pub(crate) mod sealed {
    use super::Storage;

    pub trait Stored {
        #[doc(hidden)]
        const STORAGE: Storage;
    }
}

/// How a field stores its numbers.
///
/// | Type | Storage | Arithmetic |
/// |---|---|---|
/// | `f64` | binary64 | `f64` |
/// | `f32` | binary32 | `f32` |
/// | [`Fixed16`] | 16-bit integers and a scale for each site | `f32` |
/// | [`f16`](struct@f16) | binary16 and a scale for each site | `f32` |
/// | [`SoftF64`] | binary64 | site operators use integer instructions only |
///
/// In 16 bits, a site whose values are all below 1e-34 is stored as zero.
pub trait Precision: sealed::Stored + Send + Sync + 'static {
    /// `f64`, `f32`, `fixed16`, `f16` or `soft-f64`.
    const NAME: &'static str;
}

/// The precisions of links, and so of the Dirac operator: `f64`, `f32` and [`Fixed16`].
pub trait LinkPrecision: Precision {}

/// The real types of a caller's arrays: `f64` and `f32`. Export checks no values, so one beyond the
/// range of `f32` becomes infinite.
pub trait Real: LinkPrecision + bytemuck::Pod {}

macro_rules! precisions {
    ($($type:ty = $name:literal, $storage:ident $(+ $also:ident)*;)*) => {$(
        impl sealed::Stored for $type {
            const STORAGE: Storage = Storage::$storage;
        }

        impl Precision for $type {
            const NAME: &'static str = $name;
        }

        $(impl $also for $type {})*
    )*};
}

precisions! {
    f64 = "f64", F64 + LinkPrecision + Real;
    f32 = "f32", F32 + LinkPrecision + Real;
    Fixed16 = "fixed16", Fixed16 + LinkPrecision;
    f16 = "f16", F16;
    SoftF64 = "soft-f64", Soft;
}

/// Fails unless `value` is finite in the arithmetic of `storage`.
pub(crate) fn representable(storage: Storage, name: &'static str, value: f64) -> Result<f64> {
    let largest = if storage.arithmetic() == Storage::F64 { f64::MAX } else { f32::MAX.into() };
    require(value.abs() <= largest, name, value, "finite in this precision")?;
    Ok(value)
}

/// The nearest number in `f32`.
pub(crate) fn narrowed(value: Complex<f64>) -> Complex<f32> {
    Complex::new(value.re as f32, value.im as f32)
}
