//! The flag `--ranks`, and what ranks do together. Without it there is one, and MPI never starts.
//!
//! The library's errors reach all ranks by themselves. Any other step that can fail on some ranks
//! only goes through [`agree`], so that all leave a command at the same point.

#[cfg(feature = "mpi")]
mod world;

use anyhow::Result;
use clap::{Arg, ArgAction};
use serde_json::Value;
use twisted_clover::{Convention, Device, Extents, Lattice};

use crate::{launcher, numbers};

#[derive(clap::Args)]
#[command(arg = Arg::new("cuda-aware")
    .long("cuda-aware")
    .action(ArgAction::SetTrue)
    .hide(true)
    .requires("ranks")
    .conflicts_with("transport"))]
pub(crate) struct RankChoice {
    /// Under mpirun: split the lattice over this grid of ranks. auto takes one with few halos, and a
    /// count of 0 leaves that direction to it.
    #[arg(long, value_name = "XxYxZxT|auto", value_parser = grid)]
    pub(crate) ranks: Option<Extents>,
    /// How halos and sums travel: through NCCL, a CUDA-aware MPI (device) or host memory. auto takes the
    /// best of these that works.
    #[arg(long, requires = "ranks", value_parser = ["auto", "nccl", "device", "host"])]
    #[arg(default_value = "auto", default_value_if("cuda-aware", "true", "device"))]
    transport: String,
}

pub(crate) fn grid(text: &str) -> Result<Extents, &'static str> {
    if text.eq_ignore_ascii_case("auto") {
        return Ok([0; 4].into());
    }
    numbers::extents(text).map_err(|_| "expected auto, or four counts as XxYxZxT or X,Y,Z,T")
}

impl RankChoice {
    /// Under a launcher, makes `auto` the default grid.
    pub(crate) fn share_if_one_of_several(&mut self) {
        if cfg!(feature = "mpi") && launcher::is_one_of_several() {
            self.ranks.get_or_insert([0; 4].into());
        }
    }

    /// Runs `command`, with MPI running if there is a grid. An error on any rank is one on all, and
    /// goes to `conclude` before the first rank can exit and have `mpirun` end the others.
    pub(crate) fn run<T>(
        &self,
        command: impl FnOnce() -> Result<()>,
        conclude: impl FnOnce(Result<()>) -> T,
    ) -> T {
        if self.ranks.is_none() {
            return conclude(command());
        }
        run_with_mpi(command, conclude)
    }

    pub(crate) fn lattice(
        &self,
        device: &Device,
        extents: Extents,
        convention: Convention,
    ) -> Result<Lattice> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = self.ranks {
            return world::split(
                device,
                extents,
                convention,
                ranks,
                self.transport.to_lowercase().parse()?,
            );
        }
        Ok(Lattice::with_convention(device, extents, convention)?)
    }
}

/// As [`RankChoice::run`], for a command that always needs MPI.
pub(crate) fn run_with_mpi<T>(
    command: impl FnOnce() -> Result<()>,
    conclude: impl FnOnce(Result<()>) -> T,
) -> T {
    cfg_select! {
        feature = "mpi" => world::running(|started| {
            let run = |()| agree(command().inspect_err(world::abort_on_driver_fault));
            conclude(started.and_then(run))
        }),
        _ => {
            drop(command);
            let refusal = "this build has no MPI: build it with the feature `mpi`";
            conclude(Err(crate::usage::Usage(refusal.into()).into()))
        }
    }
}

/// `report`, a JSON object, with the grid and the transport of `lattice` in it too.
pub(crate) fn added_to(mut report: Value, lattice: &Lattice) -> Value {
    report["ranks"] = lattice.rank_counts().to_array().into();
    report["transport"] = cfg_select! {
        feature = "mpi" => lattice.transport().map(|transport| transport.to_string()).into(),
        _ => Value::Null,
    };
    report
}

/// Whether this is the rank that creates files.
pub(crate) fn is_first() -> bool {
    cfg_select! {
        feature = "mpi" => world::get().is_none_or(|world| world.rank() == 0),
        _ => true,
    }
}

/// `outcome` if it is a success on every rank, and otherwise an error on every rank.
pub(crate) fn agree<T>(outcome: Result<T>) -> Result<T> {
    #[cfg(feature = "mpi")]
    if let Some(world) = world::get() {
        return world.agree(outcome);
    }
    outcome
}

/// Has the first rank alone do `work`. The others wait for it, and share its error.
pub(crate) fn on_first(work: impl FnOnce() -> Result<()>) -> Result<()> {
    agree(if is_first() { work() } else { Ok(()) })
}

/// Whether `holds` does on any rank.
pub(crate) fn any(holds: bool) -> Result<bool> {
    #[cfg(feature = "mpi")]
    if let Some(world) = world::get() {
        return Ok(world.try_gather(&[u8::from(holds)])?.contains(&1));
    }
    Ok(holds)
}

/// The GPU with the number of this rank on its node.
pub(crate) fn open_gpu() -> twisted_clover::Result<Device> {
    #[cfg(feature = "mpi")]
    if let Some(world) = world::get() {
        return world.open_gpu();
    }
    Device::cuda(0)
}
