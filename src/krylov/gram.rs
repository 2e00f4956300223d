//! Gram-Schmidt on vectors that are known only by their inner products.

use num_complex::Complex;

use crate::{base::error::Result, field::view::View};

/// Orthonormal combinations of the vectors so far: the inverse Cholesky factor of their Gram matrix.
#[derive(Default)]
pub(crate) struct Orthonormal {
    /// `q_k = Σ_j combinations[k][j] v_j`, with j up to k.
    combinations: Vec<Vec<Complex<f64>>>,
}

impl Orthonormal {
    /// Takes one more vector v by `v_j† v` for all of them, itself last, and gives the new q. v is
    /// refused if no more than the part `least` of `|v|²` is new.
    pub(crate) fn push(
        &mut self,
        overlaps: &[Complex<f64>],
        least: f64,
    ) -> Option<&[Complex<f64>]> {
        let earlier = self.combinations.len();
        let norm_squared = overlaps.get(earlier)?.re;
        let mut new_squared = norm_squared;
        let mut combination = vec![Complex::ZERO; earlier];
        combination.push(Complex::ONE);
        for q in &self.combinations {
            let overlap: Complex<f64> = q.iter().zip(overlaps).map(|(q, v)| q.conj() * v).sum();
            new_squared -= overlap.norm_sqr();
            combination.iter_mut().zip(q).for_each(|(own, q)| *own -= overlap * q);
        }
        // A NaN fails this test too.
        let is_new = new_squared > least * norm_squared;
        if !is_new {
            return None;
        }
        self.combinations.push(combination.iter().map(|own| own / new_squared.sqrt()).collect());
        self.combinations.last().map(Vec::as_slice)
    }
}

/// `v_j† v_k` for each j up to k, where the v are the members of `vectors`.
pub(crate) fn gram_column(vectors: View<'_>, k: usize) -> Result<Vec<Complex<f64>>> {
    vectors.sources(0..k + 1)?.inner_products(vectors.source(k)?.repeated(k + 1))
}
