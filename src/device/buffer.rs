//! Owned device memory.

use std::{ptr::NonNull, sync::Arc};

use bytemuck::Pod;

use crate::{
    base::error::{Error, Result},
    device::{
        backend::{MemoryKind, QueueKind},
        handle::Device,
        memory::Memory,
    },
};

/// An allocation on a device. Kernels write it through raw pointers, so it is for the types above
/// it to keep writers apart.
pub(crate) struct Buffer {
    start: NonNull<u8>,
    bytes: usize,
    kind: MemoryKind,
    memory: Arc<Memory>,
}

// SAFETY: the allocation belongs to no thread.
unsafe impl Send for Buffer {}
// SAFETY: the public types write only through exclusive references or under a lock.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub(crate) fn zeroed(device: &Device, bytes: usize) -> Result<Self> {
        Self::zeroed_in(MemoryKind::Device, device, bytes)
    }

    pub(crate) fn zeroed_in(kind: MemoryKind, device: &Device, bytes: usize) -> Result<Self> {
        // SAFETY: it is zeroed at once.
        let buffer = unsafe { Self::unfilled(kind, device, bytes) }?;
        buffer.set_zero()?;
        Ok(buffer)
    }

    /// No byte may be read before it is written.
    pub(crate) unsafe fn unfilled(kind: MemoryKind, device: &Device, bytes: usize) -> Result<Self> {
        let start = device.memory.allocate(kind, bytes)?;
        Ok(Self { start, bytes, kind, memory: Arc::clone(&device.memory) })
    }

    pub(crate) fn holding<T: Pod>(device: &Device, values: &[T]) -> Result<Self> {
        let buffer = Self::zeroed(device, size_of_val(values))?;
        buffer.write(values)?;
        Ok(buffer)
    }

    /// The buffer in `slot`, replaced first by `allocate` if it is missing or too small.
    pub(crate) fn at_least(
        slot: &mut Option<Self>,
        bytes: usize,
        allocate: impl FnOnce() -> Result<Self>,
    ) -> Result<&Self> {
        let buffer = match slot.take().filter(|buffer| buffer.bytes >= bytes) {
            Some(buffer) => buffer,
            None => allocate()?,
        };
        Ok(slot.insert(buffer))
    }

    pub(crate) fn start<T>(&self) -> *mut T {
        self.start.as_ptr().cast()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn set_zero(&self) -> Result<()> {
        // SAFETY: the buffer is this long.
        unsafe { self.memory.backend().fill(QueueKind::Main, self.start(), self.bytes, 0) }
    }

    /// Overwrites the start of the buffer.
    pub(crate) fn write<T: Pod>(&self, values: &[T]) -> Result<()> {
        self.check_holds(size_of_val(values))?;
        self.memory.note_wait();
        // SAFETY: the buffer is long enough.
        unsafe { self.memory.backend().upload(bytemuck::cast_slice(values), self.start()) }
    }

    /// Reads the start of the buffer.
    pub(crate) fn read<T: Pod>(&self, values: &mut [T]) -> Result<()> {
        self.check_holds(size_of_val(values))?;
        if self.kind == MemoryKind::Host {
            self.memory.synchronize(QueueKind::Main)?;
            // SAFETY: the buffer is long enough, aligned, and no longer written.
            values
                .copy_from_slice(unsafe { std::slice::from_raw_parts(self.start(), values.len()) });
            return Ok(());
        }
        self.memory.note_wait();
        // SAFETY: the buffer is long enough.
        unsafe { self.memory.backend().download(self.start(), bytemuck::cast_slice_mut(values)) }
    }

    fn check_holds(&self, bytes: usize) -> Result<()> {
        if bytes <= self.bytes {
            Ok(())
        } else {
            Err(Error::WrongLength { expected: bytes, found: self.bytes })
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: we own the allocation.
        unsafe { self.memory.release(self.kind, self.start, self.bytes) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes that the device holds, their peak and its allocations, after a buffer of each size in turn.
    fn after(device: &Device, sizes: &[usize]) -> (usize, usize, u64) {
        sizes.iter().for_each(|&bytes| drop(Buffer::zeroed(device, bytes).unwrap()));
        let usage = device.memory_use();
        (usage.bytes, usage.peak_bytes, usage.allocations)
    }

    #[test]
    fn within_the_peak_only_what_is_in_the_way_is_freed() {
        let device = Device::cpu();
        assert_eq!(after(&device, &[100]), (0, 100, 1));
        let recycling = device.recycle_within_peak();
        assert_eq!(after(&device, &[10, 30, 50, 10, 30, 50]), (90, 100, 4));
        assert_eq!(after(&device, &[35, 10, 50]), (95, 100, 5));
        assert_eq!(after(&device, &[200]), (200, 200, 6));
        drop(recycling);
        assert_eq!(after(&device, &[]), (0, 200, 6));
    }

    #[test]
    fn the_wider_limit_holds_for_as_long_as_it_lasts() {
        let device = Device::cpu();
        let (wide, _narrow) = (device.recycle_memory(), device.recycle_within_peak());
        assert_eq!(after(&device, &[10, 20]), (30, 30, 2));
        drop(wide);
        assert_eq!(after(&device, &[10, 15]), (25, 30, 3));
    }

    #[test]
    fn spares_give_way_when_the_memory_runs_out() {
        let device = Device::cpu();
        let _recycling = device.recycle_memory();
        after(&device, &[10]);
        assert!(Buffer::zeroed(&device, usize::MAX / 4).is_err());
        assert_eq!(after(&device, &[]), (0, 10, 1));
    }
}
