//! The results of comparing a file's data with what the file says of them.

use std::path::{Path, PathBuf};

/// How a stored checksum or plaquette compared. It prints as `absent`, `ok` or `mismatch`.
#[derive(Clone, Debug, PartialEq, strum::Display)]
#[non_exhaustive]
pub enum Check {
    /// The file stores none.
    #[strum(to_string = "absent")]
    Absent,
    /// The data agree with it.
    #[strum(to_string = "ok")]
    Passed,
    /// The data disagree. Without
    /// [`ReadOptions::with_ignore_mismatch`](crate::ReadOptions::with_ignore_mismatch) this is an
    /// error instead.
    #[strum(to_string = "mismatch")]
    Failed(Warning),
}

impl Check {
    /// The warning of a failed check.
    pub fn warning(&self) -> Option<&Warning> {
        match self {
            Self::Failed(warning) => Some(warning),
            Self::Absent | Self::Passed => None,
        }
    }
}

/// A stored value that the data contradict.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Mismatch {
    /// The checksum.
    #[error(
        "checksum mismatch: the stored checksum{} is {stored}, but the data give {computed}",
        of_spinor(*spinor)
    )]
    #[non_exhaustive]
    Checksum {
        /// The index of the field, in a spinor file.
        spinor: Option<usize>,
        /// The file's checksum, as one or two hexadecimal words.
        stored: String,
        /// The checksum of the data.
        computed: String,
    },
    /// The plaquette.
    #[error("plaquette mismatch: the header says {stored:?}, but the links give {measured:?}")]
    #[non_exhaustive]
    Plaquette {
        /// The header's value.
        stored: f64,
        /// The links' value.
        measured: f64,
    },
    /// The link trace of a NERSC file.
    #[error("link trace mismatch: the header says {stored:?}, but the links give {measured:?}")]
    #[non_exhaustive]
    LinkTrace {
        /// The header's value.
        stored: f64,
        /// The links' value.
        measured: f64,
    },
}

/// Names the field in a message about a spinor file.
pub(crate) fn of_spinor(index: Option<usize>) -> String {
    index.map_or_else(String::new, |index| format!(" of spinor {index}"))
}

/// Something that the user should hear of a file that was read. It prints as `path: concern`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}: {concern}", path.display())]
#[non_exhaustive]
pub struct Warning {
    pub(crate) path: PathBuf,
    pub(crate) concern: Concern,
}

impl Warning {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What is odd about it.
    pub fn concern(&self) -> &Concern {
        &self.concern
    }
}

/// The reason for a [`Warning`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Concern {
    /// A mismatch that the options allowed.
    #[error("{0}")]
    Mismatch(Mismatch),
    /// The links already hold the fermions' boundary sign, so applying it again would cancel it.
    #[error(
        "the time links of the last slice have determinant -1: the antiperiodic sign is already \
         in the links"
    )]
    BoundarySignInLinks,
    /// No link joins the last time slice to the first.
    #[error("the time links of the last slice are zero: the field has open boundaries")]
    OpenBoundaryInLinks,
    /// Some links are not in SU(3), by far more than rounding.
    #[error(
        "links are up to {departure:.1e} from SU(3): the file may be damaged, or have another \
         order of axes"
    )]
    #[non_exhaustive]
    FarFromSu3 {
        /// The largest modulus of `det U - 1` and of the entries of `U U^H - 1`.
        departure: f64,
    },
    /// The links look unrelated to their neighbours, in a file with no checksum and no plaquette.
    #[error(
        "the plaquette is {plaquette:.3}, and nothing in the file verifies it: unless the field \
         is a hot one, the extents or the order of axes and directions are wrong"
    )]
    #[non_exhaustive]
    PlaquetteNearZero {
        /// The measured value; for a part, that of a sample of it.
        plaquette: f64,
    },
    /// The links fit together better when their directions are exchanged or they are transposed, in
    /// a file with no checksum and no plaquette.
    #[error(
        "the links give a clearly larger plaquette in another order: the axes, the directions, or \
         rows and columns are probably exchanged"
    )]
    SmootherInAnotherOrder,
    /// An array's shape fits both orders, and the plaquette chose the one that is not written here.
    #[error(
        "the array is read as (4, T, Z, Y, X, 3, 3), which gives a clearly larger plaquette than \
         (T, Z, Y, X, 4, 3, 3)"
    )]
    DirectionFirst,
}
