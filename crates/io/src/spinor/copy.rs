//! Writing the spinors of one file to another, a time slice at a time.

use std::path::Path;

use super::read::SpinorFile;
use super::write::SpinorWriter;
use crate::check::Warning;
use crate::error::{Error, naming};
use crate::format::Format;
use crate::options::WriteOptions;

impl SpinorFile {
    /// Does [`read`](Self::read) in `f64` for every spinor and [`write_spinors`](crate::write_spinors),
    /// with one time slice in memory, and gives the warnings.
    ///
    /// # Errors
    ///
    /// The errors of both. Whatever was at `path` then stays as it was.
    pub fn copy_to(
        &self,
        path: impl AsRef<Path>,
        format: Format,
        options: &WriteOptions,
    ) -> Result<Vec<Warning>, Error> {
        let count = self.count();
        let writer = SpinorWriter::create::<f64>(path, format, self.extents(), count, options)?;
        let (mut checksums, mut warnings) = (Vec::new(), Vec::new());
        for index in 0..count {
            let payload = naming(&self.input.path, || self.header.fields.get(index))?;
            let copied = payload
                .copy(&self.input, |place, values| writer.write_part(index, place, values))?;
            warnings.extend(self.verify_checksum(index, copied.read)?.warning().cloned());
            checksums.push(copied.written);
        }
        writer.finish(&checksums)?;
        Ok(warnings)
    }
}
