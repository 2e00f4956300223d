//! Device and pinned memory: ours, and what the driver knows of a caller's. The context must be
//! current for each function.

use std::{
    ffi::c_void,
    ptr::{self, NonNull},
};

use cust::sys::{CUdeviceptr, CUmemorytype, CUpointer_attribute, CUresult};

use super::{context::Context, driver::call};
use crate::{
    base::error::{Error, Result},
    device::backend::MemoryKind,
};

/// Uninitialised memory.
pub(super) fn allocate(kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
    const OUT_OF_MEMORY: i32 = CUresult::CUDA_ERROR_OUT_OF_MEMORY as i32;

    // An empty allocation would have no address.
    let length = bytes.max(1);
    let (mut on_device, mut on_host) = (0, ptr::null_mut());
    // SAFETY: the pointer is valid for the call.
    let start = unsafe {
        match kind {
            MemoryKind::Device => {
                call!(cuMemAlloc_v2(&mut on_device, length)).map(|()| on_device as *mut u8)
            }
            MemoryKind::Host => {
                call!(cuMemAllocHost_v2(&mut on_host, length)).map(|()| on_host.cast())
            }
        }
    };
    match start {
        Err(Error::Driver { code: OUT_OF_MEMORY, .. }) => Err(Error::OutOfMemory { bytes }),
        other => NonNull::new(other?).ok_or(Error::OutOfMemory { bytes }),
    }
}

/// `start` must be what [`allocate`] gave for this kind, with no work on it left.
pub(super) unsafe fn free(kind: MemoryKind, start: NonNull<u8>) {
    // SAFETY: the caller gives up the allocation.
    let _ = unsafe {
        match kind {
            MemoryKind::Device => call!(cuMemFree_v2(start.as_ptr() as CUdeviceptr)),
            MemoryKind::Host => call!(cuMemFreeHost(start.as_ptr().cast())),
        }
    };
}

pub(super) fn free_bytes() -> Result<usize> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: the pointers are valid for the call.
    unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }?;
    Ok(free)
}

/// What the driver knows of an address. It leaves the defaults for ordinary host memory.
#[derive(Clone, Copy, Default)]
struct Attributes {
    memory_type: u32,
    is_managed: u32,
    ordinal: i32,
    allocation_start: usize,
    allocation_bytes: usize,
}

impl Attributes {
    fn of(address: *const u8) -> Result<Self> {
        let mut found = Self::default();
        let mut attributes = [
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let mut values: [*mut c_void; 5] = [
            (&raw mut found.memory_type).cast(),
            (&raw mut found.is_managed).cast(),
            (&raw mut found.ordinal).cast(),
            (&raw mut found.allocation_start).cast(),
            (&raw mut found.allocation_bytes).cast(),
        ];
        // SAFETY: each value has the type of its attribute, and any address may be asked about.
        unsafe {
            call!(cuPointerGetAttributes(
                attributes.len() as u32,
                attributes.as_mut_ptr(),
                values.as_mut_ptr(),
                address as CUdeviceptr
            ))
        }?;
        Ok(found)
    }

    /// The one GPU that can reach it, if the host cannot. Managed memory moves to whoever uses it.
    fn owner(self) -> Option<i32> {
        let is_on_gpu = self.memory_type == CUmemorytype::CU_MEMORYTYPE_DEVICE as u32;
        (is_on_gpu && self.is_managed == 0).then_some(self.ordinal)
    }

    /// What keeps the GPU `ordinal` from working on these bytes.
    fn fault_for_gpu(self, ordinal: i32, start: usize, bytes: usize) -> Option<&'static str> {
        Some(if self.owner().is_none() && self.is_managed == 0 {
            "is not to GPU memory"
        } else if self.owner().is_some_and(|owner| owner != ordinal) {
            "is to the memory of another GPU"
        } else if !start.is_multiple_of(16) {
            "is not aligned to 16 bytes"
        } else if bytes > (self.allocation_start + self.allocation_bytes).saturating_sub(start) {
            "is to an allocation shorter than the array"
        } else {
            return None;
        })
    }
}

/// Fails unless a caller's array is aligned, and lies within one allocation that this GPU reaches.
pub(super) fn check_array(context: &Context, start: *const u8, bytes: usize) -> Result<()> {
    let fault = Attributes::of(start)?.fault_for_gpu(context.ordinal, start.addr(), bytes);
    fault.map_or(Ok(()), |fault| Err(Error::InvalidPointer(fault)))
}

pub(super) fn check_host_address(address: *const u8) -> Result<()> {
    match Attributes::of(address)?.owner() {
        Some(_) => Err(Error::InvalidPointer("is to GPU memory, where the host's is needed")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A machine with one GPU cannot make these.
    #[test]
    fn another_gpus_memory_serves_neither_side_unless_it_is_managed() {
        let theirs = Attributes {
            memory_type: CUmemorytype::CU_MEMORYTYPE_DEVICE as u32,
            is_managed: 0,
            ordinal: 1,
            allocation_start: 256,
            allocation_bytes: 64,
        };
        let verdicts = |it: Attributes| (it.owner(), it.fault_for_gpu(0, 256, 64));
        assert_eq!(verdicts(theirs), (Some(1), Some("is to the memory of another GPU")));
        assert_eq!(verdicts(Attributes { is_managed: 1, ..theirs }), (None, None));
        assert_eq!(verdicts(Attributes::default()), (None, Some("is not to GPU memory")));
    }
}
