//! Lanczos's matrix, from the steps of CG. Its extreme eigenvalues approach the operator's from within.

use twisted_clover_kernels::vector::cg::CgStep;

/// A symmetric, positive tridiagonal matrix.
#[derive(Default)]
pub(super) struct Tridiagonal {
    diagonal: Vec<f64>,
    /// `β / α` and `β / α²` of each step. The latter is the square of the next off-diagonal entry.
    couplings: Vec<[f64; 2]>,
}

impl Tridiagonal {
    pub(super) fn push(&mut self, CgStep { alpha, beta, .. }: CgStep) {
        let [carried, _] = self.couplings.last().copied().unwrap_or_default();
        self.diagonal.push(alpha.recip() + carried);
        self.couplings.push([beta / alpha, beta / alpha.powi(2)]);
    }

    pub(super) fn len(&self) -> usize {
        self.diagonal.len()
    }

    /// The lowest and the highest eigenvalue of its first `rows` rows.
    pub(super) fn ends(&self, rows: usize) -> [f64; 2] {
        // In a positive matrix no entry is larger than the largest on the diagonal.
        let bound = 3.0 * self.diagonal[..rows].iter().copied().fold(0.0, f64::max);
        [1, rows].map(|count| {
            let [mut low, mut high] = [0.0, bound];
            for _ in 0..f64::MANTISSA_DIGITS {
                let middle = f64::midpoint(low, high);
                if self.count_below(middle, rows) >= count { high = middle } else { low = middle }
            }
            f64::midpoint(low, high)
        })
    }

    /// Sturm's count of the eigenvalues below `x`.
    fn count_below(&self, x: f64, rows: usize) -> usize {
        let mut count = 0;
        let mut carried = 0.0;
        for (entry, [_, off_squared]) in self.diagonal[..rows].iter().zip(&self.couplings) {
            let pivot = entry - x - carried;
            count += usize::from(pivot < 0.0);
            carried = if *off_squared == 0.0 { 0.0 } else { off_squared / pivot };
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    /// On the Laplacian of a chain, from a point at its end, CG has these steps.
    #[test]
    fn the_ends_of_a_chain_are_found() {
        let mut matrix = Tridiagonal::default();
        for k in 1..=50 {
            let alpha = f64::from(k) / f64::from(k + 1);
            matrix.push(CgStep { alpha, beta: alpha * alpha, r_squared: 1.0 });
        }
        for rows in [1, 7, 50] {
            let cosine = (PI / (rows + 1) as f64).cos();
            let [lowest, highest] = matrix.ends(rows);
            assert!((lowest - (2.0 - 2.0 * cosine)).abs() < 1e-14, "{lowest}");
            assert!((highest - (2.0 + 2.0 * cosine)).abs() < 1e-14, "{highest}");
        }
    }
}
