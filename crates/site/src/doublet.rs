//! The site term of a doublet on one chirality: `T = C + N`, with `N = i a τ3 - e τ1` in flavour.
//!
//! N has the eigenvalues `±λ`, with `λ² = e² - a²`, and an eigenvector `(1, t)` with `|t| ≤ 1`. In
//! the basis `(1, t)`, `(0, 1)`, which is always well conditioned, T is triangular:
//!
//! ```text
//! | C + λ    -e   |
//! |   0     C - λ |
//! ```
//!
//! So `T⁻¹` takes one solve with each of `C ± λ`. Unlike a factorisation of `C² - λ²` that does not
//! square the condition number, and unlike a diagonal basis it holds at `e = a` too.

use crate::{
    Complex, Number, Real, Scalar,
    clover::CloverBlock,
    complex::{self, VectorOps, neg},
    spinor::{Chirality, HalfSpinor},
};

/// The matrix N.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct FlavourMatrix<R> {
    /// The twist of the up flavour.
    pub a: R,
    /// The coupling between the flavours.
    pub e: R,
    /// λ, which is real or imaginary.
    pub eigenvalue: Complex<R>,
    /// t.
    shear: Complex<R>,
}

impl FlavourMatrix<f64> {
    /// For any finite `a` and `e`.
    pub fn new(a: f64, e: f64) -> Self {
        // `sqrt(1 - ratio²)`, so that neither number is squared.
        let root = |ratio: f64| Real::sqrt((1.0 - ratio) * (1.0 + ratio));
        let (eigenvalue, shear) = if e.abs() > a.abs() {
            let ratio = a / e;
            (Complex::new(e * root(ratio), 0.0), Complex::new(-root(ratio), ratio))
        } else {
            let ratio = if e == 0.0 { 0.0 } else { e / a };
            (Complex::new(0.0, a * root(ratio)), Complex::new(0.0, ratio / (1.0 + root(ratio))))
        };
        Self { a, e, eigenvalue, shear }
    }
}

impl From<FlavourMatrix<f64>> for FlavourMatrix<Scalar> {
    fn from(FlavourMatrix { a, e, eigenvalue, shear }: FlavourMatrix<f64>) -> Self {
        let scalars = |z: Complex<f64>| Complex::new(z.re.into(), z.im.into());
        Self { a: a.into(), e: e.into(), eigenvalue: scalars(eigenvalue), shear: scalars(shear) }
    }
}

impl FlavourMatrix<Scalar> {
    /// With `a γ5` for `a`, in the precision `R`.
    #[inline(always)]
    pub fn on<R: Number>(&self, chirality: Chirality) -> FlavourMatrix<R> {
        let eigenvalue = complex::from_scalar(self.eigenvalue);
        let shear = complex::from_scalar(self.shear);
        FlavourMatrix {
            a: chirality.signed(R::from_scalar(self.a)),
            e: R::from_scalar(self.e),
            eigenvalue: Complex::new(eigenvalue.re, chirality.signed(eigenvalue.im)),
            shear: Complex::new(shear.re, chirality.signed(shear.im)),
        }
    }
}

impl<R: Number> FlavourMatrix<R> {
    /// `T (up, down)`.
    #[inline(always)]
    pub fn multiply(
        &self,
        block: &CloverBlock<R>,
        [up, down]: &[HalfSpinor<R>; 2],
    ) -> [HalfSpinor<R>; 2] {
        [
            block.apply_twisted(self.a, up).plus_scaled(-self.e, down),
            block.apply_twisted(-self.a, down).plus_scaled(-self.e, up),
        ]
    }

    /// `T⁻¹ (up, down)`, from solvers for `C + λ` and `C - λ`.
    #[inline(always)]
    pub fn solve(
        &self,
        [up, down]: &[HalfSpinor<R>; 2],
        with_sum: impl FnOnce(&HalfSpinor<R>) -> HalfSpinor<R>,
        with_difference: impl FnOnce(&HalfSpinor<R>) -> HalfSpinor<R>,
    ) -> [HalfSpinor<R>; 2] {
        let second = with_difference(&down.plus_times(neg(self.shear), up));
        let first = with_sum(&up.plus_scaled(self.e, &second));
        [first, second.plus_times(self.shear, &first)]
    }
}
