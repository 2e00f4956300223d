//! Floating-point numbers in memory and in files.

use num_complex::Complex;

/// The width of a file's numbers. It prints as `f32` or `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum FilePrecision {
    /// IEEE binary32.
    F32,
    /// IEEE binary64.
    F64,
}

impl FilePrecision {
    pub(crate) const ALL: [Self; 2] = [Self::F32, Self::F64];

    pub(crate) fn bits(self) -> usize {
        match self {
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub(crate) fn complex_bytes(self) -> usize {
        self.bits() / 4
    }
}

/// `f64` or `f32`. A file of either precision is read into, and written from, either.
///
/// The trait is sealed: no other type can have it.
pub trait Real: sealed::Sealed {
    /// This type's precision.
    const PRECISION: FilePrecision;
}

mod sealed {
    pub trait Sealed: bytemuck::Pod + Into<f64> + Send + Sync {
        fn rounded(value: f64) -> Self;
    }

    impl Sealed for f64 {
        fn rounded(value: f64) -> Self {
            value
        }
    }

    impl Sealed for f32 {
        fn rounded(value: f64) -> Self {
            value as f32
        }
    }
}

impl Real for f64 {
    const PRECISION: FilePrecision = FilePrecision::F64;
}

impl Real for f32 {
    const PRECISION: FilePrecision = FilePrecision::F32;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ByteOrder {
    Big,
    Little,
}

impl ByteOrder {
    pub(crate) fn word(self, bytes: [u8; 4]) -> u32 {
        match self {
            Self::Big => u32::from_be_bytes(bytes),
            Self::Little => u32::from_le_bytes(bytes),
        }
    }
}

/// How a file stores a real number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Encoding(pub(crate) FilePrecision, pub(crate) ByteOrder);

impl Encoding {
    pub(crate) fn decode<R: Real>(self, bytes: &[u8], values: &mut [Complex<R>]) {
        fn each<R: Real, const N: usize>(from: &[u8], to: &mut [R], f: impl Fn([u8; N]) -> f64) {
            for (real, &word) in to.iter_mut().zip(from.as_chunks().0) {
                *real = R::rounded(f(word));
            }
        }
        use {ByteOrder::*, FilePrecision::*};
        let reals: &mut [R] = bytemuck::cast_slice_mut(values);
        match self {
            Self(F32, Big) => each(bytes, reals, |word| f32::from_be_bytes(word).into()),
            Self(F32, Little) => each(bytes, reals, |word| f32::from_le_bytes(word).into()),
            Self(F64, Big) => each(bytes, reals, f64::from_be_bytes),
            Self(F64, Little) => each(bytes, reals, f64::from_le_bytes),
        }
    }

    pub(crate) fn encode<R: Real>(self, values: &[Complex<R>], bytes: &mut [u8]) {
        fn each<R: Real, const N: usize>(from: &[R], to: &mut [u8], f: impl Fn(f64) -> [u8; N]) {
            for (word, &real) in to.as_chunks_mut().0.iter_mut().zip(from) {
                *word = f(real.into());
            }
        }
        use {ByteOrder::*, FilePrecision::*};
        let reals: &[R] = bytemuck::cast_slice(values);
        match self {
            Self(F32, Big) => each(reals, bytes, |real| (real as f32).to_be_bytes()),
            Self(F32, Little) => each(reals, bytes, |real| (real as f32).to_le_bytes()),
            Self(F64, Big) => each(reals, bytes, f64::to_be_bytes),
            Self(F64, Little) => each(reals, bytes, f64::to_le_bytes),
        }
    }
}

/// Whether every number is finite when rounded to `precision`.
pub(crate) fn all_finite<R: Real>(values: &[Complex<R>], precision: FilePrecision) -> bool {
    let largest = if precision == FilePrecision::F32 { f32::MAX.into() } else { f64::MAX };
    let reals: &[R] = bytemuck::cast_slice(values);
    // No early exit, so that the loop vectorises.
    reals.iter().fold(true, |finite, &real| finite & (real.into().abs() <= largest))
}

/// The largest real or imaginary part.
pub(crate) fn peak<R: Real>(values: &[Complex<R>]) -> f64 {
    let reals: &[R] = bytemuck::cast_slice(values);
    reals.iter().map(|&real| real.into().abs()).fold(0.0, f64::max)
}

pub(crate) fn widened<R: Real>(value: Complex<R>) -> Complex<f64> {
    Complex::new(value.re.into(), value.im.into())
}

pub(crate) fn rounded<R: Real>(value: Complex<f64>) -> Complex<R> {
    Complex::new(R::rounded(value.re), R::rounded(value.im))
}
