//! Running a kernel.
//!
//! The `unsafe` functions here have the kernel crate's launch contract: the arguments must point at
//! this device's memory, laid out as the kernel expects and large enough for the grid.

use std::ptr;

use twisted_clover_kernels::launch::{Grid, Kernel, Launch};
use twisted_clover_primitives::lanes::WARP_SIZE;

use crate::{
    base::{
        error::{Error, Result},
        geometry::grid,
        sites::Sites,
    },
    device::{backend::Job, queue::Queue, tuning},
};

/// A kernel with its grid and arguments.
pub(crate) struct Call<Args> {
    pub(crate) kernel: Kernel<Args>,
    pub(crate) launch: Launch<Args>,
    pub(crate) warps_per_block: u32,
    may_reverse: bool,
}

impl<Args: Copy> Call<Args> {
    /// `kernel` is as its table gives it; the public types keep it from being `None`.
    pub(crate) fn new(kernel: Option<Kernel<Args>>, grid: Grid, args: Args) -> Result<Self> {
        let kernel = kernel.ok_or(Error::Unsupported("this combination of precisions"))?;
        let launch = Launch { grid, args, is_reversed: false };
        Ok(Self { kernel, launch, warps_per_block: tuning::WARPS, may_reverse: true })
    }

    /// A call of a kernel whose threads work in teams.
    pub(crate) fn in_teams(kernel: Option<Kernel<Args>>, teams: u32, args: Args) -> Result<Self> {
        let warps = kernel.as_ref().and_then(|kernel| kernel.warps_per_block).unwrap_or(1);
        let threads = teams.checked_mul(warps * WARP_SIZE);
        let threads = threads.ok_or(Error::Unsupported("a launch of 2^32 threads"))?;
        Self::new(kernel, grid(threads, Sites::Even.into()), args)
    }

    pub(crate) fn in_blocks_of(self, warps_per_block: u32) -> Self {
        Self { warps_per_block, ..self }
    }

    /// For a kernel that prefetches this many sites ahead, and so must go forwards.
    pub(crate) fn looking_ahead(self, sites: u32) -> Self {
        Self { may_reverse: sites == 0, ..self }
    }

    /// Queues the kernel. A device stands for its main queue.
    pub(crate) unsafe fn run<'a>(&self, queue: impl Into<Queue<'a>>) -> Result<()> {
        let (queue, warps) = (queue.into(), self.launch.grid.warps());
        let is_reversed = warps >= tuning::LEAST_REVERSED_WARPS && queue.turn(self.may_reverse);
        let launch = Launch { is_reversed, ..self.launch };
        let step = self.kernel.warps_per_block.unwrap_or(self.warps_per_block);
        let blocks = ThreadBlocks { count: warps.div_ceil(step), threads: step * WARP_SIZE };
        let run_on_host = self.kernel.run_on_host;
        // SAFETY: the caller vouches for the arguments, and the last block ends at the grid's last warp.
        unsafe {
            blocks.run(queue, self.kernel.name, &launch, |launch, block| {
                run_on_host(launch, block * step..warps.min((block + 1) * step));
            })
        }
    }
}

/// The threads of a launch, as the hardware sees them.
#[derive(Clone, Copy)]
pub(crate) struct ThreadBlocks {
    pub(crate) count: u32,
    pub(crate) threads: u32,
}

/// Lets the CPU's threads share arguments that hold raw pointers.
struct SyncParameter<'a, T>(&'a T);

// SAFETY: the launch contract keeps the threads of one launch from racing.
unsafe impl<T> Sync for SyncParameter<'_, T> {}

impl ThreadBlocks {
    /// Queues the entry `name` on a GPU, or calls `on_host` for each block on the CPU.
    pub(crate) unsafe fn run<Parameter>(
        self,
        queue: Queue<'_>,
        name: &'static str,
        parameter: &Parameter,
        on_host: impl Fn(&Parameter, u32) + Sync,
    ) -> Result<()> {
        let shared = &SyncParameter(parameter);
        let job = Job {
            name,
            parameter: ptr::from_ref(parameter).cast(),
            threads: self.threads,
            blocks: self.count,
            run_block: &move |block| on_host({ shared }.0, block),
        };
        if self.count == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the parameter, which outlives the job.
        unsafe { queue.device.backend().launch(queue.kind, &job) }
    }
}
