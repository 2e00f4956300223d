//! Seeded random values, each a function of its position alone, so that any thread on any rank can
//! make its own.

use crate::{
    Complex,
    color::ColorMatrix,
    complex::{Vector, VectorOps, zeros},
};

/// Output `index`, from 0, of SplitMix64 (Steele, Lea and Flood) mapped to [-1, 1).
#[inline(always)]
fn uniform(seed: u64, index: u64) -> f64 {
    let mut z = seed.wrapping_add((index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^= z >> 31;
    (z >> 11) as f64 * f64::EPSILON - 1.0
}

/// Vector `index` of the stream `seed`.
#[inline(always)]
pub fn vector<const N: usize>(seed: u64, index: u64) -> Vector<f64, N> {
    let mut out = zeros();
    for k in 0..N {
        let at = 2 * (index * N as u64 + k as u64);
        out[k] = Complex::new(uniform(seed, at), uniform(seed, at + 1));
    }
    out
}

/// Link `index` of the stream `seed`: Gram-Schmidt on two rows of `1 + roughness noise`.
#[inline(always)]
pub fn link(seed: u64, index: u64, roughness: f64) -> ColorMatrix<f64> {
    let mut first = vector::<3>(seed, 2 * index).scaled(roughness);
    let mut second = vector::<3>(seed, 2 * index + 1).scaled(roughness);
    first[0].re += 1.0;
    second[1].re += 1.0;
    ColorMatrix::from_gram_schmidt(&first, &second)
}
