//! Writing a sub-lattice into the temporary file of another process's writer.

use std::fs::File;
use std::path::Path;

use num_complex::Complex;

use crate::checksum::ChecksumPart;
use crate::error::{Cause, Error, Outcome, naming};
use crate::input::Input;
use crate::number::Real;
use crate::options::ReadOptions;
use crate::output::Output;
use crate::payload::{Layout, Payload};
use crate::progress::Listener;
use crate::sub_lattice::SubLattice;

/// Writes `part` of the field that `locate` finds in the file's headers, and waits for the disk.
pub(crate) fn write_part<R: Real>(
    temporary_path: &Path,
    locate: impl FnOnce(&Input) -> Outcome<Payload>,
    part: SubLattice,
    values: &[Complex<R>],
) -> Result<ChecksumPart, Error> {
    naming(temporary_path, || {
        let payload = locate(&Input::open(temporary_path, &ReadOptions::new())?)?;
        if payload.layout != Layout::Standard || !Output::is_temporary(temporary_path) {
            return Err(Cause::Unsupported("not the temporary file of a writer".into()));
        }
        let file = File::options().write(true).open(temporary_path)?;
        let checksum = payload.write(&file, part, values, &Listener::default())?;
        file.sync_data()?;
        Ok(checksum)
    })
}
