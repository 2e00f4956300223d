//! Reading and verifying a spinor file.

use std::path::Path;

use twisted_clover_site::Extents;

use crate::check::Check;
use crate::checksum::ChecksumPart;
#[cfg(doc)]
use crate::error::Cause;
use crate::error::{Error, naming};
use crate::field::{Field, Part};
use crate::format::Format;
use crate::formats::{self, SpinorHeader};
use crate::input::Input;
use crate::number::{FilePrecision, Real};
use crate::options::ReadOptions;
use crate::provenance::Provenance;
use crate::sub_lattice::SubLattice;

/// Reads and verifies every spinor of a file. [`SpinorFile`] takes options, and reads one at a time.
///
/// # Errors
///
/// The errors of [`SpinorFile::open_with`] and [`SpinorFile::read`].
pub fn read_spinors<R: Real>(path: impl AsRef<Path>) -> Result<Vec<Field<R>>, Error> {
    let file = SpinorFile::open(path)?;
    (0..file.count()).map(|index| file.read(index)).collect()
}

/// A file of one or more spinors whose headers have been read, and found to fit its length.
///
/// ```
/// use twisted_clover_io::{Complex, Extents, Format, SpinorFile, WriteOptions, write_spinors};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("two.lime");
/// let spinors = [1.0, 2.0].map(|value| vec![Complex::new(value, 0.0); 12 * 16]);
/// write_spinors(&path, Format::Scidac, Extents::new(2, 2, 2, 2), &spinors, &WriteOptions::new())?;
///
/// let file = SpinorFile::open(&path)?;
/// assert_eq!(file.count(), 2);
/// assert_eq!(file.read::<f64>(1)?.values, spinors[1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct SpinorFile {
    pub(super) input: Input,
    pub(super) header: SpinorHeader,
}

impl SpinorFile {
    /// Opens a file with the default options.
    ///
    /// # Errors
    ///
    /// The errors of [`open_with`](Self::open_with).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with(path, &ReadOptions::new())
    }

    /// Opens a file. The options hold for every later read.
    ///
    /// # Errors
    ///
    /// The file cannot be opened, is of no format that is read, holds links, or has headers that
    /// are damaged or do not fit its length. [`Cause::NoExtents`] or [`Cause::ExtentsDiffer`] if
    /// neither it nor the options give extents, or they disagree.
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, Error> {
        naming(path.as_ref(), || {
            let input = Input::open(path.as_ref(), options)?;
            Ok(Self { header: formats::spinor_header(&input)?, input })
        })
    }

    /// [`Format::Scidac`] or [`Format::Npy`], as recognised from the content.
    pub fn format(&self) -> Format {
        self.header.format
    }

    /// The lattice.
    pub fn extents(&self) -> Extents {
        self.header.fields.first().extents
    }

    /// The precision of the first spinor's numbers.
    pub fn precision(&self) -> FilePrecision {
        self.header.fields.first().precision()
    }

    /// The number of spinors, at least one.
    pub fn count(&self) -> usize {
        self.header.fields.count()
    }

    /// The text of tmLQCD's `propagator-type` or `source-type` record.
    ///
    /// `DiracFermion_Source_Sink_Pairs` means that sources and solutions alternate.
    pub fn declared_type(&self) -> Option<&str> {
        self.header.declared_type.as_deref()
    }

    /// What the file says of where its field came from.
    pub fn provenance(&self) -> &Provenance {
        &self.header.provenance
    }

    /// Reads the spinor `index`, counting from 0, and verifies its checksum.
    ///
    /// # Errors
    ///
    /// The errors of [`read_part`](Self::read_part) and [`verify_checksum`](Self::verify_checksum).
    pub fn read<R: Real>(&self, index: usize) -> Result<Field<R>, Error> {
        let whole = self.read_part(index, self.extents().into())?;
        let checksum = self.verify_checksum(index, whole.checksum)?;
        Ok(whole.into_field(self.extents(), checksum))
    }

    /// Reads a sub-lattice of the spinor `index`.
    ///
    /// The checksum is not verified here. Once all parts are in, call
    /// [`verify_checksum`](Self::verify_checksum).
    ///
    /// # Errors
    ///
    /// [`Cause::NoSuchSpinor`]; [`Cause::BadSubLattice`] unless `part` lies within the lattice;
    /// [`Cause::NotFinite`] for a value that is NaN or infinite in `R`; [`Cause::OutOfMemory`];
    /// [`Cause::Io`].
    pub fn read_part<R: Real>(&self, index: usize, part: SubLattice) -> Result<Part<R>, Error> {
        naming(&self.input.path, || self.header.fields.get(index)?.read(&self.input, part))
    }

    /// As [`read_part`](Self::read_part) in `f64`, but it keeps no values. It serves to find a bad
    /// spinor before work on the others begins.
    ///
    /// # Errors
    ///
    /// The errors of [`read_part`](Self::read_part).
    pub fn scan_part(&self, index: usize, part: SubLattice) -> Result<ChecksumPart, Error> {
        naming(&self.input.path, || self.header.fields.get(index)?.scan(&self.input, part))
    }

    /// Compares a spinor's stored checksum with the combination of parts that tile the lattice.
    ///
    /// # Errors
    ///
    /// [`Cause::NoSuchSpinor`]; [`Cause::IncompleteParts`] unless the parts cover every site once;
    /// [`Cause::Mismatch`] if the checksum is wrong and the options do not allow that.
    pub fn verify_checksum(&self, index: usize, whole: ChecksumPart) -> Result<Check, Error> {
        let verify = || self.header.fields.get(index)?.verify_checksum(&self.input, whole);
        naming(&self.input.path, verify)
    }
}
