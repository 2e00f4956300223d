//! The second stage of a reduction: blocks combine the partial results of the warps.

use twisted_clover_primitives::{functor::BinaryOp, magic::Divisor, reduce};

use super::reduction::Reduction;
use crate::ranks::exact_sum::ExactSum;

/// The name of the PTX entry. Launch one block of [`THREADS`] threads for each result.
pub const NAME: &str = "finish_reduction";

/// The threads of a block.
pub const THREADS: u32 = reduce::MAX_BLOCK_SIZE;

/// How many loads a thread has in flight.
const BURST: u32 = 16;

/// The arguments.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FinishArgs {
    /// `count` numbers for each value.
    pub partials: *const f64,
    /// `segments` numbers for each value.
    pub results: *mut f64,
    /// If this is not null it takes the results instead, to be added over ranks.
    pub terms: *mut ExactSum,
    /// The partial results of each value.
    pub count: u32,
    /// Into how many stretches a value's partial results are cut, each for one block.
    pub segments: Divisor,
    /// How the partial results combine.
    pub reduction: Reduction,
}

impl FinishArgs {
    /// Combines every [`THREADS`]th partial result of a block's stretch.
    #[inline(always)]
    unsafe fn gather(&self, block: u32, thread: u32) -> f64 {
        let (value, segment) = self.segments.div_rem(block);
        let length = self.segments.quotient(self.count) + 1;
        let end = self.count.min((segment + 1) * length);
        let partials = self.partials.wrapping_add(value as usize * self.count as usize);
        let mut total = 0.0;
        let mut next = segment * length + thread;
        while next < end {
            let mut burst = [0.0; BURST as usize];
            for partial in &mut burst {
                if next < end {
                    // SAFETY: `next < end <= count`, the length of this value's partial results.
                    *partial = unsafe { *partials.add(next as usize) };
                }
                next += THREADS;
            }
            for &partial in &burst {
                total = self.reduction.apply(total, partial);
            }
        }
        total
    }

    #[inline(always)]
    unsafe fn store(&self, block: u32, total: f64) {
        // SAFETY: there is a result or a term for each block, which it alone writes.
        unsafe {
            match self.terms.is_null() {
                true => self.results.add(block as usize).write(total),
                false => (*self.terms.add(block as usize)).set(total),
            }
        }
    }

    /// Does on the CPU what a block does on the GPU.
    #[cfg(not(target_arch = "nvptx64"))]
    pub unsafe fn run_on_host(&self, block: u32) {
        // SAFETY: there is a block for each result, which it alone writes.
        unsafe {
            let mut totals: [f64; THREADS as usize] =
                core::array::from_fn(|thread| self.gather(block, thread as u32));
            let total = reduce::block_tree(&mut totals, self.reduction).unwrap_or(0.0);
            self.store(block, total);
        }
    }
}

#[cfg(target_arch = "nvptx64")]
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn finish_reduction(args: FinishArgs) {
    use crate::gpu::thread::{block_idx_x, thread_idx_x};

    let (block, thread) = (block_idx_x(), thread_idx_x());
    // SAFETY: each block writes its own result, and all its threads reach the reduction.
    unsafe {
        core::arch::asm!("// directive: .maxntid {}", const THREADS);
        let total = reduce::block_reduce(args.gather(block, thread), args.reduction);
        if thread == 0 {
            args.store(block, total);
        }
    }
}
