//! The library's own communicator, and the few things that it does with it.

use std::{
    fmt,
    mem::{ManuallyDrop, MaybeUninit},
};

use ::mpi::{
    environment, ffi,
    topology::SimpleCommunicator,
    traits::{AsRaw, Communicator as _, CommunicatorCollectives, Equivalence, FromRaw, Root},
};

use crate::{
    base::error::{Error, Result},
    device::handle::Device,
};

/// A duplicate of a caller's communicator, so that the library's messages never meet the caller's.
pub struct Communicator(ManuallyDrop<SimpleCommunicator>);

// SAFETY: a communicator is a handle; which threads may use it is the caller's agreement with MPI.
unsafe impl Send for Communicator {}
// SAFETY: as above.
unsafe impl Sync for Communicator {}

/// Bytes for one rank, and room for as many from another.
pub(crate) struct Message {
    pub(crate) outgoing: *const u8,
    pub(crate) incoming: *mut u8,
    pub(crate) bytes: usize,
    pub(crate) to: usize,
    pub(crate) from: usize,
}

fn check_running() -> Result<()> {
    if environment::is_initialized() && !environment::is_finalized() {
        Ok(())
    } else {
        Err(Error::Unsupported("a communicator before MPI_Init or after MPI_Finalize"))
    }
}

impl Communicator {
    /// Duplicates a communicator of the `mpi` crate. All its ranks must call this.
    pub fn duplicate(communicator: &impl ::mpi::traits::Communicator) -> Result<Self> {
        check_running().map(|()| Self(ManuallyDrop::new(communicator.duplicate())))
    }

    /// Duplicates the communicator with this Fortran handle, as from `MPI_Comm_c2f`.
    ///
    /// # Safety
    /// The handle must be that of an intracommunicator, or of `MPI_COMM_NULL`, which is refused.
    pub unsafe fn from_fortran(handle: i32) -> Result<Self> {
        check_running()?;
        // SAFETY: the caller vouches for the handle.
        unsafe {
            let raw = ffi::RSMPI_Comm_f2c(handle);
            if raw == ffi::RSMPI_COMM_NULL {
                return Err(Error::InvalidRanks("is on the null communicator".to_owned()));
            }
            let mut copy = MaybeUninit::uninit();
            ffi::MPI_Comm_dup(raw, copy.as_mut_ptr());
            Ok(Self(ManuallyDrop::new(SimpleCommunicator::from_raw(copy.assume_init()))))
        }
    }

    /// This rank.
    pub fn rank(&self) -> usize {
        self.0.rank() as usize
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.size() as usize
    }

    /// Opens, on each rank, the GPU with the number of that rank on its node. Ranks share GPUs if
    /// there are more of them. All ranks must call this.
    pub fn open_gpu(&self) -> Result<Device> {
        let on_node = self.0.split_shared(self.0.rank()).rank() as u32;
        self.agree(Device::gpu_count().and_then(|count| Device::cuda(on_node % count.max(1))))
    }

    /// `outcome` if it is a success on every rank. Otherwise a rank that failed keeps its error, and
    /// the others get [`Error::OtherRank`]. All ranks must call this.
    pub fn agree<T, E: From<Error> + fmt::Display>(&self, outcome: Result<T, E>) -> Result<T, E> {
        let own = outcome.as_ref().err().map(|error| format!("{error:#}").into_bytes());
        let lengths = self.gather(&[own.as_ref().map_or(usize::MAX, Vec::len)]);
        let Some(rank) = lengths.iter().position(|&length| length != usize::MAX) else {
            return outcome;
        };
        let mut text =
            own.filter(|_| rank == self.rank()).unwrap_or_else(|| vec![0; lengths[rank]]);
        self.0.process_at_rank(rank as i32).broadcast_into(&mut text[..]);
        let message = String::from_utf8_lossy(&text).into_owned();
        outcome.and(Err(Error::OtherRank { rank, message }.into()))
    }

    /// The values of all ranks, in their order. All ranks must call this, with as many values.
    pub fn gather<T: Equivalence + Default + Clone>(&self, values: &[T]) -> Vec<T> {
        let mut all = vec![T::default(); values.len() * self.size()];
        self.0.all_gather_into(values, &mut all[..]);
        all
    }

    /// Sends and receives the messages, and does `meanwhile`. A message meets the one at the same
    /// place in the other rank's list. Their memory must be valid, and left alone meanwhile.
    pub(crate) unsafe fn exchange(
        &self,
        messages: &[Message],
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if messages.iter().any(|message| i32::try_from(message.bytes).is_err()) {
            return Err(Error::Unsupported("a halo of 2 GiB or more"));
        }
        // The `mpi` crate wants slices, which device memory cannot be.
        // SAFETY: the caller vouches for the memory, and every request has finished on return.
        unsafe {
            let (communicator, byte) = (self.0.as_raw(), ffi::RSMPI_UINT8_T);
            let mut requests = vec![[ffi::RSMPI_REQUEST_NULL; 2]; messages.len()];
            for ((message, [receive, send]), tag) in messages.iter().zip(&mut requests).zip(0..) {
                let &Message { outgoing, incoming, bytes, to, from } = message;
                ffi::MPI_Irecv(
                    incoming.cast(),
                    bytes as i32,
                    byte,
                    from as i32,
                    tag,
                    communicator,
                    receive,
                );
                ffi::MPI_Isend(
                    outgoing.cast(),
                    bytes as i32,
                    byte,
                    to as i32,
                    tag,
                    communicator,
                    send,
                );
            }
            let (outcome, requests) = (meanwhile(), requests.as_flattened_mut());
            ffi::MPI_Waitall(
                requests.len() as i32,
                requests.as_mut_ptr(),
                ffi::RSMPI_STATUSES_IGNORE,
            );
            outcome
        }
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        // Freeing a communicator after MPI_Finalize would abort the job.
        if !environment::is_finalized() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) }
        }
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Communicator")
    }
}
