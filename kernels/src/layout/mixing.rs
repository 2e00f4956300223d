//! A matrix in flavour for each chirality, which is all that couples the flavours of a doublet.

use bytemuck::{Pod, Zeroable};
use twisted_clover_site::{
    Arithmetic, Complex,
    complex::{Vector, mul, mul_add},
};

/// A matrix in flavour, by row and then by column.
pub type FlavourRows<R> = [[Complex<R>; 2]; 2];

/// The matrix of the upper chirality, and that of the lower.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Mixing(pub [FlavourRows<f32>; 2]);

/// `matrix (up, down)`.
#[inline(always)]
pub(crate) fn mixed<R: Arithmetic, const N: usize>(
    matrix: &FlavourRows<R>,
    [up, down]: [&Vector<R, N>; 2],
) -> [Vector<R, N>; 2] {
    let mut result = [*up, *down];
    for flavour in 0..2 {
        let [from_up, from_down] = matrix[flavour];
        for k in 0..N {
            result[flavour][k] = mul_add(from_up, up[k], mul(from_down, down[k]));
        }
    }
    result
}
