//! The streams that cust's type cannot stand for: a caller's, and one that does not take turns with
//! the legacy default stream.

use std::ptr;

use cust::{
    function::Function,
    sys::{CUdeviceptr, CUstream},
};

use super::{context::Context, driver::call};
use crate::{
    base::error::{Error, Result},
    device::backend::Job,
};

/// `CU_STREAM_PER_THREAD`, which `cust::sys` lacks.
const PER_THREAD: usize = 2;

/// Its context must be current while it is made, used or dropped.
pub(super) struct RawStream {
    handle: CUstream,
    is_ours: bool,
}

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for RawStream {}
// SAFETY: as above.
unsafe impl Sync for RawStream {}

impl RawStream {
    /// A new stream that waits for no other. cust would drop this flag silently.
    #[cfg(feature = "mpi")]
    pub(super) fn non_blocking() -> Result<Self> {
        let flags = cust::sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        let mut handle = ptr::null_mut();
        // SAFETY: the pointer is valid for the call.
        unsafe { call!(cuStreamCreate(&mut handle, flags)) }?;
        Ok(Self { handle, is_ours: true })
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
        Ok(Self { handle, is_ours: false })
    }

    pub(super) fn handle(&self) -> CUstream {
        self.handle
    }

    /// The memory must be this long, and stay so until the stream has passed this point.
    pub(super) unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        unsafe { call!(cuMemsetD8Async(to as CUdeviceptr, 0, bytes, self.handle)) }
    }

    /// As [`Self::zero`] for both sides, each of which may be the host's or the device's.
    pub(super) unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        unsafe { call!(cuMemcpyAsync(to as CUdeviceptr, from as CUdeviceptr, bytes, self.handle)) }
    }

    /// `function` must be the job's entry, and the launch contract applies.
    pub(super) unsafe fn launch(&self, function: &Function<'_>, job: &Job<'_>) -> Result<()> {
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
                self.handle,
                parameters.as_mut_ptr(),
                ptr::null_mut()
            ))
        }
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream outlives us.
        unsafe { call!(cuStreamSynchronize(self.handle)) }
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        if self.is_ours {
            // SAFETY: we made the stream.
            let _ = unsafe { call!(cuStreamDestroy_v2(self.handle)) };
        }
    }
}
