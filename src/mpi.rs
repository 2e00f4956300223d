//! Lattices split over the ranks of an MPI communicator.
//!
//! A split [`Lattice`] has the same fields, operators and solver as any other. A caller's arrays hold
//! this rank's sites, in the convention's order over [`Lattice::local_extents`]; norms, plaquettes
//! and residuals are global, and have the same bits on every rank.
//!
//! Every rank must make the same calls in the same order, from a thread that may call MPI: see
//! [`Communicator`]. Bad values, wrong lengths and lack of memory on one rank are errors on all, and
//! so are couplings, boundaries and options that differ between ranks. The library neither
//! initialises nor finalises MPI.
//!
//! ```no_run
//! use twisted_clover::{mpi::*, *};
//!
//! let level = rsmpi::Threading::Funneled;
//! let (universe, _) = rsmpi::initialize_with_threading(level).expect("MPI starts once");
//! let communicator = Communicator::duplicate(&universe.world())?;
//! let device = communicator.open_gpu()?;
//! let grid = RankGrid::auto();
//! let extents = Extents::new(64, 64, 64, 128);
//! let lattice = Lattice::split(&device, extents, Convention::default(), communicator, &grid)?;
//! println!("{}", GaugeField::<f64>::random(&lattice, 1, 0.35)?.plaquette()?);
//! # Ok::<(), Error>(())
//! ```

use std::any::Any;

pub use ::mpi as rsmpi;
use twisted_clover_site::Extents;

pub use crate::comm::{
    mpi::communicator::Communicator,
    rank_grid::{Disturbance, Network, RankGrid, Transport},
    traffic::Traffic,
};
use crate::{
    base::{convention::preset::Convention, error::Result},
    comm::{mpi::division::divide, ranks::Ranks, split::Split},
    device::handle::Device,
    lattice::handle::Lattice,
};

impl Lattice {
    /// This rank's part of a lattice of the global `extents`.
    ///
    /// # Errors
    /// On every rank: [`Error::InvalidRanks`](crate::Error::InvalidRanks) if the grid does not match
    /// the communicator, leaves an odd extent or has a place without a rank;
    /// [`Error::MissingTransport`](crate::Error::MissingTransport); and those of
    /// [`Self::with_convention`].
    pub fn split(
        device: &Device,
        extents: Extents,
        convention: Convention,
        communicator: Communicator,
        grid: &RankGrid,
    ) -> Result<Self> {
        let (split, placement) = divide(device, extents, communicator, grid)?;
        Self::assemble(device, placement, convention, Ranks::new(split))
    }

    /// The communicator of a split lattice, for a caller's own steps that all ranks must agree on.
    pub fn communicator(&self) -> Option<&Communicator> {
        self.ranks().split.as_ref().and_then(|split| <dyn Any>::downcast_ref(&*split.peers))
    }

    /// The transport that a split lattice uses, which is never [`Transport::Auto`].
    pub fn transport(&self) -> Option<Transport> {
        self.ranks().split.as_ref().map(|split| split.grid.transport)
    }

    /// What this rank has sent so far. No stable interface.
    #[doc(hidden)]
    pub fn traffic(&self) -> Traffic {
        self.ranks().split.as_ref().map(Split::traffic).unwrap_or_default()
    }
}
