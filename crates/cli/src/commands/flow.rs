//! `flow`: the energy, the topological charge and the scales t0 and w0 of an ensemble.

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};
use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{Convention, Error, Flow, FlowObservables, FlowScale, Lattice, Steps};

use crate::action::ActionChoice;
use crate::device::DeviceChoice;
use crate::ensemble::{Curves, Estimate, measure_each};
use crate::fields::{OnOpenLinks, Reading};
use crate::numbers::{count, positive, range};
use crate::origin::name_of;
use crate::ranks::{self, RankChoice};
use crate::{console, destination, plot, usage::Usage};

/// The length of the progress bar of one file.
const BAR_LENGTH: u64 = 1000;

#[derive(clap::Args)]
#[command(mut_arg("action", |flag| flag.help(
    "The action that drives the flow, and not that of the ensemble. t0 and w0 usually mean Wilson's \
     [default: wilson]"
)))]
pub(crate) struct Arguments {
    /// The gauge fields of one ensemble.
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The step in flow time.
    #[arg(long, default_value = "0.02", value_parser = positive, allow_hyphen_values = true)]
    step: f64,
    /// The number of steps.
    #[arg(long, value_name = "N", default_value = "400", value_parser = count::<u32>, allow_hyphen_values = true)]
    steps: u32,
    #[command(flatten)]
    action: ActionChoice,
    /// The energy that gives t0 and w0.
    #[arg(long, default_value = "clover")]
    energy: Energy,
    /// Take the energies on the time slices from A to B - 1 [default: all, or the middle half with open
    /// boundaries]
    #[arg(long, value_name = "A:B", value_parser = range)]
    slices: Option<Range<usize>>,
    /// Draw t^2 E, and the charge of each file.
    #[arg(long, value_name = "FILE.svg", value_parser = plot::svg_name)]
    plot: Option<PathBuf>,
    /// Print the results as JSON, with the curves of each file.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    device: DeviceChoice,
    #[command(flatten)]
    pub(crate) ranks: RankChoice,
}

#[derive(Clone, Copy, ValueEnum)]
enum Energy {
    Clover,
    Plaquette,
}

/// The flow of one file.
struct Flowed<'a> {
    path: &'a Path,
    /// The slices that the energies are taken on.
    slices: Range<usize>,
    times: Vec<f64>,
    plaquette_energy: Vec<f64>,
    clover_energy: Vec<f64>,
    charge: Vec<f64>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let lattice = arguments.open()?;
    let (flows, outcome) = measure_each(arguments.files.len(), |earlier: &[Flowed]| {
        let path = &arguments.files[earlier.len()];
        let flowed = arguments.flow(&lattice, path, earlier.len())?;
        let is_alike = earlier.first().is_none_or(|first| first.slices == flowed.slices);
        ensure!(is_alike, "{}: only some of the files have open boundaries", path.display());
        Ok(flowed)
    })?;

    let results = Results::new(flows, arguments.energy);
    if arguments.json {
        console::json(&ranks::added_to(results.json(arguments), &lattice))?;
    } else {
        if arguments.c1() != 0.0 {
            console::result(format_args!("# a flow with rectangles: c1 = {}", arguments.c1()))?;
        }
        results.print_table()?;
    }
    if let Some(path) = &arguments.plot {
        let title =
            format!("Gradient flow on {}, {} files", lattice.extents(), results.flows.len());
        let charges: Vec<_> = results.flows.iter().map(|it| it.charge.as_slice()).collect();
        let svg = plot::flow(&title, results.times(), &results.scaled_energy, &charges)?;
        destination::write_plot(path, &svg, outcome.is_ok())?;
    }
    outcome
}

impl Arguments {
    fn c1(&self) -> f64 {
        self.action.c1().unwrap_or(0.0)
    }

    /// The lattice of the files. All that their headers show is refused here, before any is flowed.
    fn open(&self) -> Result<Lattice> {
        if let Some(plot) = &self.plot {
            self.files.iter().try_for_each(|file| destination::check_spares_gauge(plot, file))?;
            destination::check_writable(plot)?;
        }
        let device = self.device.open()?;
        let extents = self.reading.common_extents(&self.files)?;
        let is_within = self.slices.as_ref().is_none_or(|slices| slices.end <= extents.t);
        ensure!(is_within, Usage(format!("--slices must end by {}", extents.t)));
        let lattice = self.ranks.lattice(&device, extents, Convention::default());
        lattice.with_context(|| self.files[0].display().to_string())
    }

    fn flow<'a>(&self, lattice: &Lattice, path: &'a Path, files_done: usize) -> Result<Flowed<'a>> {
        let gauge =
            self.reading.open_gauge(path)?.load(lattice, PrecisionTag::F64, OnOpenLinks::Accept)?;
        let (extent, is_open) = (lattice.extents().t, gauge.has_open_boundary());
        let margin = if is_open { (extent / 4).max(1) } else { 0 };
        let slices = self.slices.clone().unwrap_or(margin..extent - margin);
        let avoids_ends = slices.start > 0 && slices.end < extent && !slices.is_empty();
        ensure!(avoids_ends || !is_open, Usage("the slices must lie between the open ends".into()));

        let mut flow =
            Flow::new(gauge.typed()?, self.step, self.c1()).map_err(|error| match error {
                Error::UnstableFlow { .. } | Error::InvalidParameter { .. } => {
                    Usage(error.to_string()).into()
                }
                other => anyhow::Error::new(other).context(path.display().to_string()),
            })?;
        drop(gauge);
        let task = format!("flowing {} of {}", files_done + 1, self.files.len());
        let bar = console::progress(task, BAR_LENGTH).with_message(path.display().to_string());
        let history = flow.record(Steps::with_progress(self.steps, &mut |done| {
            bar.set_position((done * BAR_LENGTH as f64) as u64);
            ControlFlow::Continue(())
        }))?;

        let curve = |value: &dyn Fn(&FlowObservables) -> f64| history.iter().map(value).collect();
        let mean =
            |by_slice: &[f64]| by_slice[slices.clone()].iter().sum::<f64>() / slices.len() as f64;
        Ok(Flowed {
            path,
            times: curve(&|it| it.time),
            plaquette_energy: curve(&|it| mean(&it.plaquette_energy_by_slice)),
            clover_energy: curve(&|it| mean(&it.clover_energy_by_slice)),
            charge: curve(&|it| it.charge),
            slices,
        })
    }
}

/// The means over at least one file.
struct Results<'a> {
    flows: Vec<Flowed<'a>>,
    plaquette_energy: Vec<Estimate>,
    clover_energy: Vec<Estimate>,
    /// t² E, of the energy that gives the scales.
    scaled_energy: Vec<Estimate>,
    charge: Vec<Estimate>,
    scales: [(FlowScale, Result<Estimate, Error>); 2],
}

impl<'a> Results<'a> {
    fn new(flows: Vec<Flowed<'a>>, energy: Energy) -> Self {
        let curves = |of: fn(&Flowed) -> Vec<f64>| Curves(flows.iter().map(of).collect());
        let plaquette = curves(|it| it.plaquette_energy.clone());
        let clover = curves(|it| it.clover_energy.clone());
        let chosen = match energy {
            Energy::Clover => &clover,
            Energy::Plaquette => &plaquette,
        };
        let times = &flows[0].times;
        let scaled = |(it, time): (Estimate, &f64)| Estimate {
            value: time * time * it.value,
            error: it.error.map(|error| time * time * error),
        };
        let scales = [FlowScale::T0, FlowScale::W0].map(|scale| {
            let found = chosen.derived(|energies| scale.find(times, energies));
            if flows.len() > 1 && found.as_ref().is_ok_and(|it| it.error.is_none()) {
                let name = scale.name();
                console::warning(format_args!("{name} has no error: a jackknife sample misses it"));
            }
            (scale, found.inspect_err(|error| console::warning(error)))
        });
        Self {
            plaquette_energy: plaquette.means(),
            clover_energy: clover.means(),
            scaled_energy: chosen.means().into_iter().zip(times).map(scaled).collect(),
            charge: curves(|it| it.charge.clone()).means(),
            scales,
            flows,
        }
    }

    fn times(&self) -> &[f64] {
        &self.flows[0].times
    }

    fn columns(&self) -> [(&str, &[Estimate]); 4] {
        [
            ("plaquette_energy", &self.plaquette_energy),
            ("clover_energy", &self.clover_energy),
            ("t2_energy", &self.scaled_energy),
            ("charge", &self.charge),
        ]
    }

    fn json(&self, arguments: &Arguments) -> Value {
        let of_file = |it: &Flowed| {
            json!({
                "file": it.path.display().to_string(),
                "plaquette_energy": it.plaquette_energy,
                "clover_energy": it.clover_energy,
                "charge": it.charge,
            })
        };
        let Range { start, end } = self.flows[0].slices;
        let mut report = json!({
            "step": arguments.step,
            "c1": arguments.c1(),
            "energy": name_of(&arguments.energy),
            "slices": [start, end],
            "times": self.times(),
            "files": Vec::from_iter(self.flows.iter().map(of_file)),
        });
        for (name, column) in self.columns() {
            report[name] = column.iter().map(|it| it.value).collect();
            report[format!("{name}_error")] = column.iter().map(|it| it.error).collect();
        }
        for (scale, found) in &self.scales {
            let found = found.as_ref().ok();
            report[scale.name()] = found.map(|it| it.value).into();
            report[format!("{}_error", scale.name())] = found.and_then(|it| it.error).into();
        }
        report
    }

    /// Columns that `numpy.loadtxt` and gnuplot read as they are.
    fn print_table(&self) -> Result<()> {
        let heads = self.columns().map(|(name, _)| format!("{name:<19} {:<9}", "error"));
        console::result(format!("# {:<8} {}", "t", heads.join(" ")).trim_end())?;
        for (k, time) in self.times().iter().enumerate() {
            let cells = self.columns().map(|(_, column)| {
                format!("{:<19.12e} {:<9.2e}", column[k].value, column[k].error.unwrap_or(f64::NAN))
            });
            console::result(format!("{time:<10.6} {}", cells.join(" ")).trim_end())?;
        }
        for flowed in &self.flows {
            let charge = flowed.charge[flowed.charge.len() - 1];
            console::result(format_args!(
                "# Q = {charge:.4} at the end for {}",
                flowed.path.display()
            ))?;
        }
        self.scales.iter().try_for_each(|(scale, found)| {
            let name = scale.name();
            console::result(match found {
                Ok(Estimate { value, error: Some(error) }) => {
                    format!("# {name} = {value:.6} +- {error:.6}")
                }
                Ok(Estimate { value, error: None }) => format!("# {name} = {value:.6}"),
                Err(_) => format!("# {name} was not reached"),
            })
        })
    }
}
