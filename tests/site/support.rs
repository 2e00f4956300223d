//! Tolerances, assertions, and the passage between the library's arrays and the oracle's.

use std::fmt::Debug;

use bytemuck::{Pod, cast_slice};
use twisted_clover::{
    Basis, Convention, Device, Fixed16, Lattice, Precision, Real, Shape, Sites, SoftF64, f16,
};
use twisted_clover_oracle::{self as dense, Complex64, Extents, Site};

/// A parity is one and a half tiles.
pub(crate) const SMALL: Extents = [4, 2, 6, 2];
/// Less than a tile, then the long direction along each axis, then all extents different.
pub(crate) const AWKWARD: [Extents; 6] =
    [[2, 2, 2, 2], [6, 2, 2, 2], [2, 10, 2, 2], [2, 2, 14, 2], [2, 2, 2, 6], [6, 4, 2, 10]];

pub(crate) const BASES: [Basis; 3] = [Basis::DeGrandRossi, Basis::Ukqcd, Basis::Tmlqcd];
pub(crate) const SITES: [Sites; 3] = [Sites::Even, Sites::Odd, Sites::All];

/// A precision, and the relative error that its results stay under.
pub(crate) trait Tested: Precision {
    const TOLERANCE: f64;
}

macro_rules! tolerances {
    ($($precision:ty = $tolerance:literal),*) => {$(
        impl Tested for $precision {
            const TOLERANCE: f64 = $tolerance;
        }
    )*};
}

tolerances!(f64 = 1e-14, f32 = 1e-6, Fixed16 = 1e-4, f16 = 1e-3, SoftF64 = 1e-14);

/// The results of a generic function in each precision.
macro_rules! each_precision {
    ($function:ident $arguments:tt) => {
        [
            $function::<f64> $arguments,
            $function::<f32> $arguments,
            $function::<twisted_clover::Fixed16> $arguments,
            $function::<twisted_clover::f16> $arguments,
            $function::<twisted_clover::SoftF64> $arguments,
        ]
    };
}

/// The reals of a caller's array.
pub(crate) trait Number: Real + Tested + Into<f64> {
    fn nearest(value: f64) -> Self;
}

impl Number for f64 {
    fn nearest(value: f64) -> Self {
        value
    }
}

impl Number for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

/// Real or complex values, rounded to an array of `R` or of `Complex<R>`.
pub(crate) fn narrowed<R: Number, T: Pod>(values: &[impl Pod]) -> Vec<T> {
    let reals: Vec<R> = cast_slice(values).iter().copied().map(R::nearest).collect();
    cast_slice(&reals).to_vec()
}

/// An array of `R` or of `Complex<R>`, as pairs of `f64`.
pub(crate) fn widened<R: Number>(values: &[impl Pod]) -> Vec<Complex64> {
    let pairs: &[[R; 2]] = cast_slice(values);
    pairs.iter().map(|&[re, im]| Complex64::new(re.into(), im.into())).collect()
}

#[track_caller]
pub(crate) fn assert_close(
    actual: &[Complex64],
    expected: &[Complex64],
    tolerance: f64,
    case: impl Debug,
) {
    let error = dense::relative_error(actual, expected);
    assert!(error < tolerance, "{case:?}: the error {error:e} is not under {tolerance:e}");
}

#[track_caller]
pub(crate) fn assert_same_bits<T: Pod>(left: &[T], right: &[T], case: impl Debug) {
    assert!(cast_slice::<T, u8>(left) == cast_slice::<T, u8>(right), "{case:?}: the bits differ");
}

pub(crate) fn lattice_in(device: &Device, extents: Extents, basis: Basis) -> Lattice {
    let convention = Convention::default().with_basis(basis);
    Lattice::with_convention(device, extents.into(), convention).unwrap()
}

pub(crate) fn dense_basis(basis: Basis) -> dense::Basis {
    dense::Basis::ALL[BASES.iter().position(|&known| known == basis).unwrap()]
}

pub(crate) fn covers(sites: Sites, site: Site) -> bool {
    sites.parity().is_none_or(|parity| parity as usize == site.iter().sum::<usize>() % 2)
}

/// The array of a field of this shape, whose source k is part of the whole field `source(k)`.
pub(crate) fn batch(
    extents: Extents,
    shape: impl Into<Shape>,
    source: impl Fn(u64) -> Vec<Complex64>,
) -> Vec<Complex64> {
    let shape = shape.into();
    let mut values = Vec::new();
    for whole in (0..shape.sources as u64).map(source) {
        let spinors = dense::sites(extents).zip(whole.chunks(12));
        values.extend(spinors.filter(|&(site, _)| covers(shape.sites, site)).flat_map(|(_, v)| v));
    }
    values
}

/// The array of `SpinorField::random`.
pub(crate) fn random_batch(extents: Extents, shape: impl Into<Shape>, seed: u64) -> Vec<Complex64> {
    batch(extents, shape, |source| {
        dense::spinor(extents, dense::source_seed(extents, seed, source as usize))
    })
}

/// `alpha x + y`.
pub(crate) fn axpy(alpha: Complex64, x: &[Complex64], y: &[Complex64]) -> Vec<Complex64> {
    x.iter().zip(y).map(|(x, y)| alpha * x + y).collect()
}
