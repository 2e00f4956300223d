//! The transports of MPI alone. MPI knows no queue, so the host waits for the device in every call.

use std::{
    ffi::c_int,
    sync::{Arc, Mutex},
};

use ::mpi::{ffi, traits::AsRaw};

use super::communicator::Communicator;
use crate::{
    base::{error::Result, pool::lock},
    comm::channel::{Channel, MAX_MESSAGES, Message},
    device::{backend::MemoryKind, buffer::Buffer, handle::Device, queue::Queue},
};

/// A longer message travels in pieces, since MPI counts in 32 bits.
const PIECE_BYTES: usize = 1 << 30;
/// The piece of a message that goes through pinned memory, all of which is allocated at the start.
const STAGED_PIECE_BYTES: usize = 2 << 20;

pub(super) struct MpiChannel {
    communicator: Arc<Communicator>,
    is_on_gpu: bool,
    /// An outgoing and an incoming piece for each message, unless MPI reaches the device's memory.
    staging: Option<Mutex<Buffer>>,
}

impl MpiChannel {
    /// For the CPU, or for a GPU under a CUDA-aware MPI.
    pub(super) fn direct(communicator: &Arc<Communicator>, device: &Device) -> Self {
        Self { communicator: Arc::clone(communicator), is_on_gpu: device.is_gpu(), staging: None }
    }

    pub(super) fn through_host(communicator: &Arc<Communicator>, device: &Device) -> Result<Self> {
        let allocate = || {
            let bytes = 2 * MAX_MESSAGES * STAGED_PIECE_BYTES;
            // SAFETY: a copy or a message writes each piece before the other reads it.
            communicator.agree(unsafe { Buffer::unfilled(MemoryKind::Host, device, bytes) })
        };
        let staging = device.is_gpu().then(allocate).transpose()?.map(Mutex::new);
        Ok(Self { staging, ..Self::direct(communicator, device) })
    }

    fn wait_for(&self, queue: Queue<'_>) -> Result<()> {
        if self.is_on_gpu { queue.synchronize() } else { Ok(()) }
    }

    /// The memory of the messages must be valid, and left alone meanwhile.
    unsafe fn send_and_receive(&self, queue: Queue<'_>, messages: &[Message]) -> Result<()> {
        self.wait_for(queue)?;
        // MPI may ask the driver about pinned memory too, at any time until the last wait. The `mpi`
        // crate wants slices, which device memory cannot be.
        // SAFETY: the caller vouches for the memory, and every request has finished on return.
        queue.with_stream(|_| unsafe {
            self.communicator.with_handle(|handle| {
                let (handle, byte) = (handle.as_raw(), ffi::RSMPI_UINT8_T);
                let mut requests = [[ffi::RSMPI_REQUEST_NULL; 2]; MAX_MESSAGES];
                for ((message, [receive, send]), tag) in messages.iter().zip(&mut requests).zip(0..)
                {
                    let [bytes, from, to] =
                        [message.bytes, message.from, message.to].map(|count| count as c_int);
                    ffi::MPI_Irecv(
                        message.incoming.cast(),
                        bytes,
                        byte,
                        from,
                        tag,
                        handle,
                        receive,
                    );
                    ffi::MPI_Isend(message.outgoing.cast(), bytes, byte, to, tag, handle, send);
                }
                let requests = requests.as_flattened_mut();
                let count = requests.len() as c_int;
                ffi::MPI_Waitall(count, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE);
            })
        })
    }

    /// As [`Self::send_and_receive`], for messages that fit a piece of `staging`.
    unsafe fn stage(&self, queue: Queue<'_>, staging: &Buffer, messages: &[Message]) -> Result<()> {
        let piece = |k: usize| staging.start::<u8>().wrapping_add(k * STAGED_PIECE_BYTES);
        let on_host = |(k, message): (usize, &Message)| Message {
            outgoing: piece(2 * k),
            incoming: piece(2 * k + 1),
            ..*message
        };
        let staged: Vec<_> = messages.iter().enumerate().map(on_host).collect();
        // SAFETY: the caller's promise. The wait before the messages also covers the last exchange's
        // copies from the same pieces.
        unsafe {
            for (message, staged) in messages.iter().zip(&staged) {
                queue.copy(message.outgoing, staged.outgoing.cast_mut(), message.bytes)?;
            }
            self.send_and_receive(queue, &staged)?;
            for (message, staged) in messages.iter().zip(&staged) {
                queue.copy(staged.incoming, message.incoming, message.bytes)?;
            }
        }
        Ok(())
    }

    /// Lets `collective` turn `count` words at `input` into those for `output`, on the host.
    unsafe fn on_host(
        &self,
        queue: Queue<'_>,
        input: *const i64,
        count: usize,
        output: *mut i64,
        collective: impl FnOnce(&[i64]) -> Result<Vec<i64>>,
    ) -> Result<()> {
        let backend = queue.device.backend();
        let mut own = vec![0; count];
        self.wait_for(queue)?;
        // SAFETY: the caller vouches for the length of both.
        unsafe {
            backend.download(input.cast(), bytemuck::cast_slice_mut(&mut own))?;
            backend.upload(bytemuck::cast_slice(&collective(&own)?), output.cast())?;
        }
        // The upload is in the main queue, and may not have ended.
        queue.wait_for_other()
    }
}

impl Channel for MpiChannel {
    fn waits_for_device(&self) -> bool {
        self.is_on_gpu
    }

    unsafe fn exchange(&self, queue: Queue<'_>, messages: &[Message]) -> Result<()> {
        let piece = if self.staging.is_some() { STAGED_PIECE_BYTES } else { PIECE_BYTES };
        let longest = messages.iter().map(|message| message.bytes).max().unwrap_or(0);
        (0..longest).step_by(piece).try_for_each(|start| {
            let cut = |message: &Message| Message {
                outgoing: message.outgoing.wrapping_add(start),
                incoming: message.incoming.wrapping_add(start),
                bytes: (message.bytes - start).min(piece),
                ..*message
            };
            let pieces: Vec<_> = messages.iter().filter(|it| it.bytes > start).map(cut).collect();
            // SAFETY: the trait's contract, and each piece lies within its message.
            unsafe {
                match &self.staging {
                    Some(staging) => self.stage(queue, &lock(staging), &pieces),
                    None => self.send_and_receive(queue, &pieces),
                }
            }
        })
    }

    unsafe fn sum(&self, queue: Queue<'_>, words: *mut i64, count: usize) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { self.on_host(queue, words, count, words, |own| self.communicator.sums(own)) }
    }

    unsafe fn gather(
        &self,
        queue: Queue<'_>,
        own: *const i64,
        count: usize,
        all: *mut i64,
    ) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { self.on_host(queue, own, count, all, |own| self.communicator.words_of_all(own)) }
    }
}
