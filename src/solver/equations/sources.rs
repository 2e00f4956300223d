//! The right-hand sides of a solve, and the scale in which each is measured.

use crate::{base::error::Result, field::view::View, krylov::equation::SourceSize};

/// The error that rounding among subnormal numbers leaves in one real of a residual.
const UNDERFLOW: f64 = 4.0 * f64::from_bits(1);

pub(super) struct Sources<'a> {
    b: View<'a>,
    /// The largest number in each source.
    peaks: Vec<f64>,
}

impl<'a> Sources<'a> {
    pub(super) fn new(b: View<'a>) -> Result<Self> {
        Ok(Self { b, peaks: b.peaks()? })
    }

    pub(super) fn get(&self, source: usize) -> Result<View<'a>> {
        self.b.source(source)
    }

    fn scale(&self, source: usize) -> f64 {
        self.peaks[source].max(f64::MIN_POSITIVE).recip()
    }

    /// The squared norm of a field that belongs to this source, in its scale.
    pub(super) fn norm_squared(&self, source: usize, field: View<'_>) -> Result<f64> {
        Ok(field.norms_squared(self.scale(source))?[0])
    }

    pub(super) fn size(&self, source: usize) -> Result<SourceSize> {
        Ok(SourceSize {
            scale: self.scale(source),
            norm_squared: self.norm_squared(source, self.get(source)?)?,
            is_zero: self.peaks[source] == 0.0,
        })
    }

    /// What underflow can hide of a squared residual. It is zero unless the source is near the smallest
    /// `f64`.
    pub(super) fn hidden_residual(&self, source: usize) -> f64 {
        let sites = self.b.space().lattice.extents().volume().unwrap_or(usize::MAX) as f64;
        24.0 * self.b.space().flavours as f64 * sites * (self.scale(source) * UNDERFLOW).powi(2)
    }
}
