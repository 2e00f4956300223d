//! How a caller divides a lattice among ranks.

use twisted_clover_site::Extents;

/// How halos get from one GPU to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transport {
    /// Through pinned host memory, which works with any MPI.
    #[default]
    Host,
    /// Straight from device memory, which needs a CUDA-aware MPI. A single rank copies on its device.
    Device,
}

/// How a lattice is divided among ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RankGrid {
    /// The number of ranks in each direction.
    pub ranks: Extents,
    /// This rank's position as x, y, z, t. By default ranks fill the grid in order, with x fastest.
    pub coordinates: Option<[usize; 4]>,
    /// How the halos travel.
    pub transport: Transport,
    /// The directions in which a rank exchanges halos even if it is its own neighbour, to measure
    /// what they cost.
    pub(crate) halo_with_self: [bool; 4],
    /// The most sites of a multigrid's level that is gathered on every rank, in place of the default.
    pub(crate) gathered_sites: Option<u32>,
}

impl RankGrid {
    /// A grid with these numbers of ranks, and the defaults.
    pub fn new(ranks: Extents) -> Self {
        Self {
            ranks,
            coordinates: None,
            transport: Transport::Host,
            halo_with_self: [false; 4],
            gathered_sites: None,
        }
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

    /// The same with halos in these directions whether they are split or not, for our benchmarks.
    /// No stable interface.
    #[doc(hidden)]
    #[must_use]
    pub fn with_halo_with_self(self, halo_with_self: [bool; 4]) -> Self {
        Self { halo_with_self, ..self }
    }

    /// The same with a multigrid's levels split down to this many sites, so that our tests can split
    /// small ones. No stable interface.
    #[doc(hidden)]
    #[must_use]
    pub fn with_gathered_sites(self, sites: u32) -> Self {
        Self { gathered_sites: Some(sites), ..self }
    }
}
