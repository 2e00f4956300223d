//! Device and pinned memory: ours, and what the driver knows of a caller's. The context must be
//! current for each function.

use std::{ffi::c_void, mem::ManuallyDrop, ptr::NonNull};

use cust::{
    error::CudaError,
    memory::{DeviceBuffer, DevicePointer, LockedBuffer},
    sys::{CUdeviceptr, CUmemorytype, CUpointer_attribute},
};

use super::{
    context::Context,
    driver::{call, from_cust},
};
use crate::{
    base::error::{Error, Result},
    device::backend::Place,
};

/// One of cust's buffers, taken apart until [`free`] puts it together again.
pub(super) fn allocate(place: Place, bytes: usize) -> Result<NonNull<u8>> {
    // An empty buffer would have no address.
    let length = bytes.max(1);
    let failure = |operation, error| match error {
        CudaError::OutOfMemory => Error::OutOfMemory { bytes },
        _ => from_cust(operation)(error),
    };
    let start = match place {
        Place::Device => {
            // SAFETY: the backend hands it on as uninitialised.
            let buffer = unsafe { DeviceBuffer::<u8>::uninitialized(length) }
                .map_err(|error| failure("cuMemAlloc", error))?;
            ManuallyDrop::new(buffer).as_device_ptr().as_mut_ptr()
        }
        Place::Host => {
            // SAFETY: as above.
            let buffer = unsafe { LockedBuffer::<u8>::uninitialized(length) }
                .map_err(|error| failure("cuMemAllocHost", error))?;
            ManuallyDrop::new(buffer).as_mut_ptr()
        }
    };
    NonNull::new(start).ok_or(Error::OutOfMemory { bytes })
}

/// `start` must be what [`allocate`] gave for this place and size, with no work on it left.
pub(super) unsafe fn free(place: Place, start: NonNull<u8>, bytes: usize) {
    let length = bytes.max(1);
    match place {
        Place::Device => {
            let start = DevicePointer::<u8>::from_raw(start.as_ptr() as CUdeviceptr);
            // SAFETY: these are the parts of a buffer that nothing else owns.
            drop(unsafe { DeviceBuffer::from_raw_parts(start, length) });
        }
        // SAFETY: as above.
        Place::Host => drop(unsafe { LockedBuffer::from_raw_parts(start.as_ptr(), length) }),
    }
}

/// Fails unless a caller's array is aligned, and lies within one allocation on this GPU.
pub(super) fn check_array(context: &Context, start: *const u8, bytes: usize) -> Result<()> {
    let mut kind = 0_u32;
    let mut ordinal = -1_i32;
    let mut allocation_start = 0_usize;
    let mut allocation_bytes = 0_usize;
    let mut attributes = [
        CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    ];
    let mut values: [*mut c_void; 4] = [
        (&raw mut kind).cast(),
        (&raw mut ordinal).cast(),
        (&raw mut allocation_start).cast(),
        (&raw mut allocation_bytes).cast(),
    ];
    // SAFETY: each value has the type of its attribute, and any address may be asked about.
    unsafe {
        call!(cuPointerGetAttributes(
            attributes.len() as u32,
            attributes.as_mut_ptr(),
            values.as_mut_ptr(),
            start as CUdeviceptr
        ))
    }?;
    let fault = if kind != CUmemorytype::CU_MEMORYTYPE_DEVICE as u32 {
        "is not to GPU memory"
    } else if ordinal != context.ordinal {
        "is to the memory of another GPU"
    } else if !start.addr().is_multiple_of(16) {
        "is not aligned to 16 bytes"
    } else if bytes > (allocation_start + allocation_bytes).saturating_sub(start.addr()) {
        "is to an allocation shorter than the array"
    } else {
        return Ok(());
    };
    Err(Error::InvalidPointer(fault))
}
