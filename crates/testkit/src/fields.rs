//! Spinors between the device and the oracle, whose arrays always cover all sites.

use twisted_clover::{
    CloverField, Complex, Fixed16, GaugeField, Lattice, LinkPrecision, Parity, Precision, Shape,
    Sites, SpinorField,
};
use twisted_clover_oracle as oracle;

pub type Values = Vec<Complex<f64>>;

/// A precision, with the relative error that its operators stay under.
pub trait Tested: LinkPrecision {
    const TOLERANCE: f64;
}

impl Tested for f64 {
    const TOLERANCE: f64 = 1e-14;
}

impl Tested for f32 {
    const TOLERANCE: f64 = 2e-6;
}

impl Tested for Fixed16 {
    const TOLERANCE: f64 = 3e-4;
}

/// Makes a test for each precision of each function that is named.
#[macro_export]
macro_rules! in_each_precision {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn f64() {
                super::$name::<f64>();
            }

            #[test]
            fn f32() {
                super::$name::<f32>();
            }

            #[test]
            fn fixed16() {
                super::$name::<twisted_clover::Fixed16>();
            }
        }
    )*};
}

pub fn oracle_parity(parity: Parity) -> oracle::Parity {
    if parity == Parity::Even { oracle::Parity::Even } else { oracle::Parity::Odd }
}

/// The part of `values` on `sites`, with as many sources as it holds.
pub fn upload<P: Tested>(
    lattice: &Lattice,
    sites: Sites,
    values: &[Complex<f64>],
) -> SpinorField<P> {
    let sources = values.len() / (12 * lattice.local_sites(Sites::All));
    let whole = SpinorField::import(lattice, Sites::All.batch(sources), values).unwrap();
    let Some(parity) = sites.parity() else { return whole };
    let mut half = SpinorField::zeros(lattice, sites.batch(sources)).unwrap();
    half.copy_parity_from(parity, &whole).unwrap();
    half
}

/// The values of `field`, with zeros on the sites that it does not cover.
pub fn download<P: Tested>(field: &SpinorField<P>) -> Values {
    let Some(parity) = field.shape().sites.parity() else { return field.to_vec().unwrap() };
    let shape = Sites::All.batch(field.shape().sources);
    let mut whole = SpinorField::<f64>::zeros(field.lattice(), shape).unwrap();
    whole.copy_parity_from(parity, field).unwrap();
    whole.to_vec().unwrap()
}

pub fn random<P: Precision>(
    lattice: &Lattice,
    shape: impl Into<Shape>,
    seed: u64,
) -> SpinorField<P> {
    SpinorField::random(lattice, shape, seed).unwrap()
}

/// Links with a plaquette near 0.64.
pub fn rough<P: LinkPrecision>(lattice: &Lattice) -> GaugeField<P> {
    GaugeField::random(lattice, 1, 0.35).unwrap()
}

/// C in the lattice's order and packing.
pub fn packed_clover<P: Precision>(clover: &CloverField<P>) -> Vec<f64> {
    let mut packed = vec![0.0; 72 * clover.lattice().local_sites(Sites::All)];
    clover.export(&mut packed).unwrap();
    packed
}

pub fn scaled(factor: impl Into<Complex<f64>> + Copy, values: &[Complex<f64>]) -> Values {
    values.iter().map(|value| factor.into() * value).collect()
}

#[track_caller]
pub fn assert_close<P: Tested>(
    actual: &[Complex<f64>],
    expected: &[Complex<f64>],
    what: impl std::fmt::Debug,
) {
    let error = oracle::relative_error(actual, expected);
    assert!(error < P::TOLERANCE, "{what:?} in {} is off by {error:e}", P::NAME);
}

#[track_caller]
pub fn assert_same_bits(actual: &[Complex<f64>], expected: &[Complex<f64>]) {
    let [left, right] = [actual, expected].map(bytemuck::cast_slice::<_, u64>);
    assert!(left == right, "they differ by {:e}", oracle::relative_error(actual, expected));
}
