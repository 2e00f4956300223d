//! What can go wrong with a file.

use std::io;
use std::path::{Path, PathBuf};

use twisted_clover_site::Extents;

use crate::check::{Mismatch, of_spinor};
use crate::field::FieldKind;
use crate::format::Format;
use crate::number::FilePrecision;
use crate::sub_lattice::SubLattice;

/// A file that could not be read or written. It prints as `path: cause`.
///
/// ```
/// use twisted_clover_io::{Cause, GaugeFile};
///
/// let error = GaugeFile::open("no-such-file").unwrap_err();
/// assert!(matches!(error.cause(), Cause::Io(_)));
/// assert!(error.to_string().starts_with("no-such-file: "));
/// ```
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
#[non_exhaustive]
pub struct Error {
    path: PathBuf,
    cause: Box<Cause>,
}

impl Error {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What is wrong with it.
    pub fn cause(&self) -> &Cause {
        &self.cause
    }
}

/// The reason for an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The path names a folder, a pipe or a device.
    #[error("not a regular file")]
    NotAFile,
    /// The first bytes are those of no format that is read.
    #[error("not an ILDG, SciDAC, NERSC, MILC, openQCD, DDalphaAMG or .npy file")]
    UnknownFormat,
    /// The file ends before what its headers announce.
    #[error("the file is cut short: it has {length} bytes, and needs at least {needed}")]
    #[non_exhaustive]
    CutShort {
        /// The file's length.
        length: u64,
        /// The length that its headers call for.
        needed: u64,
    },
    /// A header cannot be understood, or does not fit the data.
    #[error("{0}")]
    Malformed(String),
    /// The file is of a variant that is not read, or is past a limit.
    #[error("{0}")]
    Unsupported(String),
    /// The file holds spinors where links were wanted, or the reverse.
    #[error("the file holds {found}, not {expected}")]
    #[non_exhaustive]
    WrongKind {
        /// What the file holds.
        found: FieldKind,
        /// What it was opened for.
        expected: FieldKind,
    },
    /// Neither the file nor [`ReadOptions::with_extents`](crate::ReadOptions::with_extents) gives
    /// extents.
    #[error("the file does not state its extents, and none were given")]
    NoExtents,
    /// The file's extents are not the ones given.
    #[error("the file's extents are {stated}, not {given}")]
    #[non_exhaustive]
    ExtentsDiffer {
        /// The file's extents.
        stated: Extents,
        /// The caller's extents.
        given: Extents,
    },
    /// An extent is zero, or the field's size in bytes overflows.
    #[error("the extents {0} are empty or too large")]
    BadExtents(Extents),
    /// A stored checksum, plaquette or link trace disagrees with the data.
    #[error("{0}")]
    Mismatch(Mismatch),
    /// A value is NaN or infinite, or becomes so in the precision asked for.
    #[error(
        "a value at the site (x, y, z, t) = ({}, {}, {}, {}){} is NaN or infinite in {precision}",
        site[0], site[1], site[2], site[3], of_spinor(*spinor)
    )]
    #[non_exhaustive]
    NotFinite {
        /// The first such site, as x, y, z, t on the whole lattice.
        site: [usize; 4],
        /// The index of the field, in a spinor file.
        spinor: Option<usize>,
        /// The precision that the value was to have.
        precision: FilePrecision,
    },
    /// A field is not zero, but all its values are too small for the f32 asked for.
    #[error("all values{} are too small for f32", of_spinor(*spinor))]
    #[non_exhaustive]
    Underflow {
        /// The index of the field, in a spinor file.
        spinor: Option<usize>,
    },
    /// There is no memory for the field.
    #[error("no memory for a field of {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the allocation that failed.
        bytes: u64,
    },
    /// A sub-lattice is empty or reaches past the lattice's edge.
    #[error("the sub-lattice {part} is empty or does not lie within {lattice}")]
    #[non_exhaustive]
    BadSubLattice {
        /// The sub-lattice asked for.
        part: SubLattice,
        /// The file's extents.
        lattice: Extents,
    },
    /// A spinor's index is past the last in the file.
    #[error("there is no spinor {index}: the file has {count}, numbered from 0")]
    #[non_exhaustive]
    NoSuchSpinor {
        /// The index asked for.
        index: usize,
        /// The number of spinors in the file.
        count: usize,
    },
    /// A slice to be written does not have the length that its extents call for.
    #[error("{found} complex numbers were given for a field of {expected}")]
    #[non_exhaustive]
    WrongLength {
        /// The length needed.
        expected: usize,
        /// The slice's length.
        found: usize,
    },
    /// The checksum parts leave out sites or fields, or count some twice.
    #[error("the parts do not cover every site of every field exactly once")]
    IncompleteParts,
    /// The format is not one in which such a field is written.
    #[error("{kind} cannot be written in the format {format}")]
    #[non_exhaustive]
    NotWritable {
        /// What was to be written.
        kind: FieldKind,
        /// The format asked for.
        format: Format,
    },
    /// The file that would be replaced may be written by nobody.
    #[error("the file is write-protected")]
    WriteProtected,
}

impl Cause {
    pub(crate) fn other_group(found: impl std::fmt::Display) -> Self {
        Self::Unsupported(format!("the file is not of an SU(3) field: it has {found}"))
    }
}

/// Quotes a file's text in a message: short, and with no control characters for the terminal.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

/// The result of a step that does not know the file's name.
pub(crate) type Outcome<T> = Result<T, Cause>;

/// Runs `work`, and puts the file's name on its failure.
pub(crate) fn naming<T>(path: &Path, work: impl FnOnce() -> Outcome<T>) -> Result<T, Error> {
    work().map_err(|cause| Error { path: path.to_owned(), cause: Box::new(cause) })
}
