//! Norms, inner products and errors, of whole fields or of single sites.

use num_complex::Complex64;

/// The sum of `conj(left) * right`.
pub fn inner_product(left: &[Complex64], right: &[Complex64]) -> Complex64 {
    assert_eq!(left.len(), right.len(), "the fields differ in length");
    pairwise_sum(0, left.len(), &|i| left[i].conj() * right[i])
}

/// The sum of the squared moduli.
pub fn norm_squared(field: &[Complex64]) -> f64 {
    inner_product(field, field).re
}

/// The Euclidean norm.
pub fn norm(field: &[Complex64]) -> f64 {
    norm_squared(field).sqrt()
}

/// `|actual - expected| / |expected|`; zero for equal fields, even of zeros.
///
/// A NaN in either gives NaN, which is under no tolerance.
pub fn relative_error(actual: &[Complex64], expected: &[Complex64]) -> f64 {
    let distance = norm(&add_multiple(actual, -1.0, expected));
    if distance == 0.0 { 0.0 } else { distance / norm(expected) }
}

/// `base + factor * other`.
pub(crate) fn add_multiple(base: &[Complex64], factor: f64, other: &[Complex64]) -> Vec<Complex64> {
    assert_eq!(base.len(), other.len(), "the fields differ in length");
    base.iter().zip(other).map(|(base, other)| base + factor * other).collect()
}

/// The sum of the terms `start..end`. A running sum over a large field would be less accurate than
/// the code that it is to judge.
pub fn pairwise_sum(start: usize, end: usize, term: &impl Fn(usize) -> Complex64) -> Complex64 {
    if end - start <= 8 {
        return (start..end).map(term).sum();
    }
    let middle = start.midpoint(end);
    pairwise_sum(start, middle, term) + pairwise_sum(middle, end, term)
}
