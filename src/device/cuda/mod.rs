//! An NVIDIA GPU as a device: one stream in the primary context.

mod context;
mod driver;
mod event;
mod memory;
mod modules;
mod staging;
mod stream;

use std::{ffi::c_void, mem::ManuallyDrop, ptr::NonNull, sync::Mutex, time::Duration};

use context::Context;
pub(crate) use context::count;
use event::Event;
use modules::Modules;
use staging::Staging;
use stream::Stream;

use crate::{
    base::{
        error::Result,
        pool::{lend, lock},
    },
    device::backend::{Backend, Job, MemoryKind},
};

/// The driver uses whichever context is current. So every method enters ours first, and so does `drop`.
pub(crate) struct Gpu {
    resources: ManuallyDrop<Resources>,
    context: Context,
}

/// What must be dropped while the context is current.
struct Resources {
    stream: Stream,
    /// For halos, which travel while kernels run.
    #[cfg(feature = "mpi")]
    side_stream: Stream,
    modules: Mutex<Modules>,
    /// One for each transfer that has run at the same time.
    staging: Mutex<Vec<Staging>>,
}

impl Gpu {
    /// A GPU with the caller's stream, which must outlive it, or else with one of its own.
    pub(crate) unsafe fn open(ordinal: u32, stream: Option<*mut c_void>) -> Result<Self> {
        let context = Context::retain(ordinal)?;
        let _current = context.enter()?;
        let stream = match stream {
            // SAFETY: the caller vouches for the stream.
            Some(raw) => unsafe { Stream::borrowed(&context, raw.cast()) }?,
            None => Stream::own()?,
        };
        let resources = Resources {
            stream,
            #[cfg(feature = "mpi")]
            side_stream: Stream::non_blocking()?,
            modules: Mutex::default(),
            staging: Mutex::default(),
        };
        Ok(Self { resources: ManuallyDrop::new(resources), context })
    }

    fn stream(&self) -> &Stream {
        &self.resources.stream
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if self.context.is_inherited() {
            return;
        }
        // If this fails the driver has shut down, and has taken the resources with it.
        let _current = self.context.enter();
        let _ = self.stream().synchronize();
        // SAFETY: they are not used again.
        unsafe { ManuallyDrop::drop(&mut self.resources) }
    }
}

impl Backend for Gpu {
    fn name(&self) -> &str {
        &self.context.name
    }

    fn is_host(&self) -> bool {
        false
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        let _current = self.context.enter()?;
        memory::allocate(kind, bytes)
    }

    unsafe fn free(&self, kind: MemoryKind, start: NonNull<u8>, _bytes: usize) {
        if self.context.is_inherited() {
            return;
        }
        let _current = self.context.enter();
        // The driver does not promise that a free waits for queued work.
        let _ = self.stream().synchronize();
        // SAFETY: the trait's contract.
        unsafe { memory::free(kind, start) }
    }

    fn free_bytes(&self) -> Result<Option<usize>> {
        let _current = self.context.enter()?;
        memory::free_bytes().map(Some)
    }

    fn check_array(&self, start: *const u8, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        memory::check_array(&self.context, start, bytes)
    }

    fn check_host_address(&self, address: *const u8) -> Result<()> {
        let _current = self.context.enter()?;
        memory::check_host_address(address)
    }

    unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the trait's contract.
        unsafe { self.stream().zero(to, bytes) }
    }

    unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the trait's contract.
        unsafe { self.stream().copy(from, to, bytes) }
    }

    #[cfg(feature = "mpi")]
    unsafe fn copy_aside(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        let side_stream = &self.resources.side_stream;
        // SAFETY: the trait's contract.
        unsafe { side_stream.copy(from, to, bytes) }?;
        side_stream.synchronize()
    }

    #[cfg(feature = "mpi")]
    fn in_context(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let _current = self.context.enter()?;
        work()
    }

    unsafe fn upload(&self, from: &[u8], to: *mut u8) -> Result<()> {
        let _current = self.context.enter()?;
        let stream = self.stream();
        if from.len() >= staging::PIECE {
            // SAFETY: the trait's contract.
            let upload = |staging: &mut Staging| unsafe { staging.upload(from, to, stream) };
            return lend(&self.resources.staging, upload);
        }
        // SAFETY: the trait's contract; the wait leaves no copy reading `from`.
        unsafe { stream.copy(from.as_ptr(), to, from.len()) }?;
        stream.synchronize()
    }

    unsafe fn download(&self, from: *const u8, to: &mut [u8]) -> Result<()> {
        let _current = self.context.enter()?;
        let stream = self.stream();
        if to.len() >= staging::PIECE {
            // SAFETY: the trait's contract.
            let download = |staging: &mut Staging| unsafe { staging.download(from, to, stream) };
            return lend(&self.resources.staging, download);
        }
        // SAFETY: the trait's contract; the wait leaves no copy writing `to`.
        unsafe { stream.copy(from, to.as_mut_ptr(), to.len()) }?;
        stream.synchronize()
    }

    unsafe fn launch(&self, job: &Job<'_>) -> Result<()> {
        let _current = self.context.enter()?;
        let kernel = lock(&self.resources.modules).kernel(&self.context, job.name)?;
        // SAFETY: the trait's contract, and this is the job's entry.
        unsafe { self.stream().launch(kernel.function(), job) }
    }

    fn synchronize(&self) -> Result<()> {
        let _current = self.context.enter()?;
        self.stream().synchronize()
    }

    fn time(&self, work: &mut dyn FnMut()) -> Result<Duration> {
        let _current = self.context.enter()?;
        let start = Event::new()?;
        let end = Event::new()?;
        start.record(self.stream())?;
        work();
        end.record(self.stream())?;
        end.time_since(&start)
    }

    fn compile_time(&self) -> Duration {
        lock(&self.resources.modules).compile_time
    }
}
