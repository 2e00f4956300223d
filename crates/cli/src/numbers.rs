//! Numbers on the command line, refused before any file is read.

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

pub(crate) fn four_angles(text: &str) -> Result<[f64; 4], &'static str> {
    let angles = text.split(',').map(finite).collect::<Result<Vec<_>, _>>().ok();
    angles
        .and_then(|angles| angles.try_into().ok())
        .ok_or("expected four finite numbers as X,Y,Z,T")
}
