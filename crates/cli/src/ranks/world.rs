//! MPI, of which a process has one.

use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use twisted_clover::mpi::rsmpi::{
    self, Threading, topology::SimpleCommunicator, traits::Communicator as _,
};
use twisted_clover::mpi::{Communicator, RankGrid, Transport};
use twisted_clover::{Convention, Device, Extents, Lattice};
use twisted_clover_io::remove_unfinished_files;

use crate::{console, failure};

static WORLD: OnceLock<Communicator> = OnceLock::new();

/// All ranks, if MPI was started.
pub(super) fn get() -> Option<&'static Communicator> {
    WORLD.get()
}

/// Starts MPI, tells `body` how that went, and finalises it.
pub(super) fn running<T>(body: impl FnOnce(Result<()>) -> T) -> T {
    let Some((universe, _)) = rsmpi::initialize_with_threading(Threading::Funneled) else {
        return body(Err(anyhow!("MPI was started twice")));
    };
    // Finalising waits for the other ranks. One that panics must exit, so that mpirun ends them.
    let universe = ManuallyDrop::new(universe);
    if universe.world().rank() > 0 {
        console::silence();
    }
    let outcome = body(duplicate().map(|world| drop(WORLD.set(world))));
    drop(ManuallyDrop::into_inner(universe));
    outcome
}

/// Ends the job if the driver has failed on one of several ranks: the others may be waiting for its
/// GPU, and would never come to agree on the error.
pub(super) fn abort_on_driver_fault(error: &anyhow::Error) {
    if let Some(world) = get().filter(|world| world.size() > 1)
        && failure::is_driver_fault(error)
    {
        console::error_of_this_rank(format_args!("on rank {}: {error:#}", world.rank()));
        remove_unfinished_files(|| SimpleCommunicator::world().abort(1));
    }
}

fn duplicate() -> Result<Communicator> {
    Ok(Communicator::duplicate(&SimpleCommunicator::world())?)
}

pub(super) fn split(
    device: &Device,
    extents: Extents,
    convention: Convention,
    ranks: Extents,
    transport: Transport,
) -> Result<Lattice> {
    let grid = RankGrid::new(ranks).with_transport(transport);
    let lattice = Lattice::split(device, extents, convention, duplicate()?, &grid)?;
    console::note(format_args!(
        "the grid of ranks is {}, with {} sites on each, and the transport is {}",
        lattice.rank_counts(),
        lattice.local_extents(),
        lattice.transport().unwrap_or(transport)
    ));
    Ok(lattice)
}
