//! Complex arithmetic with its multiply-adds written out, alone and over short vectors.

use crate::{Arithmetic, Complex, Number, Real, Scalar};

/// A real number as a complex one.
#[inline(always)]
pub const fn real<R: Arithmetic>(re: R) -> Complex<R> {
    Complex::new(re, R::ZERO)
}

/// A complex kernel parameter in the precision `R`.
#[inline(always)]
pub fn from_scalar<R: Number>(z: Complex<Scalar>) -> Complex<R> {
    Complex::new(R::from_scalar(z.re), R::from_scalar(z.im))
}

/// The complex conjugate.
#[inline(always)]
pub fn conj<R: Arithmetic>(z: Complex<R>) -> Complex<R> {
    Complex::new(z.re, -z.im)
}

/// `-z`.
#[inline(always)]
pub fn neg<R: Arithmetic>(z: Complex<R>) -> Complex<R> {
    Complex::new(-z.re, -z.im)
}

/// `i^power z`, which costs no arithmetic.
#[inline(always)]
pub fn quarter_turns<R: Arithmetic>(power: usize, z: Complex<R>) -> Complex<R> {
    match power % 4 {
        0 => z,
        1 => Complex::new(-z.im, z.re),
        2 => neg(z),
        _ => Complex::new(z.im, -z.re),
    }
}

/// `a + b`.
#[inline(always)]
pub fn add<R: Arithmetic>(a: Complex<R>, b: Complex<R>) -> Complex<R> {
    Complex::new(a.re + b.re, a.im + b.im)
}

/// `s z` for a real `s`.
#[inline(always)]
pub fn scale<R: Arithmetic>(s: R, z: Complex<R>) -> Complex<R> {
    Complex::new(s * z.re, s * z.im)
}

/// `s z + c` for a real `s`.
#[inline(always)]
pub fn scale_add<R: Arithmetic>(s: R, z: Complex<R>, c: Complex<R>) -> Complex<R> {
    Complex::new(s.mul_add(z.re, c.re), s.mul_add(z.im, c.im))
}

/// `a b`.
#[inline(always)]
pub fn mul<R: Arithmetic>(a: Complex<R>, b: Complex<R>) -> Complex<R> {
    scale_add(a.im, quarter_turns(1, b), scale(a.re, b))
}

/// `a b + c`.
#[inline(always)]
pub fn mul_add<R: Arithmetic>(a: Complex<R>, b: Complex<R>, c: Complex<R>) -> Complex<R> {
    scale_add(a.im, quarter_turns(1, b), scale_add(a.re, b, c))
}

/// `|z|^2`.
#[inline(always)]
pub fn norm_sqr<R: Number>(z: Complex<R>) -> R {
    z.re.mul_add(z.re, z.im * z.im)
}

/// `1 / z`, for a `z` whose square neither overflows nor underflows.
#[inline(always)]
pub fn recip<R: Number>(z: Complex<R>) -> Complex<R> {
    scale(norm_sqr(z).reciprocal(), conj(z))
}

/// A short complex vector: a colour vector, a spinor, or any other value laid flat.
pub type Vector<R, const N: usize> = [Complex<R>; N];

/// The zero vector.
#[inline(always)]
pub const fn zeros<R: Arithmetic, const N: usize>() -> Vector<R, N> {
    [real(R::ZERO); N]
}

/// Whole-vector operations. They are loops, not closures: a closure that is not inlined would lose
/// the hardware multiply-add on x86-64.
pub trait VectorOps<R: Number, const N: usize>: Sized {
    /// `s self`.
    fn scaled(&self, s: R) -> Self;
    /// `z self`.
    fn times(&self, z: Complex<R>) -> Self;
    /// `self + s x`.
    fn plus_scaled(&self, s: R, x: &Self) -> Self;
    /// `self + i s x`.
    fn plus_imaginary(&self, s: R, x: &Self) -> Self;
    /// `self + z x`.
    fn plus_times(&self, z: Complex<R>, x: &Self) -> Self;
    /// The sum of `conj(self) other`.
    fn inner(&self, other: &Self) -> Complex<R>;
    /// The largest magnitude among the real and imaginary parts.
    fn largest(&self) -> R
    where
        R: Real;
    /// Whether no part is infinite or NaN.
    fn is_finite(&self) -> bool
    where
        R: Real;
    /// The nearest vector in another precision.
    fn cast<To: Real>(&self) -> Vector<To, N>
    where
        R: Real;
}

impl<R: Number, const N: usize> VectorOps<R, N> for Vector<R, N> {
    #[inline(always)]
    fn scaled(&self, s: R) -> Self {
        let mut out = *self;
        for z in &mut out {
            *z = scale(s, *z);
        }
        out
    }

    #[inline(always)]
    fn times(&self, z: Complex<R>) -> Self {
        let mut out = *self;
        for entry in &mut out {
            *entry = mul(z, *entry);
        }
        out
    }

    #[inline(always)]
    fn plus_scaled(&self, s: R, x: &Self) -> Self {
        let mut out = *self;
        for i in 0..N {
            out[i] = scale_add(s, x[i], out[i]);
        }
        out
    }

    #[inline(always)]
    fn plus_imaginary(&self, s: R, x: &Self) -> Self {
        let mut out = *self;
        for i in 0..N {
            out[i] = scale_add(s, quarter_turns(1, x[i]), out[i]);
        }
        out
    }

    #[inline(always)]
    fn plus_times(&self, z: Complex<R>, x: &Self) -> Self {
        let mut out = *self;
        for i in 0..N {
            out[i] = mul_add(z, x[i], out[i]);
        }
        out
    }

    #[inline(always)]
    fn inner(&self, other: &Self) -> Complex<R> {
        let mut sum = mul(conj(self[0]), other[0]);
        for i in 1..N {
            sum = mul_add(conj(self[i]), other[i], sum);
        }
        sum
    }

    #[inline(always)]
    fn largest(&self) -> R
    where
        R: Real,
    {
        let mut largest = self[0].re.abs();
        for z in self {
            largest = largest.larger(z.re.abs()).larger(z.im.abs());
        }
        largest
    }

    #[inline(always)]
    fn is_finite(&self) -> bool
    where
        R: Real,
    {
        let mut finite = true;
        for z in self {
            finite &= z.re.is_finite() & z.im.is_finite();
        }
        finite
    }

    #[inline(always)]
    fn cast<To: Real>(&self) -> Vector<To, N>
    where
        R: Real,
    {
        let mut out = zeros();
        for i in 0..N {
            out[i] = Complex::new(self[i].re.cast(), self[i].im.cast());
        }
        out
    }
}
