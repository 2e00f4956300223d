//! Where output goes and in which format, settled before the work that produces it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use twisted_clover_io::{FieldKind, FilePrecision, Format};

use crate::{Usage, console, precision, ranks};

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
}

impl OutputFormat {
    /// The format, if a field of this kind can be written in it.
    fn holding(self, kind: FieldKind) -> Option<Format> {
        match (self, kind) {
            (Self::Ildg, FieldKind::Links) => Some(Format::Ildg),
            (Self::Nersc, FieldKind::Links) => Some(Format::Nersc),
            (Self::Scidac, FieldKind::Spinors) => Some(Format::Scidac),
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
        let format = chosen.unwrap_or_else(|| named(path, kind));
        Ok(Destination { path, format, precision: FilePrecision::F64 })
    }
}

impl FieldOutput {
    pub(crate) fn destination(&self, kind: FieldKind) -> Result<Destination<'_>> {
        let destination = self.format.destination(&self.output, kind)?;
        Ok(Destination { precision: self.precision, ..destination })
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
    let probe = || Ok(tempfile::tempfile_in(resolve(path)?.1).map(drop)?);
    ranks::agree(naming(path, probe()))
}

/// Has the first rank write a small file, which takes its name only when it is whole.
pub(crate) fn write_whole(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let (file, folder) = resolve(path)?;
        let mut temporary =
            tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        temporary.write_all(text.as_bytes())?;
        temporary.as_file().sync_all()?;
        Ok(temporary.persist(file).map(drop)?)
    };
    if ranks::is_first() { naming(path, write()) } else { Ok(()) }
}

/// The file behind any symbolic links, and its folder.
fn resolve(path: &Path) -> Result<(PathBuf, PathBuf)> {
    ensure!(path.is_file() || !path.exists(), "not a regular file");
    let file = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    let folder = file.parent().context("not a regular file")?.to_owned();
    Ok((file, folder))
}

fn naming(path: &Path, outcome: Result<()>) -> Result<()> {
    outcome.with_context(|| format!("{}: cannot be written", path.display()))
}
