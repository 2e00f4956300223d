//! `random`: seeded fields, to try the other commands on.

use anyhow::Result;
use twisted_clover::{Convention, Extents, GaugeField, Sites, SpinorField};
use twisted_clover_io::FieldKind;

use crate::{
    destination::FieldOutput,
    device::DeviceChoice,
    fields,
    numbers::{self, finite},
    ranks::RankChoice,
};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    output: FieldOutput,
    /// The lattice.
    #[arg(long, value_name = "XxYxZxT", value_parser = numbers::extents, default_value = "8x8x8x16")]
    extents: Extents,
    /// The same seed gives the same field on every device and grid of ranks.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How far the links are from 1: 0 gives the unit field, and 0.35 a plaquette near 0.64.
    #[arg(long, default_value_t = 0.35, value_parser = finite, allow_hyphen_values = true)]
    roughness: f64,
    /// Write this many spinors in place of links.
    #[arg(long, value_name = "N", value_parser = numbers::count::<usize>, conflicts_with = "roughness")]
    spinors: Option<usize>,
    #[command(flatten)]
    device: DeviceChoice,
    #[command(flatten)]
    pub(crate) ranks: RankChoice,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let &Arguments { extents, seed, roughness, spinors, .. } = arguments;
    let kind = if spinors.is_some() { FieldKind::Spinors } else { FieldKind::Links };
    let destination = arguments.output.destination(kind)?;
    let lattice =
        arguments.ranks.lattice(&arguments.device.open()?, extents, Convention::default())?;
    destination.reserve(extents, spinors.unwrap_or(1))?;
    match spinors {
        Some(count) => {
            let batch = SpinorField::<f64>::random(&lattice, Sites::All.batch(count), seed)?;
            fields::write_spinors(&destination, &batch.into())
        }
        None => {
            let gauge = GaugeField::<f64>::random(&lattice, seed, roughness)?;
            fields::write_gauge(&destination, &gauge.into())
        }
    }
}
