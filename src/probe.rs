//! Ways for this project's tests and benchmarks to run the primitives on a device. No stable interface.

pub use twisted_clover_kernels::probe::{
    coordinates::SITES_PER_THREAD,
    self_test::{Input, RESULTS},
};
use twisted_clover_kernels::probe::{
    self_test::{self, SelfTestArgs},
    table,
};
use twisted_clover_primitives::{
    magic::{Divisor, SignedDivisor},
    reduce::MAX_BLOCK_SIZE,
    report::Failure,
};

use crate::{
    base::{
        error::{Result, require},
        sites::Sites,
    },
    device::{
        buffer::Buffer,
        handle::Device,
        launch::{Call, ThreadBlocks},
    },
    lattice::handle::Lattice,
};

/// Runs every primitive with a thread for each input, in blocks of `threads`. Returns each thread's
/// results, and the error that they reported.
pub fn primitives(
    device: &Device,
    inputs: &[Input],
    threads: u32,
    divisor: Divisor,
    signed_divisor: SignedDivisor,
) -> Result<(Vec<[u64; RESULTS]>, Option<Failure>)> {
    let fits =
        (1..=MAX_BLOCK_SIZE).contains(&threads) && inputs.len().is_multiple_of(threads as usize);
    require(fits, "the block size", threads.into(), "at most 1024, and divide the inputs")?;
    let mut results = vec![[0; RESULTS]; inputs.len()];
    let mut error = [0_u64];
    let given = Buffer::holding(device, inputs)?;
    let written = Buffer::holding(device, &results)?;
    let slot = Buffer::holding(device, &error)?;
    let args = SelfTestArgs {
        inputs: given.start(),
        results: written.start(),
        errors: slot.start(),
        divisor,
        signed_divisor,
        threads,
    };
    let blocks = ThreadBlocks { count: inputs.len() as u32 / threads, threads };
    // SAFETY: there is an input and a result for each thread.
    unsafe {
        blocks.run(device.into(), self_test::NAME, &args, |args, block| {
            (0..threads).for_each(|thread| args.run(block, thread))
        })
    }?;
    written.read(&mut results)?;
    slot.read(&mut error)?;
    Ok((results, Failure::from_bits(error[0])))
}

/// The sum of x / 2 + y + z + t over the [`SITES_PER_THREAD`] indices from each even site onwards,
/// found by magic division or by the hardware's.
pub fn coordinate_sum(lattice: &Lattice, by_magic: bool) -> Result<f64> {
    let kernel = if by_magic { table::coordinates() } else { table::coordinates_baseline() };
    let call = Call::new(kernel, lattice.grid(Sites::Even), *lattice.geometry())?;
    // SAFETY: the kernel reads no memory.
    Ok(unsafe { lattice.reduce(call) }?[0])
}
