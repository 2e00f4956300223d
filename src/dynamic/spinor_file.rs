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
        file::{
            FileError, UnfinishedFile, create_on_first_rank, on_all_ranks, own_part,
            path_of_first_rank, whole_checksum,
        },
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
        let header = (file.format(), file.extents(), file.precision(), file.count());
        lattice.ranks().compare("the spinor file", header)?;
        lattice.ranks().compare("the spinor that is read, or its source", [index, source])?;
        lattice.ranks().agree(self.check_fills(file.extents()))?;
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
    unfinished: UnfinishedFile,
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
        lattice.ranks().compare("the number of spinors in a file", count)?;
        let writer = create_on_first_rank(lattice, path, format, options, create)?;
        let temporary_path = writer.as_ref().map(SpinorWriter::temporary_path);
        let unfinished = UnfinishedFile::of_first_rank(lattice, temporary_path)?;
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
        let fits = lattice.check_same(batch.lattice());
        lattice.ranks().agree(fits.and_then(|()| batch.check_fills(lattice.extents())))?;
        let places: Vec<_> = (0..batch.shape().sources).map(place).collect();
        lattice.ranks().compare("the places of spinors in a file", &places)?;
        let part = own_part(lattice);
        let mut values = host_zeros(lattice, 12 * lattice.local_sites(Sites::All))?;
        for (source, index) in places.into_iter().enumerate() {
            with_typed!(Precision AnySpinorField(field) = batch => {
                field.export_source_file_order(source, &mut values)
            })?;
            // A write that fails may have spoilt what an earlier one left in this place.
            self.checksums.remove(&index);
            let written = match &self.writer {
                Some(writer) => writer.write_part(index, part, &values),
                None => io::write_spinor_part(self.unfinished.path(), index, part, &values),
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
        self.check_all_finish(None)?;
        let checksums: Vec<_> = self.checksums.into_values().collect();
        let finished = self.writer.map_or(Ok(()), |writer| writer.finish(&checksums));
        on_all_ranks(&self.lattice, finished)
    }

    /// As [`SpinorWriter::finish_without_replacing`]. Every rank gets the path.
    pub fn finish_without_replacing(self, label: &str) -> Result<PathBuf, FileError> {
        self.check_all_finish(Some(label))?;
        let checksums: Vec<_> = self.checksums.into_values().collect();
        let finished = self.writer.map(|writer| writer.finish_without_replacing(&checksums, label));
        let path = on_all_ranks(&self.lattice, finished.transpose())?;
        Ok(path_of_first_rank(&self.lattice, path.as_deref())?)
    }

    /// The first rank must not replace a file while another gives up on this one.
    fn check_all_finish(&self, label: Option<&str>) -> Result<()> {
        self.lattice.ranks().compare("the way that a file is finished", label)
    }
}
