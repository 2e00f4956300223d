//! MPI, of which a process has one.

use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use twisted_clover::mpi::rsmpi::{self, Threading, topology::SimpleCommunicator};
use twisted_clover::mpi::{Communicator, RankGrid, Transport};
use twisted_clover::{Convention, Device, Extents, Lattice};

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
    let outcome = body(duplicate().map(|world| drop(WORLD.set(world))));
    drop(ManuallyDrop::into_inner(universe));
    outcome
}

fn duplicate() -> Result<Communicator> {
    Ok(Communicator::duplicate(&SimpleCommunicator::world())?)
}

pub(super) fn split(
    device: &Device,
    extents: Extents,
    convention: Convention,
    ranks: Extents,
    is_cuda_aware: bool,
) -> Result<Lattice> {
    let transport = if is_cuda_aware { Transport::Device } else { Transport::Host };
    let grid = RankGrid::new(ranks).with_transport(transport);
    Ok(Lattice::split(device, extents, convention, duplicate()?, &grid)?)
}
