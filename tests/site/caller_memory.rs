//! A caller's own memory on a device: the driver's on a GPU, and the host's on the CPU.

use std::ops::Range;

use bytemuck::Pod;
use twisted_clover::{Device, DeviceArray};

#[cfg(feature = "cuda")]
use crate::driver::Allocation;

pub(crate) struct CallerMemory<T> {
    device: Device,
    start: *mut T,
    host: Vec<T>,
    #[cfg(feature = "cuda")]
    gpu: Option<Allocation>,
}

impl<T: Pod> CallerMemory<T> {
    pub(crate) fn new(device: &Device, mut host: Vec<T>) -> Self {
        let start = host.as_mut_ptr();
        #[cfg(feature = "cuda")]
        let gpu = device.is_gpu().then(|| Allocation::holding(bytemuck::cast_slice(&host)));
        #[cfg(feature = "cuda")]
        let start = gpu.as_ref().map_or(start, |gpu| gpu.start.cast());
        Self {
            device: device.clone(),
            start,
            host,
            #[cfg(feature = "cuda")]
            gpu,
        }
    }

    /// Memory whose bits are all set, which as floats is NaN.
    pub(crate) fn unwritten(device: &Device, len: usize) -> Self {
        Self::new(device, unwritten(len))
    }

    pub(crate) fn start(&self) -> *mut T {
        self.start
    }

    pub(crate) fn array(&self) -> DeviceArray<'_, T> {
        self.part(0..self.host.len())
    }

    pub(crate) fn part(&self, range: Range<usize>) -> DeviceArray<'_, T> {
        assert!(range.end <= self.host.len());
        // SAFETY: the range lies within our memory, which is read and freed only after a wait.
        unsafe { DeviceArray::new(&self.device, self.start.add(range.start), range.len()) }.unwrap()
    }

    pub(crate) fn read(&self) -> Vec<T> {
        self.device.synchronize().unwrap();
        #[cfg(feature = "cuda")]
        if let Some(gpu) = &self.gpu {
            let mut values = unwritten(self.host.len());
            gpu.read(bytemuck::cast_slice_mut(&mut values));
            return values;
        }
        self.host.clone()
    }
}

/// Values whose bits are all set.
pub(crate) fn unwritten<T: Pod>(len: usize) -> Vec<T> {
    let mut values = bytemuck::zeroed_vec(len);
    bytemuck::cast_slice_mut(&mut values).fill(u8::MAX);
    values
}
