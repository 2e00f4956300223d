//! A reference to a GPU's primary context, which the CUDA runtime and the caller share with us.

use std::{marker::PhantomData, ptr};

use cust::sys::{
    CUcontext,
    CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
    },
    CUresult,
};
use twisted_clover_threads::Process;

use super::driver::{call, text_in};
use crate::base::error::{Error, Result};

/// The oldest driver, as 1000 major + 10 minor, with every call that we make.
const OLDEST_DRIVER: i32 = 11_040;
/// The compute capability that the PTX is written for.
const OLDEST_GPU: (i32, i32) = (7, 5);

pub(super) struct Context {
    raw: CUcontext,
    owner: Process,
    pub(super) ordinal: i32,
    pub(super) name: String,
    pub(super) uuid: [u8; 16],
    /// The GPU and the driver, for errors that may be down to them.
    pub(super) versions: String,
}

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

/// The number of GPUs, of which the toolkit's stub for the driver has none.
pub(crate) fn count() -> Result<u32> {
    const STUB: i32 = CUresult::CUDA_ERROR_STUB_LIBRARY as i32;

    match count_by_driver() {
        Err(Error::Driver { code: STUB, .. }) => Ok(0),
        other => other,
    }
}

/// Fails under the stub, so that whoever opens a GPU learns why there is none.
fn count_by_driver() -> Result<u32> {
    const NO_DEVICE: i32 = CUresult::CUDA_ERROR_NO_DEVICE as i32;

    let mut count = 0;
    // SAFETY: the pointer is valid for the call.
    match unsafe { call!(cuInit(0)).and_then(|()| call!(cuDeviceGetCount(&mut count))) } {
        Err(Error::Driver { code: NO_DEVICE, .. }) => Ok(0),
        other => other.map(|()| count as u32),
    }
}

impl Context {
    /// Unlike cust's `Context::new`, this leaves the thread's current context alone.
    pub(super) fn retain(ordinal: u32) -> Result<Self> {
        let count = count_by_driver()?;
        if ordinal >= count {
            return Err(Error::NoSuchGpu { ordinal, count });
        }
        let [mut device, mut major, mut minor, mut driver] = [0; 4];
        let mut name = [0_u8; 128];
        let mut uuid = [0_u8; 16];
        // SAFETY: the pointers are valid for the calls, and the arrays have the lengths that they need.
        unsafe {
            call!(cuDeviceGet(&mut device, ordinal as i32))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
            call!(cuDeviceGetUuid_v2(uuid.as_mut_ptr().cast(), device))?;
            call!(cuDeviceGetAttribute(&mut major, MAJOR, device))?;
            call!(cuDeviceGetAttribute(&mut minor, MINOR, device))?;
            call!(cuDriverGetVersion(&mut driver))?;
        }
        let name = text_in(&name);
        let versions = format!(
            "{name} has compute capability {major}.{minor} and a CUDA {}.{} driver",
            driver / 1000,
            driver % 1000 / 10
        );
        if driver < OLDEST_DRIVER || (major, minor) < OLDEST_GPU {
            let detail = format!("{versions}; at least 7.5 and 11.4 are needed");
            return Err(Error::Driver { operation: "cuDriverGetVersion", code: 0, detail });
        }
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is valid for the call; `drop` releases the reference.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut raw, device)) }?;
        Ok(Self { raw, owner: Process::default(), ordinal: device, name, uuid, versions })
    }

    pub(super) fn is(&self, other: CUcontext) -> bool {
        self.raw == other
    }

    /// Whether the context came through a fork. The driver must then not be called, even to free something.
    pub(super) fn is_inherited(&self) -> bool {
        self.owner.is_ancestor()
    }

    /// Makes this context current until the guard is dropped.
    pub(super) fn enter(&self) -> Result<Current> {
        if self.is_inherited() {
            return Err(Error::Unsupported("using a parent's GPU in a forked child"));
        }
        // SAFETY: we hold a reference to the context.
        unsafe { call!(cuCtxPushCurrent_v2(self.raw)) }?;
        Ok(Current(PhantomData))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.is_inherited() {
            return;
        }
        // SAFETY: this is the reference that `retain` took.
        let _ = unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.ordinal)) };
    }
}

/// Proof that our context is current on this thread; it restores the caller's when dropped.
pub(super) struct Current(PhantomData<CUcontext>);

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: this undoes the push in `enter`.
        let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) };
    }
}
