//! Writing a spinor file, whole or from several processes.

use std::path::{Path, PathBuf};

use num_complex::Complex;
use twisted_clover_site::Extents;

use crate::checksum::ChecksumPart;
use crate::error::{Cause, Error, Outcome, naming};
use crate::field::FieldKind;
use crate::format::Format;
use crate::formats::{self, Frame, MAX_SPINORS, npy, scidac};
use crate::input::Input;
use crate::number::Real;
use crate::options::WriteOptions;
use crate::output::Output;
use crate::part_writing;
use crate::payload::Payload;
use crate::provenance::Provenance;
use crate::sub_lattice::SubLattice;

/// Writes `spinors`, each in the [standard order](crate), as [`Format::Scidac`], [`Format::Qio`]
/// or [`Format::Npy`].
///
/// # Errors
///
/// The errors of [`SpinorWriter::create`], [`SpinorWriter::write_part`] and
/// [`SpinorWriter::finish`]. Whatever was at `path` then stays as it was.
pub fn write_spinors<R: Real>(
    path: impl AsRef<Path>,
    format: Format,
    extents: Extents,
    spinors: &[impl AsRef<[Complex<R>]>],
    options: &WriteOptions,
) -> Result<(), Error> {
    let writer = SpinorWriter::create::<R>(path, format, extents, spinors.len(), options)?;
    let write = |index| writer.write_part(index, extents.into(), spinors[index].as_ref());
    let checksums = (0..spinors.len()).map(write).collect::<Result<Vec<_>, _>>()?;
    writer.finish(&checksums)
}

/// A spinor file that is written one field or one sub-lattice at a time.
///
/// One process creates it, and sends its [`temporary_path`](Self::temporary_path) to the others,
/// which call [`write_spinor_part`] and send back their checksum parts. Dropping the writer
/// without [`finish`](Self::finish) removes the temporary file.
///
/// ```
/// use twisted_clover_io::{
///     Complex, Extents, Format, SpinorWriter, SubLattice, WriteOptions, write_spinor_part,
/// };
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("solution.lime");
/// let (lattice, half) = (Extents::new(2, 2, 2, 4), Extents::new(2, 2, 2, 2));
/// let values = vec![Complex::new(1.0, 0.0); 12 * 16];
///
/// let writer = SpinorWriter::create::<f64>(&path, Format::Scidac, lattice, 1, &WriteOptions::new())?;
/// let early = writer.write_part(0, SubLattice::new([0, 0, 0, 0], half), &values)?;
/// // In another process:
/// let late = write_spinor_part(writer.temporary_path(), 0, SubLattice::new([0, 0, 0, 2], half), &values)?;
/// writer.finish(&[early.combine(late)])?;
/// # assert_eq!(twisted_clover_io::read_spinors::<f64>(&path)?[0].values, values.repeat(2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct SpinorWriter {
    path: PathBuf,
    output: Output,
    frame: Frame,
    format: Format,
    options: WriteOptions,
}

impl SpinorWriter {
    /// Creates a temporary file beside `path`, with the headers for `count` spinors.
    ///
    /// The file has the precision of `R`, unless the options give another. A `.npy` file has a
    /// leading axis if `count` is more than one.
    ///
    /// # Errors
    ///
    /// [`Cause::NotWritable`] for a format that [`write_spinors`] does not name;
    /// [`Cause::Unsupported`] unless `count` is from 1 to 65,536, or if the options' text is too
    /// long; [`Cause::BadExtents`]; [`Cause::NotAFile`]; [`Cause::WriteProtected`]; [`Cause::Io`].
    pub fn create<R: Real>(
        path: impl AsRef<Path>,
        format: Format,
        extents: Extents,
        count: usize,
        options: &WriteOptions,
    ) -> Result<Self, Error> {
        let path = path.as_ref();
        naming(path, || {
            let precision = options.precision.unwrap_or(R::PRECISION);
            if !(1..=MAX_SPINORS).contains(&count) {
                let limit = format!("a file takes 1 to {MAX_SPINORS} spinors, not {count}");
                return Err(Cause::Unsupported(limit));
            }
            let payload = Payload::big_endian(FieldKind::Spinors, extents, precision)?;
            let frame = frame(format, payload, count, options)?;
            let mut output = Output::create(path)?;
            output.allocate(frame.length)?;
            frame.write_headers(&mut output)?;
            // Processes on other nodes of a shared file system must find the headers.
            output.file().sync_all()?;
            Ok(Self { path: path.to_owned(), output, frame, format, options: options.clone() })
        })
    }

    /// The absolute path of the unfinished file, for [`write_spinor_part`].
    pub fn temporary_path(&self) -> &Path {
        self.output.temporary_path()
    }

    /// Writes a sub-lattice of the spinor `index`, and gives its share of the checksum.
    ///
    /// `values` are in the [standard order](crate) of `part`. Threads and processes may write
    /// parts that do not overlap at the same time.
    ///
    /// # Errors
    ///
    /// [`Cause::NoSuchSpinor`]; [`Cause::BadSubLattice`]; [`Cause::WrongLength`] unless there are
    /// 12 numbers for each site of `part`; [`Cause::NotFinite`] for a value that is NaN or infinite
    /// in the file's precision; [`Cause::Io`].
    pub fn write_part<R: Real>(
        &self,
        index: usize,
        part: SubLattice,
        values: &[Complex<R>],
    ) -> Result<ChecksumPart, Error> {
        naming(&self.path, || {
            self.frame.fields.get(index)?.write(
                self.output.file(),
                part,
                values,
                &self.options.listener,
            )
        })
    }

    /// Replaces the provenance with one that is as long, for a fact that is known only at the end.
    /// Spaces after a text are not read back, and can make up the length.
    ///
    /// # Errors
    ///
    /// [`Cause::Unsupported`] if the spinors would have to move; [`Cause::Io`].
    pub fn amend(&mut self, provenance: Provenance) -> Result<(), Error> {
        naming(&self.path, || {
            let options = self.options.clone().with_provenance(provenance);
            let fields = &self.frame.fields;
            let first = fields.first();
            let amended = frame(self.format, *first, fields.count(), &options)?;
            if amended.fields.first().offset != first.offset {
                return Err(Cause::Unsupported("an amended provenance of another length".into()));
            }
            amended.write_headers(&mut self.output)
        })
    }

    /// Stores the checksums, and gives the file its name.
    ///
    /// `checksums[index]` is the combination of all parts of the spinor `index`.
    ///
    /// # Errors
    ///
    /// [`Cause::IncompleteParts`] unless the parts cover every site of every spinor once;
    /// [`Cause::Io`]. The temporary file is then removed, and whatever had the name keeps it.
    pub fn finish(mut self, checksums: &[ChecksumPart]) -> Result<(), Error> {
        naming(&self.path, || {
            self.frame.write_checksums(&mut self.output, checksums)?;
            self.output.finish()
        })
    }

    /// As [`finish`](Self::finish), for a result that must not take the place of a file, such as an
    /// unconverged solution. If `x.npy` exists, the name is `x.LABEL.npy`, or if that does too
    /// `x.LABEL-2.npy` and so on. It gives the absolute path that it took.
    ///
    /// # Errors
    ///
    /// The errors of [`finish`](Self::finish).
    pub fn finish_without_replacing(
        mut self,
        checksums: &[ChecksumPart],
        label: &str,
    ) -> Result<PathBuf, Error> {
        naming(&self.path, || {
            self.frame.write_checksums(&mut self.output, checksums)?;
            self.output.finish_without_replacing(label)
        })
    }
}

fn frame(format: Format, payload: Payload, count: usize, options: &WriteOptions) -> Outcome<Frame> {
    match format {
        Format::Scidac => scidac::spinor_frame(payload, count, options),
        Format::Qio => scidac::qio_frame(payload, count, &options.provenance),
        Format::Npy => npy::frame(payload, count),
        _ => Err(Cause::NotWritable { kind: FieldKind::Spinors, format }),
    }
}

/// Does [`SpinorWriter::write_part`] from any process, given the writer's
/// [`temporary_path`](SpinorWriter::temporary_path). The data are on disk when it returns.
///
/// # Errors
///
/// The errors of [`SpinorWriter::write_part`] and [`SpinorFile::open`](crate::SpinorFile::open),
/// and [`Cause::Unsupported`] for a file that is not a writer's temporary one.
pub fn write_spinor_part<R: Real>(
    temporary_path: impl AsRef<Path>,
    index: usize,
    part: SubLattice,
    values: &[Complex<R>],
) -> Result<ChecksumPart, Error> {
    let locate = |input: &Input| formats::spinor_header(input)?.fields.get(index);
    part_writing::write_part(temporary_path.as_ref(), locate, part, values)
}
