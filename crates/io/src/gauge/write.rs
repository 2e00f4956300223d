//! Writing a gauge file.

use std::path::Path;

use num_complex::Complex;
use twisted_clover_site::Extents;

use crate::error::{Cause, Error, naming};
use crate::field::FieldKind;
use crate::format::Format;
use crate::formats::{nersc, npy, scidac};
use crate::measure::Means;
use crate::number::Real;
use crate::options::WriteOptions;
use crate::output::Output;
use crate::payload::Payload;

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
    naming(path.as_ref(), || {
        let kind = FieldKind::Links;
        let precision = options.precision.unwrap_or(R::PRECISION);
        let payload = Payload::big_endian(kind, extents, precision)?;
        payload.check_length(extents.into(), links.len())?;
        let measure = || Means::of(extents, links);
        let frame = match format {
            Format::Ildg => scidac::gauge_frame(payload, &options.provenance, measure)?,
            Format::Nersc => nersc::frame(payload, &options.provenance, measure())?,
            Format::Npy => npy::frame(payload, 1)?,
            _ => return Err(Cause::NotWritable { kind, format }),
        };
        let mut output = Output::create(path.as_ref())?;
        frame.write_headers(&mut output)?;
        let payload = frame.fields.get(0)?;
        let whole = payload.write(output.file(), extents.into(), links, &options.listener)?;
        frame.write_checksums(&mut output, &[whole])?;
        output.finish()
    })
}
