//! Sending the faces of a rank's sites to its neighbours, as bytes, while the device works on.

use twisted_clover_kernels::geometry::Sense;

use crate::{
    base::error::Result,
    comm::{communicator::Message, rank_grid::Transport, split::Split},
    device::{backend::MemoryKind, buffer::Buffer, handle::Device},
};

/// What is sent and what is received, on the device and in pinned host memory.
#[derive(Default)]
pub(crate) struct FaceBuffers {
    device: [Option<Buffer>; 2],
    host: [Option<Buffer>; 2],
}

/// A send buffer and a receive buffer of one size.
#[derive(Clone, Copy)]
struct BufferPair {
    outgoing: *mut u8,
    incoming: *mut u8,
}

/// The bytes of each face, by direction and then by the edge of the *receiving* rank that it is for.
/// Faces follow one another in that order.
pub(crate) type FaceBytes = [[usize; 2]; 4];

/// The buffers for the faces that leave and for the faces that arrive.
pub(crate) struct Exchange<'a> {
    split: &'a Split,
    device: &'a Device,
    faces: FaceBytes,
    pair: BufferPair,
    host: &'a mut [Option<Buffer>; 2],
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(
        split: &'a Split,
        device: &'a Device,
        buffers: &'a mut FaceBuffers,
        faces: FaceBytes,
    ) -> Result<Self> {
        let pair = reserve(split, device, MemoryKind::Device, &mut buffers.device, total(faces))?;
        Ok(Self { split, device, faces, pair, host: &mut buffers.host })
    }

    /// Where a kernel packs the faces before [`Self::run`].
    pub(crate) fn outgoing(&self) -> *mut u8 {
        self.pair.outgoing
    }

    /// Where a kernel finds the neighbours' faces after it.
    pub(crate) fn incoming(&self) -> *mut u8 {
        self.pair.incoming
    }

    /// Moves each face to its receiver, and does `meanwhile`, which must touch neither buffer.
    pub(crate) unsafe fn run(&mut self, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
        let Split { communicator, transport, .. } = self.split;
        let backend = self.device.backend();
        let bytes = total(self.faces);
        let pair = self.pair;
        // SAFETY: both buffers are `bytes` long. No kernel is queued on what MPI or a copy aside touches:
        // waiting for the packing also waits for the last reader of the incoming faces.
        unsafe {
            if *transport == Transport::Device && communicator.size() == 1 {
                backend.copy(pair.outgoing, pair.incoming, bytes)?;
                return meanwhile();
            }
            backend.synchronize()?;
            if *transport == Transport::Device || backend.is_host() {
                return self.send_and_receive(pair, meanwhile);
            }
            let staged = reserve(self.split, self.device, MemoryKind::Host, self.host, bytes)?;
            // A new buffer is still being zeroed.
            backend.synchronize()?;
            meanwhile()?;
            backend.copy_aside(pair.outgoing, staged.outgoing, bytes)?;
            self.send_and_receive(staged, || Ok(()))?;
            backend.copy_aside(staged.incoming, pair.incoming, bytes)
        }
    }

    /// Both buffers must hold all faces, and be left alone meanwhile.
    unsafe fn send_and_receive(
        &self,
        pair: BufferPair,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let messages = self.messages(pair);
        let mut meanwhile = Some(meanwhile);
        // MPI may ask the driver about pinned memory too, at any time until the last wait.
        self.device.backend().in_context(&mut || {
            let meanwhile = || meanwhile.take().map_or(Ok(()), |work| work());
            // SAFETY: the caller's promise.
            unsafe { self.split.communicator.exchange(&messages, meanwhile) }
        })
    }

    fn messages(&self, pair: BufferPair) -> Vec<Message> {
        let mut messages = Vec::new();
        let mut offset = 0;
        for (direction, sizes) in self.faces.into_iter().enumerate() {
            for (edge, bytes) in Sense::BOTH.into_iter().zip(sizes).filter(|&(_, bytes)| bytes > 0)
            {
                let (to, from) = self.split.route(direction, edge);
                let outgoing = pair.outgoing.wrapping_add(offset);
                let incoming = pair.incoming.wrapping_add(offset);
                messages.push(Message { outgoing, incoming, bytes, to, from });
                offset += bytes;
            }
        }
        messages
    }
}

fn total(faces: FaceBytes) -> usize {
    faces.as_flattened().iter().sum()
}

fn reserve(
    split: &Split,
    device: &Device,
    kind: MemoryKind,
    [outgoing, incoming]: &mut [Option<Buffer>; 2],
    bytes: usize,
) -> Result<BufferPair> {
    let allocate = || split.communicator.agree(Buffer::zeroed_in(kind, device, bytes));
    Ok(BufferPair {
        outgoing: Buffer::at_least(outgoing, bytes, allocate)?.start(),
        incoming: Buffer::at_least(incoming, bytes, allocate)?.start(),
    })
}
