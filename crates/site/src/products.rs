//! Products of colour matrices that cost less than the general one, or that join a sum.

use crate::{
    Real,
    clover::ColorHermitian,
    color::ColorMatrix,
    complex::{VectorOps, conj, mul_add, neg},
};

/// How a chain of links is multiplied. The two ways round differently.
pub trait Products {
    /// `left right`.
    fn product<R: Real>(left: &ColorMatrix<R>, right: &ColorMatrix<R>) -> ColorMatrix<R>;

    /// `sum + product`, for a result of [`Self::product`].
    fn plus<R: Real>(sum: &ColorMatrix<R>, product: &ColorMatrix<R>) -> ColorMatrix<R>;
}

/// Products of any matrices.
pub struct GeneralProducts;

/// Products of matrices that are in SU(3) or zero, by [`ColorMatrix::special_product`].
pub struct SpecialProducts;

impl Products for GeneralProducts {
    #[inline(always)]
    fn product<R: Real>(left: &ColorMatrix<R>, right: &ColorMatrix<R>) -> ColorMatrix<R> {
        left.product(right)
    }

    #[inline(always)]
    fn plus<R: Real>(sum: &ColorMatrix<R>, product: &ColorMatrix<R>) -> ColorMatrix<R> {
        sum.plus_scaled(R::ONE, product)
    }
}

impl Products for SpecialProducts {
    #[inline(always)]
    fn product<R: Real>(left: &ColorMatrix<R>, right: &ColorMatrix<R>) -> ColorMatrix<R> {
        left.special_product(right)
    }

    /// The third row is rebuilt straight into the sum.
    #[inline(always)]
    fn plus<R: Real>(sum: &ColorMatrix<R>, product: &ColorMatrix<R>) -> ColorMatrix<R> {
        let ([a, b, _], [first, second, mut third]) = (product.rows(), sum.rows());
        for k in 0..3 {
            let (i, j) = ((k + 1) % 3, (k + 2) % 3);
            third[k] = conj(mul_add(a[i], b[j], mul_add(neg(a[j]), b[i], conj(third[k]))));
        }
        ColorMatrix::from_rows([
            first.plus_scaled(R::ONE, &a),
            second.plus_scaled(R::ONE, &b),
            third,
        ])
    }
}

impl<R: Real> ColorMatrix<R> {
    /// `self other`, for two matrices in SU(3). It needs only two rows of `self`, so the third rows
    /// within a chain of such products are never computed.
    #[inline(always)]
    pub fn special_product(&self, other: &Self) -> Self {
        let [first, second, _] = self.product(other).rows();
        Self::from_two_rows(first, second)
    }

    /// `self + weight term`.
    #[inline(always)]
    pub fn plus_scaled(&self, weight: R, term: &Self) -> Self {
        Self(self.0.plus_scaled(weight, &term.0))
    }

    /// `self + left right`.
    #[inline(always)]
    pub fn plus_product(&self, left: &Self, right: &Self) -> Self {
        let (left, right) = (left.rows(), right.rows());
        let mut rows = self.rows();
        for row in 0..3 {
            for k in 0..3 {
                rows[row] = rows[row].plus_times(left[row][k], &right[k]);
            }
        }
        Self::from_rows(rows)
    }

    /// `self + before middle + middle after`.
    #[inline(always)]
    pub fn plus_flanked(
        &self,
        before: &ColorHermitian<R>,
        middle: &Self,
        after: &ColorHermitian<R>,
    ) -> Self {
        let half = self.plus_hermitian_product(before, middle);
        half.adjoint().plus_hermitian_product(after, &middle.adjoint()).adjoint()
    }

    #[inline(always)]
    fn plus_hermitian_product(&self, left: &ColorHermitian<R>, right: &Self) -> Self {
        let right = right.rows();
        let mut rows = self.rows();
        for row in 0..3 {
            for k in 0..3 {
                rows[row] = if k == row {
                    rows[row].plus_scaled(left.0[k], &right[k])
                } else {
                    rows[row].plus_times(left.get(row, k), &right[k])
                };
            }
        }
        Self::from_rows(rows)
    }
}

impl ColorMatrix<f64> {
    /// The special unitary matrix that Gram-Schmidt makes of its first two rows.
    #[inline(always)]
    pub fn reunitarised(&self) -> Self {
        let [first, second, _] = self.rows();
        Self::from_gram_schmidt(&first, &second)
    }
}
