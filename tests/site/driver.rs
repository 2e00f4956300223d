//! The few CUDA driver calls that a caller with its own GPU memory makes.

use std::{ffi::c_void, ptr};

type Handle = *mut c_void;

unsafe extern "C" {
    safe fn cuInit(flags: u32) -> i32;
    safe fn cuDevicePrimaryCtxRetain(context: &mut Handle, device: i32) -> i32;
    fn cuDevicePrimaryCtxRelease_v2(device: i32) -> i32;
    safe fn cuCtxCreate_v2(context: &mut Handle, flags: u32, device: i32) -> i32;
    fn cuCtxDestroy_v2(context: Handle) -> i32;
    fn cuCtxPushCurrent_v2(context: Handle) -> i32;
    safe fn cuCtxPopCurrent_v2(context: &mut Handle) -> i32;
    safe fn cuCtxGetCurrent(context: &mut Handle) -> i32;
    safe fn cuStreamCreate(stream: &mut Handle, flags: u32) -> i32;
    fn cuStreamDestroy_v2(stream: Handle) -> i32;
    safe fn cuMemAlloc_v2(memory: &mut *mut u8, bytes: usize) -> i32;
    fn cuMemFree_v2(memory: *mut u8) -> i32;
    fn cuMemcpyHtoD_v2(to: *mut u8, from: *const u8, bytes: usize) -> i32;
    fn cuMemcpyDtoH_v2(to: *mut u8, from: *const u8, bytes: usize) -> i32;
    safe fn cuCtxSynchronize() -> i32;
}

#[track_caller]
fn check(code: i32) {
    assert_eq!(code, 0, "a driver call failed");
}

/// The handle that `call` writes.
#[track_caller]
fn made(call: impl FnOnce(&mut Handle) -> i32) -> Handle {
    check(cuInit(0));
    let mut handle = ptr::null_mut();
    check(call(&mut handle));
    handle
}

/// The GPU that `TWISTED_CLOVER_DEVICE` names, or else the first.
pub(crate) fn ordinal() -> i32 {
    let name = std::env::var("TWISTED_CLOVER_DEVICE").unwrap_or_default();
    name.strip_prefix("cuda:").map_or(0, |number| number.parse().unwrap())
}

pub(crate) fn current_context() -> Handle {
    made(|context| cuCtxGetCurrent(context))
}

/// Runs `work` with a new context current, which is not the primary one.
pub(crate) fn in_own_context(work: impl FnOnce()) {
    let context = made(|context| cuCtxCreate_v2(context, 0, ordinal()));
    work();
    // SAFETY: we made the context, and have done with it.
    check(unsafe { cuCtxDestroy_v2(context) });
}

/// A reference to the primary context.
pub(crate) struct Primary(Handle);

impl Primary {
    pub(crate) fn retain() -> Self {
        Self(made(|context| cuDevicePrimaryCtxRetain(context, ordinal())))
    }

    fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        // SAFETY: we hold a reference to the context.
        check(unsafe { cuCtxPushCurrent_v2(self.0) });
        let result = work();
        made(|context| cuCtxPopCurrent_v2(context));
        result
    }

    /// Runs `work` with a new stream that is not ordered with the default one.
    pub(crate) fn with_stream(&self, work: impl FnOnce(Handle)) {
        const NON_BLOCKING: u32 = 1;
        let stream = self.enter(|| made(|stream| cuStreamCreate(stream, NON_BLOCKING)));
        work(stream);
        // SAFETY: we made the stream, and have done with it.
        check(self.enter(|| unsafe { cuStreamDestroy_v2(stream) }));
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `retain` took.
        unsafe { cuDevicePrimaryCtxRelease_v2(ordinal()) };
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
        let (context, mut start) = (Primary::retain(), ptr::null_mut());
        context.enter(|| {
            check(cuMemAlloc_v2(&mut start, values.len()));
            // SAFETY: both sides are this long.
            check(unsafe { cuMemcpyHtoD_v2(start, values.as_ptr(), values.len()) });
            // A copy from pageable memory may return before it has arrived.
            check(cuCtxSynchronize());
        });
        Self { start, bytes: values.len(), context }
    }

    pub(crate) fn read(&self, values: &mut [u8]) {
        assert_eq!(values.len(), self.bytes);
        let to = values.as_mut_ptr();
        // SAFETY: both sides are this long.
        check(self.context.enter(|| unsafe { cuMemcpyDtoH_v2(to, self.start, self.bytes) }));
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: we own the memory, and no work on it is left after the wait.
        self.context.enter(|| unsafe { (cuCtxSynchronize(), cuMemFree_v2(self.start)) });
    }
}
