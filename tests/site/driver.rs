//! The few CUDA driver calls that a caller with its own GPU memory makes.

use std::{ffi::c_void, ptr, thread, time::Duration};

use cust::sys::{self, CUcontext, CUdeviceptr, CUresult, CUstream, CUstream_flags};

#[track_caller]
fn check(result: CUresult) {
    let code = result as i32;
    assert_eq!(code, 0, "a driver call failed");
}

/// The handle that `call` writes.
#[track_caller]
fn made<T>(call: impl FnOnce(&mut *mut T) -> CUresult) -> *mut T {
    cust::init(cust::CudaFlags::empty()).unwrap();
    let mut handle = ptr::null_mut();
    check(call(&mut handle));
    handle
}

/// The GPU that `TWISTED_CLOVER_DEVICE` names, or else the first.
pub(crate) fn ordinal() -> i32 {
    let name = std::env::var("TWISTED_CLOVER_DEVICE").unwrap_or_default();
    name.strip_prefix("cuda:").map_or(0, |number| number.parse().unwrap())
}

pub(crate) fn current_context() -> CUcontext {
    // SAFETY: the pointer is valid for the call.
    made(|context| unsafe { sys::cuCtxGetCurrent(context) })
}

/// Runs `work` with a new context current, which is not the primary one.
pub(crate) fn in_own_context(work: impl FnOnce()) {
    // SAFETY: the pointer is valid for the call.
    let context = made(|context| unsafe { sys::cuCtxCreate_v2(context, 0, ordinal()) });
    work();
    // SAFETY: we made the context, and have done with it.
    check(unsafe { sys::cuCtxDestroy_v2(context) });
}

/// A reference to the primary context.
struct Primary(CUcontext);

impl Primary {
    fn retain() -> Self {
        // SAFETY: the pointer is valid for the call.
        Self(made(|context| unsafe { sys::cuDevicePrimaryCtxRetain(context, ordinal()) }))
    }

    fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        // SAFETY: we hold a reference to the context.
        check(unsafe { sys::cuCtxPushCurrent_v2(self.0) });
        let result = work();
        // SAFETY: this undoes the push.
        made(|context| unsafe { sys::cuCtxPopCurrent_v2(context) });
        result
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `retain` took.
        unsafe { sys::cuDevicePrimaryCtxRelease_v2(ordinal()) };
    }
}

/// A stream in the primary context that is ordered with no other, not even the default one.
pub(crate) struct Stream {
    pub(crate) raw: CUstream,
    context: Primary,
}

impl Stream {
    pub(crate) fn non_blocking() -> Self {
        let context = Primary::retain();
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the pointer is valid for the call.
        let raw = context.enter(|| made(|stream| unsafe { sys::cuStreamCreate(stream, flags) }));
        Self { raw, context }
    }

    /// Queues a pause, long enough for work on any other stream to overtake what follows it.
    pub(crate) fn queue_pause(&self) {
        extern "C" fn pause(_: *mut c_void) {
            thread::sleep(Duration::from_millis(500));
        }
        // SAFETY: we own the stream, and the function makes no driver call.
        let queue = || unsafe { sys::cuLaunchHostFunc(self.raw, Some(pause), ptr::null_mut()) };
        check(self.context.enter(queue));
    }

    pub(crate) fn queue_copy(&self, from: &Allocation, to: &Allocation) {
        assert_eq!(from.bytes, to.bytes);
        // SAFETY: both sides are this long, and are freed only after a wait.
        check(self.context.enter(|| unsafe {
            sys::cuMemcpyDtoDAsync_v2(to.address(), from.address(), to.bytes, self.raw)
        }));
    }

    /// Waits for this stream alone.
    pub(crate) fn synchronize(&self) {
        // SAFETY: we own the stream.
        check(self.context.enter(|| unsafe { sys::cuStreamSynchronize(self.raw) }));
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: we made the stream, and have done with it.
        check(self.context.enter(|| unsafe { sys::cuStreamDestroy_v2(self.raw) }));
    }
}

/// GPU memory in the primary context.
pub(crate) struct Allocation {
    pub(crate) start: *mut u8,
    bytes: usize,
    context: Primary,
}

impl Allocation {
    pub(crate) fn holding(values: &[u8]) -> Self {
        // SAFETY: the pointer is valid for the call.
        Self::new(values, |address| unsafe { sys::cuMemAlloc_v2(address, values.len()) })
    }

    /// The same in managed memory.
    pub(crate) fn managed(values: &[u8]) -> Self {
        let flags = sys::CUmemAttach_flags_enum::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: the pointer is valid for the call.
        Self::new(values, |address| unsafe { sys::cuMemAllocManaged(address, values.len(), flags) })
    }

    fn new(values: &[u8], allocate: impl FnOnce(&mut CUdeviceptr) -> CUresult) -> Self {
        let context = Primary::retain();
        let mut address = 0;
        // SAFETY: both sides of the copy are this long.
        context.enter(|| unsafe {
            check(allocate(&mut address));
            check(sys::cuMemcpyHtoD_v2(address, values.as_ptr().cast(), values.len()));
            // A copy from pageable memory may return before it has arrived.
            check(sys::cuCtxSynchronize());
        });
        Self { start: address as *mut u8, bytes: values.len(), context }
    }

    fn address(&self) -> CUdeviceptr {
        self.start as CUdeviceptr
    }

    pub(crate) fn read(&self, values: &mut [u8]) {
        assert_eq!(values.len(), self.bytes);
        let to = values.as_mut_ptr().cast();
        // SAFETY: both sides are this long.
        let copy = || unsafe { sys::cuMemcpyDtoH_v2(to, self.address(), self.bytes) };
        check(self.context.enter(copy));
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: we own the memory, and no work on it is left after the wait.
        self.context.enter(|| unsafe {
            sys::cuCtxSynchronize();
            sys::cuMemFree_v2(self.address());
        });
    }
}
