//! Kernels whose threads cooperate. A *team* is a thread block: it works in phases over shared
//! memory, with a barrier after each on the GPU, and a loop over its threads in each on the CPU.

use twisted_clover_primitives::lanes::WARP_SIZE;
#[cfg(target_arch = "nvptx64")]
use twisted_clover_primitives::warp::{FULL_MASK, shuffle_idx};

/// The work of one team. All control flow outside a phase must be the same for all its threads.
pub(crate) trait TeamBody {
    type Args: Copy;

    /// The warps of a team.
    const WARPS: u32;

    /// The registers that the assembler may take, where its own choice is not the best.
    #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code))]
    const MAX_REGISTERS: Option<u32> = None;

    unsafe fn run(args: &Self::Args, team: u32);

    /// Does `work` for each thread. Later phases see what it wrote to shared memory, so within one
    /// phase no thread may read what another writes.
    #[inline(always)]
    fn phase(work: impl FnMut(u32)) {
        for_each_thread::<Self>(work);
        #[cfg(target_arch = "nvptx64")]
        // SAFETY: every thread of the block gets here.
        unsafe {
            core::arch::asm!("bar.sync 0;", options(nostack));
        }
    }

    /// As [`Self::phase`], with work for each warp. On the GPU all its lanes do that together.
    #[inline(always)]
    fn phase_by_warps(mut work: impl FnMut(u32)) {
        core::cfg_select! {
            target_arch = "nvptx64" => Self::phase(
                #[inline(always)]
                // The shuffle tells the assembler that the lanes take the same branches.
                // SAFETY: every thread of the warp gets here.
                |thread| work(unsafe { shuffle_idx(FULL_MASK, thread / WARP_SIZE, 0) }),
            ),
            _ => {
                for warp in 0..Self::WARPS {
                    work(warp);
                }
            }
        }
    }

    /// As [`Self::phase`], but only a thread's own warp sees what it wrote.
    #[inline(always)]
    fn warp_phase(work: impl FnMut(u32)) {
        for_each_thread::<Self>(work);
        #[cfg(target_arch = "nvptx64")]
        // SAFETY: every thread of the warp gets here.
        unsafe {
            core::arch::asm!("bar.warp.sync 0xffffffff;", options(nostack));
        }
    }
}

#[inline(always)]
fn for_each_thread<B: TeamBody + ?Sized>(mut work: impl FnMut(u32)) {
    core::cfg_select! {
        target_arch = "nvptx64" => work(crate::gpu::thread::thread_idx_x() % (B::WARPS * WARP_SIZE)),
        _ => {
            for thread in 0..B::WARPS * WARP_SIZE {
                work(thread);
            }
        }
    }
}

/// A value for each of `THREADS` threads, which lasts from one phase to the next: on the GPU, in
/// registers.
pub(crate) struct Private<T, const THREADS: usize>(
    #[cfg(target_arch = "nvptx64")] [T; 1],
    #[cfg(not(target_arch = "nvptx64"))] [T; THREADS],
);

impl<T: Copy, const THREADS: usize> Private<T, THREADS> {
    #[inline(always)]
    pub(crate) fn new(value: T) -> Self {
        Self([value; _])
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, thread: u32) -> &mut T {
        let count = self.0.len();
        &mut self.0[thread as usize % count]
    }
}

/// `count`, hidden from the compiler, so that it does not unroll a loop of that length.
#[inline(always)]
pub(crate) fn rolled(count: u32) -> u32 {
    core::cfg_select! {
        target_arch = "nvptx64" => {
            let hidden;
            // SAFETY: the instruction touches only its operands.
            unsafe {
                core::arch::asm!("mov.b32 {}, {};", out(reg32) hidden, in(reg32) count, options(pure, nomem, nostack));
            }
            hidden
        }
        _ => count,
    }
}
