//! Copies between pageable host memory and the GPU, through pinned buffers: the host fills or
//! empties one while the bus moves another.

use cust::memory::LockedBuffer;

use super::{driver::from_cust, event::Event, stream::Stream};
use crate::{base::error::Result, device::backend::parallel_copy};

/// The size of a pinned buffer. The driver's own staging is as good for less.
pub(super) const PIECE: usize = 8 << 20;
const BUFFERS: usize = 3;

struct Pinned {
    /// The host may touch it only through [`Self::claim`], as a copy may be in flight.
    memory: LockedBuffer<u8>,
    /// The end of the last copy to or from it.
    idle: Event,
}

impl Pinned {
    fn new() -> Result<Self> {
        let memory = LockedBuffer::new(&0, PIECE).map_err(from_cust("cuMemAllocHost"))?;
        Ok(Self { memory, idle: Event::new()? })
    }

    /// Its first `bytes` bytes, once the GPU is done with them.
    fn claim(&mut self, bytes: usize) -> Result<&mut [u8]> {
        self.idle.wait()?;
        Ok(&mut self.memory[..bytes])
    }

    /// `to` must be device memory of this length.
    unsafe fn queue_upload(&mut self, to: *mut u8, bytes: usize, stream: &Stream) -> Result<()> {
        // SAFETY: the caller vouches for the device's side, and the event guards ours.
        unsafe { stream.upload(&self.memory[..bytes], to) }?;
        self.idle.record(stream)
    }

    /// `from` must be device memory of this length.
    unsafe fn queue_download(
        &mut self,
        from: *const u8,
        bytes: usize,
        stream: &Stream,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the device's side, and the event guards ours.
        unsafe { stream.download(from, &mut self.memory[..bytes]) }?;
        self.idle.record(stream)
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
            parallel_copy(piece, buffer.claim(piece.len())?);
            // SAFETY: the piece lies within `to`.
            unsafe { buffer.queue_upload(to.add(k * PIECE), piece.len(), stream) }?;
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
            // SAFETY: the piece lies within `from`.
            unsafe { buffer.queue_download(from.add(k * PIECE), length, stream) }
        };
        for (k, buffer) in buffers.iter_mut().enumerate() {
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
