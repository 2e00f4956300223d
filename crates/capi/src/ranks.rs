//! Lattices split over MPI ranks. Every build exports these functions.

#![cfg_attr(not(feature = "mpi"), allow(unused, reason = "without MPI they only refuse"))]

use std::{array, ffi::c_int, mem::MaybeUninit};

#[cfg(feature = "mpi")]
use twisted_clover::mpi::{Communicator, RankGrid, Transport};
use twisted_clover::{Extents, Lattice};

use crate::{
    choice::{chosen, meanings},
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

/// How halos get from one GPU to another.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_transport {
    /// Through pinned host memory, which works with any MPI.
    TWC_THROUGH_HOST = 1000,
    /// Straight from GPU memory, which needs a CUDA-aware MPI.
    TWC_CUDA_AWARE = 1001,
}

meanings!(twc_transport as bool { TWC_THROUGH_HOST => false, TWC_CUDA_AWARE => true });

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
/// Arrays and site tables then hold this rank's sites, and sums are global. All ranks must make the
/// same calls with the same parameters, in the same order, from a thread that may call MPI. Bad
/// values, bad arrays of a field and lack of memory on one rank are errors on all.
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
            chosen(transport)?,
            out(lattice, "lattice")?,
        ))
    };
    guard(|| {
        cfg_select! {
            feature = "mpi" => {
                // SAFETY: the caller vouches for the communicator.
                let communicator = unsafe { Communicator::from_fortran(communicator) }?;
                let (device, convention, coordinates, is_cuda_aware, lattice) =
                    communicator.agree(arguments())?;
                let mut grid = RankGrid::new(ranks);
                grid.coordinates = coordinates.copied();
                grid.transport = if is_cuda_aware { Transport::Device } else { Transport::Host };
                let split = Lattice::split(&device.device, extents, convention, communicator, &grid)?;
                lattice.put_handle(twc_lattice(split))
            }
            _ => Err(NOT_BUILT.into()),
        }
    })
}
