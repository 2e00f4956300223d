//! Gauge files, of which each rank reads or writes its own part.

use std::path::Path;

use num_complex::Complex;
use twisted_clover_io::{
    self as io, FilePrecision, Format, GaugeFile, GaugeWriter, LinkMeans, Warning, WriteOptions,
};

use crate::{
    base::{error::Result, sites::Sites},
    dynamic::{
        dispatch::{with_type, with_typed},
        file::{
            FileError, UnfinishedFile, create_on_first_rank, on_all_ranks, own_part, whole_checksum,
        },
        gauge::AnyGaugeField,
        precision::PrecisionTag,
    },
    field::{gauge::GaugeField, spinor::host_zeros},
    lattice::handle::Lattice,
};

impl AnyGaugeField {
    /// Reads and verifies a file with the extents of `lattice`, in any convention of the lattice.
    /// `warn` gets each warning as it arises. It needs the feature `io`.
    ///
    /// Each rank reads its own part, and gets the errors and warnings of the whole file.
    pub fn read(
        lattice: &Lattice,
        precision: PrecisionTag,
        file: &GaugeFile,
        warn: &mut dyn FnMut(&Warning),
    ) -> Result<Self, FileError> {
        let header = (file.format(), file.extents(), file.precision(), file.stored_checksum());
        lattice.ranks().compare("the gauge file", header)?;
        lattice.ranks().compare("the precision of links", precision)?;
        with_type!(LinkPrecision P = precision => {
            let links = read_own_links(lattice, file, warn)?;
            let gauge = GaugeField::<P>::import_from_file(lattice, &links, file.provenance());
            Ok(gauge.map_err(FileError::Import)?.into())
        })
    }

    /// Writes the links, without any boundary phases, as [`io::write_gauge`] does, and with their own
    /// provenance unless the options give one. It needs the feature `io`.
    ///
    /// Each rank writes its own part. The file has the bytes that one rank would write, but for the
    /// rounding of the plaquette and link trace in a NERSC header.
    pub fn write(
        &self,
        path: &Path,
        format: Format,
        options: &WriteOptions,
    ) -> Result<(), FileError> {
        let lattice = self.lattice();
        let mut links = host_zeros(lattice, 36 * lattice.local_sites(Sites::All))?;
        with_typed!(LinkPrecision Self(gauge) = self => gauge.export_file_order(&mut links))?;
        let carried = self.provenance().iter().cloned();
        let options = options.clone().with_default_provenance(carried.collect());
        if lattice.local_extents() == lattice.extents() {
            return Ok(io::write_gauge(path, format, lattice.extents(), &links, &options)?);
        }

        let means = self.means(&links)?;
        let create =
            || GaugeWriter::create::<f64>(path, format, lattice.extents(), means, &options);
        let writer = create_on_first_rank(lattice, path, format, &options, create)?;
        let temporary_path = writer.as_ref().map(GaugeWriter::temporary_path);
        let unfinished = UnfinishedFile::of_first_rank(lattice, temporary_path)?;
        let written = match &writer {
            Some(writer) => writer.write_part(own_part(lattice), &links),
            None => io::write_gauge_part(unfinished.path(), own_part(lattice), &links),
        };
        let checksum = whole_checksum(lattice, on_all_ranks(lattice, written)?)?;
        on_all_ranks(lattice, writer.map_or(Ok(()), |writer| writer.finish(checksum)))
    }

    /// The means over all ranks, of which this one has `own_links`.
    fn means(&self, own_links: &[Complex<f64>]) -> Result<LinkMeans> {
        // Plaquettes cross the edges of parts, so the device measures them, in f64 as a reader will.
        let plaquette = match self.typed::<f64>() {
            Ok(gauge) => gauge.plaquette(),
            Err(_) => {
                with_typed!(LinkPrecision Self(gauge) = self => gauge.convert::<f64>())?.plaquette()
            }
        }?;
        let traces = self.lattice().ranks().gather(&[io::link_trace(own_links)])?;
        Ok(LinkMeans { plaquette, link_trace: traces.iter().sum::<f64>() / traces.len() as f64 })
    }
}

fn read_own_links(
    lattice: &Lattice,
    file: &GaugeFile,
    warn: &mut dyn FnMut(&Warning),
) -> Result<Vec<Complex<f64>>, FileError> {
    if lattice.local_extents() == lattice.extents() {
        let whole = file.read()?;
        whole.warnings.iter().for_each(warn);
        return Ok(whole.values);
    }

    let (part, survey) = on_all_ranks(lattice, file.survey_part(own_part(lattice)))?;
    let check = file.verify_checksum(whole_checksum(lattice, part.checksum)?);
    on_all_ranks(lattice, check)?.warning().into_iter().for_each(&mut *warn);

    let mut plaquette = None;
    if file.needs_plaquette() {
        // Plaquettes cross the edges of parts, so the device measures them. It does so in f64,
        // since the precision that was asked for may be too low to match the header.
        let gauge = GaugeField::<f64>::import_file_order(lattice, &part.values);
        plaquette = Some(gauge.map_err(FileError::Import)?.plaquette()?);
    }
    let survey = lattice.ranks().gather(&[survey])?.into_iter().sum();
    let warnings = file.verify_links(survey, plaquette, FilePrecision::F64);
    on_all_ranks(lattice, warnings)?.iter().for_each(warn);
    Ok(part.values)
}
