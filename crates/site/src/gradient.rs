//! How a fermion action depends on the links and on the clover term of one site.

use crate::{
    Complex, Real,
    clover::{ColorHermitian, pauli_component},
    color::ColorMatrix,
    complex::{VectorOps, add, conj, mul, quarter_turns},
    spinor::HalfSpinor,
};

/// Each row of a Pauli matrix has one entry, given here by its column and its power of i.
const PAULI: [[(usize, usize); 2]; 3] = [[(1, 0), (0, 0)], [(1, 3), (0, 1)], [(0, 0), (1, 2)]];

/// `sum + x y†` in colour, summed over the two spins.
#[inline(always)]
pub fn plus_outer_product<R: Real>(
    sum: &ColorMatrix<R>,
    x: &HalfSpinor<R>,
    y: &HalfSpinor<R>,
) -> ColorMatrix<R> {
    let mut rows = sum.rows();
    for spin in 0..2 {
        let y = [conj(y[3 * spin]), conj(y[3 * spin + 1]), conj(y[3 * spin + 2])];
        for row in 0..3 {
            rows[row] = rows[row].plus_times(x[3 * spin + row], &y);
        }
    }
    ColorMatrix::from_rows(rows)
}

/// For an action that changes with a clover block by `Re tr(Λ δC)`, the part of Λ that pairs with
/// one Pauli component G of that block: the change is `tr(self δG) / 2`.
#[derive(Clone, Copy, Debug)]
pub struct PauliGradient<R>(ColorHermitian<R>);

impl<R: Real> PauliGradient<R> {
    /// The gradient for Λ = 0.
    pub const ZERO: Self = Self(ColorHermitian::ZERO);

    /// Adds an entry to Λ. `axis` names the Pauli matrix, and must be the same in every call.
    #[inline(always)]
    pub fn add_entry(&mut self, axis: usize, (row, column): (usize, usize), entry: Complex<R>) {
        let (partner, power) = PAULI[axis][column / 3];
        if partner == row / 3 {
            let (i, j) = (row % 3, column % 3);
            let turned = quarter_turns(power, entry);
            let with_adjoint = if i == j { add(turned, conj(turned)) } else { turned };
            self.0.set(i, j, add(self.0.get(i, j), with_adjoint));
        }
    }

    /// Adds `x y†` to Λ.
    #[inline(always)]
    pub fn add_outer_product(&mut self, axis: usize, x: &HalfSpinor<R>, y: &HalfSpinor<R>) {
        for row in 0..6 {
            for column in 0..6 {
                self.add_entry(axis, (row, column), mul(x[row], conj(y[column])));
            }
        }
    }
}

/// The *insertions* Z of the magnetic and the electric plane of an axis, from the gradients of both
/// chiralities: the action changes with [`field_strength`](crate::clover::field_strength) F by
/// `tr(Z δF)`.
#[inline(always)]
pub fn insertions<R: Real>(
    axis: u32,
    kappa_csw: R,
    [positive, negative]: &[PauliGradient<R>; 2],
) -> [ColorHermitian<R>; 2] {
    // The transpose of this map is the map itself, with its inputs and its outputs exchanged.
    let half = kappa_csw * R::from_f64(0.5);
    let [electric, magnetic] = pauli_component(axis, half, &negative.0, &positive.0);
    [magnetic, electric]
}
