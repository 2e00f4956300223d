//! Running a body on a CPU thread, one gang after another.

use core::ops::Range;

use twisted_clover_primitives::{lanes::WARP_SIZE, reduce::warp_tree};

use super::{
    body::{Body, Launch},
    grid::Thread,
    reduction::{MAX_VALUES, Partial},
};

#[inline(always)]
pub(crate) unsafe fn run<B: Body>(Launch { grid, args, .. }: &Launch<B::Args>, warps: Range<u32>) {
    for warp in warps {
        // SAFETY: the backend passes warps of the grid.
        let first = unsafe { grid.first_thread(warp) };
        let mut values = [[0.0; WARP_SIZE as usize]; MAX_VALUES];
        for lane in (0..first.lanes).step_by(B::THREADS) {
            // SAFETY: the first `lanes` lanes of a warp have a site.
            let output = unsafe { B::run(args, Thread { index: first.index + lane, ..first }) };
            for (lanes, &value) in values.iter_mut().zip(output.values()) {
                lanes[lane as usize] = value;
            }
        }
        for which in 0..B::Output::VALUES {
            let lanes = &mut values[which][..first.lanes as usize];
            let partial = warp_tree(lanes, B::Output::REDUCTION).unwrap_or(0.0);
            // SAFETY: `first` begins a warp of the grid, and `which` is one of the body's values.
            unsafe { grid.record(first, which, B::Output::VALUES, partial) };
        }
    }
}
