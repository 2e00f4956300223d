//! A file in a folder of its own, and short ways to read it.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use twisted_clover_io::{Error, Extents, Field, GaugeFile, ReadOptions, read_gauge, read_spinors};

pub(crate) const SMALL: Extents = Extents::new(2, 3, 4, 5);

pub(crate) struct Scratch {
    folder: TempDir,
    path: PathBuf,
}

impl Scratch {
    /// A name with no file yet. Its ending gives no hint of a format.
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("field.0100"), folder }
    }

    pub(crate) fn holding(bytes: &[u8]) -> Self {
        let scratch = Self::new();
        fs::write(&scratch, bytes).unwrap();
        scratch
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        fs::read(self).unwrap()
    }

    pub(crate) fn files_in_folder(&self) -> usize {
        fs::read_dir(&self.folder).unwrap().count()
    }
}

impl AsRef<Path> for Scratch {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

pub(crate) fn gauge(bytes: &[u8]) -> Result<Field<f64>, Error> {
    read_gauge(Scratch::holding(bytes))
}

pub(crate) fn gauge_with(bytes: &[u8], options: ReadOptions) -> Result<Field<f64>, Error> {
    let scratch = Scratch::holding(bytes);
    GaugeFile::open_with(&scratch, &options)?.read()
}

pub(crate) fn spinors(bytes: &[u8]) -> Result<Vec<Field<f64>>, Error> {
    read_spinors(Scratch::holding(bytes))
}

pub(crate) fn given(extents: Extents) -> ReadOptions {
    ReadOptions::new().with_extents(extents)
}

/// Asserts an error whose message names the file and has `cause` in it.
#[track_caller]
pub(crate) fn assert_refused<T: Debug>(outcome: Result<T, Error>, cause: &str) {
    let Err(error) = outcome else { panic!("no error, where {cause:?} was expected") };
    let message = error.to_string();
    assert!(message.contains("field.0100") && message.contains(cause), "{message}");
}
