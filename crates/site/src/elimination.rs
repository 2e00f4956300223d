//! Solving with `C + i a` for one clover block C, by Gaussian elimination.
//!
//! Eliminating `C + i a` itself needs no stored inverse and, unlike a factorisation of
//! `C² + a²`, does not square the condition number.

use crate::{
    Complex, Number, Real,
    clover::CloverBlock,
    complex::{VectorOps, conj, mul, mul_add, neg, norm_sqr, real, recip, scale, zeros},
    spinor::HalfSpinor,
};

/// While the entries of C and `a` lie within this factor of 1, `|pivot|²` fits an `f32`.
pub const SAFE_RANGE: f64 = 1e9;

/// The least ratio of the lowest eigenvalue to the largest entry that counts as definite. It is
/// far above the rounding errors of the test itself.
const DEFINITE_MARGIN: f64 = 1.0 / 4096.0;

/// The factors L U of `C + i a`, with the reciprocals of the pivots on the diagonal.
#[derive(Clone, Copy, Debug)]
pub struct Lu<R>([HalfSpinor<R>; 6]);

impl<R: Number> Lu<R> {
    /// Factors without pivoting, which is stable for every `a` within [`SAFE_RANGE`] if the block
    /// [`is_safely_definite`].
    #[inline(always)]
    pub fn new(block: &CloverBlock<R>, a: R) -> Self {
        let mut lu = Self::unfactored(block, a);
        for k in 0..6 {
            lu.eliminate(k);
        }
        lu
    }

    #[inline(always)]
    fn unfactored(block: &CloverBlock<R>, a: R) -> Self {
        let mut rows = [zeros(); 6];
        for row in 0..6 {
            for column in 0..6 {
                rows[row][column] = block.get(row, column);
            }
            rows[row][row].im = a;
        }
        Self(rows)
    }

    #[inline(always)]
    fn eliminate(&mut self, k: usize) {
        let m = &mut self.0;
        m[k][k] = recip(m[k][k]);
        for row in k + 1..6 {
            m[row][k] = mul(m[row][k], m[k][k]);
            for column in k + 1..6 {
                m[row][column] = mul_add(neg(m[row][k]), m[k][column], m[row][column]);
            }
        }
    }

    /// `(C + i a)⁻¹ b`.
    #[inline(always)]
    pub fn solve(&self, b: &HalfSpinor<R>) -> HalfSpinor<R> {
        let m = &self.0;
        let mut x = *b;
        for k in 0..6 {
            for row in k + 1..6 {
                x[row] = mul_add(neg(m[row][k]), x[k], x[row]);
            }
        }
        for k in (0..6).rev() {
            x[k] = mul(m[k][k], x[k]);
            for row in 0..k {
                x[row] = mul_add(neg(m[row][k]), x[k], x[row]);
            }
        }
        x
    }

    /// `(C - i a)⁻¹ b`, from the same factors.
    #[inline(always)]
    pub fn solve_adjoint(&self, b: &HalfSpinor<R>) -> HalfSpinor<R> {
        let m = &self.0;
        let mut x = *b;
        for k in 0..6 {
            x[k] = mul(conj(m[k][k]), x[k]);
            for row in k + 1..6 {
                x[row] = mul_add(neg(conj(m[k][row])), x[k], x[row]);
            }
        }
        for k in (0..6).rev() {
            for row in 0..k {
                x[row] = mul_add(neg(conj(m[k][row])), x[k], x[row]);
            }
        }
        x
    }
}

/// The factors `L D L†` of a block that [`is_safely_definite`]: L below the diagonal, and the
/// reciprocals of D on it.
#[derive(Clone, Copy, Debug)]
pub struct Ldl<R>(CloverBlock<R>);

impl<R: Number> Ldl<R> {
    /// Factors without pivoting.
    #[inline(always)]
    pub fn new(block: &CloverBlock<R>) -> Self {
        let mut ldl = Self(*block);
        for k in 0..6 {
            ldl.eliminate(k);
        }
        ldl
    }

    #[inline(always)]
    fn eliminate(&mut self, k: usize) {
        let m = &mut self.0;
        let reciprocal = m.get(k, k).re.reciprocal();
        m.set(k, k, real(reciprocal));
        for column in k + 1..6 {
            let factor = scale(reciprocal, m.get(column, k));
            for row in column..6 {
                m.set(row, column, mul_add(neg(conj(factor)), m.get(row, k), m.get(row, column)));
            }
            m.set(column, k, factor);
        }
    }

    /// `block⁻¹ b`.
    #[inline(always)]
    pub fn solve(&self, b: &HalfSpinor<R>) -> HalfSpinor<R> {
        let m = &self.0;
        let mut x = *b;
        for k in 0..6 {
            for row in k + 1..6 {
                x[row] = mul_add(neg(m.get(row, k)), x[k], x[row]);
            }
            x[k] = scale(m.get(k, k).re, x[k]);
        }
        for k in (0..6).rev() {
            for row in 0..k {
                x[row] = mul_add(neg(m.get(row, k)), x[k], x[row]);
            }
        }
        x
    }
}

/// Whether this block may be factored without pivoting: it is positive definite by a margin, and of
/// a size within [`SAFE_RANGE`].
#[inline(always)]
pub fn is_safely_definite<R: Real>(block: &CloverBlock<R>) -> bool {
    let size = block.largest();
    let mut lowered = *block;
    for k in 0..6 {
        lowered.0[k] = size.mul_add(R::from_f64(-DEFINITE_MARGIN), lowered.0[k]);
    }
    let lu = Lu::new(&lowered, R::ZERO);
    let mut safe = (R::from_f64(1.0 / SAFE_RANGE)..R::from_f64(SAFE_RANGE)).contains(&size);
    for k in 0..6 {
        safe &= lu.0[k][k].re > R::ZERO;
    }
    safe
}

/// The factors of any `C + i a`: scaled to unit size, then eliminated with row exchanges.
#[derive(Clone, Copy, Debug)]
pub struct PivotedLu<R> {
    lu: Lu<R>,
    /// The row exchanged with row k at step k.
    exchanges: [usize; 6],
    /// The reciprocal of the size that was divided out.
    shrink: R,
    regular: bool,
}

impl<R: Real> PivotedLu<R> {
    /// Factors `block + i a`.
    #[inline(always)]
    pub fn new(block: &CloverBlock<R>, a: R) -> Self {
        let shrink = R::ONE / block.largest().larger(a.abs());
        let mut lu = Lu::unfactored(block, a);
        let mut norm_squared = R::ZERO;
        for row in &mut lu.0 {
            *row = row.scaled(shrink);
            norm_squared = norm_squared + row.inner(row).re;
        }
        let least_pivot_squared = R::EPSILON * R::EPSILON * norm_squared;
        let mut exchanges = [0; 6];
        let mut regular = true;
        for k in 0..6 {
            let mut best = k;
            let mut best_size = norm_sqr(lu.0[k][k]);
            for row in k + 1..6 {
                let size = norm_sqr(lu.0[row][k]);
                if size > best_size {
                    (best, best_size) = (row, size);
                }
            }
            exchanges[k] = best;
            exchange(&mut lu.0, k, best);
            regular &= best_size >= least_pivot_squared;
            lu.eliminate(k);
        }
        Self { lu, exchanges, shrink, regular }
    }

    /// Whether every pivot is at least epsilon times the Frobenius norm of `C + i a`.
    #[inline(always)]
    pub fn is_regular(&self) -> bool {
        self.regular
    }

    /// `(C + i a)⁻¹ b`.
    #[inline(always)]
    pub fn solve(&self, b: &HalfSpinor<R>) -> HalfSpinor<R> {
        let mut exchanged = *b;
        for k in 0..6 {
            exchange(&mut exchanged, k, self.exchanges[k]);
        }
        self.lu.solve(&exchanged).scaled(self.shrink)
    }

    /// The columns of `(C + i a)⁻¹`.
    #[inline(always)]
    pub fn inverse_columns(&self) -> [HalfSpinor<R>; 6] {
        let mut columns = [zeros(); 6];
        for k in 0..6 {
            columns[k][k] = Complex::new(R::ONE, R::ZERO);
            columns[k] = self.solve(&columns[k]);
        }
        columns
    }

    /// `ln det(C² + a²)`.
    #[inline(always)]
    pub fn log_det(&self) -> f64 {
        let mut reciprocal = 1.0;
        for k in 0..6 {
            reciprocal *= norm_sqr(self.lu.0[k][k]).to_f64();
        }
        -(libm::log(reciprocal) + 12.0 * libm::log(self.shrink.to_f64()))
    }
}

/// Swaps item `k` with a later one, at constant indices so that the items can stay in registers.
#[inline(always)]
fn exchange<T>(items: &mut [T; 6], k: usize, with: usize) {
    for other in k + 1..6 {
        if other == with {
            items.swap(k, other);
        }
    }
}

/// `(C² + a²)⁻¹`, as the product of the inverses of `C + i a` and `C - i a`.
#[inline(always)]
pub fn squared_inverse<R: Real>(block: &CloverBlock<R>, a: R) -> CloverBlock<R> {
    let columns = PivotedLu::new(block, a).inverse_columns();
    let mut inverse = CloverBlock::ZERO;
    for row in 0..6 {
        for column in 0..row + 1 {
            inverse.set(row, column, columns[row].inner(&columns[column]));
        }
    }
    inverse
}
