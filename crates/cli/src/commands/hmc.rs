//! `hmc`: an ensemble by hybrid Monte Carlo, from an input in tmLQCD's format.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use twisted_clover::hmc::{
    Determinant, DeterminantRatio, Hmc, RationalCorrection, RationalDeterminant, TraceLog,
    Trajectory, TrajectoryReport,
};
use twisted_clover::{Error, GaugeField, Lattice};

use crate::device::DeviceChoice;
use crate::hmc::input::Input;
use crate::hmc::input::monomials::{MonomialInput, Term};
use crate::hmc::{checkpoint::Folder, description, history::History, logs, measurements, spectrum};
use crate::ranks::{self, RankChoice};
use crate::{console, destination, failure, memory, plot, stop_request};

/// The length of the progress bar of one trajectory.
const BAR_LENGTH: u64 = 1000;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// An input in tmLQCD's format. The results go to the current folder.
    input: PathBuf,
    /// Only read the input, and print its action and the memory that it needs.
    #[arg(long, conflicts_with_all = ["plot", "json"])]
    check: bool,
    /// Draw the plaquette and Delta H of this run's trajectories.
    #[arg(long, value_name = "FILE.svg", value_parser = plot::svg_name)]
    plot: Option<PathBuf>,
    /// Print the summary as JSON, and the progress on stderr.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceChoice,
    #[command(flatten)]
    pub(crate) ranks: RankChoice,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let input = &ranks::agree(Input::read(&arguments.input))?;
    for warning in &input.remarks.warnings {
        console::warning(format_args!("{}: {warning}", arguments.input.display()));
    }
    if !input.remarks.unused.is_empty() {
        console::note(format_args!("unused here: {}", input.remarks.unused.join(", ")));
    }
    if arguments.check {
        return description::print(input);
    }
    arguments.plot.as_deref().map_or(Ok(()), destination::check_writable)?;

    let lattice =
        arguments.ranks.lattice(&arguments.device.open()?, input.extents, input.convention())?;
    let mut run = Run::start(input, &lattice, arguments.json)?;
    let outcome = run.make_trajectories();
    if run.history.is_empty() {
        return outcome;
    }
    outcome.and(arguments.summarise(&run.history, &lattice))
}

impl Arguments {
    fn summarise(&self, history: &History, lattice: &Lattice) -> Result<()> {
        let peak_bytes = lattice.device().memory_use().peak_bytes;
        if self.json {
            let mut report = ranks::added_to(history.json(), lattice);
            report["peak_bytes"] = peak_bytes.into();
            console::json(&report)?;
        } else {
            history.print()?;
            console::result(format_args!(
                "peak memory of a device: {}",
                memory::with_unit(peak_bytes as f64)
            ))?;
        }
        self.plot
            .as_ref()
            .map_or(Ok(()), |path| destination::write_plot(path, &history.svg()?, true))
    }
}

struct Run<'a> {
    input: &'a Input,
    folder: Folder<'a>,
    hmc: Hmc,
    seed: u64,
    history: History<'a>,
    /// Whether a spectrum has been outside its range.
    has_warned: bool,
    /// Whether stdout is for the summary alone.
    is_json: bool,
}

/// Why a run cannot go on, though its files are in order and its links can be saved.
struct Stop(anyhow::Error);

impl<'a> Run<'a> {
    /// Changes no file of the chain until the links and the spectra have been found sound.
    fn start(input: &'a Input, lattice: &Lattice, is_json: bool) -> Result<Self> {
        let mut folder = Folder::open(input)?;
        let (gauge, seed) = folder.load(lattice)?;
        let mut hmc = with_monomials(input, gauge)?;
        let first = folder.next_trajectory();
        let spectra = spectrum::measure(input, first, true, hmc.configuration())?;
        let mut has_warned = false;
        check_spectra(&spectra, &mut has_warned)?;

        // The spectrum of a chain's first links counts as that of the trajectory -1.
        logs::rewind(input, if folder.is_new() { -1 } else { first.into() })?;
        if folder.is_new() {
            spectra.iter().try_for_each(|it| it.record(first))?;
            folder.save(first, &hmc.gauge())?;
        }
        Ok(Self {
            input,
            folder,
            hmc,
            seed,
            history: History::new(input, first),
            has_warned,
            is_json,
        })
    }

    fn make_trajectories(&mut self) -> Result<()> {
        stop_request::start_polling();
        let mut stop = None;
        while stop.is_none() && !self.history.is_complete() {
            stop = self.advance()?;
        }
        let next = self.history.next_trajectory();
        let saved = self.folder.save(next, &self.hmc.gauge());
        match (stop, saved) {
            (None, saved) => saved.map(drop),
            (Some(Stop(cause)), Ok(file)) => {
                let name = file.display();
                console::note(format_args!(
                    "the last accepted links are in {name}, and the next trajectory is {next}"
                ));
                Err(cause)
            }
            (Some(Stop(cause)), Err(error)) => {
                console::error(format_args!("{error:#}"));
                Err(cause)
            }
        }
    }

    /// Makes one trajectory, and writes all that belongs to it before its checkpoint. After an error some
    /// of that may be missing, so no checkpoint may follow.
    fn advance(&mut self) -> Result<Option<Stop>> {
        let (input, number) = (self.input, self.history.next_trajectory());
        let report = match unless_driver_fault(self.integrate(number))? {
            Ok(report) => report,
            Err(error) if failure::of_library(&error) == Some(&Error::Interrupted) => {
                return Ok(Some(Stop(anyhow!("a signal has stopped the run"))));
            }
            Err(error) => return Ok(Some(Stop(error.context(format!("trajectory {number}"))))),
        };
        let configuration = self.hmc.configuration();
        let spectra = spectrum::measure(input, number + 1, input.stores(number), configuration);
        let spectra = unless_driver_fault(spectra)?;
        let files =
            unless_driver_fault(measurements::measure(input, self.seed, number, configuration))?;
        spectra.iter().flatten().try_for_each(|it| it.record(number + 1))?;
        files.iter().flatten().try_for_each(measurements::Measured::write)?;
        let plaquette = configuration.links().plaquette()?;
        logs::record(input, number, &report, configuration.links(), plaquette)?;

        let progress = self.history.add(report, plaquette);
        self.folder.save_if_due(number, &self.hmc.gauge())?;
        if self.is_json {
            console::note(progress);
        } else {
            ranks::agree(console::result(progress))?;
        }
        let checked = spectra.and_then(|it| check_spectra(&it, &mut self.has_warned));
        Ok(checked
            .and(files)
            .with_context(|| format!("after the trajectory {number}"))
            .err()
            .map(Stop))
    }

    fn integrate(&mut self, number: u32) -> Result<TrajectoryReport> {
        let bar = console::progress(format_args!("trajectory {number}"), BAR_LENGTH);
        let trajectory = Trajectory::new(self.seed, number)
            .with_accept_step(number >= self.input.thermalisation)
            .with_reversibility_check(self.input.reversibility_checks.includes(number))
            .with_progress(|done| {
                bar.set_position((done * BAR_LENGTH as f64) as u64);
                if stop_request::is_made() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        Ok(self.hmc.run(trajectory)?)
    }
}

/// After a fault of the driver the other ranks may be waiting for this one, and cannot help to save.
fn unless_driver_fault<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if failure::is_driver_fault(&error) => Err(error),
        other => Ok(other),
    }
}

/// A spectrum near an end of its range crosses it again and again, so a run warns once.
fn check_spectra(spectra: &[spectrum::Measured], has_warned: &mut bool) -> Result<()> {
    for spectrum in spectra {
        if let Some(warning) = spectrum.check()?.filter(|_| !*has_warned) {
            console::warning(warning);
            *has_warned = true;
        }
    }
    Ok(())
}

/// The monomials keep their places in the input, and their trace-logs follow.
fn with_monomials(input: &Input, gauge: GaugeField<f64>) -> Result<Hmc> {
    let lattice = gauge.lattice();
    let mut hmc = Hmc::new(&gauge, input.integration.integrator.clone())?;
    for &MonomialInput { scale, ref term, tolerances, .. } in &input.monomials {
        match term.clone() {
            Term::Gauge(action) => hmc.add(scale, action),
            Term::Determinant(quark) => {
                hmc.add(scale, Determinant::new(lattice, quark, tolerances)?)
            }
            Term::Ratio { light, heavy } => {
                hmc.add(scale, DeterminantRatio::new(lattice, light, heavy, tolerances)?)
            }
            Term::Rational { doublet, factors } => {
                let rational = doublet.fit.rational.factors(factors)?;
                hmc.add(
                    scale,
                    RationalDeterminant::new(lattice, doublet.quark, rational, tolerances)?,
                )
            }
            Term::Correction(doublet) => hmc.add(
                scale,
                RationalCorrection::new(lattice, doublet.quark, doublet.fit, tolerances)?,
            ),
        }?;
    }
    for monomial in &input.monomials {
        monomial.trace_log.map_or(Ok(()), |quark| hmc.add(monomial.scale, TraceLog(quark)))?;
    }
    Ok(hmc)
}
