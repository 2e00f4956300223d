//! What gauge files and spinor files share: each rank has its own part, and all fail together.

use std::{
    fs,
    path::{Path, PathBuf},
};

use twisted_clover_io::{self as io, ChecksumPart, Format, SubLattice, WriteOptions};

use crate::{
    base::error::{Error, Result},
    dynamic::error::DynamicError,
    lattice::handle::Lattice,
};

/// Why a field could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The file cannot be read or written, or contradicts its checksum or header.
    #[error(transparent)]
    File(#[from] io::Error),
    /// The values were read, but could not be imported. The text does not name the file.
    #[error(transparent)]
    Import(Error),
    /// Anything else, such as a failure to read on another rank.
    #[error(transparent)]
    Other(#[from] DynamicError),
}

impl From<Error> for FileError {
    fn from(error: Error) -> Self {
        Self::Other(error.into())
    }
}

pub(super) fn on_all_ranks<T>(
    lattice: &Lattice,
    outcome: Result<T, io::Error>,
) -> Result<T, FileError> {
    lattice.ranks().agree(outcome.map_err(FileError::File))
}

/// The sites of a file that belong to this rank.
pub fn own_part(lattice: &Lattice) -> SubLattice {
    SubLattice::new(lattice.origin(), lattice.local_extents())
}

/// The checksum of a field, from the checksum of each rank's [`own_part`]. All ranks must call this.
pub fn whole_checksum(lattice: &Lattice, own: ChecksumPart) -> Result<ChecksumPart, Error> {
    if lattice.ranks().is_mirror() {
        return Ok(own.standing_for_all(lattice.extents()));
    }
    let shares = lattice.ranks().gather(&[own.to_bytes()])?;
    Ok(shares.into_iter().map(ChecksumPart::from_bytes).sum())
}

/// Runs `create` on the first rank alone, once all ranks are known to ask for the same file.
pub(super) fn create_on_first_rank<Writer>(
    lattice: &Lattice,
    path: &Path,
    format: Format,
    options: &WriteOptions,
    create: impl FnOnce() -> Result<Writer, io::Error>,
) -> Result<Option<Writer>, FileError> {
    let ranks = lattice.ranks();
    ranks
        .compare("the path, format or precision of a file", (path, format, options.precision()))?;
    on_all_ranks(lattice, (ranks.rank() == 0).then(create).transpose())
}

/// The temporary file of the first rank's writer. Every rank removes it when dropping this, since
/// a rank that has an error may end the job before the first has tidied up.
#[derive(Debug)]
pub(super) struct UnfinishedFile(PathBuf);

impl UnfinishedFile {
    /// `own` is the temporary path of this rank's writer, if it has one.
    pub(super) fn of_first_rank(lattice: &Lattice, own: Option<&Path>) -> Result<Self> {
        path_of_first_rank(lattice, own).map(Self)
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for UnfinishedFile {
    fn drop(&mut self) {
        // It has gone already if it took its final name, or another rank was quicker.
        let _ = fs::remove_file(&self.0);
    }
}

pub(super) fn path_of_first_rank(lattice: &Lattice, own: Option<&Path>) -> Result<PathBuf> {
    let ranks = lattice.ranks();
    let mut bytes = own.map_or(Vec::new(), |path| path.as_os_str().as_encoded_bytes().to_vec());
    let length = ranks.gather(&[bytes.len()])?[0];
    bytes.resize(length, 0);
    let mut first = ranks.gather(&bytes)?;
    first.truncate(length);
    Ok(cfg_select! {
        unix => <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(first).into(),
        _ => String::from_utf8_lossy(&first).into_owned().into(),
    })
}
