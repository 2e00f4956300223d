//! Running a kernel, and collecting what it reduces or reports.
//!
//! The `unsafe` functions here have the kernel crate's launch contract: the arguments must point at
//! this device's memory, laid out as the kernel expects and large enough for the grid.

use std::ptr;

use twisted_clover_kernels::{
    body::{Fault, Faults},
    launch::{
        Grid, Kernel, Launch, Reduction,
        finish::{self, FinishArgs},
    },
};
use twisted_clover_primitives::{lanes::WARP_SIZE, report::Failure};

use crate::{Device, Error, Lattice, Result, backend::Job, device::lock, memory::Buffer, tuning};

/// A kernel with its grid and arguments.
pub(crate) struct Call<Args> {
    kernel: Kernel<Args>,
    launch: Launch<Args>,
    warps_per_block: u32,
}

/// Lets the CPU's threads share arguments that hold raw pointers.
struct Shared<'a, T>(&'a T);

// SAFETY: the launch contract keeps the threads of one launch from racing.
unsafe impl<T> Sync for Shared<'_, T> {}

impl<T> Shared<'_, T> {
    fn get(&self) -> &T {
        self.0
    }
}

impl<Args> Call<Args> {
    /// Takes the kernel as the table gives it: the public types keep it from being `None`.
    pub(crate) fn new(kernel: Option<Kernel<Args>>, grid: Grid, args: Args) -> Result<Self> {
        let kernel = kernel.ok_or(Error::Unsupported("this combination of precisions"))?;
        Ok(Self {
            kernel,
            launch: Launch { grid, args },
            warps_per_block: tuning::warps_per_block(),
        })
    }

    pub(crate) fn in_blocks_of(self, warps_per_block: u32) -> Self {
        Self { warps_per_block, ..self }
    }

    /// Queues the kernel.
    pub(crate) unsafe fn run(&self, device: &Device) -> Result<()> {
        let (warps, step) = (self.launch.grid.warps(), self.warps_per_block);
        if warps == 0 {
            return Ok(());
        }
        let (launch, run_on_host) = (Shared(&self.launch), self.kernel.run_on_host);
        let job = Job {
            name: self.kernel.name,
            parameter: ptr::from_ref(&self.launch).cast(),
            warps_per_block: step,
            blocks: warps.div_ceil(step),
            // SAFETY: the launch contract.
            run_block: &|block| unsafe {
                run_on_host(launch.get(), block * step..warps.min((block + 1) * step))
            },
        };
        // SAFETY: the launch contract.
        unsafe { device.backend().launch(&job) }
    }

    /// Has a reducing kernel leave its partial results in `sums`.
    pub(crate) fn collect_in(mut self, sums: &mut Sums, lattice: &Lattice) -> Result<Self> {
        let grid = &mut self.launch.grid;
        sums.values = self.kernel.values * grid.sources.get() as usize;
        (sums.count, sums.reduction) = (grid.partials_per_value(), self.kernel.reduction);
        let bytes = sums.values * size_of::<f64>();
        grid.partials = lattice.reserve(&mut sums.partials, bytes * sums.count as usize)?.start();
        lattice.reserve(&mut sums.results, bytes)?;
        Ok(self)
    }

    /// Runs a reducing kernel, and returns its values for each source in turn, over all ranks.
    pub(crate) unsafe fn reduce(self, lattice: &Lattice) -> Result<Vec<f64>> {
        lattice.with_sums(|sums| {
            // SAFETY: the launch contract.
            unsafe { self.collect_in(sums, lattice)?.run(lattice.device()) }?;
            sums.finish(lattice.device())?;
            sums.read(lattice)
        })
    }
}

/// The memory of one reduction at a time.
pub(crate) struct Sums {
    partials: Option<Buffer>,
    results: Option<Buffer>,
    values: usize,
    count: u32,
    reduction: Reduction,
}

impl Default for Sums {
    fn default() -> Self {
        Self { partials: None, results: None, values: 0, count: 0, reduction: Reduction::Sum }
    }
}

impl Sums {
    /// Where [`Self::finish`] leaves the values.
    pub(crate) fn results<T>(&self) -> *mut T {
        self.results.as_ref().map_or(ptr::null_mut(), Buffer::start)
    }

    fn finish(&self, device: &Device) -> Result<()> {
        let Some(partials) = &self.partials else { return Ok(()) };
        let (count, reduction) = (self.count, self.reduction);
        let args =
            FinishArgs { partials: partials.start(), results: self.results(), count, reduction };
        let shared = Shared(&args);
        let job = Job {
            name: finish::NAME,
            parameter: ptr::from_ref(&args).cast(),
            warps_per_block: finish::THREADS / WARP_SIZE,
            blocks: self.values as u32,
            // SAFETY: `collect_in` sized both buffers for these values.
            run_block: &|value| unsafe { shared.get().run_on_host(value) },
        };
        // SAFETY: as above.
        unsafe { device.backend().launch(&job) }
    }

    /// The one place where values are combined over ranks.
    fn read(&self, lattice: &Lattice) -> Result<Vec<f64>> {
        let mut values = vec![0.0; self.values];
        let read = self.results.as_ref().map_or(Ok(()), |results| results.read(&mut values));
        lattice.ranks().combine(&mut values, self.reduction, read)?;
        Ok(values)
    }

    /// Leaves the values over all ranks on the device. On one rank the host does not wait.
    pub(crate) fn finish_on_device(&self, lattice: &Lattice) -> Result<()> {
        self.finish(lattice.device())?;
        match &self.results {
            Some(results) if lattice.ranks().count() > 1 => results.write(&self.read(lattice)?),
            _ => Ok(()),
        }
    }
}

/// Small buffers that calls borrow from their lattice, so that none need allocate.
#[derive(Default)]
pub(crate) struct Scratch {
    sums: Vec<Sums>,
    error_slots: Vec<Option<Buffer>>,
}

impl Lattice {
    /// Lends an item of one of the scratch pools. The lock is not held meanwhile: a rayon thread
    /// that waits for a kernel may take up another call on the same device.
    fn borrowing<Item: Default, T>(
        &self,
        pool: fn(&mut Scratch) -> &mut Vec<Item>,
        work: impl FnOnce(&mut Item) -> T,
    ) -> T {
        let scratch = self.scratch();
        let mut item = pool(&mut lock(scratch)).pop().unwrap_or_default();
        let outcome = work(&mut item);
        pool(&mut lock(scratch)).push(item);
        outcome
    }

    fn with_sums<T>(&self, work: impl FnOnce(&mut Sums) -> T) -> T {
        self.borrowing(|scratch| &mut scratch.sums, work)
    }

    /// For a kernel whose faults nobody asks about.
    pub(crate) fn ignoring_faults(&self) -> Faults {
        Faults { slot: ptr::null(), geometry: *self.geometry() }
    }

    /// Waits for `work`, and fails with the first site, on any rank, that its kernels reported.
    pub(crate) fn checking_faults<T>(&self, work: impl FnOnce(Faults) -> Result<T>) -> Result<T> {
        let mut bits = [0_u64];
        let outcome = self.borrowing(
            |scratch| &mut scratch.error_slots,
            |slot| {
                let slot = self.reserve(slot, size_of::<u64>())?;
                // SAFETY: the buffer is this long.
                unsafe { self.device().backend().zero(slot.start(), slot.bytes()) }?;
                let outcome = work(Faults { slot: slot.start(), ..self.ignoring_faults() })?;
                slot.read(&mut bits).map(|()| outcome)
            },
        );
        let failure = Failure::from_bits(bits[0])
            .map(|Failure { code, index }| (self.global_rank(index), code));
        let outcome = self.ranks().agree(outcome)?;
        let Some((rank, code)) = self.ranks().first(failure) else { return Ok(outcome) };
        let site = self.global_coordinates(rank);
        Err(match Fault::ALL[code as usize] {
            Fault::NotFinite => Error::NotFinite { site },
            Fault::Singular => Error::Singular { site },
            Fault::InverseOutOfRange => Error::InverseOutOfRange { site },
        })
    }
}
