//! Where output goes and in which format, settled before the work that produces it.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;
use twisted_clover_io::{
    self as io, Extents, FieldKind, FilePrecision, Format, Provenance, Reservation,
};

use crate::{console, precision, ranks, usage::Usage};

/// What goes into the name of an unconverged result, if a file has the name that was asked for.
pub(crate) const UNCONVERGED: &str = "unconverged";

#[derive(Clone, Copy, ValueEnum)]
enum OutputFormat {
    /// ILDG with a SciDAC checksum, for links
    Ildg,
    /// The NERSC archive format, for links
    Nersc,
    /// A NumPy array, for links or spinors
    Npy,
    /// LIME as tmLQCD writes it, for spinors
    Scidac,
    /// LIME as QIO reads it, for spinors
    Qio,
}

impl OutputFormat {
    /// The format, if a field of this kind can be written in it.
    fn holding(self, kind: FieldKind) -> Option<Format> {
        match (self, kind) {
            (Self::Ildg, FieldKind::Links) => Some(Format::Ildg),
            (Self::Nersc, FieldKind::Links) => Some(Format::Nersc),
            (Self::Scidac, FieldKind::Spinors) => Some(Format::Scidac),
            (Self::Qio, FieldKind::Spinors) => Some(Format::Qio),
            (Self::Npy, _) => Some(Format::Npy),
            _ => None,
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct FormatChoice {
    /// The format of the output, where its name is not to decide.
    #[arg(long)]
    format: Option<OutputFormat>,
}

/// The output of `convert`, `random` and `heatbath`.
#[derive(clap::Args)]
pub(crate) struct FieldOutput {
    /// The file to write. A name ending in .npy or .nersc gives that format, and most others
    /// LIME; that of a format which is only read, such as .milc, needs --format.
    #[arg(value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    format: FormatChoice,
    /// The precision of its numbers.
    #[arg(long, default_value = "f64", value_parser = precision::of_files())]
    precision: FilePrecision,
}

/// A file that a field can be written to.
pub(crate) struct Destination<'a> {
    pub(crate) path: &'a Path,
    pub(crate) format: Format,
    pub(crate) precision: FilePrecision,
    pub(crate) provenance: Provenance,
    kind: FieldKind,
    room: Cell<Option<Reservation>>,
}

impl<'a> Destination<'a> {
    /// A file in `f64`, without provenance.
    pub(crate) fn new(path: &'a Path, format: Format, kind: FieldKind) -> Self {
        let (precision, provenance) = (FilePrecision::F64, Provenance::new());
        Self { path, format, precision, provenance, kind, room: Cell::new(None) }
    }

    /// Holds the disk space for `count` fields until [`release`](Self::release).
    pub(crate) fn reserve(&self, extents: Extents, count: usize) -> Result<()> {
        /// More than the records round a field take.
        const WRAPPING_BYTES: usize = 2048;
        let numbers = if self.kind == FieldKind::Links { 36 } else { 12 };
        let number_bytes = if self.precision == FilePrecision::F32 { 8 } else { 16 };
        let bytes = || {
            let field = extents.volume()?.checked_mul(numbers * number_bytes)?;
            field.checked_add(WRAPPING_BYTES)?.checked_mul(count)
        };
        // A size that overflows is refused, with its cause, when the field is made.
        let bytes = bytes().unwrap_or(0) as u64;
        let room = ranks::is_first().then(|| Reservation::new(self.path, bytes)).transpose();
        self.room.set(ranks::agree(room.map_err(not_writable))?);
        Ok(())
    }

    /// Gives the space back, for the file itself to take.
    pub(crate) fn release(&self) {
        self.room.set(None);
    }
}

impl FormatChoice {
    pub(crate) fn destination<'a>(
        &self,
        path: &'a Path,
        kind: FieldKind,
    ) -> Result<Destination<'a>> {
        let refusal = || Usage(format!("{kind} cannot be written in this --format"));
        let chosen =
            self.format.map(|format| format.holding(kind).ok_or_else(refusal)).transpose()?;
        if chosen.is_none() {
            check_not_reserved(path, kind)?;
        }
        check_writable(path)?;
        Ok(Destination::new(path, chosen.unwrap_or_else(|| named(path, kind)), kind))
    }
}

impl FieldOutput {
    pub(crate) fn destination(&self, kind: FieldKind) -> Result<Destination<'_>> {
        let mut destination = self.format.destination(&self.output, kind)?;
        destination.precision = self.precision;
        Ok(destination)
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        check_writable(&self.output)
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Refuses the name of a format that is only read: a later writer would change its meaning.
fn check_not_reserved(path: &Path, kind: FieldKind) -> Result<()> {
    let format = match extension(path).as_str() {
        "milc" => Format::Milc,
        "openqcd" | "cnfg" => Format::OpenQcd,
        "ddalphaamg" => Format::DdAlphaAmg,
        "scidac" if kind == FieldKind::Links => Format::Scidac,
        _ => return Ok(()),
    };
    bail!(Usage(format!(
        "{}: {kind} cannot be written in the format {format}; use another name, or --format",
        path.display()
    )))
}

/// The format that a name stands for. Names such as `conf.0100` are usual, and get LIME.
fn named(path: &Path, kind: FieldKind) -> Format {
    let lime = if kind == FieldKind::Links { Format::Ildg } else { Format::Scidac };
    let extension = extension(path);
    let named = OutputFormat::from_str(&extension, false).ok();
    named.and_then(|format| format.holding(kind)).unwrap_or_else(|| {
        if extension != "lime" {
            let name = path.display();
            console::note(format_args!(
                "{name}: the format will be {lime}; --format picks another"
            ));
        }
        lime
    })
}

/// Fails unless every rank can make a file in the place of `path`. It leaves nothing behind.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    ranks::agree(Reservation::new(path, 0).map(drop).map_err(not_writable))
}

/// Refuses an output that is the gauge file under any name.
pub(crate) fn check_spares_gauge(output: &Path, gauge: &Path) -> Result<()> {
    // The comparison opens both, which on a pipe would wait.
    let is_gauge = output.is_file()
        && gauge.is_file()
        && same_file::is_same_file(output, gauge).unwrap_or(false);
    let refusal = || anyhow!("{}: cannot be written: it is the gauge file", output.display());
    ranks::agree(if is_gauge { Err(refusal()) } else { Ok(()) })
}

/// Has the first rank write a plot, which replaces a file only if its results have converged.
pub(crate) fn write_plot(path: &Path, svg: &str, converged: bool) -> Result<()> {
    match (ranks::is_first(), converged) {
        (false, _) => {}
        (true, true) => io::write_bytes(path, svg.as_bytes()).map_err(not_writable)?,
        (true, false) => {
            let taken = io::write_bytes_without_replacing(path, UNCONVERGED, svg.as_bytes());
            note_if_beside(path, taken.map_err(not_writable)?);
        }
    }
    Ok(())
}

/// The path by which the user finds an unconverged result, with a note unless it is the one `asked` for.
pub(crate) fn note_if_beside(asked: &Path, taken: PathBuf) -> PathBuf {
    if same_file::is_same_file(asked, &taken).unwrap_or(false) {
        return asked.to_owned();
    }
    let [asked_name, taken_name] = [asked, &taken].map(Path::display);
    console::note(format_args!(
        "{asked_name} is left as it was: the unconverged result is in {taken_name}"
    ));
    taken
}

pub(crate) fn not_writable(error: io::Error) -> anyhow::Error {
    anyhow!("{}: cannot be written: {}", error.path().display(), error.cause())
}
