//! Gauge files, of which each rank has its own part.

use std::path::Path;

use bytemuck::Pod;
use num_complex::Complex;
use twisted_clover_io::{
    self as io, ChecksumPart, FilePrecision, Format, GaugeFile, SubLattice, Warning, WriteOptions,
};

use crate::{
    base::{error::Error, sites::Sites},
    dynamic::{
        dispatch::{with_type, with_typed},
        error::DynamicError,
        gauge::AnyGaugeField,
        precision::PrecisionTag,
        ranks::agree,
    },
    field::{gauge::GaugeField, spinor::host_zeros},
    lattice::handle::Lattice,
};

/// Why a field could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The file cannot be read or written, or contradicts its checksum or header.
    #[error(transparent)]
    File(#[from] io::Error),
    /// The values were read, but could not be imported. The text does not name the file.
    #[error(transparent)]
    Import(Error),
    /// Anything else, such as a failure to read on another rank.
    #[error(transparent)]
    Other(#[from] DynamicError),
}

impl From<Error> for FileError {
    fn from(error: Error) -> Self {
        Self::Other(error.into())
    }
}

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
        with_type!(LinkPrecision P = precision => {
            let links = read_own_links(lattice, file, warn)?;
            let gauge = GaugeField::<P>::import_from_file(lattice, &links, file.provenance());
            Ok(gauge.map_err(FileError::Import)?.into())
        })
    }

    /// Writes the links, without any boundary phases, as [`io::write_gauge`] does, and with their own
    /// provenance unless the options give one. On a split lattice
    /// the first rank collects them all in its host memory, and writes. It needs the feature `io`.
    pub fn write(
        &self,
        path: &Path,
        format: Format,
        options: &WriteOptions,
    ) -> Result<(), FileError> {
        let lattice = self.lattice();
        let mut links = host_zeros(lattice, 36 * lattice.local_sites(Sites::All))?;
        with_typed!(LinkPrecision Self(gauge) = self => gauge.export_file_order(&mut links))?;
        if lattice.local_extents() != lattice.extents() {
            links = collect_links(lattice, &links)?;
        }
        let carried = self.provenance().iter().cloned();
        let options = options.clone().with_default_provenance(carried.collect());
        let write = || io::write_gauge(path, format, lattice.extents(), &links, &options);
        on_all_ranks(lattice, if is_first_rank(lattice) { write() } else { Ok(()) })
    }
}

/// The links of the whole lattice on the first rank, and none on the others.
fn collect_links(lattice: &Lattice, own: &[Complex<f64>]) -> Result<Vec<Complex<f64>>, Error> {
    let (whole, part) = (lattice.extents(), lattice.local_extents());
    let sites = if is_first_rank(lattice) { whole.x * whole.y * whole.z * whole.t } else { 0 };
    let mut links = host_zeros(lattice, 36 * sites)?;
    let origins = gather(lattice, &[lattice.origin()])?;
    // All ranks receive what is gathered, so it travels a slice at a time.
    for (t, own_slice) in own.chunks(own.len() / part.t).enumerate() {
        let slices = gather(lattice, own_slice)?;
        for (slice, [x0, y0, z0, t0]) in slices.chunks(own_slice.len()).zip(&origins) {
            for (k, row) in slice.chunks(36 * part.x).enumerate().filter(|_| sites > 0) {
                let (y, z) = (y0 + k % part.y, z0 + k / part.y);
                let first = x0 + whole.x * (y + whole.y * (z + whole.z * (t0 + t)));
                links[36 * first..][..row.len()].copy_from_slice(row);
            }
        }
    }
    Ok(links)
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
    let survey = gather(lattice, &[survey])?.into_iter().sum();
    let warnings = file.verify_links(survey, plaquette, FilePrecision::F64);
    on_all_ranks(lattice, warnings)?.iter().for_each(warn);
    Ok(part.values)
}

pub(super) fn on_all_ranks<T>(
    lattice: &Lattice,
    outcome: Result<T, io::Error>,
) -> Result<T, FileError> {
    agree(lattice, outcome.map_err(FileError::File))
}

/// The sites of a file that belong to this rank.
pub fn own_part(lattice: &Lattice) -> SubLattice {
    SubLattice::new(lattice.origin(), lattice.local_extents())
}

/// The checksum of a field, from the checksum of each rank's [`own_part`]. All ranks must call this.
pub fn whole_checksum(lattice: &Lattice, own: ChecksumPart) -> Result<ChecksumPart, Error> {
    Ok(gather(lattice, &[own.to_bytes()])?.into_iter().map(ChecksumPart::from_bytes).sum())
}

/// The values of all ranks in their order, of which each must give as many.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables, reason = "there is one rank"))]
pub(super) fn gather<T: Pod>(lattice: &Lattice, own: &[T]) -> Result<Vec<T>, Error> {
    #[cfg(feature = "mpi")]
    if let Some(communicator) = lattice.communicator() {
        let bytes = communicator.try_gather::<u8>(bytemuck::cast_slice(own))?;
        return Ok(bytemuck::pod_collect_to_vec(&bytes));
    }
    Ok(own.to_vec())
}

/// Whether this rank comes first in [`gather`]. It is the one that creates files.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables, reason = "there is one rank"))]
pub(super) fn is_first_rank(lattice: &Lattice) -> bool {
    cfg_select! {
        feature = "mpi" => lattice.communicator().is_none_or(|all| all.rank() == 0),
        _ => true,
    }
}
