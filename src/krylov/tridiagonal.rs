//! Lanczos's matrix, from the steps of CG. Its extreme eigenvalues approach the operator's from within.

use twisted_clover_kernels::vector::cg::CgStep;

/// A symmetric, positive tridiagonal matrix.
#[derive(Default)]
pub(super) struct Tridiagonal {
    diagonal: Vec<f64>,
    /// The square of the off-diagonal entry that follows each.
    couplings: Vec<f64>,
    /// `β / α` of CG's last step.
    carried: f64,
}

impl Tridiagonal {
    pub(super) fn push(&mut self, CgStep { alpha, beta, .. }: CgStep) {
        self.push_row(alpha.recip() + self.carried, beta / alpha.powi(2));
        self.carried = beta / alpha;
    }

    pub(super) fn push_row(&mut self, diagonal: f64, coupling_squared: f64) {
        self.diagonal.push(diagonal);
        self.couplings.push(coupling_squared);
    }

    pub(super) fn len(&self) -> usize {
        self.diagonal.len()
    }

    /// Its lowest and its highest eigenvalue.
    pub(super) fn ends(&self) -> [f64; 2] {
        // In a positive matrix no entry is larger than the largest on the diagonal.
        let bound = 3.0 * self.diagonal.iter().copied().fold(0.0, f64::max);
        // By Sturm's theorem, each eigenvalue below x makes a pivot negative.
        let count_below = |x| self.pivots(x).filter(|pivot| pivot.value < 0.0).count();
        [1, self.len()].map(|count| bisect(0.0, bound, |x| count_below(x) >= count))
    }

    /// The point between its eigenvalue `end` and `limit` beyond which the operator has no mode that
    /// held the part `weight` of the first residual; `limit` if there is none.
    ///
    /// Lanczos's polynomials `p_k` are orthonormal in the weights of the modes, so a mode at x has a
    /// weight of at most `1 / Σ p_k(x)²`. That sum only grows outwards from the ends.
    pub(super) fn bound(&self, end: f64, limit: f64, weight: f64) -> f64 {
        bisect(end, limit, |x| {
            let (mut square, mut sum) = (1.0, 1.0);
            self.pivots(x).any(|Pivot { value, coupling_squared }| {
                square *= value * value / coupling_squared;
                sum += square;
                sum * weight >= 1.0
            })
        })
    }

    /// The pivots of its `L D Lᵀ`, with x taken from the diagonal.
    fn pivots(&self, x: f64) -> impl Iterator<Item = Pivot> {
        let mut carried = 0.0;
        self.diagonal.iter().zip(&self.couplings).map(move |(entry, &coupling_squared)| {
            let value = entry - x - carried;
            carried = if coupling_squared == 0.0 { 0.0 } else { coupling_squared / value };
            Pivot { value, coupling_squared }
        })
    }
}

struct Pivot {
    value: f64,
    /// The square of the off-diagonal entry that follows it.
    coupling_squared: f64,
}

/// The first point on the way from `from` to `to` where `holds` does, or else `to`.
fn bisect(mut from: f64, mut to: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..=f64::MANTISSA_DIGITS {
        let middle = f64::midpoint(from, to);
        if holds(middle) { to = middle } else { from = middle }
    }
    to
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    /// On the Laplacian of a chain, from a point at its end, CG has these steps.
    fn chain(steps: u32) -> Tridiagonal {
        let mut matrix = Tridiagonal::default();
        for k in 1..=steps {
            let alpha = f64::from(k) / f64::from(k + 1);
            matrix.push(CgStep { alpha, beta: alpha * alpha, r_squared: 1.0 });
        }
        matrix
    }

    #[test]
    fn the_ends_of_a_chain_are_found() {
        for steps in [1, 7, 50] {
            let cosine = (PI / f64::from(steps + 1)).cos();
            let [lowest, highest] = chain(steps).ends();
            assert!((lowest - (2.0 - 2.0 * cosine)).abs() < 1e-14, "{lowest}");
            assert!((highest - (2.0 + 2.0 * cosine)).abs() < 1e-14, "{highest}");
        }
    }

    /// Its polynomials are Chebyshev's of the second kind, which at 4 are 1, 2, 3 and so on.
    #[test]
    fn a_mode_at_the_top_of_a_chain_is_excluded_down_to_the_weight_that_the_steps_allow() {
        let matrix = chain(50);
        let squares: f64 = (1..=51).map(|k| f64::from(k * k)).sum();
        let bound = matrix.bound(matrix.ends()[1], 8.0, squares.recip());
        assert!((bound - 4.0).abs() < 1e-12, "{bound}");
    }
}
