//! A file that takes its name only when it is whole.

use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use positioned_io::WriteAt;
use tempfile::NamedTempFile;

use crate::Cause;
use crate::error::Outcome;

const SUFFIX: &str = ".partial";

/// A temporary file beside its destination. Dropping it unfinished removes it.
#[derive(Debug)]
pub(crate) struct Output {
    temporary: NamedTempFile,
    destination: PathBuf,
}

impl Output {
    pub(crate) fn create(path: &Path) -> Outcome<Self> {
        // A rename would replace a device or a symbolic link, where a plain write goes through it.
        let destination = match fs::metadata(path) {
            Ok(existing) if existing.is_file() => fs::canonicalize(path)?,
            Ok(_) => return Err(Cause::NotAFile),
            Err(error) if error.kind() == io::ErrorKind::NotFound => path::absolute(path)?,
            Err(error) => return Err(error.into()),
        };
        let (folder, name) =
            destination.parent().zip(destination.file_name()).ok_or(Cause::NotAFile)?;
        // Shortened, so that the longest name that a file system allows still has a temporary one.
        let name: String = name.to_string_lossy().chars().take(48).collect();
        // `tempfile_in` would make the file private to its owner.
        let temporary = tempfile::Builder::new()
            .prefix(&format!(".{name}."))
            .suffix(SUFFIX)
            .make_in(folder, |path| File::create_new(path))?;
        Ok(Self { temporary, destination })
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
