//! Combining what the warps of a kernel return: over the lattice, and then over the ranks.

use std::{num::NonZeroU32, ptr};

use twisted_clover_kernels::launch::{
    Reduction,
    finish::{self, FinishArgs},
};
use twisted_clover_primitives::{functor::BinaryOp, magic::Divisor};

use crate::{
    Lattice, Result,
    backend::Place,
    launch::{Blocks, Call},
    memory::Buffer,
    scratch::lend,
};

/// When the host takes the result, it also does the last step, so that many blocks can share the
/// one before. Each takes about this many partial results.
const PARTIALS_PER_BLOCK: u32 = 4096;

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
        lattice: &Lattice,
    ) -> Result<Call<Args>> {
        let grid = &mut call.launch.grid;
        self.values = call.kernel.values as u32 * grid.sources.get();
        (self.partials_per_value, self.reduction) =
            (grid.partials_per_value(), call.kernel.reduction);
        let bytes = self.bytes(self.partials_per_value);
        grid.partials = lattice.reserve(&mut self.partials, bytes)?.start();
        Ok(call)
    }

    /// Leaves the values at [`Self::results`]. On one rank the host does not wait.
    pub(crate) fn finish_on_device(&mut self, lattice: &Lattice) -> Result<()> {
        let over_ranks = (lattice.ranks().count() > 1).then(|| self.read(lattice)).transpose()?;
        let bytes = self.bytes(1);
        let results = lattice.reserve(&mut self.on_device, bytes)?;
        match over_ranks {
            Some(values) => results.write(&values),
            None => self.finish(lattice, self.results(), NonZeroU32::MIN),
        }
    }

    pub(crate) fn results<T>(&self) -> *mut T {
        self.on_device.as_ref().map_or(ptr::null_mut(), Buffer::start)
    }

    /// The one place where values are combined over ranks.
    fn read(&mut self, lattice: &Lattice) -> Result<Vec<f64>> {
        let segments = NonZeroU32::new(self.partials_per_value / PARTIALS_PER_BLOCK)
            .unwrap_or(NonZeroU32::MIN);
        let (bytes, mut on_host) = (self.bytes(segments.get()), self.on_host.take());
        let results = lattice.reserve_in(Place::Host, &mut on_host, bytes)?;
        let mut parts = vec![0.0; bytes / size_of::<f64>()];
        let read =
            self.finish(lattice, results.start(), segments).and_then(|()| results.read(&mut parts));
        self.on_host = on_host;

        let total = |parts: &[f64]| {
            parts.iter().fold(0.0, |total, &part| self.reduction.apply(total, part))
        };
        let mut values: Vec<_> = parts.chunks(segments.get() as usize).map(total).collect();
        lattice.ranks().combine(&mut values, self.reduction, read).map(|()| values)
    }

    fn bytes(&self, per_value: u32) -> usize {
        self.values as usize * per_value as usize * size_of::<f64>()
    }

    fn finish(&self, lattice: &Lattice, results: *mut f64, segments: NonZeroU32) -> Result<()> {
        let args = FinishArgs {
            partials: self.partials.as_ref().map_or(ptr::null(), |partials| partials.start()),
            results,
            count: self.partials_per_value,
            segments: Divisor::new(segments),
            reduction: self.reduction,
        };
        let blocks = Blocks { count: self.values * segments.get(), threads: finish::THREADS };
        // SAFETY: both buffers were sized for these values.
        unsafe {
            blocks.run(lattice.device(), finish::NAME, &args, |args, block| args.run_on_host(block))
        }
    }
}

impl<Args> Call<Args> {
    /// Runs a reducing kernel, and returns its values for each source in turn. The launch contract
    /// applies.
    pub(crate) unsafe fn reduce(self, lattice: &Lattice) -> Result<Vec<f64>> {
        lend(&lattice.scratch().sums, |sums| {
            // SAFETY: the launch contract.
            unsafe { sums.collect(self, lattice)?.run(lattice.device()) }?;
            sums.read(lattice)
        })
    }
}
