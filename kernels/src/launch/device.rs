//! Running a body on the GPU.

use twisted_clover_primitives::{lanes::WARP_SIZE, reduce::warp_reduce};

use super::{
    body::{Body, Launch},
    grid::Thread,
    reduction::Partial,
};
use crate::gpu::thread::{block_dim_x, block_idx_x, thread_idx_x};

/// Limits the registers of the kernel that it stands in, to an `Option<u32>` that is constant.
macro_rules! cap_registers {
    ($most:expr) => {
        if $most.is_some() {
            // SAFETY: a comment. The build moves it to the head of the entry, where Rust cannot write.
            unsafe {
                core::arch::asm!("// directive: .maxnreg {}", const if let Some(most) = $most { most } else { 0 })
            };
        }
    };
}
pub(super) use cap_registers;

#[inline(always)]
pub(crate) unsafe fn run<B: Body>(launch @ Launch { grid, args, .. }: &Launch<B::Args>) {
    cap_registers!(B::MAX_REGISTERS);
    let block = if B::GOES_FORWARDS { block_idx_x() } else { launch.block() };
    let warp = block * (block_dim_x() / WARP_SIZE) + thread_idx_x() / WARP_SIZE;
    let lane = thread_idx_x() % WARP_SIZE;
    if warp >= grid.warps() {
        return;
    }
    // SAFETY: `warp` is in the grid, and exactly the lanes with a site run the body and reduce.
    unsafe {
        let first = grid.first_thread(warp);
        if lane >= first.lanes {
            return;
        }
        let output = B::run(args, Thread { index: first.index + lane, ..first });
        for (which, &value) in output.values().iter().enumerate() {
            let partial = warp_reduce(value, first.lanes, B::Output::REDUCTION);
            if lane == 0 {
                grid.record(first, which, B::Output::VALUES, partial);
            }
        }
    }
}
