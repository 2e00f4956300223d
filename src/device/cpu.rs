//! The CPU as a device: the kernels' own bodies, on rayon's threads.

use std::{
    alloc::{self, Layout},
    ffi::c_void,
    ptr::{self, NonNull},
    slice,
    time::{Duration, Instant},
};

use rayon::prelude::*;
use twisted_clover_threads::with_threads;

use crate::{
    base::error::{Error, Result},
    device::backend::{Backend, GpuIdentity, Job, MemoryKind, QueueKind, parallel_copy},
};

/// Fewer sites than this take less time than waking another thread.
const SITES_PER_TASK: u32 = 512;

pub(crate) struct Cpu {
    name: String,
}

impl Cpu {
    pub(crate) fn new() -> Self {
        Self { name: format!("CPU ({} threads)", with_threads(rayon::current_num_threads)) }
    }
}

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), 64).ok()
}

impl Backend for Cpu {
    fn name(&self) -> &str {
        &self.name
    }

    fn gpu(&self) -> Option<GpuIdentity> {
        None
    }

    fn allocate(&self, _kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        // SAFETY: the size is not zero.
        let memory = layout(bytes).map(|layout| unsafe { alloc::alloc(layout) });
        memory.and_then(NonNull::new).ok_or(Error::OutOfMemory { bytes })
    }

    unsafe fn free(&self, _kind: MemoryKind, memory: NonNull<u8>, bytes: usize) {
        if let Some(layout) = layout(bytes) {
            // SAFETY: `allocate` made this memory with this layout.
            unsafe { alloc::dealloc(memory.as_ptr(), layout) }
        }
    }

    fn free_bytes(&self) -> Result<Option<usize>> {
        Ok(None)
    }

    fn check_array(&self, _start: *const u8, _bytes: usize) -> Result<()> {
        Ok(())
    }

    fn check_host_address(&self, _address: *const u8) -> Result<()> {
        Ok(())
    }

    unsafe fn fill(&self, _: QueueKind, to: *mut u8, bytes: usize, value: u8) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { to.write_bytes(value, bytes) };
        Ok(())
    }

    unsafe fn copy(&self, _: QueueKind, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { self.upload(slice::from_raw_parts(from, bytes), to) }
    }

    fn wait_for_other(&self, _: QueueKind) -> Result<()> {
        Ok(())
    }

    fn with_stream(
        &self,
        _: QueueKind,
        work: &mut dyn FnMut(*mut c_void) -> Result<()>,
    ) -> Result<()> {
        work(ptr::null_mut())
    }

    fn leave_context_current(&self) {}

    unsafe fn upload(&self, from: &[u8], to: *mut u8) -> Result<()> {
        // SAFETY: the trait's contract.
        parallel_copy(from, unsafe { slice::from_raw_parts_mut(to, from.len()) });
        Ok(())
    }

    unsafe fn download(&self, from: *const u8, to: &mut [u8]) -> Result<()> {
        // SAFETY: the trait's contract.
        parallel_copy(unsafe { slice::from_raw_parts(from, to.len()) }, to);
        Ok(())
    }

    unsafe fn launch(&self, _: QueueKind, job: &Job<'_>) -> Result<()> {
        let blocks_per_task = SITES_PER_TASK.div_ceil(job.threads);
        let blocks = (0..job.blocks).into_par_iter().with_min_len(blocks_per_task as usize);
        let run_block = job.run_block;
        with_threads(|| blocks.for_each(run_block));
        Ok(())
    }

    fn synchronize(&self, _: QueueKind) -> Result<()> {
        Ok(())
    }

    fn time(&self, work: &mut dyn FnMut()) -> Result<Duration> {
        let start = Instant::now();
        work();
        Ok(start.elapsed())
    }

    fn compile_time(&self) -> Duration {
        Duration::ZERO
    }
}
