//! The folder of a chain: its lock, its first links, and its checkpoints.
//!
//! A checkpoint has three steps. The links are written under a hidden name and read back, then the
//! counter is replaced, and then the links get their name. The second step is the one that counts: a run
//! that finds the hidden file of its counter takes the third.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{GaugeField, Lattice};
use twisted_clover_io::{FieldKind, Format, Provenance};

use crate::destination::Destination;
use crate::fields::{self, OnOpenLinks, Reading};
use crate::hmc::counter::{Counter, HIDDEN, LATEST};
use crate::hmc::input::{Input, Labels, Start};
use crate::hmc::logs;
use crate::{console, ranks};

const LOCK: &str = ".hmc.lock";
/// The entry of a provenance that holds a chain's stream.
const STREAM: &str = "HMC_STREAM";
/// A checkpoint is due once the run has worked this many times as long as the last one took.
const WORK_PER_CHECKPOINT: u32 = 50;
/// Noise of this size leaves nothing of the unit matrix.
const HOT_ROUGHNESS: f64 = 1e6;

/// The current folder, which no other run can use while this exists.
pub(crate) struct Folder<'a> {
    input: &'a Input,
    _lock: Option<File>,
    /// The last checkpoint, which a new chain has yet to make.
    counter: Option<Counter>,
    /// With the seed, it fixes the chain's random numbers.
    stream: u64,
    next_checkpoint: Instant,
}

impl<'a> Folder<'a> {
    /// Refuses a folder in which the run would replace anything of another chain.
    pub(crate) fn open(input: &'a Input) -> Result<Self> {
        let mut lock = None;
        ranks::on_first(|| {
            lock = Some(take_lock()?);
            let unfinished = Counter::read()?.filter(|counter| counter.hidden_links().exists());
            unfinished.map_or(Ok(()), |counter| counter.name_links())
        })?;
        let counter = ranks::agree(Counter::read())?;
        let folder =
            Self { input, _lock: lock, counter, stream: 0, next_checkpoint: Instant::now() };
        ranks::on_first(|| folder.check_replaces_nothing().and_then(|()| remove_hidden_links()))?;
        Ok(folder)
    }

    fn check_replaces_nothing(&self) -> Result<()> {
        let Input { first_store, start, trajectories, stores, .. } = self.input;
        if self.counter.is_some() {
            ensure!(
                first_store.is_none(),
                "this folder holds a chain already: set InitialStoreCounter = readin to continue it"
            );
        } else {
            let is_start = |name: &str| match start {
                Start::File(file) => same_file::is_same_file(file, name).unwrap_or(false),
                Start::Hot | Start::Cold => false,
            };
            let is_taken =
                |name: &&str| fs::metadata(name).is_ok_and(|it| it.len() > 0) && !is_start(name);
            if let Some(name) = [logs::OUTPUT, LATEST].into_iter().find(is_taken) {
                bail!(
                    "{name} is of another chain, which has no nstore_counter: use another folder"
                );
            }
        }

        let first = self.next_trajectory();
        let end =
            first.checked_add(*trajectories).context("trajectories are numbered up to 2^32")?;
        let stores_before =
            |trajectory: u32| trajectory.saturating_sub(1).checked_div(stores.0).unwrap_or(0);
        let store_end = self.next_store().checked_add(stores_before(end) - stores_before(first));
        let planned =
            self.next_store()..store_end.context("stored fields are numbered up to 2^32")?;
        for name in file_names()? {
            let number = name.strip_prefix("conf.").and_then(|digits| digits.parse().ok());
            let is_planned =
                number.is_some_and(|it| planned.contains(&it) && stored_name(it) == name);
            ensure!(!is_planned, "{name} exists, and a stored field is never overwritten");
        }
        Ok(())
    }

    pub(crate) fn is_new(&self) -> bool {
        self.counter.is_none()
    }

    pub(crate) fn next_trajectory(&self) -> u32 {
        self.counter.as_ref().map_or(0, |counter| counter.next_trajectory)
    }

    fn next_store(&self) -> u32 {
        self.counter.as_ref().map_or(self.input.first_store.unwrap_or(0), |it| it.next_store)
    }

    /// The links from which the run starts, and the seed of its random numbers.
    ///
    /// The seed depends on the chain's first links too. Otherwise a loop of short runs with one input,
    /// each from the last one's links, would draw the same momenta every time.
    pub(crate) fn load(&mut self, lattice: &Lattice) -> Result<(GaugeField<f64>, u64)> {
        let Input { seed, start, .. } = self.input;
        let gauge = match (&self.counter, start) {
            (Some(Counter { links, next_trajectory, .. }), _) => {
                let name = links.display();
                console::note(format_args!(
                    "continuing from {name}, with the trajectory {next_trajectory}"
                ));
                read_links(links, lattice)?
            }
            (None, Start::File(path)) => read_links(path, lattice)?,
            (None, Start::Hot) => GaugeField::random(lattice, *seed, HOT_ROUGHNESS)?,
            (None, Start::Cold) => GaugeField::random(lattice, *seed, 0.0)?,
        };
        let carried = gauge.provenance().iter().find(|(name, _)| name == STREAM && !self.is_new());
        // Eight digits are the same on every grid of ranks.
        let derived = (gauge.plaquette()? * 1e8).round().to_bits().rotate_left(8);
        self.stream = carried.and_then(|(_, text)| text.parse().ok()).unwrap_or(derived);
        Ok((gauge, seed ^ self.stream))
    }

    /// Saves the links after `trajectory` if they are to be stored, or if a checkpoint is due. Making
    /// lost trajectories again gives the same bits, so checkpoints need take little of the time.
    pub(crate) fn save_if_due(&mut self, trajectory: u32, gauge: &GaugeField<f64>) -> Result<()> {
        if self.input.stores(trajectory) || ranks::any(Instant::now() >= self.next_checkpoint)? {
            self.save(trajectory + 1, gauge)?;
        }
        Ok(())
    }

    /// Makes a checkpoint, unless it has this one, and gives the file of its links.
    pub(crate) fn save(&mut self, next_trajectory: u32, gauge: &GaugeField<f64>) -> Result<&Path> {
        let is_saved = !self.is_new() && self.next_trajectory() == next_trajectory;
        let counter = match self.counter.take_if(|_| is_saved) {
            Some(counter) => counter,
            None => self.write(next_trajectory, gauge)?,
        };
        Ok(&self.counter.insert(counter).links)
    }

    fn write(&mut self, next_trajectory: u32, gauge: &GaugeField<f64>) -> Result<Counter> {
        let start = Instant::now();
        let is_stored = next_trajectory.checked_sub(1).is_some_and(|last| self.input.stores(last));
        let links = if is_stored { stored_name(self.next_store()) } else { LATEST.into() }.into();
        let counter = Counter {
            next_store: self.next_store() + u32::from(is_stored),
            next_trajectory,
            links,
        };

        let hidden = counter.hidden_links();
        let mut destination = Destination::new(&hidden, Format::Ildg, FieldKind::Links);
        let info = xlf_info(self.input, i64::from(next_trajectory) - 1, gauge.plaquette()?);
        destination.provenance = Provenance::new().with("xlf-info", info).with(STREAM, self.stream);
        fields::write_gauge(&destination, &gauge.clone().into())?;
        read_links(&hidden, gauge.lattice()).context("the links could not be read back")?;
        ranks::on_first(|| counter.write().and_then(|()| counter.name_links()))?;

        self.next_checkpoint = Instant::now() + WORK_PER_CHECKPOINT * start.elapsed();
        Ok(counter)
    }
}

/// The system frees the lock however the process ends.
fn take_lock() -> Result<File> {
    let file = File::create(LOCK).context("this folder cannot be written")?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another run is at work in this folder"),
        Err(TryLockError::Error(error)) => {
            console::warning(format_args!(
                "a second run in this folder would go unnoticed: {error}"
            ));
        }
        Ok(()) => {}
    }
    Ok(file)
}

/// A run that stopped before it replaced the counter has left links that never counted.
fn remove_hidden_links() -> Result<()> {
    let mut hidden = file_names()?.into_iter().filter(|name| name.starts_with(HIDDEN));
    hidden.try_for_each(|name| {
        fs::remove_file(&name).with_context(|| format!("{name}: cannot be removed"))
    })
}

fn file_names() -> Result<Vec<String>> {
    fs::read_dir(".")?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

fn stored_name(number: u32) -> String {
    format!("conf.{number:04}")
}

fn read_links(path: &Path, lattice: &Lattice) -> Result<GaugeField<f64>> {
    let file = Reading::strict(lattice.extents()).open_gauge(path)?;
    let gauge: GaugeField<f64> =
        file.load(lattice, PrecisionTag::F64, OnOpenLinks::Accept)?.typed()?.clone();
    ensure!(!gauge.has_open_boundary(), "{}: an HMC cannot have open boundaries", path.display());
    Ok(gauge)
}

/// tmLQCD's record, whose masses are bare.
fn xlf_info(input: &Input, trajectory: i64, plaquette: f64) -> String {
    let Labels { kappa, mu, mu_bar, epsilon_bar } = input.labels;
    let [mu, mu_bar, epsilon_bar] =
        [mu, mu_bar, epsilon_bar].map(|mass| if kappa == 0.0 { 0.0 } else { mass / (2.0 * kappa) });
    let (beta, c1, now) = (input.gauge_action.beta, input.gauge_action.c1, jiff::Timestamp::now());
    [
        format!("plaquette = {plaquette:14.12}"),
        format!("trajectory nr = {trajectory}"),
        format!("beta = {beta:.12}, kappa = {kappa:.12}, mu = {mu:.12}, c2_rec = {c1:.6}"),
        format!("time = {}", now.as_second()),
        format!("hmcversion = twisted-clover-{}", env!("CARGO_PKG_VERSION")),
        format!("mubar = {mu_bar:.12}"),
        format!("epsilonbar = {epsilon_bar:.12}"),
        format!("date = {}", now.strftime("%a %b %e %H:%M:%S %Y")),
    ]
    .join("\n ")
}
