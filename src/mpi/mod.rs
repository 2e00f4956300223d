//! Lattices split over the ranks of an MPI communicator.
//!
//! A split [`Lattice`] has the same fields, operators and solver as any other. A caller's arrays hold
//! this rank's sites, in the convention's order over [`Lattice::local_extents`]; norms, plaquettes
//! and residuals are global, and have the same bits on every rank.
//!
//! Every rank must make the same calls in the same order, from a thread that may call MPI. Bad values,
//! wrong lengths and lack of memory on one rank are errors on all. The library neither initialises
//! nor finalises MPI.
//!
//! ```no_run
//! use twisted_clover::{mpi::*, *};
//!
//! let universe = rsmpi::initialize().expect("MPI starts once");
//! let communicator = Communicator::duplicate(&universe.world())?;
//! let device = communicator.open_gpu()?;
//! let grid = RankGrid::new(Extents::new(1, 1, 2, 4));
//! let extents = Extents::new(64, 64, 64, 128);
//! let lattice = Lattice::split(&device, extents, Convention::default(), communicator, &grid)?;
//! println!("{}", GaugeField::<f64>::random(&lattice, 1, 0.35)?.plaquette()?);
//! # Ok::<(), Error>(())
//! ```

mod communicator;

pub use ::mpi as rsmpi;
pub use communicator::Communicator;
pub(crate) use communicator::Message;

use crate::{
    Convention, Device, Extents, Lattice, Result,
    ranks::{Ranks, Split},
};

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
    /// This rank's place as x, y, z, t. By default ranks fill the grid in order, with x fastest.
    pub coordinates: Option<[usize; 4]>,
    /// The way of the halos.
    pub transport: Transport,
    /// The directions in which a rank exchanges halos even if it is its own neighbour, to measure
    /// what they cost.
    pub(crate) halo_with_self: [bool; 4],
}

impl RankGrid {
    /// A grid with these numbers of ranks, and the defaults.
    pub fn new(ranks: Extents) -> Self {
        Self { ranks, coordinates: None, transport: Transport::Host, halo_with_self: [false; 4] }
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
}

impl Lattice {
    /// This rank's part of a lattice of the global `extents`.
    ///
    /// # Errors
    /// On every rank: [`Error::InvalidRanks`](crate::Error::InvalidRanks) if the grid does not match
    /// the communicator, leaves an odd extent or has a place without a rank; and those of
    /// [`Self::with_convention`].
    pub fn split(
        device: &Device,
        extents: Extents,
        convention: Convention,
        communicator: Communicator,
        grid: &RankGrid,
    ) -> Result<Self> {
        let (split, placement) = Split::new(device, extents, communicator, grid)?;
        Self::assemble(device, placement, convention, Ranks(Some(split)))
    }

    /// The communicator of a split lattice, for a caller's own steps that all ranks must agree on.
    pub fn communicator(&self) -> Option<&Communicator> {
        self.ranks().0.as_ref().map(|split| &split.communicator)
    }
}
