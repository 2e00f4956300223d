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

/// Work is queued: a call may return before the device has done it, but calls take effect in order.
///
/// The `unsafe` methods need each pointer to be this device's memory, of the length that is used.
pub(crate) trait Backend: Send + Sync {
    fn name(&self) -> &str;

    /// Whether device memory is ordinary host memory.
    fn is_host(&self) -> bool;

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

    unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<()>;

    unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()>;

    /// Copies now, beside the queued work and without waiting for it.
    #[cfg(feature = "mpi")]
    unsafe fn copy_aside(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()>;

    /// Runs `work` with this device's context current, as a CUDA-aware MPI needs for its memory.
    #[cfg(feature = "mpi")]
    fn in_context(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()>;

    /// Returns once `from` is no longer needed.
    unsafe fn upload(&self, from: &[u8], to: *mut u8) -> Result<()>;

    /// Returns once `to` is filled.
    unsafe fn download(&self, from: *const u8, to: &mut [u8]) -> Result<()>;

    /// The kernel crate's launch contract applies.
    unsafe fn launch(&self, job: &Job<'_>) -> Result<()>;

    fn synchronize(&self) -> Result<()>;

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
