//! Copies between pageable host memory and the GPU, through pinned buffers: the host fills or
//! empties one while the bus moves another.

use std::{ptr::NonNull, slice};

use super::{event::Event, memory, stream::Stream};
use crate::{
    base::error::Result,
    device::backend::{MemoryKind, parallel_copy},
};

/// The size of a pinned buffer. The driver's own staging is as good for less.
pub(super) const PIECE: usize = 8 << 20;
const BUFFERS: usize = 3;

struct Pinned {
    /// The host may touch these bytes only through [`Self::wait_for_bytes`], as a copy may be in flight.
    start: NonNull<u8>,
    /// The end of the last copy to or from them.
    idle: Event,
}

// SAFETY: the allocation belongs to no thread.
unsafe impl Send for Pinned {}

impl Pinned {
    fn new() -> Result<Self> {
        let idle = Event::new()?;
        let start = memory::allocate(MemoryKind::Host, PIECE)?;
        // SAFETY: the new allocation is this long.
        unsafe { start.write_bytes(0, PIECE) };
        Ok(Self { start, idle })
    }

    /// The buffer's first `bytes` bytes, once the GPU is done with them.
    fn wait_for_bytes(&mut self, bytes: usize) -> Result<&mut [u8]> {
        self.idle.wait()?;
        // SAFETY: `new` initialised this many bytes, and no copy is in flight after the wait.
        Ok(&mut unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), PIECE) }[..bytes])
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: we own the allocation, and the stream is drained before a `Staging` is dropped.
        unsafe { memory::free(MemoryKind::Host, self.start) }
    }
}

/// The buffers, made on first use. Their context must be current while they are used or dropped,
/// and their stream drained before they are dropped.
#[derive(Default)]
pub(super) struct Staging(Vec<Pinned>);

impl Staging {
    fn buffers(&mut self) -> Result<&mut [Pinned]> {
        while self.0.len() < BUFFERS {
            self.0.push(Pinned::new()?);
        }
        Ok(&mut self.0)
    }

    /// `to` must be device memory as long as `from`.
    pub(super) unsafe fn upload(
        &mut self,
        from: &[u8],
        to: *mut u8,
        stream: &Stream,
    ) -> Result<()> {
        let buffers = self.buffers()?;
        for (k, piece) in from.chunks(PIECE).enumerate() {
            let buffer = &mut buffers[k % BUFFERS];
            parallel_copy(piece, buffer.wait_for_bytes(piece.len())?);
            // SAFETY: piece k of `from` is as long as that of `to`, and `idle` guards the buffer.
            unsafe { stream.copy(buffer.start.as_ptr(), to.add(k * PIECE), piece.len()) }?;
            buffer.idle.record(stream)?;
        }
        Ok(())
    }

    /// `from` must be device memory as long as `to`.
    pub(super) unsafe fn download(
        &mut self,
        from: *const u8,
        to: &mut [u8],
        stream: &Stream,
    ) -> Result<()> {
        let buffers = self.buffers()?;
        let bytes = to.len();
        let request = |buffer: &mut Pinned, k: usize| {
            let length = bytes.saturating_sub(k * PIECE).min(PIECE);
            if length == 0 {
                return Ok(());
            }
            // SAFETY: `length` ends within `from` and within the buffer, which `idle` guards.
            unsafe { stream.copy(from.add(k * PIECE), buffer.start.as_ptr(), length) }?;
            buffer.idle.record(stream)
        };
        for (k, buffer) in buffers.iter_mut().enumerate() {
            request(buffer, k)?;
        }
        for (k, piece) in to.chunks_mut(PIECE).enumerate() {
            let buffer = &mut buffers[k % BUFFERS];
            parallel_copy(buffer.wait_for_bytes(piece.len())?, piece);
            request(buffer, k + BUFFERS)?;
        }
        Ok(())
    }
}
