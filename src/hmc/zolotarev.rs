//! Zolotarev's rational approximation to the inverse square root.

use std::{
    f64::consts::FRAC_PI_2,
    ops::{Range, RangeInclusive},
};

use crate::base::error::{Result, require};

/// `R(x) = Π (x + z_k) / (x + s_k)`, with its factors from the largest shift down.
#[derive(Clone, Debug, PartialEq)]
pub struct Rational {
    zeros: Vec<f64>,
    shifts: Vec<f64>,
}

impl Rational {
    /// The `z_k`. R vanishes at their negatives.
    pub fn zeros(&self) -> &[f64] {
        &self.zeros
    }

    /// The `s_k`.
    pub fn shifts(&self) -> &[f64] {
        &self.shifts
    }

    /// The `r_k` of `R(x) = 1 + Σ r_k / (x + s_k)`.
    pub fn residues(&self) -> Vec<f64> {
        residues(&self.zeros, &self.shifts)
    }

    /// The `t_k` of `φ = η + Σ t_k (i Q + √z_k) (Q² + z_k)⁻¹ η`, which has `φ† R(Q²) φ = η† η`.
    pub fn heatbath_residues(&self) -> Vec<f64> {
        let [zeros, shifts] = [&self.zeros, &self.shifts]
            .map(|all| all.iter().map(|it| it.sqrt()).collect::<Vec<_>>());
        residues(&shifts, &zeros)
    }

    /// `R(x)`.
    pub fn at(&self, x: f64) -> f64 {
        self.zeros.iter().zip(&self.shifts).map(|(zero, shift)| (x + zero) / (x + shift)).product()
    }

    /// The product of a run of its factors, for a monomial of its own.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`](crate::Error::InvalidParameter) unless it has them, and at least one.
    pub fn factors(&self, run: Range<usize>) -> Result<Self> {
        let is_within = !run.is_empty() && run.end <= self.shifts.len();
        let expected = "after its start, and at most the degree";
        require(is_within, "the end of the run of factors", run.end as f64, expected)?;
        Ok(Self { zeros: self.zeros[run.clone()].to_vec(), shifts: self.shifts[run].to_vec() })
    }
}

/// The residues of `Π (x + zero) / (x + pole)`, as products of ratios, which do not overflow.
fn residues(zeros: &[f64], poles: &[f64]) -> Vec<f64> {
    let residue = |k: usize| {
        let below = |i: usize| if i == k { 1.0 } else { poles[i] - poles[k] };
        (0..poles.len()).map(|i| (zeros[i] - poles[k]) / below(i)).product()
    };
    (0..poles.len()).map(residue).collect()
}

/// `x^(-1/2) ≈ A R(x)` on a range, with the least relative error that its degree allows.
///
/// ```
/// let fit = twisted_clover::Zolotarev::new(10, 3.76e-5..=4.7)?;
/// assert!(fit.error < 2.6e-6);
/// assert!((fit.normalisation * fit.rational.at(0.25) / 2.0 - 1.0).abs() <= fit.error);
/// # Ok::<(), twisted_clover::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Zolotarev {
    /// A.
    pub normalisation: f64,
    /// R.
    pub rational: Rational,
    /// The largest `|A R(x) √x - 1|` on the range. Outside the range it is no bound.
    pub error: f64,
}

impl Zolotarev {
    /// The highest degree. It reaches the rounding of `f64` on a range of fourteen factors of ten.
    pub const MAX_DEGREE: usize = 64;

    /// The approximation with `degree` factors.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`](crate::Error::InvalidParameter) for a degree of zero or over
    /// [`Self::MAX_DEGREE`], or a range that is empty or not within 1e-100 and 1e100.
    pub fn new(degree: usize, range: RangeInclusive<f64>) -> Result<Self> {
        let (low, high) = range.into_inner();
        let is_offered = (1..=Self::MAX_DEGREE).contains(&degree);
        require(is_offered, "the degree", degree as f64, "from 1 to 64")?;
        require(low >= 1e-100, "the low end of the range", low, "at least 1e-100")?;
        let is_above = high > low && high <= 1e100;
        let expected = "above the low end, and at most 1e100";
        require(is_above, "the high end of the range", high, expected)?;

        let complement = (low / high).sqrt();
        let part = |j: usize| j as f64 / (2 * degree + 1) as f64;
        let upper: Vec<_> = (1..=degree).map(|j| high * cs(part(j), complement).powi(2)).collect();
        let lower = upper.iter().rev().map(|mirrored| low * (high / mirrored));
        let descending: Vec<_> = upper.iter().copied().chain(lower).collect();
        let (zeros, shifts) = descending.chunks(2).map(|pair| (pair[0], pair[1])).unzip();
        let rational = Rational { zeros, shifts };

        // The error is at its largest at both ends, with opposite signs.
        let [at_low, at_high] = [low, high].map(|x| x.sqrt() * rational.at(x));
        let sum = at_low + at_high;
        Ok(Self { normalisation: 2.0 / sum, rational, error: (at_high - at_low).abs() / sum })
    }

    /// `|A R(x) √x - 1|`, inside the range or outside it.
    pub fn error_at(&self, x: f64) -> f64 {
        (self.normalisation * self.rational.at(x) * x.sqrt() - 1.0).abs()
    }
}

/// Jacobi's `cn / sn` at this part of the quarter period, for the complementary modulus k', by Gauss's
/// transformation. Every term is positive, so nothing cancels as k' goes to zero.
fn cs(part: f64, complement: f64) -> f64 {
    /// Enough for the arithmetic and geometric means to meet, from any k'.
    const STEPS: usize = 16;
    let mut means = [[1.0, complement]; STEPS + 1];
    for step in 0..STEPS {
        let [a, b] = means[step];
        means[step + 1] = [f64::midpoint(a, b), (a * b).sqrt()];
    }
    let mut cs = means[STEPS][0] / (FRAC_PI_2 * part).tan();
    let mut dn = 1.0;
    for step in (0..STEPS).rev() {
        let [a, b] = means[step];
        let term = cs * cs / means[step + 1][0];
        cs *= dn;
        dn = (term + b) / (term + a);
    }
    cs
}
