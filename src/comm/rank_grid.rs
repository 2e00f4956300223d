//! How a caller wants a lattice divided.

use strum::{Display, EnumString, VariantArray};
use twisted_clover_site::Extents;

/// How halos and sums travel between GPUs. Results have the same bits with each.
///
/// It is written as `auto`, `nccl`, `device` or `host`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Transport {
    /// The best of the others that works on all ranks. Each is tried when the lattice is made.
    #[default]
    Auto,
    /// Through NCCL, with which the host does not wait. It needs `libnccl.so.2` and a GPU for each rank.
    Nccl,
    /// Straight from device memory, which needs a CUDA-aware MPI.
    Device,
    /// Through pinned host memory, which works with any MPI.
    Host,
}

/// The network that a mirror pretends to have. No stable interface.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Network {
    /// What one rank can send out of its node.
    pub bytes_per_second: f64,
    /// They lie in a compact box, and the faces between them take no time.
    pub ranks_per_node: usize,
}

/// Which queue is held up in every exchange, so that a missing wait shows. Incoming faces are filled
/// with NaN first. No stable interface.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Disturbance {
    /// The main queue.
    DelayedWork,
    /// The queue of the halos.
    DelayedHalos,
}

/// A [`Network`] in integers, which a grid can hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NetworkModel {
    pub(crate) bytes_per_microsecond: u64,
    pub(crate) ranks_per_node: usize,
}

/// How a lattice is divided among ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RankGrid {
    /// The number of ranks in each direction. The library chooses those that are 0, for few halos.
    pub ranks: Extents,
    /// This rank's position as x, y, z, t. By default ranks fill the grid in order, with x fastest;
    /// if the library has chosen any of the grid, those of a node fill a compact box.
    pub coordinates: Option<[usize; 4]>,
    /// How the halos travel.
    pub transport: Transport,
    /// The directions in which a rank exchanges halos even if it is its own neighbour.
    pub(crate) halo_with_self: [bool; 4],
    pub(crate) is_mirror: bool,
    pub(crate) network: Option<NetworkModel>,
    pub(crate) disturbance: Option<Disturbance>,
    /// The most sites of a multigrid's level that is gathered on every rank, in place of the default.
    pub(crate) gathered_sites: Option<u32>,
}

impl RankGrid {
    /// A grid with these numbers of ranks, and the defaults.
    pub fn new(ranks: Extents) -> Self {
        Self {
            ranks,
            coordinates: None,
            transport: Transport::Auto,
            halo_with_self: [false; 4],
            is_mirror: false,
            network: None,
            disturbance: None,
            gathered_sites: None,
        }
    }

    /// A grid that the library chooses.
    pub fn auto() -> Self {
        Self::new([0; 4].into())
    }

    /// The same with this rank at `coordinates`.
    #[must_use]
    pub fn with_coordinates(self, coordinates: [usize; 4]) -> Self {
        Self { coordinates: Some(coordinates), ..self }
    }

    /// The same with this transport.
    #[must_use]
    pub fn with_transport(self, transport: Transport) -> Self {
        Self { transport, ..self }
    }

    /// The same for a communicator of one rank, which acts as the first of this grid and gets its own
    /// faces back, as if all ranks held the same fields. Only a periodic boundary is consistent with
    /// that. No stable interface.
    #[doc(hidden)]
    #[must_use]
    pub fn as_mirror(self, network: Option<Network>) -> Self {
        let network = network.map(|Network { bytes_per_second, ranks_per_node }| NetworkModel {
            bytes_per_microsecond: ((bytes_per_second / 1e6) as u64).max(1),
            ranks_per_node: ranks_per_node.max(1),
        });
        Self { is_mirror: true, network, ..self }
    }

    /// The same with halos in these directions whether they are split or not, so that our tests need
    /// fewer ranks. No stable interface.
    #[doc(hidden)]
    #[must_use]
    pub fn with_halo_with_self(self, halo_with_self: [bool; 4]) -> Self {
        Self { halo_with_self, ..self }
    }

    /// The same with every exchange disturbed. No stable interface.
    #[doc(hidden)]
    #[must_use]
    pub fn with_disturbance(self, disturbance: Disturbance) -> Self {
        Self { disturbance: Some(disturbance), ..self }
    }

    /// The same with a multigrid's levels split down to this many sites, so that our tests can split
    /// small ones. No stable interface.
    #[doc(hidden)]
    #[must_use]
    pub fn with_gathered_sites(self, sites: u32) -> Self {
        Self { gathered_sites: Some(sites), ..self }
    }
}
