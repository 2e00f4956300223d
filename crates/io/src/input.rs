//! A file that is open for reading.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use positioned_io::{Cursor, ReadAt};

use crate::check::{Check, Concern, Mismatch, Warning};
use crate::error::{Cause, Outcome};
use crate::options::ReadOptions;

/// A file with the caller's options for it. It has no cursor, so threads can share it.
#[derive(Debug)]
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    pub(crate) length: u64,
    pub(crate) options: ReadOptions,
    file: File,
}

impl Input {
    pub(crate) fn open(path: &Path, options: &ReadOptions) -> Outcome<Self> {
        // This comes before opening, which on a pipe would wait for a writer.
        if !fs::metadata(path)?.is_file() {
            return Err(Cause::NotAFile);
        }
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        Ok(Self { path: path.to_owned(), length, options: options.clone(), file })
    }

    /// Checks that the file has `count` bytes from `offset`, and gives their end.
    pub(crate) fn require(&self, offset: u64, count: u64) -> Outcome<u64> {
        let needed = offset.saturating_add(count);
        if needed > self.length {
            return Err(Cause::CutShort { length: self.length, needed });
        }
        Ok(needed)
    }

    pub(crate) fn fill(&self, offset: u64, bytes: &mut [u8]) -> Outcome<()> {
        self.require(offset, bytes.len() as u64)?;
        Ok(self.file.read_exact_at(offset, bytes)?)
    }

    /// The file from its start, for a header of unknown length.
    pub(crate) fn stream(&self) -> impl io::Read {
        Cursor::new(&self.file)
    }

    pub(crate) fn array<const N: usize>(&self, offset: u64) -> Outcome<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(offset, &mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn bytes(&self, offset: u64, count: u64) -> Outcome<Vec<u8>> {
        self.require(offset, count)?;
        let mut bytes = vec![0; count as usize];
        self.fill(offset, &mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn warning(&self, concern: Concern) -> Warning {
        Warning { path: self.path.clone(), concern }
    }

    /// Makes a mismatch an error or a warning, as the options say.
    pub(crate) fn judge(&self, mismatch: Option<Mismatch>) -> Outcome<Check> {
        match mismatch {
            None => Ok(Check::Passed),
            Some(mismatch) if self.options.ignore_mismatch => {
                Ok(Check::Failed(self.warning(Concern::Mismatch(mismatch))))
            }
            Some(mismatch) => Err(Cause::Mismatch(mismatch)),
        }
    }
}
