//! The names of the formats.

use crate::number::FilePrecision;

/// A file format. It prints in lower case, as `ildg` or `openqcd`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// LIME with links in an `ildg-binary-data` record.
    Ildg,
    /// LIME with links or spinors in `scidac-binary-data` records, as QIO and tmLQCD write it.
    Scidac,
    /// The NERSC archive format.
    Nersc,
    /// MILC's own format, version 5 and later.
    Milc,
    /// An exported openQCD configuration.
    OpenQcd,
    /// DDalphaAMG's own format.
    DdAlphaAmg,
    /// A NumPy array.
    Npy,
    /// For writing spinors: SciDAC with the records that QIO requires, in place of tmLQCD's. Such a
    /// file is read as [`Scidac`](Self::Scidac).
    Qio,
}

impl Format {
    /// How far a header's plaquette or link trace may be from that of links held in `precision`.
    pub(crate) fn header_tolerance(self, precision: FilePrecision) -> f64 {
        // Text headers may have six digits. openQCD's is binary, and is the file's only check.
        if (self, precision) == (Self::OpenQcd, FilePrecision::F64) { 1e-11 } else { 1e-6 }
    }
}
