//! Gaussian numbers, by the method of Box and Muller.

use crate::{
    Real,
    complex::{Vector, scale, zeros},
    elementary::{ln, phase},
    philox::Stream,
};

/// Complex numbers with the weight `exp(-|z|²)`, so that the mean of each `|z|²` is 1. Each takes
/// one draw of the stream.
#[inline(always)]
pub fn vector<const N: usize>(stream: &mut Stream) -> Vector<f64, N> {
    let mut values = zeros();
    for k in 0..N {
        let [radial, turns] = stream.uniform_pair();
        values[k] = scale(Real::sqrt(-ln(radial)), phase(turns));
    }
    values
}
