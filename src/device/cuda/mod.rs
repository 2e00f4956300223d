//! An NVIDIA GPU as a device: two streams in the primary context.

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
    device::backend::{Backend, GpuIdentity, Job, MemoryKind, QueueKind},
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
    halo_stream: Stream,
    /// Through which one stream waits for the other.
    meeting: Mutex<Event>,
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
            halo_stream: Stream::urgent()?,
            meeting: Mutex::new(Event::untimed()?),
            modules: Mutex::default(),
            staging: Mutex::default(),
        };
        Ok(Self { resources: ManuallyDrop::new(resources), context })
    }

    fn stream(&self) -> &Stream {
        &self.resources.stream
    }

    fn stream_of(&self, queue: QueueKind) -> &Stream {
        match queue {
            QueueKind::Main => self.stream(),
            QueueKind::Halos => &self.resources.halo_stream,
        }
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

    fn gpu(&self) -> Option<GpuIdentity> {
        Some(GpuIdentity { ordinal: self.context.ordinal as u32, uuid: self.context.uuid })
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

    unsafe fn fill(&self, queue: QueueKind, to: *mut u8, bytes: usize, value: u8) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the trait's contract.
        unsafe { self.stream_of(queue).fill(to, bytes, value) }
    }

    unsafe fn copy(
        &self,
        queue: QueueKind,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the trait's contract.
        unsafe { self.stream_of(queue).copy(from, to, bytes) }
    }

    fn wait_for_other(&self, queue: QueueKind) -> Result<()> {
        let _current = self.context.enter()?;
        let other = if queue == QueueKind::Main { QueueKind::Halos } else { QueueKind::Main };
        // A wait is for the event as it was last recorded, so one event serves every time.
        let event = lock(&self.resources.meeting);
        event.record(self.stream_of(other))?;
        event.hold(self.stream_of(queue))
    }

    fn with_stream(
        &self,
        queue: QueueKind,
        work: &mut dyn FnMut(*mut c_void) -> Result<()>,
    ) -> Result<()> {
        let _current = self.context.enter()?;
        work(self.stream_of(queue).handle().cast())
    }

    fn leave_context_current(&self) {
        std::mem::forget(self.context.enter());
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

    unsafe fn launch(&self, queue: QueueKind, job: &Job<'_>) -> Result<()> {
        let _current = self.context.enter()?;
        let kernel = lock(&self.resources.modules).kernel(&self.context, job.name)?;
        // SAFETY: the trait's contract, and this is the job's entry.
        unsafe { self.stream_of(queue).launch(kernel.function(), job) }
    }

    fn synchronize(&self, queue: QueueKind) -> Result<()> {
        let _current = self.context.enter()?;
        self.stream_of(queue).synchronize()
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
