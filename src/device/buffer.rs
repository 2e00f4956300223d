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
