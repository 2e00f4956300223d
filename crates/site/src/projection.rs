//! Projections onto SU(3) that commute with gauge transformations.

use crate::{
    Arithmetic, Complex, Number, Real,
    color::{ColorMatrix, ColorVector, third_row},
    complex::{VectorOps, add, mul, neg, norm_sqr, real, scale},
    su2::Subgroup,
};

/// A matrix of order 1 has no projection if its determinant is smaller than this, as rounding would
/// decide it.
pub const SMALLEST_DETERMINANT: f64 = 1e-12;

/// Newton's iteration ends with the step that starts from this spread of the squared singular
/// values. That step leaves them equal to rounding.
const LAST_SPREAD: f64 = 1.5e-14;

/// The search for the largest trace ends with a sweep whose rotations have this squared angle.
const LAST_SQUARED_ANGLE: f64 = 1e-30;

impl ColorMatrix<f64> {
    /// Whether a matrix of order 1 is far enough from a singular one to be projected.
    #[inline(always)]
    pub fn is_projectable(&self) -> bool {
        norm_sqr(self.determinant()) >= SMALLEST_DETERMINANT * SMALLEST_DETERMINANT
    }

    /// `M (M† M)^-1/2`, over the principal cube root of its determinant. M must be
    /// [projectable](Self::is_projectable).
    ///
    /// With a positive determinant, `M^-†` is a multiple of the conjugate cofactors. So Newton's
    /// iteration for the polar factor adds those, scaled to the norm of M.
    #[inline(always)]
    pub fn polar_projection(&self, most_steps: u32) -> Self {
        let mut matrix = Self(self.0.times(inverse_cube_root_of_phase(self.determinant())));
        for _ in 0..most_steps {
            let [a, b, c] = matrix.rows();
            let cofactors = [third_row(&b, &c), third_row(&c, &a), third_row(&a, &b)];
            let determinant = cofactors[2].inner(&c).re;
            let cofactors = Self::from_rows(cofactors);
            let (norm, cofactor_norm) =
                (matrix.0.inner(&matrix.0), cofactors.0.inner(&cofactors.0));
            let balance = Real::sqrt(norm.re * cofactor_norm.re.reciprocal());
            matrix = matrix.plus_scaled(balance, &cofactors);
            if norm.re * cofactor_norm.re <= 9.0 * (1.0 + LAST_SPREAD) * determinant * determinant {
                break;
            }
        }
        let first = matrix.rows()[0];
        Self(matrix.0.scaled(Real::sqrt(first.inner(&first).re).reciprocal())).polished()
    }

    /// The V in SU(3) with the largest `Re tr(V M†)`, by rotations in SU(2) subgroups from `start`.
    #[inline(always)]
    pub fn trace_projection(&self, start: &Self, most_sweeps: u32) -> Self {
        let mut link = *start;
        for _ in 0..most_sweeps {
            let squared_angle = self.align::<0, 1>(&mut link)
                + self.align::<1, 2>(&mut link)
                + self.align::<0, 2>(&mut link);
            link = link.polished();
            if squared_angle <= LAST_SQUARED_ANGLE {
                break;
            }
        }
        link
    }

    /// Gives `link` the largest `Re tr(link M†)` that one subgroup can, and returns the squared sine of
    /// the rotation.
    #[inline(always)]
    fn align<const I: usize, const J: usize>(&self, link: &mut Self) -> f64 {
        let (_, rotation) = Subgroup::<I, J>::project(&link.product(&self.adjoint()));
        *link = Subgroup::<I, J>::multiply(&rotation.adjoint(), link);
        Arithmetic::mul_add(rotation.u.im, rotation.u.im, norm_sqr(rotation.v))
    }

    /// Gram-Schmidt to first order, for a matrix within 1e-8 of SU(3). It takes no root, and a zero
    /// matrix stays zero.
    #[inline(always)]
    pub fn polished(&self) -> Self {
        let [first, second, _] = self.rows();
        let first = nearly_normalized(&first);
        let second = nearly_normalized(&second.plus_times(neg(first.inner(&second)), &first));
        Self::from_two_rows(first, second)
    }
}

#[inline(always)]
fn nearly_normalized(v: &ColorVector<f64>) -> ColorVector<f64> {
    v.scaled(Arithmetic::mul_add(-0.5, v.inner(v).re, 1.5))
}

/// `exp(-i arg(z) / 3)`, by Newton's iteration from a guess that is within 0.03.
#[inline(always)]
fn inverse_cube_root_of_phase(z: Complex<f64>) -> Complex<f64> {
    let phase = scale(Real::sqrt(norm_sqr(z)).reciprocal(), z);
    let cosine =
        Arithmetic::mul_add(0.5, Real::sqrt(Arithmetic::mul_add(0.5, phase.re, 0.5).abs()), 0.5);
    let sine = Real::sqrt(Arithmetic::mul_add(-cosine, cosine, 1.0).abs());
    let mut root = Complex::new(cosine, if phase.im < 0.0 { sine } else { -sine });
    for _ in 0..4 {
        let excess = add(mul(mul(phase, root), mul(root, root)), real(-4.0));
        root = mul(root, scale(-1.0 / 3.0, excess));
    }
    root
}
