//! Copies between pageable host memory and the GPU, through pinned buffers: the host fills or
//! empties one while the bus moves another.

use std::{ptr, slice};

use super::{
    driver::{self, CUstream, call},
    stream::Event,
};
use crate::{base::error::Result, device::backend::parallel_copy};

/// The size of a pinned buffer. The driver's own staging is as good for less.
pub(super) const PIECE: usize = 8 << 20;
const BUFFERS: usize = 3;

struct Pinned {
    memory: *mut u8,
    /// The end of the last copy to or from it.
    idle: Event,
}

// SAFETY: the memory and the event belong to no thread.
unsafe impl Send for Pinned {}

impl Pinned {
    fn new() -> Result<Self> {
        let (mut memory, idle) = (ptr::null_mut(), Event::new()?);
        // SAFETY: the pointer is valid for the call, and then for `PIECE` bytes.
        unsafe {
            call!(cuMemAllocHost_v2(&mut memory, PIECE))?;
            memory.write_bytes(0, PIECE);
        }
        Ok(Self { memory, idle })
    }

    /// Its first `bytes` bytes, once the GPU is done with them.
    fn claim(&mut self, bytes: usize) -> Result<&mut [u8]> {
        self.idle.wait()?;
        // SAFETY: no copy is in flight, and no piece is longer than the buffer.
        Ok(unsafe { slice::from_raw_parts_mut(self.memory, bytes) })
    }

    unsafe fn queue(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: CUstream,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the device memory and the stream.
        unsafe {
            call!(cuMemcpyAsync(to, from, bytes, stream))?;
            self.idle.record(stream)
        }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: we own the memory, and the stream has been drained.
        unsafe { driver::cuMemFreeHost(self.memory) };
    }
}

/// The buffers, made on first use. Their context must be current while they are used or dropped.
#[derive(Default)]
pub(super) struct Staging(Vec<Pinned>);

impl Staging {
    fn buffers(&mut self) -> Result<&mut [Pinned]> {
        while self.0.len() < BUFFERS {
            self.0.push(Pinned::new()?);
        }
        Ok(&mut self.0)
    }

    /// `to` must be device memory as long as `from`, and the stream valid.
    pub(super) unsafe fn upload(
        &mut self,
        from: &[u8],
        to: *mut u8,
        stream: CUstream,
    ) -> Result<()> {
        let buffers = self.buffers()?;
        for (k, piece) in from.chunks(PIECE).enumerate() {
            let buffer = &mut buffers[k % BUFFERS];
            parallel_copy(piece, buffer.claim(piece.len())?);
            // SAFETY: the piece lies within `to`.
            unsafe { buffer.queue(to.add(k * PIECE), buffer.memory, piece.len(), stream) }?;
        }
        Ok(())
    }

    /// `from` must be device memory as long as `to`, and the stream valid.
    pub(super) unsafe fn download(
        &mut self,
        from: *const u8,
        to: &mut [u8],
        stream: CUstream,
    ) -> Result<()> {
        let (buffers, bytes) = (self.buffers()?, to.len());
        let request = |buffer: &Pinned, k: usize| match bytes.saturating_sub(k * PIECE).min(PIECE) {
            0 => Ok(()),
            // SAFETY: the piece lies within `from`.
            length => unsafe { buffer.queue(buffer.memory, from.add(k * PIECE), length, stream) },
        };
        for (k, buffer) in buffers.iter().enumerate() {
            request(buffer, k)?;
        }
        for (k, piece) in to.chunks_mut(PIECE).enumerate() {
            let buffer = &mut buffers[k % BUFFERS];
            parallel_copy(buffer.claim(piece.len())?, piece);
            request(buffer, k + BUFFERS)?;
        }
        Ok(())
    }
}
