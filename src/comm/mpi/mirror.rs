//! One process as the first of many equal ranks. It takes their path, through a real transport to
//! itself, so tests and benchmarks need no more than one device.

use std::time::Duration;

use twisted_clover_kernels::ranks::{mirror::RepeatArgs, table};

use crate::{
    base::{
        error::{Error, Result},
        geometry::{divisor, grid},
        sites::Sites,
    },
    comm::{
        channel::{Channel, Message},
        exchange::delay,
        grid_choice::node_box,
        rank_grid::NetworkModel,
    },
    device::{launch::Call, queue::Queue},
};

/// What a modelled network adds to an exchange and to a collective, beyond the time of their bytes.
const EXCHANGE_LATENCY: Duration = Duration::from_micros(10);
const COLLECTIVE_LATENCY: Duration = Duration::from_micros(40);

pub(super) struct Mirror {
    /// On a communicator of one rank.
    to_itself: Box<dyn Channel>,
    ranks: usize,
    network: Option<NetworkModel>,
    /// By direction, the part of a node's faces that leave it.
    leaving_node: [f64; 4],
}

impl Mirror {
    pub(super) fn new(
        to_itself: Box<dyn Channel>,
        local_extents: [usize; 4],
        counts: [usize; 4],
        network: Option<NetworkModel>,
    ) -> Self {
        let node = node_box(local_extents, counts, network.map_or(1, |it| it.ranks_per_node));
        let leaving = |d: usize| if node[d] == counts[d] { 0.0 } else { 1.0 / node[d] as f64 };
        let leaving_node = std::array::from_fn(leaving);
        Self { to_itself, ranks: counts.iter().product(), network, leaving_node }
    }

    fn cross_network(&self, queue: Queue<'_>, latency: Duration, bytes: f64) -> Result<()> {
        let Some(network) = self.network else { return Ok(()) };
        let microseconds = bytes / network.bytes_per_microsecond as f64;
        delay(queue, latency + Duration::from_secs_f64(microseconds / 1e6))
    }

    /// Ends a collective with `total` words, as the other ranks would. A sum sends each word twice.
    unsafe fn complete(&self, queue: Queue<'_>, args: RepeatArgs, total: usize) -> Result<()> {
        self.cross_network(queue, COLLECTIVE_LATENCY, (2 * total * size_of::<i64>()) as f64)?;
        let threads =
            u32::try_from(total).or(Err(Error::Unsupported("a launch of 2^32 threads")))?;
        // SAFETY: the caller vouches for the words.
        unsafe {
            Call::new(table::repeat_words(), grid(threads, Sites::Even.into()), args)?.run(queue)
        }
    }
}

impl Channel for Mirror {
    fn waits_for_device(&self) -> bool {
        self.to_itself.waits_for_device()
    }

    unsafe fn exchange(&self, queue: Queue<'_>, messages: &[Message]) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { self.to_itself.exchange(queue, messages) }?;
        let leaving = |it: &Message| it.bytes as f64 * self.leaving_node[it.direction];
        self.cross_network(queue, EXCHANGE_LATENCY, messages.iter().map(leaving).sum())
    }

    unsafe fn sum(&self, queue: Queue<'_>, words: *mut i64, count: usize) -> Result<()> {
        let length = divisor(count as u32);
        let args = RepeatArgs { input: words, length, factor: self.ranks as i64, output: words };
        // SAFETY: the trait's contract.
        unsafe {
            self.to_itself.sum(queue, words, count)?;
            self.complete(queue, args, count)
        }
    }

    unsafe fn gather(
        &self,
        queue: Queue<'_>,
        own: *const i64,
        count: usize,
        all: *mut i64,
    ) -> Result<()> {
        let args = RepeatArgs { input: own, length: divisor(count as u32), factor: 1, output: all };
        // SAFETY: the trait's contract.
        unsafe {
            self.to_itself.gather(queue, own, count, all)?;
            self.complete(queue, args, count * self.ranks)
        }
    }
}
