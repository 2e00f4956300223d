//! The queue of a GPU's work: cust's stream, unless the caller brings one.

use cust::{
    function::Function,
    launch,
    memory::{AsyncCopyDestination, DevicePointer, DeviceSlice},
    stream::StreamFlags,
    sys::{CUdeviceptr, CUstream},
};

use super::{driver::from_cust, raw_stream::RawStream};
use crate::{base::error::Result, device::backend::Job};

/// Its context must be current while it is made, used or dropped.
///
/// The `unsafe` methods only queue their work. Their pointers must be to device memory of the
/// length that is used, and all memory must stay until the stream has done with it.
pub(super) enum Stream {
    Own(cust::stream::Stream),
    Callers(RawStream),
}

/// A view that owns nothing. The memory must be the device's, and this long.
unsafe fn device_slice(start: *const u8, bytes: usize) -> DeviceSlice<u8> {
    // SAFETY: the caller vouches for the memory.
    unsafe { DeviceSlice::from_raw_parts(DevicePointer::from_raw(start as CUdeviceptr), bytes) }
}

impl Stream {
    /// A new stream that takes turns with the legacy default one, where a caller's work often is.
    pub(super) fn own() -> Result<Self> {
        let stream = cust::stream::Stream::new(StreamFlags::DEFAULT, None)
            .map_err(from_cust("cuStreamCreateWithPriority"))?;
        Ok(Self::Own(stream))
    }

    pub(super) fn handle(&self) -> CUstream {
        match self {
            Self::Own(stream) => stream.as_inner(),
            Self::Callers(stream) => stream.handle(),
        }
    }

    /// Pinned host memory will do too.
    pub(super) unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<()> {
        match self {
            // SAFETY: the caller vouches for the memory.
            Self::Own(stream) => unsafe { device_slice(to, bytes).set_8_async(0, stream) }
                .map_err(from_cust("cuMemsetD8Async")),
            // SAFETY: as above.
            Self::Callers(stream) => unsafe { stream.zero(to, bytes) },
        }
    }

    pub(super) unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        match self {
            // SAFETY: the caller vouches for the memory.
            Self::Own(stream) => unsafe {
                device_slice(to, bytes).async_copy_from(&device_slice(from, bytes), stream)
            }
            .map_err(from_cust("cuMemcpyDtoDAsync")),
            // SAFETY: as above.
            Self::Callers(stream) => unsafe { stream.copy(from, to, bytes) },
        }
    }

    pub(super) unsafe fn upload(&self, from: &[u8], to: *mut u8) -> Result<()> {
        let bytes = from.len();
        match self {
            // SAFETY: the caller vouches for the memory.
            Self::Own(stream) => unsafe { device_slice(to, bytes).async_copy_from(from, stream) }
                .map_err(from_cust("cuMemcpyHtoDAsync")),
            // SAFETY: as above.
            Self::Callers(stream) => unsafe { stream.copy(from.as_ptr(), to, bytes) },
        }
    }

    pub(super) unsafe fn download(&self, from: *const u8, to: &mut [u8]) -> Result<()> {
        let bytes = to.len();
        match self {
            // SAFETY: the caller vouches for the memory.
            Self::Own(stream) => unsafe { device_slice(from, bytes).async_copy_to(to, stream) }
                .map_err(from_cust("cuMemcpyDtoHAsync")),
            // SAFETY: as above.
            Self::Callers(stream) => unsafe { stream.copy(from, to.as_mut_ptr(), bytes) },
        }
    }

    /// `function` must be the job's entry, and the launch contract applies.
    pub(super) unsafe fn launch(&self, function: &Function<'_>, job: &Job<'_>) -> Result<()> {
        match self {
            Self::Own(stream) => {
                // `launch!` passes on only the address of its argument, and the driver reads as
                // much there as the entry takes. So an empty array can stand for any parameter.
                let parameter = job.parameter.expose_provenance() as *const [u8; 0];
                // SAFETY: the entry takes exactly this one parameter.
                unsafe { launch!(function<<<job.blocks, job.threads, 0, stream>>>(*parameter)) }
                    .map_err(from_cust("cuLaunchKernel"))
            }
            // SAFETY: the caller's contract.
            Self::Callers(stream) => unsafe { stream.launch(function, job) },
        }
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        match self {
            Self::Own(stream) => stream.synchronize().map_err(from_cust("cuStreamSynchronize")),
            Self::Callers(stream) => stream.synchronize(),
        }
    }
}
