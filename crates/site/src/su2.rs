//! SU(2), and its three subgroups within SU(3).

use crate::{
    Complex, Number, Real,
    color::ColorMatrix,
    complex::{VectorOps, add, conj, mul, mul_add, neg, norm_sqr, real, scale},
};

/// The matrix `[[u, v], [-v*, u*]]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Su2 {
    /// The first entry of the first row.
    pub u: Complex<f64>,
    /// The second.
    pub v: Complex<f64>,
}

impl Su2 {
    /// The unit matrix.
    pub const IDENTITY: Self = Self { u: real(1.0), v: real(0.0) };

    /// The conjugate transpose.
    #[inline(always)]
    pub fn adjoint(&self) -> Self {
        Self { u: conj(self.u), v: neg(self.v) }
    }

    /// `self other`.
    #[inline(always)]
    pub fn product(&self, other: &Self) -> Self {
        Self {
            u: mul_add(self.u, other.u, mul(neg(self.v), conj(other.v))),
            v: mul_add(self.u, other.v, mul(self.v, conj(other.u))),
        }
    }
}

/// The SU(2) that mixes rows `I` and `J` of a colour matrix.
pub struct Subgroup<const I: usize, const J: usize>;

impl<const I: usize, const J: usize> Subgroup<I, J> {
    /// The `k ≥ 0` and `V` with `Re tr(g w) = k Re tr(g V) + constant` for every g of the subgroup.
    #[inline(always)]
    pub fn project(w: &ColorMatrix<f64>) -> (f64, Su2) {
        /// Below this, `k²` is too near underflow to give a direction, and every V is as good.
        const NEGLIGIBLE: f64 = 1e-200;

        let rows = w.rows();
        let twice_u = add(rows[I][I], conj(rows[J][J]));
        let twice_v = add(rows[I][J], neg(conj(rows[J][I])));
        let norm_squared = norm_sqr(twice_u) + norm_sqr(twice_v);
        if norm_squared < NEGLIGIBLE {
            return (0.0, Su2::IDENTITY);
        }
        let twice_k = Real::sqrt(norm_squared);
        let inverse = twice_k.reciprocal();
        (0.5 * twice_k, Su2 { u: scale(inverse, twice_u), v: scale(inverse, twice_v) })
    }

    /// `g matrix`.
    #[inline(always)]
    pub fn multiply(g: &Su2, matrix: &ColorMatrix<f64>) -> ColorMatrix<f64> {
        let mut rows = matrix.rows();
        let (upper, lower) = (rows[I], rows[J]);
        rows[I] = upper.times(g.u).plus_times(g.v, &lower);
        rows[J] = lower.times(conj(g.u)).plus_times(neg(conj(g.v)), &upper);
        ColorMatrix::from_rows(rows)
    }
}
