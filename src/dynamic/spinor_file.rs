//! Spinor files, of which each rank reads or writes its own part.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use twisted_clover_io::{
    self as io, ChecksumPart, Format, Provenance, SpinorFile, SpinorWriter, Warning, WriteOptions,
};

use crate::{
    base::{
        error::{Error, Result},
        sites::Sites,
    },
    dynamic::{
        dispatch::with_typed,
        file::{FileError, gather, is_first_rank, on_all_ranks, own_part, whole_checksum},
        spinor::AnySpinorField,
    },
    field::spinor::host_zeros,
    lattice::handle::Lattice,
};

impl AnySpinorField {
    /// Reads and verifies the spinor `index` of a file, into one source of a batch on all sites. The
    /// values are taken to be in the lattice's gamma basis. It needs the feature `io`.
    pub fn read_source(
        &mut self,
        source: usize,
        file: &SpinorFile,
        index: usize,
        warn: &mut dyn FnMut(&Warning),
    ) -> Result<(), FileError> {
        let lattice = &self.lattice().clone();
        self.check_fills(file.extents())?;
        let part = on_all_ranks(lattice, file.read_part::<f64>(index, own_part(lattice)))?;
        let checksum = whole_checksum(lattice, part.checksum)?;
        let check = on_all_ranks(lattice, file.verify_checksum(index, checksum))?;
        part.warnings.iter().chain(check.warning()).for_each(warn);
        with_typed!(Precision Self(field) = self => {
            field.overwrite_source_file_order(source, &part.values).map_err(FileError::Import)
        })
    }

    fn check_fills(&self, extents: io::Extents) -> Result<()> {
        let own = self.lattice().extents();
        match self.shape().sites {
            _ if own != extents => Err(Error::LatticeMismatch(format!("{own} and {extents}"))),
            Sites::All => Ok(()),
            found => Err(Error::SitesMismatch { argument: "spinor", expected: Sites::All, found }),
        }
    }
}

/// A spinor file that the ranks of a lattice write together, a batch at a time. All must make each
/// call. It takes its name only in [`Self::finish`], and needs the feature `io`.
#[derive(Debug)]
pub struct SharedSpinorWriter {
    lattice: Lattice,
    /// Only the first rank has a writer.
    writer: Option<SpinorWriter>,
    unfinished: PathBuf,
    /// The checksums of the spinors so far, by their index in the file.
    checksums: BTreeMap<usize, ChecksumPart>,
}

impl SharedSpinorWriter {
    /// As [`SpinorWriter::create`], in `f64` unless the options say otherwise.
    pub fn create(
        lattice: &Lattice,
        path: &Path,
        format: Format,
        count: usize,
        options: &WriteOptions,
    ) -> Result<Self, FileError> {
        let create =
            || SpinorWriter::create::<f64>(path, format, lattice.extents(), count, options);
        let writer = on_all_ranks(lattice, is_first_rank(lattice).then(create).transpose())?;
        let own = writer.as_ref().map_or(path, SpinorWriter::temporary_path);
        let unfinished = path_of_first_rank(lattice, own)?;
        Ok(Self { lattice: lattice.clone(), writer, unfinished, checksums: BTreeMap::new() })
    }

    /// Writes the sources of a batch on all sites as the next spinors, in the lattice's gamma basis.
    pub fn append(&mut self, batch: &AnySpinorField) -> Result<(), FileError> {
        let first = self.checksums.len();
        self.write(batch, |source| first + source)
    }

    /// As [`Self::append`], with each source at the `place` in the file that is given for it.
    pub fn write(
        &mut self,
        batch: &AnySpinorField,
        place: impl Fn(usize) -> usize,
    ) -> Result<(), FileError> {
        let lattice = &self.lattice;
        lattice.check_same(batch.lattice())?;
        batch.check_fills(lattice.extents())?;
        let part = own_part(lattice);
        let mut values = host_zeros(lattice, 12 * lattice.local_sites(Sites::All))?;
        for source in 0..batch.shape().sources {
            with_typed!(Precision AnySpinorField(field) = batch => {
                field.export_source_file_order(source, &mut values)
            })?;
            let index = place(source);
            let written = match &self.writer {
                Some(writer) => writer.write_part(index, part, &values),
                None => io::write_spinor_part(&self.unfinished, index, part, &values),
            };
            self.checksums.insert(index, whole_checksum(lattice, on_all_ranks(lattice, written)?)?);
        }
        Ok(())
    }

    /// As [`SpinorWriter::amend`].
    pub fn amend(&mut self, provenance: Provenance) -> Result<(), FileError> {
        let amended = self.writer.as_mut().map_or(Ok(()), |writer| writer.amend(provenance));
        on_all_ranks(&self.lattice, amended)
    }

    /// As [`SpinorWriter::finish`].
    pub fn finish(self) -> Result<(), FileError> {
        let checksums: Vec<_> = self.checksums.into_values().collect();
        let finished = self.writer.map_or(Ok(()), |writer| writer.finish(&checksums));
        on_all_ranks(&self.lattice, finished)
    }

    /// As [`SpinorWriter::finish_without_replacing`]. Every rank gets the path.
    pub fn finish_without_replacing(self, label: &str) -> Result<PathBuf, FileError> {
        let checksums: Vec<_> = self.checksums.into_values().collect();
        let finished = self.writer.map(|writer| writer.finish_without_replacing(&checksums, label));
        let path = on_all_ranks(&self.lattice, finished.transpose())?;
        Ok(path_of_first_rank(&self.lattice, &path.unwrap_or_default())?)
    }
}

fn path_of_first_rank(lattice: &Lattice, own: &Path) -> Result<PathBuf> {
    let mut bytes = own.as_os_str().as_encoded_bytes().to_vec();
    let length = gather(lattice, &[bytes.len()])?[0];
    bytes.resize(length, 0);
    let mut first = gather(lattice, &bytes)?;
    first.truncate(length);
    Ok(cfg_select! {
        unix => <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(first).into(),
        _ => String::from_utf8_lossy(&first).into_owned().into(),
    })
}
