//! Owned device memory, and the account of it.

use std::{
    ptr::NonNull,
    sync::{Arc, Mutex},
};

use bytemuck::Pod;

use crate::{
    Device, Error, MemoryUse, Result,
    backend::{Backend, Place},
    device::lock,
};

/// A backend, kept alive by every allocation on it.
pub(crate) struct Memory {
    backend: Box<dyn Backend>,
    usage: Mutex<MemoryUse>,
}

impl Memory {
    pub(crate) fn new(backend: impl Backend + 'static) -> Self {
        Self { backend: Box::new(backend), usage: Mutex::default() }
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub(crate) fn usage(&self) -> MemoryUse {
        *lock(&self.usage)
    }
}

/// An allocation on a device. Kernels write it through raw pointers, so it is for the types above
/// it to keep writers apart.
pub(crate) struct Buffer {
    start: NonNull<u8>,
    bytes: usize,
    place: Place,
    memory: Arc<Memory>,
}

// SAFETY: the allocation belongs to no thread.
unsafe impl Send for Buffer {}
// SAFETY: the public types write only through exclusive references or under a lock.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub(crate) fn zeroed(device: &Device, bytes: usize) -> Result<Self> {
        Self::zeroed_in(Place::Device, device, bytes)
    }

    pub(crate) fn zeroed_in(place: Place, device: &Device, bytes: usize) -> Result<Self> {
        // SAFETY: it is zeroed at once, to its length.
        unsafe {
            let buffer = Self::unfilled(place, device, bytes)?;
            device.backend().zero(buffer.start(), bytes).map(|()| buffer)
        }
    }

    /// No byte may be read before it is written.
    pub(crate) unsafe fn unfilled(place: Place, device: &Device, bytes: usize) -> Result<Self> {
        let start = device.backend().allocate(place, bytes)?;
        let mut usage = lock(&device.memory.usage);
        usage.bytes += bytes;
        usage.peak_bytes = usage.peak_bytes.max(usage.bytes);
        usage.allocations += 1;
        Ok(Self { start, bytes, place, memory: Arc::clone(&device.memory) })
    }

    pub(crate) fn holding<T: Pod>(device: &Device, values: &[T]) -> Result<Self> {
        let buffer = Self::zeroed(device, size_of_val(values))?;
        buffer.write(values).map(|()| buffer)
    }

    pub(crate) fn start<T>(&self) -> *mut T {
        self.start.as_ptr().cast()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Overwrites the start of the buffer.
    pub(crate) fn write<T: Pod>(&self, values: &[T]) -> Result<()> {
        self.check_holds(size_of_val(values))?;
        // SAFETY: the buffer is long enough.
        unsafe { self.memory.backend.upload(bytemuck::cast_slice(values), self.start()) }
    }

    /// Reads the start of the buffer.
    pub(crate) fn read<T: Pod>(&self, values: &mut [T]) -> Result<()> {
        self.check_holds(size_of_val(values))?;
        if self.place == Place::Host {
            self.memory.backend.synchronize()?;
            // SAFETY: the buffer is long enough, aligned, and no longer written.
            values
                .copy_from_slice(unsafe { std::slice::from_raw_parts(self.start(), values.len()) });
            return Ok(());
        }
        // SAFETY: the buffer is long enough.
        unsafe { self.memory.backend.download(self.start(), bytemuck::cast_slice_mut(values)) }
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
        lock(&self.memory.usage).bytes -= self.bytes;
        // SAFETY: we own the allocation.
        unsafe { self.memory.backend.free(self.place, self.start, self.bytes) }
    }
}
