//! Reading a file of which each rank takes its own part.

use num_complex::Complex;
use twisted_clover_io::{self as io, ChecksumPart, FilePrecision, GaugeFile, SubLattice, Warning};

use crate::{
    base::error::Error,
    device::threads::with_threads,
    dynamic::{
        dispatch::with_type, error::DynamicError, gauge::AnyGaugeField, precision::PrecisionTag,
        ranks::agree,
    },
    field::gauge::GaugeField,
    lattice::handle::Lattice,
};

/// Why a gauge field could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The file cannot be read, or contradicts its checksum or header.
    #[error(transparent)]
    File(#[from] io::Error),
    /// The links were read, but could not be imported. The text does not name the file.
    #[error(transparent)]
    Import(Error),
    /// Anything else, such as a failure to read on another rank.
    #[error(transparent)]
    Other(#[from] DynamicError),
}

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        Self::Other(error.into())
    }
}

impl AnyGaugeField {
    /// Reads and verifies a file with the extents of `lattice`, in any convention of the lattice.
    /// `warn` gets each warning as it arises. It needs the feature `io`.
    ///
    /// Each rank reads its own part. The link trace in a NERSC header is verified only if one rank
    /// reads the whole file.
    pub fn read(
        lattice: &Lattice,
        precision: PrecisionTag,
        file: &GaugeFile,
        warn: &mut dyn FnMut(&Warning),
    ) -> Result<Self, ReadError> {
        with_type!(LinkPrecision P = precision => {
            let links = read_own_links(lattice, file, warn)?;
            let gauge = GaugeField::<P>::import_file_order(lattice, &links);
            Ok(gauge.map_err(ReadError::Import)?.into())
        })
    }
}

fn read_own_links(
    lattice: &Lattice,
    file: &GaugeFile,
    warn: &mut dyn FnMut(&Warning),
) -> Result<Vec<Complex<f64>>, ReadError> {
    if lattice.local_extents() == lattice.extents() {
        let whole = with_threads(|| file.read())?;
        whole.warnings.iter().for_each(warn);
        return Ok(whole.values);
    }

    let sites = own_part(lattice);
    let part = on_all_ranks(lattice, with_threads(|| file.read_part(sites)))?;
    part.warnings.iter().for_each(&mut *warn);

    let check = file.verify_checksum(whole_checksum(lattice, part.checksum)?);
    if let Some(warning) = on_all_ranks(lattice, check)?.warning() {
        warn(warning);
    }

    if file.header_plaquette().is_some() {
        // Plaquettes cross the edges of parts, so the device measures them. It does so in f64,
        // since the precision that was asked for may be too low to match the header.
        let gauge = GaugeField::<f64>::import_file_order(lattice, &part.values)
            .map_err(ReadError::Import)?;
        let check = file.verify_plaquette(gauge.plaquette()?, FilePrecision::F64);
        if let Some(warning) = on_all_ranks(lattice, check)?.warning() {
            warn(warning);
        }
    }
    Ok(part.values)
}

fn on_all_ranks<T>(lattice: &Lattice, outcome: Result<T, io::Error>) -> Result<T, ReadError> {
    agree(lattice, outcome.map_err(ReadError::File))
}

/// The sites of a file that belong to this rank.
pub fn own_part(lattice: &Lattice) -> SubLattice {
    SubLattice::new(lattice.origin(), lattice.local_extents())
}

/// The checksum of a field, from that of each rank's [`own_part`]. All ranks must call this.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables, reason = "there is one rank"))]
pub fn whole_checksum(lattice: &Lattice, own: ChecksumPart) -> Result<ChecksumPart, Error> {
    #[cfg(feature = "mpi")]
    if let Some(communicator) = lattice.communicator() {
        let all = communicator.try_gather(&own.to_bytes())?;
        return Ok(all.as_chunks().0.iter().copied().map(ChecksumPart::from_bytes).sum());
    }
    Ok(own)
}
