//! The transport of NCCL, whose calls are kernels in a queue: the host never waits for them.

use std::{
    collections::HashSet,
    env,
    ffi::{c_int, c_void},
    ptr,
    sync::{Arc, Mutex},
};

use super::{
    communicator::Communicator,
    nccl_library::{DataType, Handle, NcclLibrary, Operation, UniqueId},
};
use crate::{
    base::{
        error::{Error, Result},
        pool::lock,
    },
    comm::{
        channel::{Channel, Message},
        peers::Fingerprint,
    },
    device::{handle::Device, queue::Queue},
};

pub(super) struct NcclChannel {
    member: Arc<Member>,
    device: Device,
    communicator: Arc<Communicator>,
}

/// This rank's NCCL communicator.
struct Member {
    library: &'static NcclLibrary,
    /// One thread at a time may use it.
    handle: Mutex<Handle>,
    /// A handle of our own to the GPU, since this may outlive a stream that the caller has lent.
    gpu: Device,
}

// SAFETY: NCCL lets any thread use a communicator, and the lock keeps them apart.
unsafe impl Send for Member {}
// SAFETY: as above.
unsafe impl Sync for Member {}

fn missing(cause: impl ToString) -> Error {
    Error::MissingTransport { transport: "nccl", cause: cause.to_string() }
}

impl NcclChannel {
    /// All ranks get a channel, or all an error.
    pub(super) fn open(communicator: &Arc<Communicator>, device: &Device) -> Result<Self> {
        let gpu = device.backend().gpu().ok_or_else(|| missing("it serves only GPUs"))?;
        // NCCL would refuse only the ranks that share a GPU, and leave the others waiting. It takes
        // ranks with different `NCCL_HOSTID`s for those of different nodes.
        let Fingerprint(own) = Fingerprint::of((gpu.uuid, env::var_os("NCCL_HOSTID")));
        if HashSet::<i64>::from_iter(communicator.try_gather(&[own])?).len() < communicator.size() {
            return Err(missing("it needs a GPU for each rank"));
        }
        let library = NcclLibrary::get();
        if communicator.try_gather(&[library.is_some()])?.contains(&false) {
            return Err(missing(
                "libnccl.so.2 is not on the library path of every rank, nor installed by pip (as \
                 nvidia-nccl-cu13) in an environment on its PATH",
            ));
        }
        let library = library.ok_or_else(|| missing("NCCL has gone"))?;
        let member = Arc::new(Member::join(library, communicator, gpu.ordinal).map_err(missing)?);
        // A rank's messages may still be on their way when its own queues are empty.
        communicator.keep_until_all_have_left(Arc::clone(&member));
        Ok(Self { member, device: device.clone(), communicator: Arc::clone(communicator) })
    }

    fn queue_on(
        &self,
        queue: Queue<'_>,
        mut calls: impl FnMut(&NcclLibrary, Handle, *mut c_void) -> Result<()>,
    ) -> Result<()> {
        queue.with_stream(|stream| calls(self.member.library, *lock(&self.member.handle), stream))
    }
}

impl Member {
    fn join(library: &'static NcclLibrary, all: &Communicator, ordinal: u32) -> Result<Self> {
        let gpu = all.agree(Device::cuda(ordinal))?;
        let mut id = UniqueId([0; _]);
        // SAFETY: the pointer is valid for the call.
        all.agree(if all.rank() == 0 { unsafe { library.unique_id(&mut id) } } else { Ok(()) })?;
        all.broadcast_from_first(&mut id.0)?;
        let mut handle = ptr::null_mut();
        let [rank, size] = [all.rank(), all.size()].map(|count| count as c_int);
        // SAFETY: the pointer is valid for the call, and all ranks make it with the same id.
        let joined =
            Queue::main(&gpu).with_stream(|_| unsafe { library.join(&mut handle, size, id, rank) });
        all.agree(joined.map(|()| Self { library, handle: Mutex::new(handle), gpu }))
    }
}

impl Drop for Member {
    /// `ncclCommDestroy` would wait for the other ranks of the node, which drop in their own time.
    fn drop(&mut self) {
        let handle = *lock(&self.handle);
        // SAFETY: no call is pending, and the handle is not used again.
        let _ = Queue::main(&self.gpu).with_stream(|_| unsafe { self.library.abort(handle) });
    }
}

impl Drop for NcclChannel {
    fn drop(&mut self) {
        let _ = self.device.synchronize();
    }
}

impl Channel for NcclChannel {
    fn waits_for_device(&self) -> bool {
        false
    }

    unsafe fn exchange(&self, queue: Queue<'_>, messages: &[Message]) -> Result<()> {
        // SAFETY: the trait's contract. A group is ended whatever happens within it.
        self.queue_on(queue, |nccl, handle, stream| unsafe {
            nccl.start_group()?;
            let queued = messages.iter().try_for_each(|message| {
                let &Message { outgoing, incoming, bytes, to, from, .. } = message;
                nccl.send(outgoing, bytes, DataType::Int8, to as c_int, handle, stream)?;
                nccl.receive(incoming, bytes, DataType::Int8, from as c_int, handle, stream)
            });
            queued.and(nccl.end_group())
        })
    }

    unsafe fn sum(&self, queue: Queue<'_>, words: *mut i64, count: usize) -> Result<()> {
        // SAFETY: the trait's contract.
        self.queue_on(queue, |nccl, handle, stream| unsafe {
            nccl.all_reduce(words, words, count, DataType::Int64, Operation::Sum, handle, stream)
        })
    }

    /// A sum over zeros, which NCCL takes through a tree. Its own gather is a ring, with a step for
    /// each rank.
    unsafe fn gather(
        &self,
        queue: Queue<'_>,
        own: *const i64,
        count: usize,
        all: *mut i64,
    ) -> Result<()> {
        let (rank, total) = (self.communicator.rank(), count * self.communicator.size());
        // SAFETY: the trait's contract.
        unsafe {
            queue.fill(all.cast(), total * size_of::<i64>(), 0)?;
            queue.copy(own.cast(), all.add(rank * count).cast(), count * size_of::<i64>())?;
            self.sum(queue, all, total)
        }
    }
}
