//! All reading and writing of fields: between files and the device. Each rank has its own part.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use indicatif::ProgressBar;
use twisted_clover::dynamic::{
    AnyGaugeField, AnySpinorField, PrecisionTag, ReadError, own_part, whole_checksum,
};
use twisted_clover::{Complex, Extents, GaugeField, Lattice, Sites};
use twisted_clover_io::{
    self as io, Cause, Concern, GaugeFile, GaugeInfo, Progress, ReadOptions, SpinorFile,
    SpinorWriter, Warning, WriteOptions,
};

use crate::{console, destination::Destination, ranks};

#[derive(clap::Args)]
pub(crate) struct Reading {
    /// The lattice, for a file that does not state it.
    #[arg(long, value_name = "XxYxZxT")]
    pub(crate) extents: Option<Extents>,
    /// Read on, with a warning, if a stored checksum, plaquette or link trace is wrong.
    #[arg(long)]
    ignore_mismatch: bool,
}

/// A file whose headers have been read and found sound.
pub(crate) struct Opened<File> {
    file: File,
    path: PathBuf,
    bar: ProgressBar,
}

impl Reading {
    pub(crate) fn open_gauge(&self, path: &Path) -> Result<Opened<GaugeFile>> {
        self.open(path, self.extents, |options| GaugeFile::open_with(path, options))
    }

    /// Opens a file of spinors, which must be on `lattice`.
    pub(crate) fn open_spinors(
        &self,
        path: &Path,
        lattice: &Lattice,
    ) -> Result<Opened<SpinorFile>> {
        self.open(path, Some(lattice.extents()), |options| SpinorFile::open_with(path, options))
    }

    fn open<File>(
        &self,
        path: &Path,
        extents: Option<Extents>,
        open: impl FnOnce(&ReadOptions) -> Result<File, io::Error>,
    ) -> Result<Opened<File>> {
        let bar = console::progress(format_args!("reading {}", path.display()), 1);
        let options =
            ReadOptions::new().with_extents(extents).with_ignore_mismatch(self.ignore_mismatch);
        let file = on_all_ranks(open(&options.with_progress(moving(&bar))))?;
        Ok(Opened { file, path: path.to_owned(), bar })
    }
}

impl<File> Opened<File> {
    /// The file's name, to put before a fault in its content.
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn report<'a>(&self, warnings: impl IntoIterator<Item = &'a Warning>) {
        // The warning of a boundary sign is left out: the program never applies the sign twice,
        // and says so in a note.
        for warning in warnings.into_iter().filter(|warning| !is_boundary_sign(warning)) {
            self.bar.suspend(|| console::warning(warning));
        }
    }
}

impl Opened<GaugeFile> {
    pub(crate) fn extents(&self) -> Extents {
        self.file.extents()
    }

    pub(crate) fn info(self) -> Result<GaugeInfo> {
        let info = self.file.info().map_err(with_remedy)?;
        self.report(&info.warnings);
        self.note_kept_sign(&info.warnings);
        Ok(info)
    }

    /// Writes the links as they are, on a lattice of any extents.
    pub(crate) fn copy_to(self, destination: &Destination) -> Result<()> {
        let field = self.file.read().map_err(with_remedy)?;
        self.bar.finish_and_clear();
        self.report(&field.warnings);
        self.note_kept_sign(&field.warnings);
        write_links(destination, field.extents, &field.values)
    }

    pub(crate) fn load(self, lattice: &Lattice, precision: PrecisionTag) -> Result<AnyGaugeField> {
        let mut warn = |warning: &Warning| self.report([warning]);
        let outcome = AnyGaugeField::read(lattice, precision, &self.file, &mut warn);
        self.bar.finish_and_clear();
        let gauge = outcome.map_err(|error| match error {
            ReadError::File(error) => with_remedy(error),
            ReadError::Import(error) => anyhow::Error::new(error).context(self.name()),
            other => other.into(),
        })?;
        if gauge.had_boundary_sign() {
            self.note_sign("it was taken off, so that only --time-boundary or --theta acts");
        }
        Ok(gauge)
    }

    fn note_kept_sign(&self, warnings: &[Warning]) {
        if warnings.iter().any(is_boundary_sign) {
            self.note_sign("apply, solve and pion take it off as they read");
        }
    }

    fn note_sign(&self, outcome: &str) {
        let fact = "the last time links carry the antiperiodic boundary sign";
        self.bar.suspend(|| console::note(format_args!("{}: {fact}; {outcome}", self.name())));
    }
}

impl Opened<SpinorFile> {
    /// All spinors as one batch, with one at a time in host memory.
    pub(crate) fn load(self, lattice: &Lattice, precision: PrecisionTag) -> Result<AnySpinorField> {
        let count = self.file.count();
        let mut batch = AnySpinorField::zeros(lattice, precision, Sites::All.batch(count))
            .context(self.name())?;
        for source in 0..count {
            self.bar.set_message(format!("spinor {} of {count}", source + 1));
            let part = on_all_ranks(self.file.read_part::<f64>(source, own_part(lattice)))?;
            let checksum = whole_checksum(lattice, part.checksum)?;
            let check = on_all_ranks(self.file.verify_checksum(source, checksum))?;
            self.report(part.warnings.iter().chain(check.warning()));
            batch.overwrite_source(source, &part.values).context(self.name())?;
        }
        Ok(batch)
    }
}

pub(crate) fn write_gauge(destination: &Destination, gauge: &GaugeField<f64>) -> Result<()> {
    write_links(destination, gauge.lattice().extents(), &gauge.to_vec()?)
}

fn write_links(destination: &Destination, extents: Extents, links: &[Complex<f64>]) -> Result<()> {
    Ok(io::write_gauge(
        destination.path,
        destination.format,
        extents,
        links,
        &writing(destination),
    )?)
}

pub(crate) fn write_spinors(destination: &Destination, batch: &AnySpinorField) -> Result<()> {
    let lattice = batch.lattice();
    let extents = lattice.extents();
    let count = batch.shape().sources;
    let Destination { path, format, .. } = *destination;
    let create =
        || SpinorWriter::create::<f64>(path, format, extents, count, &writing(destination));
    let writer = on_all_ranks(ranks::is_first().then(create).transpose())?;
    let unfinished =
        ranks::path_of_first(writer.as_ref().map_or(path, SpinorWriter::temporary_path));
    let part = own_part(lattice);
    let mut checksums = Vec::new();
    for_each_source(batch, |source, values| {
        let own_checksum = on_all_ranks(match &writer {
            Some(writer) => writer.write_part(source, part, values),
            None => io::write_spinor_part(&unfinished, source, part, values),
        })?;
        checksums.push(whole_checksum(lattice, own_checksum)?);
        Ok(())
    })?;
    on_all_ranks(writer.map_or(Ok(()), |writer| writer.finish(&checksums)))
}

fn on_all_ranks<T>(outcome: Result<T, io::Error>) -> Result<T> {
    ranks::agree(outcome.map_err(with_remedy))
}

/// Brings a batch on all sites to the host, one source at a time.
pub(crate) fn for_each_source(
    batch: &AnySpinorField,
    mut visit: impl FnMut(usize, &[Complex<f64>]) -> Result<()>,
) -> Result<()> {
    let mut values = host_spinor(batch.lattice())?;
    (0..batch.shape().sources).try_for_each(|source| {
        batch.export_source(source, &mut values)?;
        visit(source, &values)
    })
}

/// Zeros for one source on all sites.
pub(crate) fn host_spinor(lattice: &Lattice) -> Result<Vec<Complex<f64>>> {
    let zeros = bytemuck::try_zeroed_vec(12 * lattice.local_sites(Sites::All));
    ranks::agree(zeros.map_err(|()| anyhow!("the host has too little memory for a spinor field")))
}

fn writing(destination: &Destination) -> WriteOptions {
    let bar = console::progress(format_args!("writing {}", destination.path.display()), 1);
    WriteOptions::new().with_precision(destination.precision).with_progress(moving(&bar))
}

fn moving(bar: &ProgressBar) -> impl Fn(Progress) + use<> {
    let bar = bar.clone();
    move |Progress { done, total, .. }| {
        bar.set_length(total);
        bar.set_position(done);
    }
}

fn is_boundary_sign(warning: &Warning) -> bool {
    *warning.concern() == Concern::BoundarySignInLinks
}

/// Names the flag that gets past an error, where there is one.
fn with_remedy(error: io::Error) -> anyhow::Error {
    match error.cause() {
        Cause::NoExtents => anyhow!("{error}: use --extents XxYxZxT"),
        Cause::Mismatch(_) => anyhow!("{error} (--ignore-mismatch reads on)"),
        _ => error.into(),
    }
}
