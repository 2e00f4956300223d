//! Temporary files, named and locked so that a later write can remove those of a killed process.
//!
//! The name is `.NAME.MACHINE` with six random characters and `.partial`. A writer locks its file,
//! and the system frees the lock however the writer ends. Some cluster file systems show a lock
//! only on its own machine, so a free lock proves nothing about a file from another one. Such a
//! file is removed only by a write to the same destination, which supersedes it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

use super::destination::Destination;

pub(super) const SUFFIX: &str = ".partial";
const MACHINE_DIGITS: usize = 8;
const RANDOM_CHARACTERS: usize = 6;
/// Longer names are shortened, so that the longest that a file system allows has a temporary one.
const MAX_NAME_CHARACTERS: usize = 48;
/// A lock on Windows would keep the other ranks from writing.
const USES_LOCKS: bool = cfg!(unix);

pub(super) fn create(destination: &Destination) -> io::Result<NamedTempFile> {
    let prefix = format!("{}.{:08x}", hidden_name(destination), machine().unwrap_or(0));
    let mut builder = tempfile::Builder::new();
    builder.prefix(&prefix).rand_bytes(RANDOM_CHARACTERS).suffix(SUFFIX);
    // `tempfile_in` would make the file private to its owner.
    builder.make_in(&destination.folder, |path| {
        let file = File::create_new(path)?;
        // Without locks nothing is ever removed. With them, another process may have been quicker,
        // and this error has the builder try a new name.
        if USES_LOCKS && file.lock().is_ok() && !path.exists() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        Ok(file)
    })
}

/// Removes the temporary files in the destination's folder whose writers have gone. One that cannot
/// be removed stays, and is no reason to fail.
pub(super) fn remove_abandoned(destination: &Destination) {
    let (own_name, own_machine) = (hidden_name(destination), machine());
    for entry in fs::read_dir(&destination.folder).into_iter().flatten().flatten() {
        if USES_LOCKS
            && let Some((name, machine)) = entry.file_name().to_str().and_then(name_and_machine)
            && (name == own_name || Some(machine) == own_machine)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
        {
            let _ = remove_unless_locked(&entry.path());
        }
    }
}

fn remove_unless_locked(path: &Path) -> io::Result<()> {
    // NFS locks only a file that is open for writing.
    let file = File::options().write(true).open(path)?;
    file.try_lock()?;
    fs::remove_file(path)
}

fn hidden_name(destination: &Destination) -> String {
    let name = destination.file.file_name().unwrap_or_default();
    let start: String = name.to_string_lossy().chars().take(MAX_NAME_CHARACTERS).collect();
    if name == start.as_str() {
        return format!(".{start}");
    }
    format!(".{start}-{:08x}", crc32fast::hash(name.as_encoded_bytes()))
}

/// The [`hidden_name`] and the [`machine`] in the name of a temporary file.
fn name_and_machine(file_name: &str) -> Option<(&str, u32)> {
    let (name, tail) = file_name.strip_suffix(SUFFIX)?.rsplit_once('.')?;
    let (digits, random) = tail.split_at_checked(MACHINE_DIGITS)?;
    let machine = u32::from_str_radix(digits, 16).ok()?;
    (name.starts_with('.') && random.len() == RANDOM_CHARACTERS).then_some((name, machine))
}

/// A number for the running kernel, all of whose processes see each other's locks. Only Linux tells.
fn machine() -> Option<u32> {
    fs::read("/proc/sys/kernel/random/boot_id").ok().map(|id| crc32fast::hash(&id))
}
