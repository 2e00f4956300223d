//! Lattices split over MPI ranks. Every build exports these functions.

#![cfg_attr(not(feature = "mpi"), allow(unused, reason = "without MPI they only refuse"))]

use std::{array, ffi::c_int, mem::MaybeUninit};

#[cfg(feature = "mpi")]
use twisted_clover::mpi::{Communicator, RankGrid, Transport};
use twisted_clover::{Extents, Lattice};

use crate::{
    choice::{Choice, chosen, meanings},
    convention::twc_convention,
    device::twc_device,
    handle::shared,
    lattice::{twc_extents, twc_lattice},
    pointer::{out, plain},
    status::{Outcome, guard, twc_status},
};

#[cfg(not(feature = "mpi"))]
const NOT_BUILT: twisted_clover::Error =
    twisted_clover::Error::Unsupported("MPI, in a library that was installed without --mpi,");

/// How halos and sums get from one GPU to another. All give the same bits.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_transport {
    /// Through pinned host memory, which works with any MPI.
    TWC_THROUGH_HOST = 1000,
    /// Straight from GPU memory, which needs a CUDA-aware MPI.
    TWC_CUDA_AWARE = 1001,
    /// Through NCCL, which is loaded at run time as libnccl.so.2.
    TWC_TRANSPORT_NCCL = 1002,
    /// The best that works of NCCL, a CUDA-aware MPI and the host.
    TWC_TRANSPORT_AUTO = 1003,
}

#[cfg(feature = "mpi")]
meanings!(twc_transport as Transport {
    TWC_THROUGH_HOST => Transport::Host,
    TWC_CUDA_AWARE => Transport::Device,
    TWC_TRANSPORT_NCCL => Transport::Nccl,
    TWC_TRANSPORT_AUTO => Transport::Auto,
});

/// Opens, on each rank of `communicator`, the GPU with the number of that rank on its node. Ranks
/// share GPUs if there are too few. `communicator` is an `MPI_Fint`, as from `MPI_Comm_c2f`, and
/// all its ranks must call this. A library built without MPI returns TWC_UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_device_open_by_rank(
    communicator: c_int,
    device: *mut *mut twc_device,
) -> twc_status {
    guard(|| {
        cfg_select! {
            feature = "mpi" => {
                // SAFETY: the caller vouches for the communicator.
                let communicator = unsafe { Communicator::from_fortran(communicator) }?;
                // SAFETY: the header's rules.
                let device = unsafe { out(device, "device") };
                communicator.agree(device)?.put_handle(twc_device::new(communicator.open_gpu()?))
            }
            _ => Err(NOT_BUILT.into()),
        }
    })
}

/// This rank's part of a lattice of the global `extents`, split over a grid of `ranks` into even
/// extents. `communicator` is as in twc_device_open_by_rank, and is duplicated. `coordinates` are
/// this rank's x, y, z, t in the grid; if null, ranks fill it in order with x fastest.
///
/// Counts of 0 in `ranks` are left to the library, which takes a grid with few halos and gives the ranks
/// of a node a compact box of it. A site table needs all four counts. A `transport` that is named and
/// missing is an error on all ranks.
///
/// Arrays and site tables then hold this rank's sites, and sums are global. All ranks must make the
/// same calls with the same parameters, in the same order, from a thread that may call MPI. Ranks
/// that do not, or of which one fails, all get an error: from that call if it communicates, and
/// otherwise from the next sum. Only a call without any valid handle cannot tell the other ranks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_lattice_create_split(
    device: *const twc_device,
    extents: twc_extents,
    convention: *const twc_convention,
    communicator: c_int,
    ranks: twc_extents,
    coordinates: *const usize,
    transport: MaybeUninit<twc_transport>,
    lattice: *mut *mut twc_lattice,
) -> twc_status {
    let (extents, ranks) = (Extents::from(extents), Extents::from(ranks));
    let local = array::from_fn(|d| extents.to_array()[d] / ranks.to_array()[d].max(1));
    // SAFETY: the header's rules.
    let arguments = || unsafe {
        Outcome::Ok((
            shared(device, "device")?,
            twc_convention::read(convention, local.into())?,
            (!coordinates.is_null())
                .then(|| plain(coordinates.cast::<[usize; 4]>(), "coordinates"))
                .transpose()?,
            out(lattice, "lattice")?,
        ))
    };
    guard(|| {
        cfg_select! {
            feature = "mpi" => {
                // SAFETY: the caller vouches for the communicator.
                let communicator = unsafe { Communicator::from_fortran(communicator) }?;
                let (device, convention, coordinates, lattice) = communicator.agree(arguments())?;
                let transport = communicator.agree(chosen(transport))?;
                let mut grid = RankGrid::new(ranks).with_transport(transport);
                grid.coordinates = coordinates.copied();
                let split = Lattice::split(&device.device, extents, convention, communicator, &grid)?;
                lattice.put_handle(twc_lattice(split))
            }
            _ => Err(NOT_BUILT.into()),
        }
    })
}

/// The number of ranks in each direction, which is 1 for a lattice that is not split.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_lattice_rank_counts(
    lattice: *const twc_lattice,
    ranks: *mut twc_extents,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (lattice, ranks) = unsafe { (shared(lattice, "lattice")?, out(ranks, "ranks")?) };
        ranks.put(lattice.0.rank_counts().into())
    })
}

/// The transport in use, which is never TWC_TRANSPORT_AUTO. A lattice that is not split has none, and
/// gives TWC_INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_lattice_transport(
    lattice: *const twc_lattice,
    transport: *mut MaybeUninit<twc_transport>,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (lattice, transport) =
            unsafe { (shared(lattice, "lattice")?, out(transport, "transport")?) };
        #[cfg(feature = "mpi")]
        if let Some(used) = lattice.0.transport() {
            return transport.put(Choice::naming(&used)?);
        }
        Err(twc_status::TWC_INVALID_ARGUMENT
            .because("the lattice is not split, and has no transport"))
    })
}
