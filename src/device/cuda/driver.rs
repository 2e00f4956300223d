//! The driver calls that cust cannot make for us: on a caller's stream, with a compiler log, or
//! with an error code newer than its enum, which would be undefined behaviour to receive.

use std::ffi::{CStr, c_char, c_void};

pub(super) use cust::sys::{CUcontext, CUevent, CUfunction, CUmodule, CUstream};

use crate::base::error::{Error, Result};

pub(super) const OUT_OF_MEMORY: i32 = 2;
pub(super) const NO_DEVICE: i32 = 100;

// Device addresses are 64-bit integers, and so are passed like the pointers that stand for them.
unsafe extern "C" {
    pub(super) fn cuInit(flags: u32) -> i32;
    pub(super) fn cuDriverGetVersion(version: *mut i32) -> i32;
    fn cuGetErrorString(code: i32, text: *mut *const c_char) -> i32;

    pub(super) fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: i32) -> i32;
    pub(super) fn cuDevicePrimaryCtxRelease_v2(device: i32) -> i32;
    pub(super) fn cuCtxPushCurrent_v2(context: CUcontext) -> i32;
    pub(super) fn cuCtxPopCurrent_v2(context: *mut CUcontext) -> i32;

    pub(super) fn cuStreamCreate(stream: *mut CUstream, flags: u32) -> i32;
    pub(super) fn cuStreamDestroy_v2(stream: CUstream) -> i32;
    pub(super) fn cuStreamGetCtx(stream: CUstream, context: *mut CUcontext) -> i32;
    pub(super) fn cuStreamSynchronize(stream: CUstream) -> i32;

    pub(super) fn cuEventCreate(event: *mut CUevent, flags: u32) -> i32;
    pub(super) fn cuEventDestroy_v2(event: CUevent) -> i32;
    pub(super) fn cuEventRecord(event: CUevent, stream: CUstream) -> i32;
    pub(super) fn cuEventSynchronize(event: CUevent) -> i32;
    pub(super) fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent) -> i32;

    pub(super) fn cuMemAlloc_v2(memory: *mut *mut u8, bytes: usize) -> i32;
    pub(super) fn cuMemFree_v2(memory: *mut u8) -> i32;
    pub(super) fn cuMemAllocHost_v2(memory: *mut *mut u8, bytes: usize) -> i32;
    pub(super) fn cuMemFreeHost(memory: *mut u8) -> i32;
    pub(super) fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> i32;
    pub(super) fn cuMemsetD8Async(to: *mut u8, value: u8, bytes: usize, stream: CUstream) -> i32;
    pub(super) fn cuMemcpyAsync(
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: CUstream,
    ) -> i32;
    pub(super) fn cuPointerGetAttributes(
        count: u32,
        attributes: *const u32,
        values: *const *mut c_void,
        pointer: *const u8,
    ) -> i32;

    pub(super) fn cuModuleLoadDataEx(
        module: *mut CUmodule,
        image: *const c_char,
        count: u32,
        options: *const u32,
        values: *mut usize,
    ) -> i32;
    pub(super) fn cuModuleUnload(module: CUmodule) -> i32;
    pub(super) fn cuModuleGetFunction(
        function: *mut CUfunction,
        module: CUmodule,
        name: *const c_char,
    ) -> i32;
    pub(super) fn cuLaunchKernel(
        function: CUfunction,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        stream: CUstream,
        parameters: *const *const c_void,
        extra: *const *const c_void,
    ) -> i32;
}

/// Calls a driver function, and turns its code into a result.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::device::cuda::driver::check(
            stringify!($function),
            $crate::device::cuda::driver::$function($($argument),*),
        )
    };
}
pub(super) use call;

pub(super) fn check(operation: &'static str, code: i32) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    let mut text = std::ptr::null();
    // SAFETY: on success the driver points `text` at a static C string.
    let detail = unsafe {
        if cuGetErrorString(code, &mut text) == 0 && !text.is_null() {
            CStr::from_ptr(text).to_string_lossy().into_owned()
        } else {
            "the driver does not describe this code; it may be the toolkit's link stub".to_owned()
        }
    };
    Err(Error::Driver { operation, code, detail })
}

/// An error from cust, whose `Display` can panic.
pub(super) fn from_cust(operation: &'static str) -> impl Fn(cust::error::CudaError) -> Error {
    move |error| Error::Driver { operation, code: error as i32, detail: format!("{error:?}") }
}
