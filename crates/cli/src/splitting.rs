//! The flags of the mirror, and what is printed of a timed case on a split lattice.

use serde_json::Value;
use twisted_clover::Extents;
use twisted_clover::mpi::Transport;
use twisted_clover_bench::{MirrorOptions, Splitting};

use crate::numbers;

#[derive(clap::Args)]
pub(crate) struct MirrorChoice {
    /// Run the split cases as rank 0 of this grid.
    #[arg(long, value_name = "XxYxZxT", value_parser = grid)]
    mirror: Option<Extents>,
    /// How the halos and sums of the split cases travel: auto, nccl, device or host.
    #[arg(long, value_name = "NAME", default_value_t)]
    transport: Transport,
    /// Delay the messages of the split cases as a network with this rate for each rank would, with 4
    /// ranks to a node.
    #[arg(long, value_name = "GB/s", value_parser = numbers::positive)]
    network: Option<f64>,
}

impl MirrorChoice {
    pub(crate) fn options(&self) -> MirrorOptions {
        MirrorOptions {
            ranks: self.mirror,
            transport: self.transport,
            network_gb_per_s: self.network,
        }
    }
}

fn grid(text: &str) -> Result<Extents, &'static str> {
    let ranks = numbers::extents(text)?;
    if ranks.to_array().contains(&0) { Err("each direction needs a rank") } else { Ok(ranks) }
}

pub(crate) fn text(splitting: Splitting) -> String {
    let Splitting { ranks, transport, efficiency, exchanges, bytes, sums, gathers, waits, .. } =
        splitting;
    format!(
        "efficiency {efficiency:.2} on {ranks} through {transport}: {exchanges:.1} exchanges, \
         {:.2} MB, {sums:.1} sums, {gathers:.1} gathers, {waits:.2} waits",
        bytes / 1e6
    )
}

pub(crate) fn add_to_json(row: &mut Value, splitting: Splitting) {
    row["ranks"] = splitting.ranks.to_array().into();
    row["transport"] = splitting.transport.to_string().into();
    row["unsplit_microseconds"] = splitting.unsplit_microseconds.into();
    row["efficiency"] = splitting.efficiency.into();
    row["exchanges"] = splitting.exchanges.into();
    row["bytes"] = splitting.bytes.into();
    row["sums"] = splitting.sums.into();
    row["gathers"] = splitting.gathers.into();
    row["waits"] = splitting.waits.into();
}
