//! Writing a gauge file, whole or from several processes.

use std::path::{Path, PathBuf};

use num_complex::Complex;
use twisted_clover_site::Extents;

use crate::checksum::ChecksumPart;
use crate::error::{Cause, Error, Outcome, naming};
use crate::field::FieldKind;
use crate::format::Format;
use crate::formats::{self, Frame, nersc, npy, scidac};
use crate::measure::LinkMeans;
use crate::number::Real;
use crate::options::WriteOptions;
use crate::output::Output;
use crate::part_writing;
use crate::payload::Payload;
use crate::progress::Listener;
use crate::sub_lattice::SubLattice;

/// Writes `links`, which are in the [standard order](crate), as [`Format::Ildg`] (with a SciDAC
/// checksum), [`Format::Nersc`] or [`Format::Npy`].
///
/// # Errors
///
/// [`Cause::NotWritable`] for another format; [`Cause::BadExtents`]; [`Cause::WrongLength`] unless
/// there are 36 numbers a site; [`Cause::NotFinite`] for a value that is NaN or infinite in the
/// file's precision; [`Cause::NotAFile`]; [`Cause::WriteProtected`]; [`Cause::Io`]. Whatever was
/// at `path` then stays as it was.
pub fn write_gauge<R: Real>(
    path: impl AsRef<Path>,
    format: Format,
    extents: Extents,
    links: &[Complex<R>],
    options: &WriteOptions,
) -> Result<(), Error> {
    let path = path.as_ref();
    let writer = naming(path, || {
        let payload = links_payload::<R>(extents, options)?;
        payload.check_length(extents.into(), links.len())?;
        let frame = frame(format, payload, options, || LinkMeans::of(extents, links))?;
        let writer = GaugeWriter::begin(path, frame, options)?;
        writer.output.allocate(writer.frame.length)?;
        Ok(writer)
    })?;
    let whole = writer.write_part(extents.into(), links)?;
    writer.finish(whole)
}

/// A gauge file that is written one sub-lattice at a time.
///
/// One process creates it, and sends its [`temporary_path`](Self::temporary_path) to the others,
/// which call [`write_gauge_part`] and send back their checksum parts. Dropping the writer without
/// [`finish`](Self::finish) removes the temporary file.
///
/// ```
/// use twisted_clover_io::{
///     Complex, Extents, Format, GaugeWriter, LinkMeans, SubLattice, WriteOptions, write_gauge_part,
/// };
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("unit.nersc");
/// let (lattice, half) = (Extents::new(2, 2, 2, 4), Extents::new(2, 2, 2, 2));
/// let links = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0].map(Complex::from).repeat(4 * 16);
/// let means = LinkMeans { plaquette: 1.0, link_trace: 1.0 };
///
/// let writer = GaugeWriter::create::<f64>(&path, Format::Nersc, lattice, means, &WriteOptions::new())?;
/// let early = writer.write_part(SubLattice::new([0, 0, 0, 0], half), &links)?;
/// // In another process:
/// let late = write_gauge_part(writer.temporary_path(), SubLattice::new([0, 0, 0, 2], half), &links)?;
/// writer.finish(early.combine(late))?;
/// # assert_eq!(twisted_clover_io::read_gauge::<f64>(&path)?.values, links.repeat(2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct GaugeWriter {
    path: PathBuf,
    output: Output,
    frame: Frame,
    listener: Listener,
}

impl GaugeWriter {
    /// Creates a temporary file beside `path`, with the headers for links that have these `means`.
    /// The file has the precision of `R`, unless the options give another.
    ///
    /// The file is sparse until its parts arrive. A [`Reservation`](crate::Reservation) holds space
    /// ahead.
    ///
    /// # Errors
    ///
    /// [`Cause::NotWritable`] for a format that [`write_gauge`] does not name; [`Cause::BadExtents`];
    /// [`Cause::NotAFile`]; [`Cause::WriteProtected`]; [`Cause::Io`].
    pub fn create<R: Real>(
        path: impl AsRef<Path>,
        format: Format,
        extents: Extents,
        means: LinkMeans,
        options: &WriteOptions,
    ) -> Result<Self, Error> {
        let path = path.as_ref();
        naming(path, || {
            let frame = frame(format, links_payload::<R>(extents, options)?, options, || means)?;
            let writer = Self::begin(path, frame, options)?;
            // Processes on other nodes of a shared file system must find the headers.
            writer.output.file().sync_all()?;
            Ok(writer)
        })
    }

    fn begin(path: &Path, frame: Frame, options: &WriteOptions) -> Outcome<Self> {
        let mut output = Output::create(path)?;
        frame.write_headers(&mut output)?;
        Ok(Self { path: path.to_owned(), output, frame, listener: options.listener.clone() })
    }

    /// The absolute path of the unfinished file, for [`write_gauge_part`].
    pub fn temporary_path(&self) -> &Path {
        self.output.temporary_path()
    }

    /// Writes the links that start in a sub-lattice, and gives their share of the checksum.
    ///
    /// `links` are in the [standard order](crate) of `part`. Threads and processes may write parts
    /// that do not overlap at the same time.
    ///
    /// # Errors
    ///
    /// [`Cause::BadSubLattice`]; [`Cause::WrongLength`] unless there are 36 numbers for each site of
    /// `part`; [`Cause::NotFinite`] for a value that is NaN or infinite in the file's precision;
    /// [`Cause::Io`].
    pub fn write_part<R: Real>(
        &self,
        part: SubLattice,
        links: &[Complex<R>],
    ) -> Result<ChecksumPart, Error> {
        let payload = self.frame.fields.first();
        naming(&self.path, || payload.write(self.output.file(), part, links, &self.listener))
    }

    /// Stores the checksum, which is the combination of all parts, and gives the file its name.
    ///
    /// # Errors
    ///
    /// [`Cause::IncompleteParts`] unless the parts cover every site once; [`Cause::Underflow`];
    /// [`Cause::Io`]. The temporary file is then removed, and whatever had the name keeps it.
    pub fn finish(mut self, checksum: ChecksumPart) -> Result<(), Error> {
        naming(&self.path, || {
            self.frame.write_checksums(&mut self.output, &[checksum])?;
            self.output.finish()
        })
    }
}

fn links_payload<R: Real>(extents: Extents, options: &WriteOptions) -> Outcome<Payload> {
    Payload::big_endian(FieldKind::Links, extents, options.precision.unwrap_or(R::PRECISION))
}

/// `measure` is called only for a header that states a plaquette.
fn frame(
    format: Format,
    payload: Payload,
    options: &WriteOptions,
    measure: impl FnOnce() -> LinkMeans,
) -> Outcome<Frame> {
    match format {
        Format::Ildg => scidac::gauge_frame(payload, &options.provenance, measure),
        Format::Nersc => nersc::frame(payload, &options.provenance, measure()),
        Format::Npy => npy::frame(payload, 1),
        _ => Err(Cause::NotWritable { kind: FieldKind::Links, format }),
    }
}

/// Does [`GaugeWriter::write_part`] from any process, given the writer's
/// [`temporary_path`](GaugeWriter::temporary_path). The data are on disk when it returns.
///
/// # Errors
///
/// The errors of [`GaugeWriter::write_part`] and [`GaugeFile::open`](crate::GaugeFile::open), and
/// [`Cause::Unsupported`] for a file that is not a writer's temporary one.
pub fn write_gauge_part<R: Real>(
    temporary_path: impl AsRef<Path>,
    part: SubLattice,
    links: &[Complex<R>],
) -> Result<ChecksumPart, Error> {
    part_writing::write_part(temporary_path.as_ref(), formats::unwritten_links, part, links)
}
