//! An NVIDIA GPU as a device: one stream in the primary context.

mod context;
mod driver;
mod modules;
mod staging;
mod stream;

use std::{
    ffi::c_void,
    mem,
    ptr::{self, NonNull},
    sync::Mutex,
    time::Duration,
};

use context::Context;
pub(crate) use context::count;
use driver::call;
use modules::Modules;
use staging::Staging;
use stream::{Event, Stream};

use crate::{
    base::{
        error::{Error, Result},
        pool::{lend, lock},
    },
    device::backend::{Backend, Job, Place},
};

pub(crate) struct Gpu {
    stream: Stream,
    /// For halos, which travel while kernels run.
    #[cfg(feature = "mpi")]
    side_stream: Stream,
    modules: Mutex<Modules>,
    /// One for each transfer that has run at the same time.
    staging: Mutex<Vec<Staging>>,
    context: Context,
}

impl Gpu {
    /// A GPU with the caller's stream, which must outlive it, or else with one of its own.
    pub(crate) unsafe fn open(ordinal: u32, stream: Option<*mut c_void>) -> Result<Self> {
        let context = Context::retain(ordinal)?;
        let _current = context.enter()?;
        let stream = match stream {
            // SAFETY: the caller vouches for the stream.
            Some(raw) => unsafe { Stream::borrowed(&context, raw.cast()) }?,
            None => Stream::ordered_with_default()?,
        };
        Ok(Self {
            stream,
            #[cfg(feature = "mpi")]
            side_stream: Stream::independent()?,
            modules: Mutex::default(),
            staging: Mutex::default(),
            context,
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let _current = self.context.enter();
        let _ = self.synchronize();
        drop((mem::take(&mut self.modules), mem::take(&mut self.staging)));
    }
}

impl Backend for Gpu {
    fn name(&self) -> &str {
        &self.context.name
    }

    fn is_host(&self) -> bool {
        false
    }

    fn allocate(&self, place: Place, bytes: usize) -> Result<NonNull<u8>> {
        let _current = self.context.enter()?;
        let mut memory = ptr::null_mut();
        // SAFETY: the pointer is valid for the call.
        let allocated = unsafe {
            match place {
                Place::Device => call!(cuMemAlloc_v2(&mut memory, bytes.max(1))),
                Place::Host => call!(cuMemAllocHost_v2(&mut memory, bytes.max(1))),
            }
        };
        match allocated {
            Ok(()) | Err(Error::Driver { code: driver::OUT_OF_MEMORY, .. }) => {}
            Err(error) => return Err(error),
        }
        NonNull::new(memory).ok_or(Error::OutOfMemory { bytes })
    }

    unsafe fn free(&self, place: Place, memory: NonNull<u8>, _bytes: usize) {
        let _current = self.context.enter();
        // The driver does not promise that a free waits for queued work.
        let _ = self.synchronize();
        // SAFETY: the trait's contract.
        unsafe {
            match place {
                Place::Device => driver::cuMemFree_v2(memory.as_ptr()),
                Place::Host => driver::cuMemFreeHost(memory.as_ptr()),
            }
        };
    }

    fn free_bytes(&self) -> Result<Option<usize>> {
        let _current = self.context.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are valid for the call.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| Some(free))
    }

    fn check_array(&self, start: *const u8, bytes: usize) -> Result<()> {
        /// Memory type, device ordinal, and the start and size of the allocation.
        const ATTRIBUTES: [u32; 4] = [2, 9, 11, 12];
        const DEVICE_MEMORY: u32 = 2;

        let _current = self.context.enter()?;
        let (mut kind, mut ordinal, mut base, mut size) = (0_u32, -1_i32, 0_usize, 0_usize);
        let values: [*mut c_void; 4] = [
            (&raw mut kind).cast(),
            (&raw mut ordinal).cast(),
            (&raw mut base).cast(),
            (&raw mut size).cast(),
        ];
        // SAFETY: each value has the type of its attribute, and any address may be asked about.
        unsafe { call!(cuPointerGetAttributes(4, ATTRIBUTES.as_ptr(), values.as_ptr(), start)) }?;
        let fault = if kind != DEVICE_MEMORY {
            "is not to GPU memory"
        } else if ordinal != self.context.ordinal {
            "is to the memory of another GPU"
        } else if !start.addr().is_multiple_of(16) {
            "is not aligned to 16 bytes"
        } else if bytes > (base + size).saturating_sub(start.addr()) {
            "is to an allocation shorter than the array"
        } else {
            return Ok(());
        };
        Err(Error::InvalidPointer(fault))
    }

    unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the trait's contract.
        unsafe { call!(cuMemsetD8Async(to, 0, bytes, self.stream.raw)) }
    }

    unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the trait's contract.
        unsafe { call!(cuMemcpyAsync(to, from, bytes, self.stream.raw)) }
    }

    #[cfg(feature = "mpi")]
    unsafe fn copy_aside(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the trait's contract.
        unsafe {
            call!(cuMemcpyAsync(to, from, bytes, self.side_stream.raw))?;
            call!(cuStreamSynchronize(self.side_stream.raw))
        }
    }

    unsafe fn upload(&self, from: &[u8], to: *mut u8) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the trait's contract; neither path leaves a copy reading `from`.
        unsafe {
            if from.len() >= staging::PIECE {
                return lend(&self.staging, |staging| staging.upload(from, to, self.stream.raw));
            }
            self.copy(from.as_ptr(), to, from.len())?;
        }
        self.synchronize()
    }

    unsafe fn download(&self, from: *const u8, to: &mut [u8]) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the trait's contract; neither path leaves a copy writing `to`.
        unsafe {
            if to.len() >= staging::PIECE {
                return lend(&self.staging, |staging| staging.download(from, to, self.stream.raw));
            }
            self.copy(from, to.as_mut_ptr(), to.len())?;
        }
        self.synchronize()
    }

    unsafe fn launch(&self, job: &Job<'_>) -> Result<()> {
        let _current = self.context.enter()?;
        let function = lock(&self.modules).function(&self.context, job.name)?;
        let (blocks, threads) = (job.blocks, job.threads);
        // SAFETY: the trait's contract; the entry takes exactly this one parameter.
        unsafe {
            call!(cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                0,
                self.stream.raw,
                &job.parameter,
                ptr::null()
            ))
        }
    }

    fn synchronize(&self) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the stream outlives us.
        unsafe { call!(cuStreamSynchronize(self.stream.raw)) }
    }

    fn time(&self, work: &mut dyn FnMut()) -> Result<Duration> {
        let _current = self.context.enter()?;
        let (start, end) = (Event::new()?, Event::new()?);
        // SAFETY: the stream outlives us.
        unsafe { start.record(self.stream.raw) }?;
        work();
        // SAFETY: as above.
        unsafe { end.record(self.stream.raw) }?;
        Ok(Duration::from_secs_f64(end.seconds_since(&start)?))
    }
}
