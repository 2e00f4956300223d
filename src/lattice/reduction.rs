//! Combining what the warps of a kernel return: over the lattice, and then over the ranks.

use std::{num::NonZeroU32, ptr};

use twisted_clover_kernels::launch::{
    Reduction,
    finish::{self, FinishArgs},
};
use twisted_clover_primitives::{functor::BinaryOp, magic::Divisor};

use crate::{
    base::error::Result,
    comm::ranks::Ranks,
    device::{
        backend::MemoryKind,
        buffer::Buffer,
        handle::Device,
        launch::{Call, ThreadBlocks},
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
        let bytes = self.bytes(self.partials_per_value);
        grid.partials = over.reserve(MemoryKind::Device, &mut self.partials, bytes)?.start();
        Ok(call)
    }

    /// Makes one value of each two that were collected.
    pub(crate) fn join_pairs(&mut self) {
        self.values /= 2;
        self.partials_per_value *= 2;
    }

    /// Leaves the values at [`Self::results`]. On one rank the host does not wait.
    pub(crate) fn finish_on_device(&mut self, over: Summing<'_>) -> Result<()> {
        let over_ranks = (over.ranks.count() > 1).then(|| self.read(over)).transpose()?;
        let bytes = self.bytes(1);
        let results = over.reserve(MemoryKind::Device, &mut self.on_device, bytes)?;
        match over_ranks {
            Some(values) => results.write(&values),
            None => self.finish(over, self.results(), NonZeroU32::MIN),
        }
    }

    pub(crate) fn results<T>(&self) -> *mut T {
        self.on_device.as_ref().map_or(ptr::null_mut(), Buffer::start)
    }

    /// The one place where values are combined over ranks.
    pub(crate) fn read(&mut self, over: Summing<'_>) -> Result<Vec<f64>> {
        let segments = NonZeroU32::new(self.partials_per_value / PARTIALS_PER_BLOCK)
            .unwrap_or(NonZeroU32::MIN);
        let bytes = self.bytes(segments.get());
        let mut on_host = self.on_host.take();
        let results = over.reserve(MemoryKind::Host, &mut on_host, bytes)?;
        let mut parts = vec![0.0; bytes / size_of::<f64>()];
        let read =
            self.finish(over, results.start(), segments).and_then(|()| results.read(&mut parts));
        self.on_host = on_host;

        let total = |parts: &[f64]| {
            parts.iter().fold(0.0, |total, &part| self.reduction.apply(total, part))
        };
        let mut values: Vec<_> = parts.chunks(segments.get() as usize).map(total).collect();
        over.ranks.combine(&mut values, self.reduction, read)?;
        Ok(values)
    }

    fn bytes(&self, per_value: u32) -> usize {
        self.values as usize * per_value as usize * size_of::<f64>()
    }

    fn finish(&self, over: Summing<'_>, results: *mut f64, segments: NonZeroU32) -> Result<()> {
        let args = FinishArgs {
            partials: self.partials.as_ref().map_or(ptr::null(), |partials| partials.start()),
            results,
            count: self.partials_per_value,
            segments: Divisor::new(segments),
            reduction: self.reduction,
        };
        let blocks = ThreadBlocks { count: self.values * segments.get(), threads: finish::THREADS };
        // SAFETY: both buffers were sized for these values.
        unsafe {
            blocks.run(over.device, finish::NAME, &args, |args, block| args.run_on_host(block))
        }
    }
}
