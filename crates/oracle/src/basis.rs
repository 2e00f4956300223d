//! The gamma matrices of each lattice code, and the rotations between them.

use std::f64::consts::FRAC_1_SQRT_2;

use num_complex::Complex64;

use crate::fields::rotate_spin;
use crate::matrix::{Matrix, SpinMatrix};

/// A choice of gamma matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The basis of Chroma, Grid and QUDA's host fields.
    DeGrandRossi,
    /// The basis of QUDA's device fields, where gamma_t is diagonal.
    Ukqcd,
    /// The basis of tmLQCD and openQCD.
    Tmlqcd,
}

impl Basis {
    /// Every basis.
    pub const ALL: [Self; 3] = [Self::DeGrandRossi, Self::Ukqcd, Self::Tmlqcd];

    /// The gamma matrices of the directions x, y, z and t.
    pub fn gammas(self) -> [SpinMatrix; 4] {
        let (o, l, i) = (Complex64::ZERO, Complex64::ONE, Complex64::I);
        let pauli = [[[o, l], [l, o]], [[o, -i], [i, o]], [[l, o], [o, -l]]].map(Matrix);
        let (factors, time) = match self {
            Self::DeGrandRossi => ([i, -i, i], off_diagonal(Matrix::identity())),
            Self::Ukqcd => ([i, i, i], upper_minus_lower()),
            Self::Tmlqcd => ([-i, -i, -i], off_diagonal(Matrix::identity() * -1.0)),
        };
        let [x, y, z] = [0, 1, 2].map(|k| off_diagonal(pauli[k] * factors[k]));
        [x, y, z, time]
    }

    /// The matrix that the twist multiplies.
    pub fn gamma5(self) -> SpinMatrix {
        match self {
            Self::DeGrandRossi | Self::Tmlqcd => upper_minus_lower(),
            Self::Ukqcd => off_diagonal(Matrix::identity()),
        }
    }

    /// The unitary matrix that takes a spinor from the DeGrand-Rossi basis to this one.
    pub fn rotation(self) -> SpinMatrix {
        match self {
            Self::DeGrandRossi => SpinMatrix::identity(),
            Self::Ukqcd => {
                integers([[0, 1, 0, 1], [-1, 0, -1, 0], [0, 1, 0, -1], [-1, 0, 1, 0]])
                    * FRAC_1_SQRT_2
            }
            Self::Tmlqcd => integers([[0, 0, 0, -1], [0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0]]),
        }
    }

    /// What mu and rho are multiplied by on the way to or from the DeGrand-Rossi basis.
    ///
    /// The sign is -1 where the rotation turns gamma5 into its negative.
    pub fn mu_sign(self) -> f64 {
        if self == Self::Tmlqcd { -1.0 } else { 1.0 }
    }

    /// Spinors given in this basis, written in `other`.
    pub fn convert(self, spinors: &[Complex64], other: Self) -> Vec<Complex64> {
        let (spinors, rest) = spinors.as_chunks::<12>();
        assert!(rest.is_empty(), "not a whole number of spinors");
        let rotation = other.rotation() * self.rotation().adjoint();
        spinors.iter().flat_map(|psi| rotate_spin(&rotation, psi)).collect()
    }
}

/// The Hermitian matrix with `corner` at its upper right, and zeros in the diagonal corners.
fn off_diagonal(corner: Matrix<2>) -> SpinMatrix {
    let upper = SpinMatrix::from_fn(|row, column| {
        if row < 2 && column >= 2 { corner.0[row][column - 2] } else { Complex64::ZERO }
    });
    upper + upper.adjoint()
}

fn upper_minus_lower() -> SpinMatrix {
    integers([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 0], [0, 0, 0, -1]])
}

fn integers(entries: [[i8; 4]; 4]) -> SpinMatrix {
    SpinMatrix::from_fn(|row, column| f64::from(entries[row][column]).into())
}
