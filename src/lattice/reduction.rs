//! Combining what the warps of a kernel return: over the lattice, and then over the ranks.

use std::{num::NonZeroU32, ptr};

use twisted_clover_kernels::{
    launch::{
        Reduction,
        finish::{self, FinishArgs},
    },
    ranks::{
        exact_sum::{ExactSum, RoundArgs, Totals},
        table,
    },
};
use twisted_clover_primitives::{functor::BinaryOp, magic::Divisor};

use crate::{
    base::{error::Result, geometry::grid, sites::Sites},
    comm::{ranks::Ranks, split::Split},
    device::{
        backend::MemoryKind,
        buffer::Buffer,
        handle::Device,
        launch::{Call, ThreadBlocks},
        queue::Queue,
    },
};

/// When the host takes the result, it also does the last step, so that many blocks can share the
/// one before. Each takes about this many partial results.
const PARTIALS_PER_BLOCK: u32 = 4096;

/// Where a sum is taken.
#[derive(Clone, Copy)]
pub(crate) struct Summing<'a> {
    pub(crate) device: &'a Device,
    pub(crate) ranks: &'a Ranks,
}

impl Summing<'_> {
    fn reserve(self, kind: MemoryKind, slot: &mut Option<Buffer>, bytes: usize) -> Result<&Buffer> {
        let allocate = || self.ranks.agree(Buffer::zeroed_in(kind, self.device, bytes));
        Buffer::at_least(slot, bytes, allocate)
    }
}

/// The memory of one reduction at a time.
#[derive(Default)]
pub(crate) struct Sums {
    partials: Option<Buffer>,
    on_device: Option<Buffer>,
    /// Written by the kernel itself, which is quicker than a copy afterwards.
    on_host: Option<Buffer>,
    /// Each value as a term of its sum over the ranks.
    terms: Option<Buffer>,
    /// The kernel that was collected, by which the ranks know that they take the same sum.
    kernel: &'static str,
    values: u32,
    partials_per_value: u32,
    reduction: Reduction,
}

impl Sums {
    /// Has a reducing kernel leave its partial results here.
    pub(crate) fn collect<Args>(
        &mut self,
        mut call: Call<Args>,
        over: Summing<'_>,
    ) -> Result<Call<Args>> {
        let grid = &mut call.launch.grid;
        self.values = call.kernel.values as u32 * grid.members.get();
        self.partials_per_value = grid.partials_per_value();
        self.reduction = call.kernel.reduction;
        self.kernel = call.kernel.name;
        let bytes = self.bytes(self.partials_per_value);
        grid.partials = over.reserve(MemoryKind::Device, &mut self.partials, bytes)?.start();
        let bytes = self.bytes(1);
        over.reserve(MemoryKind::Device, &mut self.on_device, bytes)?;
        if self.adding_ranks(over).is_some() {
            let bytes = self.values as usize * size_of::<ExactSum>();
            over.reserve(MemoryKind::Device, &mut self.terms, bytes)?;
        }
        Ok(call)
    }

    /// Makes one value of each two that were collected.
    pub(crate) fn join_pairs(&mut self) {
        self.values /= 2;
        self.partials_per_value *= 2;
    }

    /// Makes this many values of each that was collected, from equal stretches of the grid's tiles.
    pub(crate) fn split_values(&mut self, parts: u32) {
        self.values *= parts;
        self.partials_per_value /= parts;
    }

    /// Leaves the values of a sum at [`Self::totals`]. The host does not wait, unless the transport does.
    pub(crate) fn add_up(&self, over: Summing<'_>, queue: Queue<'_>) -> Result<()> {
        self.combine(over, queue, self.results(), NonZeroU32::MIN)
    }

    pub(crate) fn totals(&self) -> Totals {
        Totals { values: self.results(), exact: self.terms() }
    }

    /// As [`Self::add_up`], but leaves them at [`Self::results`].
    pub(crate) fn finish_on_device(&self, over: Summing<'_>) -> Result<()> {
        self.finish(over, self.results(), NonZeroU32::MIN)
    }

    fn terms(&self) -> *mut ExactSum {
        self.terms.as_ref().map_or(ptr::null_mut(), Buffer::start)
    }

    pub(crate) fn results<T>(&self) -> *mut T {
        self.on_device.as_ref().map_or(ptr::null_mut(), Buffer::start)
    }

    pub(crate) fn read(&mut self, over: Summing<'_>) -> Result<Vec<f64>> {
        let segments = NonZeroU32::new(self.partials_per_value / PARTIALS_PER_BLOCK)
            .filter(|_| self.adding_ranks(over).is_none())
            .unwrap_or(NonZeroU32::MIN);
        let bytes = self.bytes(segments.get());
        let results = over.reserve(MemoryKind::Host, &mut self.on_host, bytes)?.start();
        self.finish(over, results, segments)?;
        let mut parts = vec![0.0; bytes / size_of::<f64>()];
        self.on_host.as_ref().map_or(Ok(()), |results| results.read(&mut parts))?;

        let total = |parts: &[f64]| {
            parts.iter().fold(0.0, |total, &part| self.reduction.apply(total, part))
        };
        let mut values: Vec<f64> = parts.chunks(segments.get() as usize).map(total).collect();
        if self.reduction == Reduction::Largest {
            // Numbers that are not negative have the order of their bits.
            over.ranks.maximise(self.kernel, bytemuck::cast_slice_mut(&mut values))?;
        }
        Ok(values)
    }

    fn adding_ranks<'a>(&self, over: Summing<'a>) -> Option<&'a Split> {
        over.ranks.with_halos().filter(|_| self.reduction == Reduction::Sum)
    }

    fn bytes(&self, per_value: u32) -> usize {
        self.values as usize * per_value as usize * size_of::<f64>()
    }

    /// `results` must have room for `segments` numbers for each value, and for one on several ranks.
    fn finish(&self, over: Summing<'_>, results: *mut f64, segments: NonZeroU32) -> Result<()> {
        self.combine(over, over.device.into(), results, segments)?;
        if self.adding_ranks(over).is_none() {
            return Ok(());
        }
        let (threads, args) =
            (grid(self.values, Sites::Even.into()), RoundArgs { sums: self.terms(), results });
        // SAFETY: there is a term and a result for each value.
        unsafe { Call::new(table::round_sums(), threads, args)?.run(over.device) }
    }

    /// As [`Self::finish`], but a sum over ranks stays exact, in the terms.
    fn combine(
        &self,
        over: Summing<'_>,
        queue: Queue<'_>,
        results: *mut f64,
        segments: NonZeroU32,
    ) -> Result<()> {
        let Some(split) = self.adding_ranks(over) else {
            return self.combine_warps(queue, results, ptr::null_mut(), segments);
        };
        self.combine_warps(queue, ptr::null_mut(), self.terms(), NonZeroU32::MIN)?;
        let words = self.values as usize * ExactSum::WORDS;
        // SAFETY: there is a term for each value.
        unsafe { split.sum(self.kernel, queue, self.terms().cast(), words) }
    }

    fn combine_warps(
        &self,
        queue: Queue<'_>,
        results: *mut f64,
        terms: *mut ExactSum,
        segments: NonZeroU32,
    ) -> Result<()> {
        let args = FinishArgs {
            partials: self.partials.as_ref().map_or(ptr::null(), |partials| partials.start()),
            results,
            terms,
            count: self.partials_per_value,
            segments: Divisor::new(segments),
            reduction: self.reduction,
        };
        let blocks = ThreadBlocks { count: self.values * segments.get(), threads: finish::THREADS };
        let on_host = |args: &FinishArgs, block| {
            // SAFETY: the buffers were sized for these values.
            unsafe { args.run_on_host(block) }
        };
        // SAFETY: as above.
        unsafe { blocks.run(queue, finish::NAME, &args, on_host) }
    }
}
