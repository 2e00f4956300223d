//! The temporary files that this process is writing.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary file of every write in progress, and calls `end_process`, during which no
/// write begins or returns. It is for a program that has been told to stop.
///
/// It takes a lock, so call it from a thread that waits for signals, and not from a handler.
pub fn remove_unfinished_files(end_process: impl FnOnce()) {
    let paths = paths();
    for path in paths.iter() {
        // One that has just taken its final name is no longer there.
        let _ = fs::remove_file(path);
    }
    end_process();
}

/// Keeps a temporary file on the list until it is dropped.
#[derive(Debug)]
pub(super) struct Listing(PathBuf);

impl Listing {
    /// Creates the file under the lock, so that it never exists unlisted.
    pub(super) fn of(
        create: impl FnOnce() -> io::Result<NamedTempFile>,
    ) -> io::Result<(NamedTempFile, Self)> {
        let mut paths = paths();
        let file = create()?;
        let path = file.path().to_owned();
        paths.push(path.clone());
        Ok((file, Self(path)))
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        paths().retain(|path| *path != self.0);
    }
}
