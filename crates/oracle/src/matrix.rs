//! Small dense complex matrices.

use std::array::from_fn;
use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use num_complex::Complex64;

/// A square matrix, by rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matrix<const N: usize>(pub [[Complex64; N]; N]);

/// A matrix in colour space, such as a link.
pub type ColourMatrix = Matrix<3>;
/// A matrix in spin space, such as a gamma matrix.
pub type SpinMatrix = Matrix<4>;
/// What a site matrix does to one chirality: spins 0 and 1, or 2 and 3.
pub type Block = Matrix<6>;
/// A matrix on a whole spinor, with the index 3 spin + colour.
pub type SiteMatrix = Matrix<12>;

impl<const N: usize> Matrix<N> {
    /// The matrix of zeros.
    pub const ZERO: Self = Self([[Complex64::ZERO; N]; N]);

    /// The matrix whose entries are `entry(row, column)`.
    pub fn from_fn(entry: impl Fn(usize, usize) -> Complex64) -> Self {
        Self(from_fn(|row| from_fn(|column| entry(row, column))))
    }

    /// The unit matrix.
    pub fn identity() -> Self {
        Self::from_fn(|row, column| if row == column { Complex64::ONE } else { Complex64::ZERO })
    }

    /// The entries, row after row.
    pub fn entries(&self) -> &[Complex64] {
        self.0.as_flattened()
    }

    /// The conjugate transpose.
    pub fn adjoint(&self) -> Self {
        Self::from_fn(|row, column| self.0[column][row].conj())
    }

    /// The sum of the diagonal.
    pub fn trace(&self) -> Complex64 {
        (0..N).map(|i| self.0[i][i]).sum()
    }

    /// The product with a column vector.
    pub fn apply(&self, vector: &[Complex64; N]) -> [Complex64; N] {
        from_fn(|row| (0..N).map(|column| self.0[row][column] * vector[column]).sum())
    }

    /// The inverse, by elimination with row pivoting. That of a singular matrix is not finite.
    pub fn inverse(&self) -> Self {
        self.eliminate().0
    }

    /// The logarithm of the determinant's modulus.
    pub fn log_abs_det(&self) -> f64 {
        self.eliminate().1.iter().map(|pivot| pivot.norm().ln()).sum()
    }

    /// The exponential, by its series. That loses digits once the norm is well over 1.
    pub fn exp(&self) -> Self {
        (1..40).rev().fold(Self::identity(), |rest, k| {
            Self::identity() + *self * rest * f64::from(k).recip()
        })
    }

    /// Gauss-Jordan: the row operations that turn `self` into 1 turn 1 into the inverse.
    fn eliminate(&self) -> (Self, [Complex64; N]) {
        let (mut left, mut right) = (self.0, Self::identity().0);
        let mut pivots = [Complex64::ZERO; N];
        for k in 0..N {
            let size = |row: usize| left[row][k].l1_norm();
            let best = (k..N).max_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap_or(k);
            left.swap(k, best);
            right.swap(k, best);
            pivots[k] = left[k][k];
            let factors: [Complex64; N] = from_fn(|row| left[row][k]);
            for side in [&mut left, &mut right] {
                let pivot_row = side[k].map(|entry| entry / pivots[k]);
                for (row, factor) in side.iter_mut().zip(factors) {
                    *row = from_fn(|column| row[column] - factor * pivot_row[column]);
                }
                side[k] = pivot_row;
            }
        }
        (Self(right), pivots)
    }
}

impl SiteMatrix {
    /// The tensor product of a spin matrix and a colour matrix.
    pub fn tensor(spin: SpinMatrix, colour: ColourMatrix) -> Self {
        Self::from_fn(|row, column| spin.0[row / 3][column / 3] * colour.0[row % 3][column % 3])
    }

    /// The matrix with these blocks on its diagonal, and zeros elsewhere.
    pub fn from_blocks(blocks: &[Block; 2]) -> Self {
        Self::from_fn(|row, column| {
            if row / 6 == column / 6 { blocks[row / 6].0[row % 6][column % 6] } else { 0.0.into() }
        })
    }

    /// The two blocks on the diagonal, which are all of a clover matrix unless the basis is UKQCD's.
    pub fn blocks(&self) -> [Block; 2] {
        [0, 6].map(|first| Block::from_fn(|row, column| self.0[first + row][first + column]))
    }
}

impl Matrix<24> {
    /// The matrix of a doublet that has these for its `flavours`, and `mixing` between them.
    pub(crate) fn doublet([up, down]: [SiteMatrix; 2], mixing: SiteMatrix) -> Self {
        let blocks = [[up, mixing], [mixing, down]];
        Self::from_fn(|row, column| blocks[row / 12][column / 12].0[row % 12][column % 12])
    }
}

impl<const N: usize> Add for Matrix<N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::from_fn(|row, column| self.0[row][column] + other.0[row][column])
    }
}

impl<const N: usize> Sub for Matrix<N> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::from_fn(|row, column| self.0[row][column] - other.0[row][column])
    }
}

impl<const N: usize> Mul for Matrix<N> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::from_fn(|row, column| (0..N).map(|k| self.0[row][k] * other.0[k][column]).sum())
    }
}

impl<const N: usize> Mul<Complex64> for Matrix<N> {
    type Output = Self;

    fn mul(self, factor: Complex64) -> Self {
        Self::from_fn(|row, column| self.0[row][column] * factor)
    }
}

impl<const N: usize> Mul<f64> for Matrix<N> {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self * Complex64::from(factor)
    }
}

impl<const N: usize> Sum for Matrix<N> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}
