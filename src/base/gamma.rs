//! The sixteen gamma matrices.

use std::array;

use num_complex::Complex;
use twisted_clover_site::{
    basis::{Basis, from_internal, gamma5_sign, to_internal},
    complex::{VectorOps, zeros},
    spinor::{Projector, SpinMatrix, Spinor},
};

/// A product of gamma matrices, in the order of its name: `XY` is `γ_x γ_y`, and `T5` is `γ_t γ5`.
///
/// γ5 is that of the lattice's [`Basis`], which multiplies mu.
///
/// ```
/// use twisted_clover::{Basis, Complex, Gamma};
///
/// assert_eq!(Gamma::T.matrix(Basis::DeGrandRossi)[0][2], Complex::ONE);
/// assert_eq!(Gamma::T.matrix(Basis::Ukqcd)[2][2], -Complex::ONE);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each name is its formula")]
pub enum Gamma {
    Identity,
    X,
    Y,
    Z,
    T,
    XY,
    XZ,
    XT,
    YZ,
    YT,
    ZT,
    X5,
    Y5,
    Z5,
    T5,
    Five,
}

impl Gamma {
    /// All sixteen, in the order of their declaration.
    pub const ALL: [Self; 16] = {
        use Gamma::*;
        [Identity, X, Y, Z, T, XY, XZ, XT, YZ, YT, ZT, X5, Y5, Z5, T5, Five]
    };

    /// `1`, or its factors from the left, such as `xy` or `t5`.
    pub const fn name(self) -> &'static str {
        const NAMES: [&str; 16] = [
            "1", "x", "y", "z", "t", "xy", "xz", "xt", "yz", "yt", "zt", "x5", "y5", "z5", "t5",
            "5",
        ];
        NAMES[self as usize]
    }

    /// The rows of the matrix in `basis`.
    pub fn matrix(self, basis: Basis) -> [[Complex<f64>; 4]; 4] {
        matrix_of(|spinor| from_internal(basis, &self.times(basis, to_internal(basis, &spinor))))
    }

    /// What the matrix of `basis` becomes in the DeGrand-Rossi basis.
    pub(crate) fn internal(self, basis: Basis) -> SpinMatrix<f64> {
        matrix_of(|spinor| self.times(basis, spinor))
    }

    /// A change of basis keeps each γ_m, and so γ5 up to its sign.
    fn times(self, basis: Basis, spinor: Spinor<f64>) -> Spinor<f64> {
        self.name().chars().rfold(spinor, |spinor, factor| match "xyzt".find(factor) {
            Some(direction) => gamma_times(direction, spinor),
            None if factor == '5' => {
                let product = (0..4).rfold(spinor, |spinor, m| gamma_times(m, spinor));
                product.scaled(gamma5_sign(basis))
            }
            None => spinor,
        })
    }
}

/// `(1 + γ) ψ - ψ`, so that γ is the one of the hopping term.
fn gamma_times(direction: usize, spinor: Spinor<f64>) -> Spinor<f64> {
    let projector = Projector { direction, sign: 1.0 };
    let mut product = spinor.scaled(-1.0);
    projector.accumulate(1.0, &projector.project(&spinor), &mut product);
    product
}

/// Every entry is 0, ±1 or ±i, so rounding undoes the error of a change of basis.
fn matrix_of(map: impl Fn(Spinor<f64>) -> Spinor<f64>) -> SpinMatrix<f64> {
    let columns: [Spinor<f64>; 4] = array::from_fn(|spin| {
        let mut unit = zeros();
        unit[3 * spin] = Complex::ONE;
        map(unit)
    });
    let exact = |part: f64| f64::from(part.round() as i8);
    array::from_fn(|row| {
        columns.map(|column| Complex::new(exact(column[3 * row].re), exact(column[3 * row].im)))
    })
}
