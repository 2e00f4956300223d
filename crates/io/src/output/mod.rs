//! A file that takes its name only when it is whole.

mod destination;
mod reservation;
mod temporary;
mod unfinished;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use positioned_io::WriteAt;
use tempfile::NamedTempFile;

#[cfg(doc)]
use crate::error::Cause;
use crate::error::{Error, Outcome, naming};
use destination::Destination;
pub use reservation::Reservation;
use unfinished::Listing;
pub use unfinished::remove_unfinished_files;

/// Writes any other file, such as a plot, with the care that fields get: it appears only when it
/// is whole, behind any symbolic links, and with the permissions of the file that it replaces.
///
/// # Errors
///
/// [`Cause::NotAFile`]; [`Cause::WriteProtected`]; [`Cause::Io`].
pub fn write_bytes(path: impl AsRef<Path>, bytes: &[u8]) -> Result<(), Error> {
    naming(path.as_ref(), || Output::holding(path.as_ref(), bytes)?.finish())
}

/// As [`write_bytes`], but it replaces no file, and gives the path that it took. See
/// [`SpinorWriter::finish_without_replacing`](crate::SpinorWriter::finish_without_replacing).
///
/// # Errors
///
/// The errors of [`write_bytes`].
pub fn write_bytes_without_replacing(
    path: impl AsRef<Path>,
    label: &str,
    bytes: &[u8],
) -> Result<PathBuf, Error> {
    naming(path.as_ref(), || Output::holding(path.as_ref(), bytes)?.finish_without_replacing(label))
}

/// A temporary file beside its destination. Dropping it unfinished removes it.
#[derive(Debug)]
pub(crate) struct Output {
    temporary: NamedTempFile,
    destination: PathBuf,
    _listing: Listing,
}

impl Output {
    pub(crate) fn create(path: &Path) -> Outcome<Self> {
        let destination = Destination::of(path)?;
        temporary::remove_abandoned(&destination);
        let (temporary, _listing) = Listing::of(|| temporary::create(&destination))?;
        if let Some(permissions) = destination.permissions {
            // A file system that has no permissions refuses this, and loses nothing by it.
            let _ = temporary.as_file().set_permissions(permissions);
        }
        Ok(Self { temporary, destination: destination.file, _listing })
    }

    fn holding(path: &Path, bytes: &[u8]) -> Outcome<Self> {
        let mut output = Self::create(path)?;
        output.put(0, bytes)?;
        Ok(output)
    }

    pub(crate) fn is_temporary(path: &Path) -> bool {
        path.to_string_lossy().ends_with(temporary::SUFFIX)
    }

    pub(crate) fn file(&self) -> &File {
        self.temporary.as_file()
    }

    pub(crate) fn temporary_path(&self) -> &Path {
        self.temporary.path()
    }

    /// Takes the space for a file of this length, where that can be done ahead.
    pub(crate) fn allocate(&self, bytes: u64) -> Outcome<()> {
        Ok(reservation::allocate(self.file(), bytes)?)
    }

    pub(crate) fn put(&mut self, offset: u64, bytes: &[u8]) -> Outcome<()> {
        Ok(self.temporary.as_file_mut().write_all_at(offset, bytes)?)
    }

    pub(crate) fn finish(self) -> Outcome<()> {
        // A full disk may show only now, and a crash must not leave the name on unwritten blocks.
        self.file().sync_all()?;
        self.temporary.persist(self.destination).map_err(io::Error::from)?;
        Ok(())
    }

    /// Takes the first free name of `x.npy`, `x.LABEL.npy`, `x.LABEL-2.npy` and so on.
    pub(crate) fn finish_without_replacing(mut self, label: &str) -> Outcome<PathBuf> {
        self.file().sync_all()?;
        let mut path = self.destination.clone();
        let mut taken = 0;
        while let Err(refusal) = self.temporary.persist_noclobber(&path) {
            if refusal.error.kind() != io::ErrorKind::AlreadyExists {
                return Err(refusal.error.into());
            }
            self.temporary = refusal.file;
            taken += 1;
            let label = if taken == 1 { label.to_owned() } else { format!("{label}-{taken}") };
            path = self.destination.with_extension(label);
            path.add_extension(self.destination.extension().unwrap_or_default());
        }
        Ok(path)
    }
}
