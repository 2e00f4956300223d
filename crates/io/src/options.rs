//! The caller's choices for reading and writing.

use twisted_clover_site::Extents;

use crate::error::{Cause, Outcome};
use crate::number::FilePrecision;
use crate::progress::{Listener, Progress};
use crate::provenance::Provenance;

/// How to read a file.
///
/// ```
/// use twisted_clover_io::{Extents, ReadOptions};
///
/// let options = ReadOptions::new()
///     .with_extents(Extents::new(4, 4, 4, 8))
///     .with_ignore_mismatch(true)
///     .with_progress(|progress| eprintln!("{} of {} bytes", progress.done, progress.total));
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    pub(crate) extents: Option<Extents>,
    pub(crate) ignore_mismatch: bool,
    pub(crate) listener: Listener,
}

impl ReadOptions {
    /// Extents from the file, every mismatch an error, and no progress reports.
    pub fn new() -> Self {
        Self::default()
    }

    /// The extents of a file that states none. A file that states others is refused.
    #[must_use]
    pub fn with_extents(self, extents: impl Into<Option<Extents>>) -> Self {
        Self { extents: extents.into(), ..self }
    }

    /// Makes a wrong checksum, plaquette or link trace a [`Warning`](crate::Warning), not an error, and
    /// so too links that are evidently in another order.
    #[must_use]
    pub fn with_ignore_mismatch(self, ignore_mismatch: bool) -> Self {
        Self { ignore_mismatch, ..self }
    }

    /// Calls `report` as a read advances, from any thread but from one at a time.
    #[must_use]
    pub fn with_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Listener::new(report), ..self }
    }

    /// Reconciles the extents that a file states with the caller's.
    pub(crate) fn settle_extents(&self, stated: Option<Extents>) -> Outcome<Extents> {
        match (stated, self.extents) {
            (Some(stated), Some(given)) if stated != given => {
                Err(Cause::ExtentsDiffer { stated, given })
            }
            _ => stated.or(self.extents).ok_or(Cause::NoExtents),
        }
    }
}

/// How to write a file.
///
/// ```
/// use twisted_clover_io::{FilePrecision, WriteOptions};
///
/// let options =
///     WriteOptions::new().with_precision(FilePrecision::F32).with_inverter_info("solver = CG");
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteOptions {
    pub(crate) precision: Option<FilePrecision>,
    pub(crate) inverter_info: Option<String>,
    pub(crate) provenance: Provenance,
    pub(crate) listener: Listener,
}

impl WriteOptions {
    /// The data's own precision, no free text, and no progress reports.
    pub fn new() -> Self {
        Self::default()
    }

    /// The precision of the file, where it is not to be that of the data.
    #[must_use]
    pub fn with_precision(self, precision: impl Into<Option<FilePrecision>>) -> Self {
        Self { precision: precision.into(), ..self }
    }

    /// The precision that [`Self::with_precision`] gave.
    pub fn precision(&self) -> Option<FilePrecision> {
        self.precision
    }

    /// Free text, of at most 16 MiB, for the `inverter-info` record of a SciDAC spinor file.
    /// The other formats have no place for it.
    #[must_use]
    pub fn with_inverter_info(self, text: impl Into<String>) -> Self {
        Self { inverter_info: Some(text.into()), ..self }
    }

    /// What the file is to say of the field's origin. `.npy` has no place for it.
    #[must_use]
    pub fn with_provenance(self, provenance: Provenance) -> Self {
        Self { provenance, ..self }
    }

    /// As [`Self::with_provenance`], unless that has given entries already.
    #[must_use]
    pub fn with_default_provenance(self, provenance: Provenance) -> Self {
        if self.provenance == Provenance::new() { Self { provenance, ..self } } else { self }
    }

    /// Calls `report` as a write advances, from any thread but from one at a time.
    #[must_use]
    pub fn with_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Listener::new(report), ..self }
    }
}
