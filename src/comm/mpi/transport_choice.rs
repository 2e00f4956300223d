//! Opening the transport that was named, or the best one that works.

use std::{sync::Arc, time::Instant};

use super::{communicator::Communicator, cuda_aware, messages::MpiChannel, nccl::NcclChannel};
use crate::{
    base::error::{Error, Result},
    comm::{
        channel::Channel,
        peers::{Fingerprint, Peers},
        rank_grid::Transport,
        split::{FaceBytes, Topology},
    },
    device::{buffer::Buffer, handle::Device, queue::Queue},
};

/// The exchanges and sums that are timed, after a first that opens the connections.
const TRIAL_ROUNDS: usize = 4;
/// The longest face in a trial.
const TRIAL_BYTES: usize = 1 << 20;
/// A transport for which the host waits must be this many times quicker in a trial to be chosen, as
/// it leaves the device idle. NCCL can be that slow where it finds no network but TCP.
const COST_OF_WAITING: i64 = 2;

/// What a transport is opened for. All ranks must make the same calls, and get the same answers.
pub(super) struct TransportChoice<'a> {
    pub(super) communicator: &'a Arc<Communicator>,
    pub(super) device: &'a Device,
    pub(super) topology: &'a Topology,
    /// The faces of a typical stencil, in whole words.
    pub(super) faces: FaceBytes,
}

impl Communicator {
    /// Whether MPI says on every rank that it can reach GPU memory. No stable interface.
    #[doc(hidden)]
    pub fn is_surely_cuda_aware(&self) -> Result<bool> {
        let is_sure =
            cuda_aware::is_supported() == Some(true) && !cuda_aware::has_ucx_without_cuda();
        Ok(!self.try_gather(&[is_sure])?.contains(&false))
    }
}

impl TransportChoice<'_> {
    pub(super) fn open(&self, wanted: Transport) -> Result<(Transport, Box<dyn Channel>)> {
        if wanted != Transport::Auto {
            let channel = self.open_named(wanted)?;
            // NCCL connects on first use, which is then not in the middle of a solve.
            self.test_and_time(&*channel)?;
            return Ok((wanted, channel));
        }
        let sends_from_gpu = self.device.is_gpu() && self.faces != FaceBytes::default();
        let candidates = match sends_from_gpu {
            true if self.communicator.is_surely_cuda_aware()? => {
                vec![Transport::Nccl, Transport::Device]
            }
            true => vec![Transport::Nccl],
            false => Vec::new(),
        };
        let mut best = (Transport::Host, self.open_named(Transport::Host)?);
        let mut least_cost = self.test_and_time(&*best.1)?;
        for transport in candidates {
            if let Ok(channel) = self.open_named(transport)
                && let Ok(cost) = self.test_and_time(&*channel)
                && cost < least_cost
            {
                (best, least_cost) = ((transport, channel), cost);
            }
        }
        Ok(best)
    }

    fn open_named(&self, transport: Transport) -> Result<Box<dyn Channel>> {
        let Self { communicator, device, .. } = *self;
        Ok(match (transport, device.backend().gpu()) {
            (Transport::Nccl, _) => Box::new(NcclChannel::open(communicator, device)?),
            (Transport::Device, Some(gpu)) => {
                let is_refused = cuda_aware::is_supported() == Some(false);
                if communicator.try_gather(&[is_refused])?.contains(&true) {
                    let cause = "this MPI is not CUDA-aware, or has that switched off".to_owned();
                    return Err(Error::MissingTransport { transport: "device", cause });
                }
                communicator.agree(cuda_aware::keep_context(gpu.ordinal))?;
                Box::new(MpiChannel::direct(communicator, device))
            }
            _ => Box::new(MpiChannel::through_host(communicator, device)?),
        })
    }

    /// Checks that faces and a sum arrive, and gives a cost that grows with the slowest rank's time.
    fn test_and_time(&self, channel: &dyn Channel) -> Result<i64> {
        let Self { communicator, device, .. } = *self;
        let faces = self.faces.map(|pair| pair.map(|bytes| bytes.min(TRIAL_BYTES)));
        let words = faces.as_flattened().iter().sum::<usize>() / size_of::<i64>();
        let signed = vec![communicator.rank() as i64 + 1; words];
        let outgoing = communicator.agree(Buffer::holding(device, &signed))?;
        let incoming = communicator.agree(Buffer::zeroed(device, outgoing.bytes()))?;
        let total =
            communicator.agree(Buffer::holding(device, &[i64::from(communicator.rank() == 0)]))?;
        let messages = self.topology.messages(faces, outgoing.start(), incoming.start());

        let queue = Queue::main(device);
        let rounds = |count| {
            // SAFETY: the buffers hold every face and one word, and only this queue uses them.
            (0..count).try_for_each(|_| unsafe {
                channel.exchange(queue, &messages)?;
                channel.sum(queue, total.start(), 1)
            })?;
            queue.synchronize()
        };
        let check = || {
            let (mut arrived, mut sum) = (vec![0_i64; words], [0_i64]);
            incoming.read(&mut arrived)?;
            total.read(&mut sum)?;
            let senders = messages.iter().flat_map(|message| {
                std::iter::repeat_n(message.from as i64 + 1, message.bytes / size_of::<i64>())
            });
            let is_right = senders.eq(arrived) && sum == [1];
            is_right
                .then_some(())
                .ok_or(Error::Unsupported("a transport that garbles its messages"))
        };
        communicator
            .agree(rounds(1).and_then(|()| check()).and_then(|()| total.write(&[0_i64])))?;
        let start = Instant::now();
        communicator.agree(rounds(TRIAL_ROUNDS))?;
        let mut time = [start.elapsed().as_nanos() as i64];
        communicator.maximise(Fingerprint::of("trial"), &mut time)?;
        Ok(time[0] * if channel.waits_for_device() { COST_OF_WAITING } else { 1 })
    }
}
