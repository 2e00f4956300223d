//! A file that takes its name only when it is whole.

mod destination;
mod reservation;
mod unfinished;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use positioned_io::WriteAt;
use tempfile::NamedTempFile;

#[cfg(doc)]
use crate::Cause;
use crate::Error;
use crate::error::{Outcome, naming};
use destination::Destination;
pub use reservation::Reservation;
use unfinished::Listing;
pub use unfinished::remove_unfinished_files;

const SUFFIX: &str = ".partial";

/// Writes any other file, such as a plot, with the care that fields get: it appears only when it
/// is whole, behind any symbolic links, and with the permissions of the file that it replaces.
///
/// # Errors
///
/// [`Cause::NotAFile`]; [`Cause::WriteProtected`]; [`Cause::Io`].
pub fn write_bytes(path: impl AsRef<Path>, bytes: &[u8]) -> Result<(), Error> {
    naming(path.as_ref(), || {
        let mut output = Output::create(path.as_ref())?;
        output.put(0, bytes)?;
        output.finish()
    })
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
        let Destination { file: destination, folder, permissions } = Destination::of(path)?;
        // Shortened, so that the longest name that a file system allows still has a temporary one.
        let name = destination.file_name().unwrap_or_default().to_string_lossy();
        let prefix = format!(".{}.", name.chars().take(48).collect::<String>());
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).suffix(SUFFIX);
        // `tempfile_in` would make the file private to its owner.
        let (temporary, _listing) =
            Listing::of(|| builder.make_in(folder, |path| File::create_new(path)))?;
        if let Some(permissions) = permissions {
            // A file system that has no permissions refuses this, and loses nothing by it.
            let _ = temporary.as_file().set_permissions(permissions);
        }
        Ok(Self { temporary, destination, _listing })
    }

    pub(crate) fn is_temporary(path: &Path) -> bool {
        path.to_string_lossy().ends_with(SUFFIX)
    }

    pub(crate) fn file(&self) -> &File {
        self.temporary.as_file()
    }

    pub(crate) fn temporary_path(&self) -> &Path {
        self.temporary.path()
    }

    /// Gives the file its length, and where that can be done its space.
    pub(crate) fn set_length(&self, bytes: u64) -> Outcome<()> {
        reservation::allocate(self.file(), bytes)?;
        Ok(self.file().set_len(bytes)?)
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
}
