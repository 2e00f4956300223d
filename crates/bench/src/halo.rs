//! The lattice of the cases that measure what halos cost.

use twisted_clover::mpi::rsmpi::{self, environment::Universe, topology::SimpleCommunicator};
use twisted_clover::mpi::{Communicator, RankGrid, Transport};
use twisted_clover::{Convention, Device, Extents, Lattice, Result};

use crate::list::{Case, Operation};

/// MPI, started by the first case that needs it unless it is running already. It needs no `mpirun`.
#[derive(Default)]
pub(crate) struct Mpi(Option<Universe>);

impl Mpi {
    /// One rank that is its own neighbour in z and t.
    pub(crate) fn lattice_with_halos(&mut self, device: &Device, case: Case) -> Result<Lattice> {
        if self.0.is_none() {
            self.0 = rsmpi::initialize_with_threading(rsmpi::Threading::Funneled).map(|it| it.0);
        }
        let on_device = case.operation == Operation::HopInverseHaloDevice;
        let grid = RankGrid::new(Extents::new(1, 1, 1, 1))
            .with_halo_with_self([false, false, true, true])
            .with_transport(if on_device { Transport::Device } else { Transport::Host });
        let alone = Communicator::duplicate(&SimpleCommunicator::self_comm())?;
        Lattice::split(device, case.extents, Convention::default(), alone, &grid)
    }
}
