//! Colour vectors and the 3 x 3 matrices that act on them.

use bytemuck::must_cast;

use crate::{
    Arithmetic, Complex, Real,
    complex::{Vector, VectorOps, conj, mul, mul_add, neg, zeros},
};

/// One complex number for each colour.
pub type ColorVector<R> = Vector<R, 3>;

/// A 3 x 3 complex matrix, row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct ColorMatrix<R>(pub Vector<R, 9>);

impl<R: Arithmetic> ColorMatrix<R> {
    /// The special unitary matrix that begins with two orthonormal rows.
    #[inline(always)]
    pub fn from_two_rows(first: ColorVector<R>, second: ColorVector<R>) -> Self {
        Self::from_rows([first, second, third_row(&first, &second)])
    }

    /// The matrix with these rows.
    #[inline(always)]
    pub fn from_rows(rows: [ColorVector<R>; 3]) -> Self {
        Self(must_cast(rows))
    }

    /// The rows.
    #[inline(always)]
    pub fn rows(&self) -> [ColorVector<R>; 3] {
        must_cast(self.0)
    }

    /// The conjugate transpose.
    #[inline(always)]
    pub fn adjoint(&self) -> Self {
        let mut out = zeros();
        for row in 0..3 {
            for column in 0..3 {
                out[3 * row + column] = conj(self.0[3 * column + row]);
            }
        }
        Self(out)
    }

    /// `self v`.
    #[inline(always)]
    pub fn apply(&self, v: &ColorVector<R>) -> ColorVector<R> {
        let rows = self.rows();
        let mut out = zeros();
        for k in 0..3 {
            let row = &rows[k];
            out[k] = mul_add(row[2], v[2], mul_add(row[1], v[1], mul(row[0], v[0])));
        }
        out
    }
}

impl<R: Real> ColorMatrix<R> {
    /// `self other`.
    #[inline(always)]
    pub fn product(&self, other: &Self) -> Self {
        let [first, second, third] = other.rows();
        let mut rows = self.rows();
        for row in &mut rows {
            *row = first.times(row[0]).plus_times(row[1], &second).plus_times(row[2], &third);
        }
        Self::from_rows(rows)
    }

    /// The determinant.
    #[inline(always)]
    pub fn determinant(&self) -> Complex<R> {
        let [first, second, third] = self.rows();
        third_row(&first, &second).inner(&third)
    }
}

impl ColorMatrix<f64> {
    /// The special unitary matrix that Gram-Schmidt makes of two independent rows.
    #[inline(always)]
    pub fn from_gram_schmidt(first: &ColorVector<f64>, second: &ColorVector<f64>) -> Self {
        let first = normalized(first);
        let mut second = normalized(&second.plus_times(neg(first.inner(second)), &first));
        // Nearly parallel rows stay a little oblique after one round.
        second = second.plus_times(neg(first.inner(&second)), &first);
        Self::from_two_rows(first, second)
    }

    /// Whether reunitarising would move no real number by more than `tolerance`.
    #[inline(always)]
    pub fn is_special_unitary(&self, tolerance: f64) -> bool {
        let [first, second, _] = self.rows();
        let difference = Self::from_gram_schmidt(&first, &second).0.plus_scaled(-1.0, &self.0);
        difference.is_finite() & (difference.largest() <= tolerance)
    }
}

#[inline(always)]
fn normalized(v: &ColorVector<f64>) -> ColorVector<f64> {
    v.scaled(1.0 / Real::sqrt(v.inner(v).re))
}

/// The conjugate of the cross product, which completes two orthonormal rows to SU(3).
#[inline(always)]
pub fn third_row<R: Arithmetic>(a: &ColorVector<R>, b: &ColorVector<R>) -> ColorVector<R> {
    let mut row = zeros();
    for k in 0..3 {
        let (i, j) = ((k + 1) % 3, (k + 2) % 3);
        row[k] = conj(mul_add(a[i], b[j], mul(neg(a[j]), b[i])));
    }
    row
}
