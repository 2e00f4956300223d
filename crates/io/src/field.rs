//! Fields in memory.

use num_complex::Complex;
use twisted_clover_site::Extents;

use crate::check::{Check, Warning};
use crate::checksum::ChecksumPart;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[non_exhaustive]
pub enum FieldKind {
    /// A gauge field: four 3x3 matrices a site.
    #[strum(to_string = "gauge links")]
    Links,
    /// Spinors: four spins of three colours a site.
    #[strum(to_string = "spinors")]
    Spinors,
}

impl FieldKind {
    /// The lengths of a site's indices, slowest first.
    pub(crate) fn site_shape(self) -> &'static [usize] {
        match self {
            Self::Links => &[4, 3, 3],
            Self::Spinors => &[4, 3],
        }
    }

    /// Complex numbers a site.
    pub(crate) fn site_len(self) -> usize {
        self.site_shape().iter().product()
    }
}

/// A whole gauge or spinor field, read and verified.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Field<R> {
    /// The lattice.
    pub extents: Extents,
    /// The numbers, in the [standard order](crate).
    pub values: Vec<Complex<R>>,
    /// The state of the checksum.
    pub checksum: Check,
    /// All that the user should be told, a failed checksum included.
    pub warnings: Vec<Warning>,
}

/// A sub-lattice of a field, not yet verified.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Part<R> {
    /// The numbers, in the [standard order](crate) of the sub-lattice.
    pub values: Vec<Complex<R>>,
    /// This part's share of the checksum.
    pub checksum: ChecksumPart,
    /// What the user should be told of this part.
    pub warnings: Vec<Warning>,
}

impl<R> Part<R> {
    /// The field of which this is the only part.
    pub(crate) fn into_field(mut self, extents: Extents, checksum: Check) -> Field<R> {
        self.warnings.extend(checksum.warning().cloned());
        Field { extents, values: self.values, checksum, warnings: self.warnings }
    }
}
