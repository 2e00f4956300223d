//! A queue of work on a GPU.

use std::ptr;

use cust::{
    function::Function,
    launch,
    stream::StreamFlags,
    sys::{CUdeviceptr, CUstream},
};

use super::{
    context::Context,
    driver::{call, from_cust},
};
use crate::{
    base::error::{Error, Result},
    device::backend::Job,
};

/// `CU_STREAM_PER_THREAD`, which `cust::sys` lacks.
const PER_THREAD: usize = 2;

/// A stream, whose context must be current while it is made, used or dropped.
pub(super) enum Stream {
    Own(cust::stream::Stream),
    /// cust's type cannot borrow a stream.
    Callers(CUstream),
    /// Ours too, with a flag that cust would drop silently.
    NonBlocking(CUstream),
}

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    /// A new stream that takes turns with the legacy default one, where a caller's work often is.
    pub(super) fn own() -> Result<Self> {
        let stream = cust::stream::Stream::new(StreamFlags::DEFAULT, None);
        stream.map(Self::Own).map_err(from_cust("cuStreamCreateWithPriority"))
    }

    /// A new stream that waits for no other, and whose blocks start before those of any other.
    pub(super) fn urgent() -> Result<Self> {
        let flags = cust::sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        let (mut lowest, mut highest) = (0, 0);
        let mut handle = ptr::null_mut();
        // SAFETY: the pointers are valid for the calls.
        unsafe {
            call!(cuCtxGetStreamPriorityRange(&mut lowest, &mut highest))?;
            call!(cuStreamCreateWithPriority(&mut handle, flags, highest))?;
        }
        Ok(Self::NonBlocking(handle))
    }

    /// `handle` must be a stream, and outlive the result.
    pub(super) unsafe fn borrowed(context: &Context, handle: CUstream) -> Result<Self> {
        if handle.addr() == PER_THREAD {
            return Err(Error::InvalidPointer(
                "is the per-thread stream, which is no single queue",
            ));
        }
        let mut owner = ptr::null_mut();
        // SAFETY: the caller vouches for the stream.
        unsafe { call!(cuStreamGetCtx(handle, &mut owner)) }?;
        if !context.is(owner) {
            return Err(Error::InvalidPointer("is no stream of this GPU's primary context"));
        }
        Ok(Self::Callers(handle))
    }

    pub(super) fn handle(&self) -> CUstream {
        match self {
            Self::Own(stream) => stream.as_inner(),
            Self::Callers(handle) => *handle,
            Self::NonBlocking(handle) => *handle,
        }
    }

    /// The memory must be this long, and stay so until the stream has passed this point.
    pub(super) unsafe fn fill(&self, to: *mut u8, bytes: usize, value: u8) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        unsafe { call!(cuMemsetD8Async(to as CUdeviceptr, value, bytes, self.handle())) }
    }

    /// As [`Self::fill`] for both sides, each of which may be the host's or the device's.
    pub(super) unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        // An empty slice has an address that the driver need not know.
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the memory.
        unsafe {
            call!(cuMemcpyAsync(to as CUdeviceptr, from as CUdeviceptr, bytes, self.handle()))
        }
    }

    /// `function` must be the job's entry, and the launch contract applies.
    pub(super) unsafe fn launch(&self, function: &Function<'_>, job: &Job<'_>) -> Result<()> {
        if let Self::Own(stream) = self {
            // `launch!` passes on only the address of its argument, and the driver reads as much
            // there as the entry takes. So an empty array can stand for any parameter.
            let parameter = job.parameter.expose_provenance() as *const [u8; 0];
            // SAFETY: the entry takes exactly this one parameter.
            return unsafe {
                launch!(function<<<job.blocks, job.threads, 0, stream>>>(*parameter))
            }
            .map_err(from_cust("cuLaunchKernel"));
        }
        let mut parameters = [job.parameter.cast_mut()];
        // SAFETY: the entry takes exactly this one parameter, which the driver only reads.
        unsafe {
            call!(cuLaunchKernel(
                function.to_raw(),
                job.blocks,
                1,
                1,
                job.threads,
                1,
                1,
                0,
                self.handle(),
                parameters.as_mut_ptr(),
                ptr::null_mut()
            ))
        }
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream outlives us.
        unsafe { call!(cuStreamSynchronize(self.handle())) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Self::NonBlocking(handle) = *self {
            // SAFETY: we made the stream.
            let _ = unsafe { call!(cuStreamDestroy_v2(handle)) };
        }
    }
}
