//! Disk space that is held while the work for an output is done.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::destination::Destination;
use super::temporary;
#[cfg(doc)]
use crate::error::Cause;
use crate::error::{Error, naming};

/// Room for a file that is to be written later. Drop it just before writing.
///
/// The room is a file with no name, so nothing stays behind however the process ends.
#[derive(Debug)]
pub struct Reservation {
    _room: File,
}

impl Reservation {
    /// Tries `path` as the writers would, and takes `bytes` in its folder. On a file system that
    /// cannot allocate ahead, only the path is tried. What killed writers left in the folder is
    /// removed first.
    ///
    /// # Errors
    ///
    /// [`Cause::NotAFile`]; [`Cause::WriteProtected`]; [`Cause::Io`], as for a missing folder or a
    /// full disk.
    pub fn new(path: impl AsRef<Path>, bytes: u64) -> Result<Self, Error> {
        naming(path.as_ref(), || {
            let destination = Destination::of(path.as_ref())?;
            // Every rank of a job tries the path alone, and need not list the folder for that.
            if bytes > 0 {
                temporary::remove_abandoned(&destination);
            }
            let room = tempfile::tempfile_in(destination.folder)?;
            allocate(&room, bytes)?;
            Ok(Self { _room: room })
        })
    }
}

/// Takes the disk space for a file of this length, if the file system can allocate ahead.
pub(crate) fn allocate(file: &File, bytes: u64) -> io::Result<()> {
    use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match fs4::FileExt::allocate(file, bytes) {
        Err(error) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
            Err(error)
        }
        _ => Ok(()),
    }
}
