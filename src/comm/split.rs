//! One rank of a split lattice: its neighbours, and what it queues for them.

use std::{
    sync::{Arc, Mutex},
    thread::{self, ThreadId},
};

use twisted_clover_kernels::geometry::{Placement, Sense};

use crate::{
    base::{error::Result, pool::lock},
    comm::{
        channel::{Channel, Message},
        peers::{Fingerprint, Peers},
        rank_grid::RankGrid,
        traffic::Traffic,
    },
    device::queue::Queue,
};

/// Where the ranks lie.
pub(crate) struct Topology {
    /// The coordinates of each rank in the grid.
    pub(crate) places: Vec<[usize; 4]>,
    /// The ranks next to this one, by direction and then by [`Sense`].
    pub(crate) neighbours: [[usize; 2]; 4],
}

/// The bytes of each face, by direction and then by the edge of the *receiving* rank that it is for.
/// Faces follow one another in that order.
pub(crate) type FaceBytes = [[usize; 2]; 4];

impl Topology {
    /// A message for each face that is not empty.
    pub(crate) fn messages(
        &self,
        faces: FaceBytes,
        outgoing: *const u8,
        incoming: *mut u8,
    ) -> Vec<Message> {
        let mut messages = Vec::new();
        let mut offset = 0;
        for (direction, sizes) in faces.into_iter().enumerate() {
            for (edge, bytes) in Sense::BOTH.into_iter().zip(sizes).filter(|&(_, bytes)| bytes > 0)
            {
                let pair = self.neighbours[direction];
                messages.push(Message {
                    outgoing: outgoing.wrapping_add(offset),
                    incoming: incoming.wrapping_add(offset),
                    bytes,
                    direction,
                    to: pair[1 - edge as usize],
                    from: pair[edge as usize],
                });
                offset += bytes;
            }
        }
        messages
    }
}

pub(crate) struct Split {
    channel: Box<dyn Channel>,
    pub(crate) peers: Arc<dyn Peers>,
    /// With all that the library has chosen filled in.
    pub(crate) grid: RankGrid,
    pub(crate) topology: Topology,
    /// This rank's sites, within those whose links it stores.
    pub(crate) frame: Placement,
    /// The thread that is within [`Self::in_lockstep`].
    in_lockstep: Mutex<Option<ThreadId>>,
    traffic: Mutex<Traffic>,
}

impl Split {
    pub(crate) fn new(
        channel: Box<dyn Channel>,
        peers: Arc<dyn Peers>,
        grid: RankGrid,
        topology: Topology,
        frame: Placement,
    ) -> Self {
        let (in_lockstep, traffic) = Default::default();
        Self { channel, peers, grid, topology, frame, in_lockstep, traffic }
    }

    pub(crate) fn count(&self) -> usize {
        self.topology.places.len()
    }

    pub(crate) fn waits_for_device(&self) -> bool {
        self.channel.waits_for_device()
    }

    pub(crate) fn traffic(&self) -> Traffic {
        Traffic { handshakes: self.peers.handshakes(), ..*lock(&self.traffic) }
    }

    /// Runs `work` after one handshake, in place of one for each thing that it queues. All ranks must
    /// be sure to queue the same, as a message that no rank answers cannot be taken back.
    pub(crate) fn in_lockstep<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.announce(Fingerprint::of(name))?;
        let outer = lock(&self.in_lockstep).replace(thread::current().id());
        let outcome = work();
        *lock(&self.in_lockstep) = outer;
        outcome
    }

    fn announce(&self, step: Fingerprint) -> Result<()> {
        if *lock(&self.in_lockstep) == Some(thread::current().id()) {
            return Ok(());
        }
        self.peers.handshake(step, None)
    }

    /// As [`Channel::exchange`].
    pub(crate) unsafe fn exchange(&self, queue: Queue<'_>, messages: &[Message]) -> Result<()> {
        let faces: Vec<_> = messages.iter().map(|it| (it.direction, it.bytes)).collect();
        self.announce(Fingerprint::of(("exchange", faces)))?;
        let mut traffic = lock(&self.traffic);
        traffic.exchanges += 1;
        traffic.messages += messages.len() as u64;
        traffic.bytes += messages.iter().map(|message| message.bytes as u64).sum::<u64>();
        drop(traffic);
        // SAFETY: the caller's promise.
        unsafe { self.channel.exchange(queue, messages) }
    }

    /// As [`Channel::sum`]. `name` says what is summed.
    pub(crate) unsafe fn sum(
        &self,
        name: &str,
        queue: Queue<'_>,
        words: *mut i64,
        count: usize,
    ) -> Result<()> {
        self.announce(Fingerprint::of(("sum", name, count)))?;
        lock(&self.traffic).sums += 1;
        // SAFETY: the caller's promise.
        unsafe { self.channel.sum(queue, words, count) }
    }

    /// As [`Channel::gather`].
    pub(crate) unsafe fn gather(
        &self,
        queue: Queue<'_>,
        own: *const i64,
        count: usize,
        all: *mut i64,
    ) -> Result<()> {
        self.announce(Fingerprint::of(("gather on the device", count)))?;
        lock(&self.traffic).gathers += 1;
        // SAFETY: the caller's promise.
        unsafe { self.channel.gather(queue, own, count, all) }
    }
}
