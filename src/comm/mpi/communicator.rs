//! The library's own communicator, and the few things that it does with it.

use std::{any::Any, fmt, mem::MaybeUninit, sync::Arc};

use ::mpi::{
    collective::SystemOperation,
    ffi,
    topology::SimpleCommunicator,
    traits::{AsRaw, Communicator as _, CommunicatorCollectives, Equivalence, FromRaw, Root},
};

use super::{
    group::{Group, PAYLOAD},
    launcher,
    thread_rule::ThreadRule,
};
use crate::{
    base::error::{Error, Result},
    comm::peers::{Fingerprint, Peers},
    device::handle::Device,
};

/// A duplicate of a caller's communicator, so that the library's messages never meet the caller's.
/// If one of them fails, MPI ends the job, whatever error handler the caller's has.
///
/// Any thread may hold it. A call that MPI's thread level does not allow is [`Error::Unsupported`],
/// on that rank alone: one from a thread that did not start MPI, below `MPI_THREAD_SERIALIZED`, or
/// one that overlaps another thread's.
///
/// Ranks that make different calls on it all get [`Error::DiffersBetweenRanks`], then and ever after.
pub struct Communicator {
    group: Arc<Group>,
    rule: ThreadRule,
}

impl Communicator {
    /// Duplicates the intracommunicator that `original` gives, if this thread may call MPI.
    unsafe fn new(original: impl FnOnce() -> ffi::MPI_Comm) -> Result<Self> {
        let rule = ThreadRule::default();
        let permit = rule.permit()?;
        // SAFETY: the caller vouches for the communicator.
        let group = Group::new(unsafe { duplicate(original()) }?, &permit);
        drop(permit);
        Ok(Self { group, rule })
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
        self.group.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.group.size
    }

    /// The number of this process among those of the whole job on its node. All ranks must call
    /// this.
    ///
    /// A communicator that is only part of the job takes it from the launcher's environment, and
    /// failing that counts its own ranks on the node.
    pub fn rank_on_node(&self) -> Result<usize> {
        let (among_own, job) = self.collective(Fingerprint::of("rank on node"), |handle| {
            // The rest of the job does not make this call, so MPI can only be asked for its size.
            (handle.split_shared(handle.rank()).rank(), SimpleCommunicator::world().size())
        })?;
        let (among_own, is_part_of_job) = (among_own as usize, self.size() < job as usize);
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
        <dyn Peers>::agree(self, outcome)
    }

    /// The values of all ranks, in their order. All ranks must call this, with as many values.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if this thread may not call MPI now, and
    /// [`Error::DiffersBetweenRanks`] if the ranks give different numbers of values.
    pub fn try_gather<T: Equivalence + Default + Clone>(&self, values: &[T]) -> Result<Vec<T>> {
        self.collective(Fingerprint::of(("gather", size_of_val(values))), |handle| {
            all_gather(handle, values)
        })
    }

    /// As [`Self::try_gather`], with an empty vector in place of an error.
    pub fn gather<T: Equivalence + Default + Clone>(&self, values: &[T]) -> Vec<T> {
        self.try_gather(values).unwrap_or_default()
    }

    /// For each rank, the lowest rank on its node.
    pub(super) fn nodes(&self) -> Result<Vec<usize>> {
        let mut lowest = self.rank();
        self.collective(Fingerprint::of("nodes"), |handle| {
            handle.split_shared(handle.rank()).process_at_rank(0).broadcast_into(&mut lowest);
        })?;
        self.try_gather(&[lowest])
    }

    pub(super) fn broadcast_from_first(&self, bytes: &mut [u8]) -> Result<()> {
        self.collective(Fingerprint::of(("broadcast", bytes.len())), |handle| {
            handle.process_at_rank(0).broadcast_into(bytes);
        })
    }

    /// The sum of each word over the ranks, which must have made their handshake.
    pub(super) fn sums(&self, own: &[i64]) -> Result<Vec<i64>> {
        let mut sums = vec![0; own.len()];
        self.with_handle(|handle| {
            handle.all_reduce_into(own, &mut sums[..], SystemOperation::sum())
        })?;
        Ok(sums)
    }

    /// As [`Self::try_gather`], for ranks that have made their handshake.
    pub(super) fn words_of_all(&self, own: &[i64]) -> Result<Vec<i64>> {
        self.with_handle(|handle| all_gather(handle, own))
    }

    pub(super) fn keep_until_all_have_left(&self, resource: impl Any + Send) {
        self.group.keep_until_all_have_left(resource);
    }

    /// Calls MPI without a handshake, if this thread may.
    pub(super) fn with_handle<T>(&self, calls: impl FnOnce(&SimpleCommunicator) -> T) -> Result<T> {
        let permit = self.rule.permit()?;
        Ok(calls(self.group.handle(&permit)))
    }

    /// Calls MPI after a handshake. One permit covers both, so no other thread's call comes between.
    fn collective<T>(
        &self,
        step: Fingerprint,
        calls: impl FnOnce(&SimpleCommunicator) -> T,
    ) -> Result<T> {
        let permit = self.rule.permit()?;
        self.group.handshake(&permit, step, None, [0; PAYLOAD])?;
        Ok(calls(self.group.handle(&permit)))
    }
}

fn all_gather<T: Equivalence + Default + Clone>(handle: &SimpleCommunicator, own: &[T]) -> Vec<T> {
    let mut all = vec![T::default(); own.len() * handle.size() as usize];
    handle.all_gather_into(own, &mut all[..]);
    all
}

impl Peers for Communicator {
    fn rank(&self) -> usize {
        self.group.rank
    }

    fn note(&self, fact: Fingerprint) {
        self.group.note(fact);
    }

    fn handshake(&self, step: Fingerprint, failure: Option<&str>) -> Result<()> {
        self.group.handshake(&self.rule.permit()?, step, failure, [0; PAYLOAD]).map(drop)
    }

    fn maximise(&self, step: Fingerprint, words: &mut [i64]) -> Result<()> {
        let step = Fingerprint::of((step, words.len()));
        if words.len() > PAYLOAD {
            let own = words.to_vec();
            let largest = SystemOperation::max();
            return self
                .collective(step, |handle| handle.all_reduce_into(&own[..], words, largest));
        }
        let mut payload = [0; PAYLOAD];
        payload[..words.len()].copy_from_slice(words);
        let largest = self.group.handshake(&self.rule.permit()?, step, None, payload)?;
        words.copy_from_slice(&largest[..words.len()]);
        Ok(())
    }

    fn gather_bytes(&self, own: &[u8]) -> Result<Vec<u8>> {
        self.try_gather(own)
    }

    fn handshakes(&self) -> u64 {
        self.group.handshakes()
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
        // Where MPI may not be called, `MPI_Finalize` leaves the group, or has done so.
        if let Ok(permit) = self.rule.permit() {
            self.group.leave(&permit);
        }
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Communicator")
    }
}
