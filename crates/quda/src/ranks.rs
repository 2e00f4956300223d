//! This process among the ranks of `MPI_COMM_WORLD`. It is alone in a build without MPI, and while MPI is not
//! running.

use std::process;

#[cfg(feature = "mpi")]
use twisted_clover::mpi::{
    Communicator, RankGrid,
    rsmpi::{self, topology::SimpleCommunicator, traits::Communicator as _},
};
use twisted_clover::{Convention, Device, Extents, Lattice};

use crate::failure::{Failure, Outcome};

/// The grid of ranks, and this one's place in it, both in x, y, z, t.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) counts: [usize; 4],
    #[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "there is one rank"))]
    coordinates: [usize; 4],
}

#[cfg(feature = "mpi")]
fn world() -> Option<SimpleCommunicator> {
    let is_running = rsmpi::is_initialized() && !rsmpi::is_finalized();
    is_running.then(SimpleCommunicator::world)
}

/// This rank, and the number of all.
fn rank_and_count() -> (usize, usize) {
    #[cfg(feature = "mpi")]
    if let Some(world) = world() {
        return (world.rank() as usize, world.size() as usize);
    }
    (0, 1)
}

pub(crate) fn is_first() -> bool {
    rank_and_count().0 == 0
}

pub(crate) fn abort() -> ! {
    #[cfg(feature = "mpi")]
    if let Some(world) = world() {
        world.abort(1);
    }
    process::exit(1)
}

/// The GPU with this rank's number on its node.
pub(crate) fn own_gpu() -> Outcome<Device> {
    #[cfg(feature = "mpi")]
    if let Some(world) = world() {
        return Ok(Communicator::duplicate(&world)?.open_gpu()?);
    }
    Ok(Device::cuda(0)?)
}

impl Place {
    /// `rank_at` is the caller's map from coordinates to ranks.
    pub(crate) fn new(
        counts: [usize; 4],
        rank_at: impl Fn([usize; 4]) -> Option<usize>,
    ) -> Outcome<Self> {
        let (rank, count) = rank_and_count();
        if counts.into_iter().try_fold(1, usize::checked_mul) != Some(count) {
            let cause =
                if cfg!(feature = "mpi") { "" } else { ", as it was installed without --mpi" };
            let wanted = format!("a grid of the {count} ranks that this library sees{cause}");
            return Err(Failure::refused("dims", counts, wanted));
        }
        let coordinates_of = |mut index: usize| {
            counts.map(|count| {
                let coordinate = index % count;
                index /= count;
                coordinate
            })
        };
        let found = (0..count).map(coordinates_of).find(|&it| rank_at(it) == Some(rank));
        let missing = || Failure::Other(format!("the map of ranks has no place for rank {rank}"));
        Ok(Self { counts, coordinates: found.ok_or_else(missing)? })
    }

    /// A lattice in QUDA's orders, of which each rank holds the extents `local`.
    pub(crate) fn lattice(self, device: &Device, local: [usize; 4]) -> Outcome<Lattice> {
        let extents = Extents::from([0, 1, 2, 3].map(|d| local[d] * self.counts[d]));
        #[cfg(feature = "mpi")]
        if let Some(world) = world().filter(|world| world.size() > 1) {
            let grid = RankGrid::new(self.counts.into()).with_coordinates(self.coordinates);
            let communicator = Communicator::duplicate(&world)?;
            return Ok(Lattice::split(device, extents, Convention::quda(), communicator, &grid)?);
        }
        Ok(Lattice::with_convention(device, extents, Convention::quda())?)
    }
}
