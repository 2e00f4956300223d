//! The clover matrix of a site: two Hermitian 6 x 6 blocks, in general or in compact form.

use bytemuck::{Pod, Zeroable};

use crate::{
    Arithmetic, Complex, Number, Real,
    color::ColorMatrix,
    complex::{VectorOps, add, conj, mul_add, neg, quarter_turns, real, scale, zeros},
    spinor::{Chirality, HalfSpinor},
};

/// A Hermitian matrix of `REALS` real degrees of freedom in QUDA's order: the diagonal, then the
/// strict lower triangle column by column.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Hermitian<R, const REALS: usize>(pub [R; REALS]);

/// The block of the clover matrix that acts on one chirality.
pub type CloverBlock<R> = Hermitian<R, 36>;

/// A Hermitian matrix in colour.
pub type ColorHermitian<R> = Hermitian<R, 9>;

impl<R: Arithmetic, const REALS: usize> Hermitian<R, REALS> {
    const SIZE: usize = REALS.isqrt();

    /// The zero matrix.
    pub const ZERO: Self = Self([R::ZERO; REALS]);

    /// Where the real part of an entry below the diagonal lies.
    #[inline(always)]
    pub const fn position(row: usize, column: usize) -> usize {
        Self::SIZE + column * (2 * Self::SIZE - 1 - column) + 2 * (row - column - 1)
    }

    /// Any entry.
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> Complex<R> {
        if row == column {
            return real(self.0[row]);
        }
        let at = Self::position(row.max(column), row.min(column));
        let below = Complex::new(self.0[at], self.0[at + 1]);
        if row > column { below } else { conj(below) }
    }

    /// Sets any entry, and with it its mirror image. The diagonal keeps only the real part.
    #[inline(always)]
    pub fn set(&mut self, row: usize, column: usize, value: Complex<R>) {
        if row == column {
            self.0[row] = value.re;
        } else {
            let at = Self::position(row.max(column), row.min(column));
            self.0[at] = value.re;
            self.0[at + 1] = if row > column { value.im } else { -value.im };
        }
    }

    /// The largest magnitude among the stored reals.
    #[inline(always)]
    pub fn largest(&self) -> R
    where
        R: Real,
    {
        let mut largest = R::ZERO;
        for value in &self.0 {
            largest = largest.larger(value.abs());
        }
        largest
    }
}

impl<R: Arithmetic> CloverBlock<R> {
    /// `self v`.
    #[inline(always)]
    pub fn apply(&self, v: &HalfSpinor<R>) -> HalfSpinor<R> {
        let mut out = zeros();
        for row in 0..6 {
            out[row] = scale(self.0[row], v[row]);
            for column in 0..6 {
                if column != row {
                    out[row] = mul_add(self.get(row, column), v[column], out[row]);
                }
            }
        }
        out
    }

    /// `self + value`, with `value` on the diagonal.
    #[inline(always)]
    pub fn plus_diagonal(&self, value: R) -> Self {
        let mut sum = *self;
        for k in 0..6 {
            sum.0[k] = sum.0[k] + value;
        }
        sum
    }

    /// `(self + i a) v`.
    #[inline(always)]
    pub fn apply_twisted(&self, a: R, v: &HalfSpinor<R>) -> HalfSpinor<R>
    where
        R: Number,
    {
        self.apply(v).plus_imaginary(a, v)
    }
}

/// The coefficient of one Pauli matrix in the block of each chirality.
pub type PauliComponent<R> = [ColorHermitian<R>; 2];

/// A clover matrix built from links. Each block is `1 + Σ_k σ_k ⊗ G_k` with Hermitian `G_k`, so 54
/// reals hold it, and leaving the identity out gives 16-bit storage its full range.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct CompactClover<R>(pub [PauliComponent<R>; 3]);

impl<R: Number> CompactClover<R> {
    /// One block, written out.
    #[inline(always)]
    pub fn block(&self, chirality: Chirality) -> CloverBlock<R> {
        let side = chirality as usize;
        let (g1, g2, g3) = (&self.0[0][side], &self.0[1][side], &self.0[2][side]);
        let mut block = CloverBlock::ZERO;
        for i in 0..3 {
            block.0[i] = R::ONE + g3.0[i];
            block.0[i + 3] = R::ONE - g3.0[i];
            block.set(i + 3, i, Complex::new(g1.0[i], g2.0[i]));
            for j in 0..3 {
                if j != i {
                    block.set(i + 3, j, add(g1.get(i, j), quarter_turns(1, g2.get(i, j))));
                }
                if j < i {
                    block.set(i, j, g3.get(i, j));
                    block.set(i + 3, j + 3, neg(g3.get(i, j)));
                }
            }
        }
        block
    }
}

/// `-i (Q - Q†)`: eight times the Hermitian field strength, when `leaves` is the sum Q of the four
/// plaquettes around a site.
#[inline(always)]
pub fn field_strength<R: Real>(leaves: &ColorMatrix<R>) -> ColorHermitian<R> {
    let q = leaves.rows();
    let mut strength = ColorHermitian::ZERO;
    for row in 0..3 {
        for column in 0..row + 1 {
            let difference = add(q[row][column], neg(conj(q[column][row])));
            strength.set(row, column, quarter_turns(3, difference));
        }
    }
    strength
}

/// Component `axis` of `-kappa csw Σ_{m<n} γ_m γ_n F_mn`, from [`field_strength`] in the plane
/// normal to that axis (`magnetic`) and in the plane of that axis and time (`electric`).
#[inline(always)]
pub fn pauli_component<R: Real>(
    axis: u32,
    kappa_csw: R,
    magnetic: &ColorHermitian<R>,
    electric: &ColorHermitian<R>,
) -> PauliComponent<R> {
    // γy holds -iσ2 where γx and γz hold +iσ.
    let weight = kappa_csw * R::from_f64(if axis == 1 { 0.125 } else { -0.125 });
    let mut component = [ColorHermitian::ZERO; 2];
    for k in 0..9 {
        component[0].0[k] = weight * (magnetic.0[k] - electric.0[k]);
        component[1].0[k] = weight * (magnetic.0[k] + electric.0[k]);
    }
    component
}
