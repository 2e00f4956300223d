//! The library's own communicator, and the few things that it does with it.

use std::{
    fmt,
    mem::{ManuallyDrop, MaybeUninit},
};

use ::mpi::{
    ffi,
    topology::SimpleCommunicator,
    traits::{AsRaw, Communicator as _, CommunicatorCollectives, Equivalence, FromRaw, Root},
};

use crate::{
    base::error::{Error, Result},
    comm::{
        launcher,
        thread_rule::{MpiPermit, ThreadRule},
    },
    device::handle::Device,
};

/// A duplicate of a caller's communicator, so that the library's messages never meet the caller's.
/// If one of them fails, MPI ends the job, whatever error handler the caller's has.
///
/// Any thread may hold it. A call that MPI's thread level does not allow is [`Error::Unsupported`],
/// on that rank alone: one from a thread that did not start MPI, below `MPI_THREAD_SERIALIZED`, or
/// one that overlaps another thread's.
pub struct Communicator {
    /// Used only with a permit from `rule`.
    handle: ManuallyDrop<SimpleCommunicator>,
    rule: ThreadRule,
    rank: usize,
    size: usize,
}

// SAFETY: the handle belongs to no thread, and is used only where and when MPI allows.
unsafe impl Send for Communicator {}
// SAFETY: as above.
unsafe impl Sync for Communicator {}

/// Bytes for one rank, and a buffer for as many from another.
pub(crate) struct Message {
    pub(crate) outgoing: *const u8,
    pub(crate) incoming: *mut u8,
    pub(crate) bytes: usize,
    pub(crate) to: usize,
    pub(crate) from: usize,
}

impl Communicator {
    /// Duplicates the intracommunicator that `original` gives, if this thread may call MPI.
    unsafe fn new(original: impl FnOnce() -> ffi::MPI_Comm) -> Result<Self> {
        let rule = ThreadRule::default();
        let permit = rule.permit()?;
        // SAFETY: the caller vouches for the communicator.
        let handle = ManuallyDrop::new(unsafe { duplicate(original()) }?);
        let rank = handle.rank() as usize;
        let size = handle.size() as usize;
        drop(permit);
        Ok(Self { handle, rule, rank, size })
    }

    /// Duplicates a communicator of the `mpi` crate. All its ranks must call this.
    pub fn duplicate(communicator: &impl ::mpi::traits::Communicator) -> Result<Self> {
        // SAFETY: the `mpi` crate keeps its handles valid.
        unsafe { Self::new(|| communicator.as_raw()) }
    }

    /// Duplicates the communicator with this Fortran handle, as from `MPI_Comm_c2f`.
    ///
    /// # Safety
    /// The handle must be that of an intracommunicator, or of `MPI_COMM_NULL`, which is refused.
    pub unsafe fn from_fortran(handle: i32) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe { Self::new(|| ffi::RSMPI_Comm_f2c(handle)) }
    }

    /// This rank.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The number of this process among those of the whole job on its node. All ranks must call
    /// this.
    ///
    /// A communicator that is only part of the job takes it from the launcher's environment, and
    /// failing that counts its own ranks on the node.
    pub fn rank_on_node(&self) -> Result<usize> {
        let _permit = self.rule.permit()?;
        let among_own = self.handle.split_shared(self.rank as i32).rank() as usize;
        // The rest of the job does not make this call, so MPI cannot be asked about it.
        let is_part_of_job = self.size < SimpleCommunicator::world().size() as usize;
        Ok(is_part_of_job.then(launcher::rank_on_node).flatten().unwrap_or(among_own))
    }

    /// Opens, on each rank, the GPU with the number [`Self::rank_on_node`]. Ranks share GPUs if there
    /// are more of them. All ranks must call this.
    pub fn open_gpu(&self) -> Result<Device> {
        let on_node = self.rank_on_node()? as u32;
        self.agree(Device::gpu_count().and_then(|count| Device::cuda(on_node % count.max(1))))
    }

    /// `outcome` if it is a success on every rank. Otherwise a rank that failed keeps its error, and
    /// the others get [`Error::OtherRank`]. All ranks must call this.
    pub fn agree<T, E: From<Error> + fmt::Display>(&self, outcome: Result<T, E>) -> Result<T, E> {
        let own = outcome.as_ref().err().map(|error| format!("{error:#}").into_bytes());
        // One permit for both steps, so that no other thread's call can come between them.
        let permit = self.rule.permit()?;
        let lengths = self.gather_in(&permit, &[own.as_ref().map_or(usize::MAX, Vec::len)]);
        let Some(rank) = lengths.iter().position(|&length| length != usize::MAX) else {
            return outcome;
        };
        let mut text =
            own.filter(|_| rank == self.rank()).unwrap_or_else(|| vec![0; lengths[rank]]);
        self.handle.process_at_rank(rank as i32).broadcast_into(&mut text[..]);
        drop(permit);
        let message = String::from_utf8_lossy(&text).into_owned();
        outcome.and(Err(Error::OtherRank { rank, message }.into()))
    }

    /// The values of all ranks, in their order. All ranks must call this, with as many values.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if this thread may not call MPI now.
    pub fn try_gather<T: Equivalence + Default + Clone>(&self, values: &[T]) -> Result<Vec<T>> {
        let permit = self.rule.permit()?;
        Ok(self.gather_in(&permit, values))
    }

    /// As [`Self::try_gather`], with an empty vector in place of an error.
    pub fn gather<T: Equivalence + Default + Clone>(&self, values: &[T]) -> Vec<T> {
        self.try_gather(values).unwrap_or_default()
    }

    fn gather_in<T: Equivalence + Default + Clone>(
        &self,
        _: &MpiPermit<'_>,
        values: &[T],
    ) -> Vec<T> {
        let mut all = vec![T::default(); values.len() * self.size()];
        self.handle.all_gather_into(values, &mut all[..]);
        all
    }

    /// Sends and receives the messages, and does `meanwhile`. A message meets the one at the same
    /// index in the other rank's list. Their memory must be valid, and left alone meanwhile.
    pub(crate) unsafe fn exchange(
        &self,
        messages: &[Message],
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if messages.iter().any(|message| i32::try_from(message.bytes).is_err()) {
            return Err(Error::Unsupported("a halo of 2 GiB or more"));
        }
        let _permit = self.rule.permit()?;
        // The `mpi` crate wants slices, which device memory cannot be.
        // SAFETY: the caller vouches for the memory, and every request has finished on return.
        unsafe {
            let communicator = self.handle.as_raw();
            let byte = ffi::RSMPI_UINT8_T;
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
            let outcome = meanwhile();
            let requests = requests.as_flattened_mut();
            ffi::MPI_Waitall(
                requests.len() as i32,
                requests.as_mut_ptr(),
                ffi::RSMPI_STATUSES_IGNORE,
            );
            outcome
        }
    }
}

/// `original` must be an intracommunicator or null, and this thread must hold a permit.
unsafe fn duplicate(original: ffi::MPI_Comm) -> Result<SimpleCommunicator> {
    let check = |code| match code as u32 {
        ffi::MPI_SUCCESS => Ok(()),
        _ => Err(Error::InvalidRanks(format!(
            "is on a communicator that MPI fails to duplicate, with code {code}"
        ))),
    };
    // SAFETY: the caller's promise; the copy is read only after MPI has made it.
    unsafe {
        if original == ffi::RSMPI_COMM_NULL {
            return Err(Error::InvalidRanks("is on the null communicator".to_owned()));
        }
        let mut copy = MaybeUninit::uninit();
        check(ffi::MPI_Comm_dup(original, copy.as_mut_ptr()))?;
        let copy = SimpleCommunicator::from_raw(copy.assume_init());
        // The caller's handler may let a failed call return, as mpi4py's does. The `mpi` crate would
        // not notice, and the other ranks could not be told.
        check(ffi::MPI_Comm_set_errhandler(copy.as_raw(), ffi::RSMPI_ERRORS_ARE_FATAL))?;
        Ok(copy)
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        // Where MPI may not be called, the handle is left for MPI_Finalize, or has gone with it.
        if let Ok(_permit) = self.rule.permit() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.handle) }
        }
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Communicator")
    }
}
