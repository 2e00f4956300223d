//! What a device must do: hold memory, copy it, and run kernels in order.

use std::{ffi::c_void, ptr::NonNull, time::Duration};

use twisted_clover_threads::with_threads;

use crate::base::error::Result;

/// A kernel and its threads, in the forms that both kinds of device need.
pub(crate) struct Job<'a> {
    /// The PTX entry.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub(crate) name: &'static str,
    /// The entry's one parameter.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub(crate) parameter: *const c_void,
    /// The threads of a block.
    pub(crate) threads: u32,
    /// The number of blocks.
    pub(crate) blocks: u32,
    /// Does the work of one block on the CPU.
    pub(crate) run_block: &'a (dyn Fn(u32) + Sync),
}

/// Where an allocation lies. On the CPU the two are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MemoryKind {
    Device,
    /// Pinned host memory, which kernels can reach too.
    Host,
}

/// Which of a device's two queues.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum QueueKind {
    /// For all work but that on halos. It may be a caller's stream.
    Main,
    /// For halos and what reads them. Its kernels go first.
    Halos,
}

/// Which GPU a device is.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "mpi"), expect(dead_code))]
pub(crate) struct GpuIdentity {
    /// Its number in this process.
    pub(crate) ordinal: u32,
    /// The same in every process.
    pub(crate) uuid: [u8; 16],
}

/// Work is queued: a call may return before the device has done it, but calls take effect in order.
/// A method that names no queue uses the main one.
///
/// The `unsafe` methods need each pointer to be this device's memory, of the length that is used.
pub(crate) trait Backend: Send + Sync {
    fn name(&self) -> &str;

    /// `None` if device memory is ordinary host memory.
    fn gpu(&self) -> Option<GpuIdentity>;

    /// Uninitialised memory, aligned to 16 bytes at least.
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>>;

    /// Frees an allocation, once the queued work is done with it.
    unsafe fn free(&self, kind: MemoryKind, memory: NonNull<u8>, bytes: usize);

    /// The memory that is still free, if the device knows.
    fn free_bytes(&self) -> Result<Option<usize>>;

    /// Fails if the device can tell that a caller's array is not its own memory.
    fn check_array(&self, start: *const u8, bytes: usize) -> Result<()>;

    /// Fails if the device can tell that the host cannot reach this address.
    fn check_host_address(&self, address: *const u8) -> Result<()>;

    unsafe fn fill(&self, queue: QueueKind, to: *mut u8, bytes: usize, value: u8) -> Result<()>;

    unsafe fn copy(
        &self,
        queue: QueueKind,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()>;

    /// Holds later work in `queue` until all that the other has so far is done.
    fn wait_for_other(&self, queue: QueueKind) -> Result<()>;

    /// Gives `work` the queue's `CUstream`, with this device's context current.
    fn with_stream(
        &self,
        queue: QueueKind,
        work: &mut dyn FnMut(*mut c_void) -> Result<()>,
    ) -> Result<()>;

    /// Makes this device's context current on this thread for good.
    #[cfg_attr(not(feature = "mpi"), expect(dead_code))]
    fn leave_context_current(&self);

    /// Returns once `from` is no longer needed.
    unsafe fn upload(&self, from: &[u8], to: *mut u8) -> Result<()>;

    /// Returns once `to` is filled.
    unsafe fn download(&self, from: *const u8, to: &mut [u8]) -> Result<()>;

    /// The kernel crate's launch contract applies.
    unsafe fn launch(&self, queue: QueueKind, job: &Job<'_>) -> Result<()>;

    fn synchronize(&self, queue: QueueKind) -> Result<()>;

    /// How long the device takes over what `work` queues.
    fn time(&self, work: &mut dyn FnMut()) -> Result<Duration>;

    /// The host's time so far in compiling and loading kernels.
    fn compile_time(&self) -> Duration;
}

/// Copies with all threads, as one core cannot saturate the memory.
pub(crate) fn parallel_copy(from: &[u8], to: &mut [u8]) {
    use rayon::prelude::*;

    // With pieces four times this size, 16 threads feed an H100 a third slower.
    const PIECE: usize = 64 << 10;
    if to.len() <= PIECE {
        return to.copy_from_slice(from);
    }
    let pieces = to.par_chunks_mut(PIECE).zip(from.par_chunks(PIECE));
    with_threads(|| pieces.for_each(|(to, from)| to.copy_from_slice(from)));
}
