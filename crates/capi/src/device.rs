//! Devices.

use std::ffi::{CString, c_char, c_void};

use twisted_clover::{Device, Error};

use crate::{
    handle::{Handle, destroy, shared},
    pointer::{out, text},
    status::{c_text, guard, twc_status},
};

/// The CPU, or one GPU with one stream.
pub struct twc_device {
    pub(crate) device: Device,
    name: CString,
}

impl Handle for twc_device {}

impl twc_device {
    pub(crate) fn new(device: Device) -> Self {
        Self { name: c_text(device.name()), device }
    }
}

/// The number of GPUs: 0 if the library was built without GPU support, or the CUDA toolkit's stub stands
/// in for the driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gpu_count(count: *mut u32) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let count = unsafe { out(count, "count") }?;
        count.put(match Device::gpu_count() {
            Err(Error::CudaNotBuilt) => 0,
            found => found?,
        })
    })
}

/// Opens "cpu", "cuda" or "cuda:N". A GPU gets a stream of its own, which is ordered with the
/// legacy default stream. The CPU uses every core, or RAYON_NUM_THREADS of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_device_open(
    name: *const c_char,
    device: *mut *mut twc_device,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (name, device) = unsafe { (text(name, "name")?, out(device, "device")?) };
        device.put_handle(twc_device::new(name.to_string_lossy().parse()?))
    })
}

/// Opens a GPU that queues all its work on the caller's `cudaStream_t` or `CUstream`; null is the
/// legacy default stream. The stream must belong to the GPU's primary context, and outlive the
/// device and everything made on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_device_open_on_stream(
    ordinal: u32,
    stream: *mut c_void,
    device: *mut *mut twc_device,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let device = unsafe { out(device, "device") }?;
        // SAFETY: the caller vouches for the stream.
        let opened = unsafe { Device::cuda_on_stream(ordinal, stream) }?;
        device.put_handle(twc_device::new(opened))
    })
}

/// The model of the GPU, or the CPU's number of threads. The text lasts as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_device_name(
    device: *const twc_device,
    name: *mut *const c_char,
) -> twc_status {
    // SAFETY: the header's rules.
    guard(|| unsafe { out(name, "name")?.put(shared(device, "device")?.name.as_ptr()) })
}

/// The memory that fields, operators and workspaces now hold on the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_device_bytes_in_use(
    device: *const twc_device,
    bytes: *mut usize,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (device, bytes) = unsafe { (shared(device, "device")?, out(bytes, "bytes")?) };
        bytes.put(device.device.memory_use().bytes)
    })
}

/// Waits for all queued work, and reports any fault in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_device_synchronize(device: *const twc_device) -> twc_status {
    // SAFETY: the header's rules.
    guard(|| Ok(unsafe { shared(device, "device") }?.device.synchronize()?))
}

/// Releases the handle. The device closes once everything made on it is destroyed too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_device_destroy(device: *mut twc_device) {
    // SAFETY: the header's rules.
    unsafe { destroy(device) }
}
