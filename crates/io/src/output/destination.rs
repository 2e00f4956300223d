//! Where a path leads, and whether a file may be written there.

use std::fs::{self, File, Permissions};
use std::io;
use std::path::{self, Path, PathBuf};

use crate::Cause;
use crate::error::Outcome;

/// The file behind any symbolic links. A rename would replace a link, and not go through it.
pub(super) struct Destination {
    pub(super) file: PathBuf,
    pub(super) folder: PathBuf,
    /// The permissions of the file that is there now.
    pub(super) permissions: Option<Permissions>,
}

impl Destination {
    pub(super) fn of(path: &Path) -> Outcome<Self> {
        let (file, permissions) = match fs::metadata(path) {
            Ok(existing) if !existing.is_file() => return Err(Cause::NotAFile),
            // The system would let root write it.
            Ok(existing) if existing.permissions().readonly() => return Err(Cause::WriteProtected),
            Ok(existing) => {
                // A rename asks only for the folder's permission, so the file's is asked for here.
                File::options().write(true).open(path)?;
                (fs::canonicalize(path)?, Some(existing.permissions()))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => (end_of_links(path)?, None),
            Err(error) => return Err(error.into()),
        };
        let folder = file.parent().filter(|_| ends_in_a_name(&file)).ok_or(Cause::NotAFile)?;
        Ok(Self { folder: folder.to_owned(), file, permissions })
    }
}

/// Follows dangling links. They make no loop, which the system reports as another error.
fn end_of_links(path: &Path) -> io::Result<PathBuf> {
    let mut end = path::absolute(path)?;
    while let Ok(target) = fs::read_link(&end) {
        end.pop();
        end.push(target);
    }
    Ok(end)
}

/// False for `results/`, in which `Path` overlooks the slash.
fn ends_in_a_name(path: &Path) -> bool {
    let text = path.as_os_str().as_encoded_bytes();
    path.file_name().is_some_and(|name| text.ends_with(name.as_encoded_bytes()))
}
