//! All reading and writing of fields: between files and the device. Each rank has its own part.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use twisted_clover::dynamic::{
    AnyGaugeField, AnySpinorField, FileError, PrecisionTag, SharedSpinorWriter, own_part,
    whole_checksum,
};
use twisted_clover::{Extents, Lattice, Sites};
use twisted_clover_io::{
    self as io, BoundarySign, Cause, Check, Concern, Format, GaugeFile, GaugeInfo, Progress,
    Provenance, ReadOptions, SpinorFile, Warning, WriteOptions,
};

use crate::destination::{Destination, UNCONVERGED, note_if_beside};
use crate::{console, numbers, ranks};

#[derive(clap::Args)]
pub(crate) struct Reading {
    /// The lattice, for a file that does not state it.
    #[arg(long, value_name = "XxYxZxT", value_parser = numbers::extents)]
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

/// What to do with a file whose links have open boundaries.
#[derive(Clone, Copy)]
pub(crate) enum OnOpenLinks {
    Accept,
    Warn,
    Refuse,
}

pub(crate) enum AnyFile {
    Links(Opened<GaugeFile>),
    Spinors(Opened<SpinorFile>),
}

impl Reading {
    /// Of files that must have these extents, and no mismatch.
    pub(crate) fn strict(extents: Extents) -> Self {
        Self { extents: Some(extents), ignore_mismatch: false }
    }

    /// Opens a file for whatever it holds.
    pub(crate) fn open_any(&self, path: &Path) -> Result<AnyFile> {
        let holds_spinors = |error: &io::Error| matches!(error.cause(), Cause::WrongKind { .. });
        match self.open_gauge(path) {
            Err(error) if error.downcast_ref().is_some_and(holds_spinors) => {
                let open = |options: &ReadOptions| SpinorFile::open_with(path, options);
                self.open(path, self.extents, open).map(AnyFile::Spinors)
            }
            outcome => outcome.map(AnyFile::Links),
        }
    }

    pub(crate) fn open_gauge(&self, path: &Path) -> Result<Opened<GaugeFile>> {
        self.open(path, self.extents, |options| GaugeFile::open_with(path, options))
    }

    /// The lattice of at least one gauge file, which must be that of all.
    pub(crate) fn common_extents(&self, paths: &[PathBuf]) -> Result<Extents> {
        let extents = self.open_gauge(&paths[0])?.extents();
        for path in &paths[1..] {
            let found = self.open_gauge(path)?.extents();
            ensure!(found == extents, "{}: its lattice is {found}, not {extents}", path.display());
        }
        Ok(extents)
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
    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The file's name, to put before a fault in its content.
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn named(&self, error: FileError) -> anyhow::Error {
        match error {
            FileError::Import(error) => anyhow::Error::new(error).context(self.name()),
            other => explained(other),
        }
    }

    /// The options of a copy that begins now. The bar of the reading shows how far it is.
    fn copying(&self, destination: &Destination) -> WriteOptions {
        self.bar.set_prefix(format!("converting {}", self.name()));
        options_of(destination)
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

    /// Writes the links with their provenance, on a lattice of any extents.
    pub(crate) fn copy_to(self, mut destination: Destination, remove_sign: bool) -> Result<()> {
        carry_over(self.file.provenance(), &mut destination);
        destination.reserve(self.extents(), 1)?;
        let Destination { path, format, .. } = destination;
        let sign = if remove_sign { BoundarySign::Remove } else { BoundarySign::Keep };
        let copied = self.file.copy_to(path, format, sign, &self.copying(&destination));
        self.bar.finish_and_clear();
        let warnings = copied.map_err(with_remedy)?;
        self.report(&warnings);
        if remove_sign && warnings.iter().any(is_boundary_sign) {
            self.note_sign("it was taken off");
        } else {
            self.note_kept_sign(&warnings);
        }
        Ok(())
    }

    pub(crate) fn load(
        self,
        lattice: &Lattice,
        precision: PrecisionTag,
        on_open_links: OnOpenLinks,
    ) -> Result<AnyGaugeField> {
        let mut are_open = false;
        let mut warn = |warning: &Warning| match warning.concern() {
            Concern::OpenBoundaryInLinks => are_open = true,
            _ => self.report([warning]),
        };
        let outcome = AnyGaugeField::read(lattice, precision, &self.file, &mut warn);
        self.bar.finish_and_clear();
        let gauge = outcome.map_err(|error| self.named(error))?;
        if are_open {
            let fact = format!("{}: {}", self.name(), Concern::OpenBoundaryInLinks);
            match on_open_links {
                OnOpenLinks::Accept => {}
                OnOpenLinks::Warn => console::warning(fact),
                OnOpenLinks::Refuse => bail!("{fact}, so give --time-boundary open"),
            }
        }
        if gauge.had_boundary_sign() {
            self.note_sign("it was taken off, so that only --time-boundary or --theta acts");
        }
        Ok(gauge)
    }

    fn note_kept_sign(&self, warnings: &[Warning]) {
        if warnings.iter().any(is_boundary_sign) {
            self.note_sign(
                "apply, solve, pion and flow take it off as they read, and so does convert with \
                 --remove-boundary-sign",
            );
        }
    }

    fn note_sign(&self, outcome: &str) {
        let fact = "the last time links carry the antiperiodic boundary sign";
        self.bar.suspend(|| console::note(format_args!("{}: {fact}; {outcome}", self.name())));
    }
}

impl Opened<SpinorFile> {
    /// Reads every spinor, and gives the worst state of their checksums.
    pub(crate) fn verify(&self) -> Result<Check> {
        let mut worst = Check::Passed;
        for index in 0..self.file.count() {
            let whole = self.file.scan_part(index, self.file.extents().into());
            let check = whole.and_then(|whole| self.file.verify_checksum(index, whole));
            let check = check.map_err(with_remedy)?;
            self.report(check.warning());
            if worst == Check::Passed || check.warning().is_some() {
                worst = check;
            }
        }
        self.bar.finish_and_clear();
        Ok(worst)
    }

    /// Writes the spinors with their provenance.
    pub(crate) fn copy_to(self, mut destination: Destination) -> Result<()> {
        carry_over(self.file.provenance(), &mut destination);
        destination.reserve(self.file.extents(), self.file.count())?;
        let Destination { path, format, .. } = destination;
        let copied = self.file.copy_to(path, format, &self.copying(&destination));
        self.report(&copied.map_err(with_remedy)?);
        Ok(())
    }

    /// Fails if any spinor from `first` on would be refused. Warnings wait until it is loaded.
    pub(crate) fn check_from(&self, first: usize, lattice: &Lattice) -> Result<()> {
        for index in first..self.file.count() {
            let own = on_all_ranks(self.file.scan_part(index, own_part(lattice)))?;
            on_all_ranks(self.file.verify_checksum(index, whole_checksum(lattice, own)?))?;
        }
        Ok(())
    }

    /// All spinors as one batch, with one at a time in host memory.
    pub(crate) fn load(self, lattice: &Lattice, precision: PrecisionTag) -> Result<AnySpinorField> {
        self.load_some(0..self.file.count(), lattice, precision)
    }

    pub(crate) fn load_some(
        &self,
        sources: Range<usize>,
        lattice: &Lattice,
        precision: PrecisionTag,
    ) -> Result<AnySpinorField> {
        let count = self.file.count();
        let mut batch = AnySpinorField::zeros(lattice, precision, Sites::All.batch(sources.len()))
            .context(self.name())?;
        for (place, source) in sources.enumerate() {
            self.bar.set_message(format!("spinor {} of {count}", source + 1));
            let mut warn = |warning: &Warning| self.report([warning]);
            let outcome = batch.read_source(place, &self.file, source, &mut warn);
            outcome.map_err(|error| self.named(error))?;
        }
        self.bar.finish_and_clear();
        Ok(batch)
    }
}

fn carry_over(provenance: &Provenance, destination: &mut Destination) {
    if destination.format == Format::Npy && provenance.entries().next().is_some() {
        let name = destination.path.display();
        console::note(format_args!("{name}: .npy has no place for the input's provenance"));
    }
    destination.provenance = provenance.clone();
}

/// Writes the links with their own provenance.
pub(crate) fn write_gauge(destination: &Destination, gauge: &AnyGaugeField) -> Result<()> {
    let Destination { path, format, .. } = *destination;
    gauge.write(path, format, &writing(destination)).map_err(explained)
}

pub(crate) fn write_spinors(destination: &Destination, batch: &AnySpinorField) -> Result<()> {
    let mut output = SpinorOutput::new(destination, batch.shape().sources);
    output.write(batch, |source| source)?;
    output.into_writer()?.finish().map_err(explained)
}

/// A file of spinors that arrive in batches. It is created with the first.
pub(crate) struct SpinorOutput<'a> {
    destination: &'a Destination<'a>,
    count: usize,
    writer: Option<SharedSpinorWriter>,
}

impl<'a> SpinorOutput<'a> {
    pub(crate) fn new(destination: &'a Destination, count: usize) -> Self {
        Self { destination, count, writer: None }
    }

    /// Writes each source at its `place` in the file.
    pub(crate) fn write(
        &mut self,
        batch: &AnySpinorField,
        place: impl Fn(usize) -> usize,
    ) -> Result<()> {
        let Self { destination, count, .. } = *self;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            empty => {
                let Destination { path, format, .. } = *destination;
                let options = writing(destination);
                let created =
                    SharedSpinorWriter::create(batch.lattice(), path, format, count, &options);
                empty.insert(created.map_err(explained)?)
            }
        };
        writer.write(batch, place).map_err(explained)
    }

    /// Ends a file of solutions, with a `provenance` that is as long as the destination's, and gives
    /// its path. Solutions that have not converged replace no file.
    pub(crate) fn finish(self, provenance: Provenance, converged: bool) -> Result<PathBuf> {
        let path = self.destination.path;
        let mut writer = self.into_writer()?;
        writer.amend(provenance).map_err(explained)?;
        if converged {
            return writer.finish().map(|()| path.to_owned()).map_err(explained);
        }
        let taken = writer.finish_without_replacing(UNCONVERGED).map_err(explained)?;
        Ok(note_if_beside(path, taken))
    }

    fn into_writer(self) -> Result<SharedSpinorWriter> {
        self.writer.context("there are no spinors to write")
    }
}

fn on_all_ranks<T>(outcome: Result<T, io::Error>) -> Result<T> {
    ranks::agree(outcome.map_err(with_remedy))
}

/// The options of a write that begins now, and so takes the space that was reserved.
fn options_of(destination: &Destination) -> WriteOptions {
    destination.release();
    WriteOptions::new()
        .with_precision(destination.precision)
        .with_provenance(destination.provenance.clone())
}

/// As [`options_of`], with a bar of its own.
fn writing(destination: &Destination) -> WriteOptions {
    let bar = console::progress(format_args!("writing {}", destination.path.display()), 1);
    options_of(destination).with_progress(moving(&bar))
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

fn explained(error: FileError) -> anyhow::Error {
    match error {
        FileError::File(error) => with_remedy(error),
        FileError::Import(error) => error.into(),
        FileError::Other(error) => error.into(),
        other => other.into(),
    }
}

/// Names the flag that gets past an error, where there is one.
fn with_remedy(error: io::Error) -> anyhow::Error {
    match error.cause() {
        Cause::NoExtents => anyhow!("{error}: use --extents XxYxZxT"),
        Cause::Mismatch(_) => anyhow!("{error} (--ignore-mismatch reads on)"),
        _ => error.into(),
    }
}
