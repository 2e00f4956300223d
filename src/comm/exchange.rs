//! Sending the faces of a rank's sites to its neighbours, as bytes, while the device works on.

use std::{cell::Cell, time::Duration};

use twisted_clover_kernels::ranks::table;

use crate::{
    base::{error::Result, geometry::grid, sites::Sites},
    comm::{
        rank_grid::Disturbance,
        split::{FaceBytes, Split},
    },
    device::{buffer::Buffer, handle::Device, launch::Call, queue::Queue},
};

/// How long a [`Disturbance`] holds a queue up: longer than any kernel of a test takes.
const DISTURBANCE: Duration = Duration::from_micros(300);

/// What is sent and what is received.
#[derive(Default)]
pub(crate) struct FaceBuffers([Option<Buffer>; 2]);

/// What last wrote the sites that an exchange sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Writer {
    /// Any work that has been queued.
    Any,
    /// The queue of the halos, which also made the last reads of the faces that came in. The sites
    /// can then leave before the main queue has finished the interior.
    HaloQueue,
}

/// One exchange. From its start to its finish, the queue of the halos runs beside the main one.
///
/// Queue the packing on [`Self::queue`], then [`Self::transfer_beside`] any work for the main queue
/// that needs no halo. What reads the halo goes on [`Self::queue`] too, or after [`Self::finish`].
pub(crate) struct Exchange<'a> {
    split: &'a Split,
    device: &'a Device,
    faces: FaceBytes,
    outgoing: &'a Buffer,
    incoming: &'a Buffer,
    /// Whether the queue of the halos waits for the main one only after the transfer.
    is_ahead: bool,
    is_finished: bool,
}

impl<'a> Exchange<'a> {
    pub(crate) fn start(
        split: &'a Split,
        device: &'a Device,
        FaceBuffers([outgoing, incoming]): &'a mut FaceBuffers,
        faces: FaceBytes,
        writer: Writer,
    ) -> Result<Self> {
        let bytes = faces.as_flattened().iter().sum();
        let is_ahead = Cell::new(writer == Writer::HaloQueue && !split.waits_for_device());
        let allocate = || {
            is_ahead.set(false);
            split.peers.agree(Buffer::zeroed(device, bytes))
        };
        let outgoing = Buffer::at_least(outgoing, bytes, allocate)?;
        let incoming = Buffer::at_least(incoming, bytes, allocate)?;
        let is_ahead = is_ahead.get();
        let exchange =
            Self { split, device, faces, outgoing, incoming, is_ahead, is_finished: false };
        if !is_ahead {
            exchange.queue().wait_for_other()?;
        }
        if split.grid.disturbance.is_some() {
            // SAFETY: the buffer is this long. With all bits set, any float is a NaN.
            unsafe { exchange.queue().fill(incoming.start(), bytes, 0xFF) }?;
        }
        exchange.disturb()?;
        Ok(exchange)
    }

    /// The queue of the halos. After the transfer it has waited for all that preceded the start.
    pub(crate) fn queue(&self) -> Queue<'a> {
        Queue::for_halos(self.device)
    }

    /// Whether the transport makes the host wait, in an exchange and in a sum.
    pub(crate) fn waits_for_device(&self) -> bool {
        self.split.waits_for_device()
    }

    /// Where a kernel packs the faces.
    pub(crate) fn outgoing(&self) -> *mut u8 {
        self.outgoing.start()
    }

    /// Where a kernel finds the neighbours' faces, until the next exchange with these buffers.
    pub(crate) fn incoming(&self) -> *mut u8 {
        self.incoming.start()
    }

    /// Queues the move of each face to its receiver, and has `work` queue what runs meanwhile.
    pub(crate) fn transfer_beside(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.is_ahead {
            self.transfer()?;
            return work();
        }
        // Some transports hold the host up, so the device gets its work first.
        work()?;
        self.transfer()
    }

    /// As [`Self::transfer_beside`], where nothing can run meanwhile.
    pub(crate) fn transfer(&self) -> Result<()> {
        let messages = self.split.topology.messages(self.faces, self.outgoing(), self.incoming());
        // SAFETY: the buffers hold all faces. The halos' queue has waited for their earlier readers.
        unsafe { self.split.exchange(self.queue(), &messages) }?;
        self.disturb()?;
        if self.is_ahead { self.queue().wait_for_other() } else { Ok(()) }
    }

    /// Has the main queue wait for that of the halos, and gives [`Self::incoming`].
    pub(crate) fn finish(mut self) -> Result<*mut u8> {
        self.is_finished = true;
        Queue::main(self.device).wait_for_other()?;
        self.disturb()?;
        Ok(self.incoming())
    }

    fn disturb(&self) -> Result<()> {
        match self.split.grid.disturbance {
            Some(Disturbance::DelayedWork) => delay(Queue::main(self.device), DISTURBANCE),
            Some(Disturbance::DelayedHalos) if !self.is_finished => {
                delay(self.queue(), DISTURBANCE)
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Exchange<'_> {
    /// After an error, the memory that the halos' queue still uses must not be freed or written.
    fn drop(&mut self) {
        if !self.is_finished {
            let _ = Queue::main(self.device).wait_for_other();
        }
    }
}

/// Keeps a queue busy for this long.
pub(super) fn delay(queue: Queue<'_>, time: Duration) -> Result<()> {
    let call = Call::new(table::delay(), grid(1, Sites::Even.into()), time.as_nanos() as u64)?;
    // SAFETY: the kernel touches no memory.
    unsafe { call.in_blocks_of(1).run(queue) }
}
