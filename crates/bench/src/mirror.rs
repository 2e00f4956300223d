//! The lattice of the split cases, on which one process acts as rank 0 of a grid.

use twisted_clover::mpi::rsmpi::{self, environment::Universe, topology::SimpleCommunicator};
use twisted_clover::mpi::{Communicator, Network, RankGrid, Transport};
use twisted_clover::{Device, Extents, Lattice, Result};

use crate::list::{Case, Operation, whole_extents};
use crate::repeated::periodic;

/// The ranks that share a node, and so send each other nothing over the network.
const RANKS_PER_NODE: usize = 4;

/// What a caller can change about the mirror, which hands a rank its own faces back.
#[derive(Clone, Copy, Debug, Default)]
pub struct MirrorOptions {
    /// The grid, in place of each case's own.
    pub ranks: Option<Extents>,
    /// How halos travel, unless a case's name says so.
    pub transport: Transport,
    /// The rate of a modelled network for each rank. Without one, messages are not delayed.
    pub network_gb_per_s: Option<f64>,
}

#[derive(Default)]
pub(crate) struct Mirror {
    pub(crate) options: MirrorOptions,
    /// MPI, started by the first split case unless it is running already. It needs no `mpirun`.
    universe: Option<Universe>,
}

impl Mirror {
    /// A lattice whose local extents are those of `case`, on the grid `ranks` or that of the options.
    pub(crate) fn lattice(
        &mut self,
        device: &Device,
        case: Case,
        ranks: Extents,
    ) -> Result<Lattice> {
        if self.universe.is_none() {
            self.universe =
                rsmpi::initialize_with_threading(rsmpi::Threading::Funneled).map(|it| it.0);
        }
        let ranks = self.options.ranks.unwrap_or(ranks);
        let transport = match case.operation {
            Operation::HopInverseHaloHost => Transport::Host,
            _ => self.options.transport,
        };
        let network = self
            .options
            .network_gb_per_s
            .map(|rate| Network { bytes_per_second: 1e9 * rate, ranks_per_node: RANKS_PER_NODE });
        let grid = RankGrid::new(ranks).with_transport(transport).as_mirror(network);
        let alone = Communicator::duplicate(&SimpleCommunicator::self_comm())?;
        Lattice::split(device, whole_extents(case.extents, ranks), periodic(), alone, &grid)
    }
}
