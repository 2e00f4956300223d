//! The flag `--ranks`, and what ranks do together. Without it there is one, and MPI never starts.
//!
//! The library's errors reach all ranks by themselves. Any other step that can fail on some ranks
//! only goes through [`agree`], so that all leave a command at the same point.

#[cfg(feature = "mpi")]
mod world;

use anyhow::Result;
use twisted_clover::{Convention, Device, Extents, Lattice};

use crate::numbers;

#[derive(clap::Args)]
pub(crate) struct RankChoice {
    /// Under mpirun: split the lattice over this grid of ranks.
    #[arg(long, value_name = "XxYxZxT", value_parser = numbers::extents)]
    pub(crate) ranks: Option<Extents>,
    /// Send halos straight from GPU memory, which needs a CUDA-aware MPI.
    #[arg(long, requires = "ranks")]
    cuda_aware: bool,
}

impl RankChoice {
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
        cfg_select! {
            feature = "mpi" => world::running(|started| conclude(started.and_then(|()| agree(command())))),
            _ => {
                let refusal = "this build has no MPI: for --ranks, build it with the feature `mpi`";
                conclude(Err(crate::usage::Usage(refusal.into()).into()))
            }
        }
    }

    pub(crate) fn lattice(
        &self,
        device: &Device,
        extents: Extents,
        convention: Convention,
    ) -> Result<Lattice> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = self.ranks {
            return world::split(device, extents, convention, ranks, self.cuda_aware);
        }
        Ok(Lattice::with_convention(device, extents, convention)?)
    }
}

/// Whether this is the rank that prints, and that creates files.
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

/// The GPU with the number of this rank on its node.
pub(crate) fn open_gpu() -> twisted_clover::Result<Device> {
    #[cfg(feature = "mpi")]
    if let Some(world) = world::get() {
        return world.open_gpu();
    }
    Device::cuda(0)
}
