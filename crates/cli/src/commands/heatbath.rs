//! `heatbath`: thermalised links, without quarks.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use twisted_clover::{Convention, GaugeAction, Heatbath, dynamic::PrecisionTag};
use twisted_clover_io::{FieldKind, Provenance};

use crate::{
    action::{ActionChoice, stated_c1},
    console,
    destination::{Destination, FieldOutput},
    device::DeviceChoice,
    fields::{self, Reading},
    numbers::{count, finite},
    ranks::{self, RankChoice},
    usage::Usage,
};

#[derive(clap::Args)]
#[command(mut_arg("extents", |extents| {
    extents
        .required_unless_present("from")
        .help("The lattice. With --from, only a file that does not state it needs this")
}))]
#[command(mut_arg("ignore_mismatch", |flag| flag.requires("from")))]
#[command(mut_arg("action", |flag| flag.help(
    "The gauge action. Those with rectangles need extents that 4 divides \
     [default: that of --from, or wilson]"
)))]
pub(crate) struct Arguments {
    #[command(flatten)]
    output: FieldOutput,
    /// The coupling, 6 / g^2.
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    beta: f64,
    /// How many sweeps to make, each of one heatbath and four overrelaxations.
    #[arg(long, value_name = "N", value_parser = count::<u32>)]
    sweeps: u32,
    #[command(flatten)]
    action: ActionChoice,
    /// The same seed gives the same field on every device and grid of ranks [default: that of --from,
    /// or 1]
    #[arg(long)]
    seed: Option<u64>,
    /// Start from the links of this file, in place of the unit field.
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// The sweeps that --from has already had under this seed [default: the count that it states]
    #[arg(long, value_name = "N", value_parser = count::<u32>, requires = "from")]
    sweeps_done: Option<u32>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    device: DeviceChoice,
    #[command(flatten)]
    pub(crate) ranks: RankChoice,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (action, seed) = arguments.action_and_seed(&Provenance::new())?;
    ensure!(
        arguments.sweeps_done.unwrap_or(0).checked_add(arguments.sweeps).is_some(),
        Usage("--sweeps-done and --sweeps must add up to less than 2^32".into())
    );
    let destination = arguments.output.destination(FieldKind::Links)?;
    let mut chain = match &arguments.from {
        Some(path) => arguments.start_from(path, &destination)?,
        None => arguments.start_cold(action, seed, &destination)?,
    };
    if let Some(sweeps_done) = arguments.sweeps_done {
        chain.set_sweeps_done(sweeps_done);
    }

    let bar = console::progress("thermalising", arguments.sweeps.into());
    // A plaquette takes all ranks, and only the first has a bar.
    let shows_plaquette = !bar.is_hidden() && arguments.ranks.ranks.is_none();
    chain.run_with_progress(arguments.sweeps, |chain| {
        bar.inc(1);
        // The plaquette only informs: a fault of the device ends the next sweep too.
        if shows_plaquette && let Ok(plaquette) = chain.plaquette() {
            bar.set_message(format!("sweep {}, plaquette {plaquette:.5}", chain.sweeps_done()));
        }
        ControlFlow::Continue(())
    })?;
    drop(bar);

    let (plaquette, sweeps_done) = (chain.plaquette()?, chain.sweeps_done());
    let written = fields::write_gauge(&destination, &chain.gauge()?.into());
    let printed = if arguments.json {
        let report = json!({"plaquette": plaquette, "sweeps_done": sweeps_done});
        console::json(&ranks::added_to(report, chain.lattice()))
    } else {
        console::result(format_args!("plaquette {plaquette:.8} after sweep {sweeps_done}"))
    };
    written.and(printed)
}

fn stated_c1_and_seed(provenance: &Provenance) -> Option<(f64, u64)> {
    stated_c1(provenance.get("ACTION")?).zip(provenance.get("SEED")?.parse().ok())
}

impl Arguments {
    /// What the flags leave open comes from the heatbath that wrote `start`, so that its chain goes on.
    fn action_and_seed(&self, start: &Provenance) -> Result<(GaugeAction, u64)> {
        let (c1, seed) = stated_c1_and_seed(start).unwrap_or((0.0, 1));
        let action = GaugeAction::with_rectangles(self.beta, self.action.c1().unwrap_or(c1));
        action.check().map_err(|error| Usage(error.to_string()))?;
        Ok((action, self.seed.unwrap_or(seed)))
    }

    fn start_cold(
        &self,
        action: GaugeAction,
        seed: u64,
        destination: &Destination,
    ) -> Result<Heatbath> {
        let extents = self.reading.extents.context("a cold start needs --extents")?;
        let lattice = self.ranks.lattice(&self.device.open()?, extents, Convention::default())?;
        destination.reserve(extents, 1)?;
        Ok(Heatbath::cold(&lattice, action, seed)?)
    }

    fn start_from(&self, path: &Path, destination: &Destination) -> Result<Heatbath> {
        let name = || path.display().to_string();
        let device = self.device.open()?;
        let file = self.reading.open_gauge(path)?;
        let (action, seed) = self.action_and_seed(file.file().provenance())?;
        if self.action.c1().is_none() && stated_c1_and_seed(file.file().provenance()).is_none() {
            console::note(format_args!("{} states no action, so it is Wilson's", name()));
        }
        let lattice = self
            .ranks
            .lattice(&device, file.extents(), Convention::default())
            .with_context(name)?;
        destination.reserve(file.extents(), 1)?;
        let gauge = file.load(&lattice, PrecisionTag::F64, fields::OnOpenLinks::Warn)?;
        Heatbath::new(gauge.typed()?, action, seed).with_context(name)
    }
}
