//! The algebra su(3), in which momenta and forces lie, and the way from it to the group.

use bytemuck::must_cast;

use crate::{
    Arithmetic, Complex,
    clover::ColorHermitian,
    color::ColorMatrix,
    complex::{
        Vector, VectorOps, add, conj, mul, mul_add, neg, norm_sqr, quarter_turns, real, scale,
        scale_add, zeros,
    },
    gaussian,
    philox::Stream,
};

const SQRT_3: f64 = 1.732_050_807_568_877_2;

/// The rows and columns of the entries above the diagonal.
const UPPER: [(usize, usize); 3] = [(0, 1), (0, 2), (1, 2)];

/// The series of the exponential. What it leaves out is under 1e-17 while `-tr X² / 2` is at most 1.
const INVERSE_FACTORIALS: [f64; 20] = {
    let mut series = [1.0; 20];
    let mut k = 1;
    while k < series.len() {
        series[k] = series[k - 1] / k as f64;
        k += 1;
    }
    series
};

/// While `-tr X² / 2` is at most this small, as in a step of the flow, a shorter series leaves out no more.
const SMALL_ENERGY: f64 = 1.0 / 72.0;
const SHORT_SERIES: usize = 11;

/// A traceless anti-Hermitian matrix X: X01, X02 and X12, and then Im X00 and Im X11 as one pair.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Momentum(pub Vector<f64, 4>);

impl Momentum {
    /// The traceless anti-Hermitian part of a matrix.
    #[inline(always)]
    pub fn projected(matrix: &ColorMatrix<f64>) -> Self {
        let rows = matrix.rows();
        let mut values = zeros();
        for k in 0..3 {
            let (row, column) = UPPER[k];
            values[k] = scale(0.5, add(rows[row][column], neg(conj(rows[column][row]))));
        }
        let mean = (rows[0][0].im + rows[1][1].im + rows[2][2].im) * (1.0 / 3.0);
        values[3] = Complex::new(rows[0][0].im - mean, rows[1][1].im - mean);
        Self(values)
    }

    /// The imaginary parts of the diagonal.
    #[inline(always)]
    pub fn diagonal(&self) -> [f64; 3] {
        let Complex { re: first, im: second } = self.0[3];
        [first, second, -(first + second)]
    }

    /// All nine entries.
    #[inline(always)]
    pub fn matrix(&self) -> ColorMatrix<f64> {
        let diagonal = self.diagonal();
        let mut rows = [zeros(); 3];
        for k in 0..3 {
            let (row, column) = UPPER[k];
            rows[row][column] = self.0[k];
            rows[column][row] = neg(conj(self.0[k]));
            rows[k][k].im = diagonal[k];
        }
        ColorMatrix::from_rows(rows)
    }

    /// `i Σ c_a λ_a`, with Gell-Mann's matrices.
    #[inline(always)]
    pub fn from_gell_mann(c: [f64; 8]) -> Self {
        let eighth = c[7] * (1.0 / SQRT_3);
        Self(must_cast([c[1], c[0], c[4], c[3], c[6], c[5], eighth + c[2], eighth - c[2]]))
    }

    /// The reverse of [`Self::from_gell_mann`].
    #[inline(always)]
    pub fn gell_mann(&self) -> [f64; 8] {
        let [x01, x02, x12, Complex { re: first, im: second }] = self.0;
        let third = 0.5 * (first - second);
        let eighth = (0.5 * SQRT_3) * (first + second);
        [x01.im, x01.re, third, x02.im, x02.re, x12.im, x12.re, eighth]
    }

    /// A draw with the weight `exp(-kinetic_energy)`.
    #[inline(always)]
    pub fn gaussian(stream: &mut Stream) -> Self {
        let coefficients: Vector<f64, 4> = gaussian::vector(stream);
        Self::from_gell_mann(must_cast(coefficients))
    }

    /// `-tr X² / 2`.
    #[inline(always)]
    pub fn kinetic_energy(&self) -> f64 {
        let mut sum = self.0[3].re * self.0[3].im;
        for k in 0..4 {
            sum += norm_sqr(self.0[k]);
        }
        sum
    }

    /// `exp(X)`, to rounding, for any X whose [`Self::kinetic_energy`] is finite.
    #[inline(always)]
    pub fn exp(&self) -> ColorMatrix<f64> {
        let mut small = *self;
        let mut halvings = 0_u32;
        while small.kinetic_energy() > 1.0 {
            small = Self(small.0.scaled(0.5));
            halvings += 1;
        }
        let mut power = small.exp_by_series();
        for _ in 0..halvings {
            // Each squaring doubles the distance from SU(3).
            power = power.special_product(&power).reunitarised();
        }
        power
    }

    /// Horner's rule on `p0 + p1 X + p2 X²`, to which Cayley and Hamilton's
    /// `X³ = det X + X tr X² / 2` reduces any polynomial.
    #[inline(always)]
    fn exp_by_series(&self) -> ColorMatrix<f64> {
        let (energy, imaginary_determinant) = (self.kinetic_energy(), self.imaginary_determinant());
        let mut p = highest_terms(SHORT_SERIES);
        if energy > SMALL_ENERGY {
            p = highest_terms(INVERSE_FACTORIALS.len());
            for k in (SHORT_SERIES - 3..INVERSE_FACTORIALS.len() - 3).rev() {
                p = horner_step(&p, energy, imaginary_determinant, INVERSE_FACTORIALS[k]);
            }
        }
        for k in (0..SHORT_SERIES - 3).rev() {
            p = horner_step(&p, energy, imaginary_determinant, INVERSE_FACTORIALS[k]);
        }

        let (x, square) = (self.matrix().rows(), self.square());
        let mut rows = [zeros(); 2];
        for row in 0..2 {
            for column in 0..3 {
                let (linear, quadratic) = (x[row][column], square.get(row, column));
                rows[row][column] = if row == column {
                    scale_add(
                        quadratic.re,
                        p[2],
                        scale_add(linear.im, quarter_turns(1, p[1]), p[0]),
                    )
                } else {
                    mul_add(p[2], quadratic, mul(p[1], linear))
                };
            }
        }
        ColorMatrix::from_two_rows(rows[0], rows[1])
    }

    /// `X²`, in a third of the arithmetic of a general product.
    #[inline(always)]
    fn square(&self) -> ColorHermitian<f64> {
        let (x, diagonal) = (self.matrix().rows(), self.diagonal());
        let mut square = ColorHermitian::ZERO;
        for k in 0..3 {
            // Entry k of the upper triangle lacks the row 2 - k.
            let ((row, column), third) = (UPPER[k], 2 - k);
            let through_third = mul(x[row][third], x[third][column]);
            square.set(
                row,
                column,
                scale_add(-diagonal[third], quarter_turns(1, self.0[k]), through_third),
            );
            let others = norm_sqr(self.0[(k + 1) % 3]) + norm_sqr(self.0[(k + 2) % 3]);
            square.set(
                third,
                third,
                real(-Arithmetic::mul_add(diagonal[third], diagonal[third], others)),
            );
        }
        square
    }

    /// `det X / i`.
    #[inline(always)]
    fn imaginary_determinant(&self) -> f64 {
        let ([x01, x02, x12, _], diagonal) = (self.0, self.diagonal());
        let round_trip = mul(mul(x01, x12), conj(x02)).im;
        let mut sum =
            Arithmetic::mul_add(-2.0, round_trip, -(diagonal[0] * diagonal[1]) * diagonal[2]);
        for k in 0..3 {
            sum = Arithmetic::mul_add(diagonal[2 - k], norm_sqr(self.0[k]), sum);
        }
        sum
    }
}

/// The last three terms of the series of this length, over their common power of X.
#[inline(always)]
fn highest_terms(length: usize) -> Vector<f64, 3> {
    let terms = &INVERSE_FACTORIALS;
    [real(terms[length - 3]), real(terms[length - 2]), real(terms[length - 1])]
}

/// `term + X (p0 + p1 X + p2 X²)`, in the same form.
#[inline(always)]
fn horner_step(
    p: &Vector<f64, 3>,
    energy: f64,
    imaginary_determinant: f64,
    term: f64,
) -> Vector<f64, 3> {
    [
        scale_add(imaginary_determinant, quarter_turns(1, p[2]), real(term)),
        scale_add(-energy, p[2], p[0]),
        p[1],
    ]
}
