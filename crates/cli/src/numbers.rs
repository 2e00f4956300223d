//! Numbers on the command line, refused before any file is read.

use std::ops::Range;

use twisted_clover::Extents;

pub(crate) fn finite(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or("expected a finite number")
}

pub(crate) fn positive(text: &str) -> Result<f64, &'static str> {
    finite(text).ok().filter(|&value| value > 0.0).ok_or("expected a positive, finite number")
}

pub(crate) fn not_negative(text: &str) -> Result<f64, &'static str> {
    finite(text).ok().filter(|&value| value >= 0.0).ok_or("expected a finite number, 0 or more")
}

pub(crate) fn four_angles(text: &str) -> Result<[f64; 4], &'static str> {
    four(text.split(',').map(finite)).ok_or("expected four finite numbers as X,Y,Z,T")
}

pub(crate) fn site(text: &str) -> Result<[usize; 4], &'static str> {
    four(text.split(',').map(count)).ok_or("expected four whole numbers as X,Y,Z,T")
}

pub(crate) fn range(text: &str) -> Result<Range<usize>, &'static str> {
    let ends =
        text.split_once(':').and_then(|(start, end)| Some(count(start).ok()?..count(end).ok()?));
    ends.filter(|range| !range.is_empty()).ok_or("expected whole numbers A:B, with A under B")
}

fn four<T, E>(numbers: impl Iterator<Item = Result<T, E>>) -> Option<[T; 4]> {
    numbers.collect::<Result<Vec<_>, _>>().ok()?.try_into().ok()
}

/// A whole number, which may be written as `1e5`.
pub(crate) fn count<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let is_exact = |value: &f64| value.fract() == 0.0 && (0.0..2f64.powi(53)).contains(value);
    let as_float = || finite(text).ok().filter(is_exact).map(|value| value as u64);
    let whole = text.trim().parse().ok().or_else(as_float);
    whole
        .ok_or("expected a whole number that is not negative")?
        .try_into()
        .map_err(|_| "the number is too large")
}

pub(crate) fn extents(text: &str) -> Result<Extents, &'static str> {
    text.replace(',', "x").parse().map_err(|_| "expected four lengths as XxYxZxT or X,Y,Z,T")
}
