//! The work of one thread, written once for both devices.

use super::{
    grid::{Grid, Thread},
    reduction::Partial,
};

/// The work of one thread. A table also takes a plain function, if the defaults here suit it.
pub(crate) trait Body {
    type Args: Copy;
    /// `()`, or the thread's part of a reduction.
    type Output: Partial;

    /// The registers that the assembler may take, where its own choice is not the best.
    #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code))]
    const MAX_REGISTERS: Option<u32> = None;

    /// Whether it ignores [`Launch::is_reversed`], having no register to spare for that.
    #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code))]
    const GOES_FORWARDS: bool = false;

    /// Whether a block must be a single warp, because its shared memory serves one.
    const NEEDS_OWN_BLOCK: bool = false;

    /// The threads of a [gang](super::gang). The CPU runs the body for the first of each.
    #[cfg_attr(target_arch = "nvptx64", expect(dead_code))]
    const THREADS: usize = 1;

    unsafe fn run(args: &Self::Args, thread: Thread) -> Self::Output;
}

/// The one parameter of a kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Launch<Args> {
    /// The threads.
    pub grid: Grid,
    /// What the body needs.
    pub args: Args,
    /// Whether a GPU takes the last block first. No result depends on that.
    pub is_reversed: bool,
}

#[cfg(target_arch = "nvptx64")]
impl<Args> Launch<Args> {
    /// The block whose work this one does.
    #[inline(always)]
    pub(super) fn block(&self) -> u32 {
        use crate::gpu::thread::{block_idx_x, grid_dim_x};

        if self.is_reversed { grid_dim_x() - 1 - block_idx_x() } else { block_idx_x() }
    }
}

/// Whether the processor has AVX2 and FMA.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn has_avx2() -> bool {
    std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("fma")
}

/// Compiles a large piece of a body apart, so that the kernels that share it share its machine code.
///
/// It is a method because the compiler makes a code unit of each module, and counts a method to the
/// module of `Self`. All instances of a free function would form one unit, and compile on one core.
pub(crate) trait Outlined {
    /// Runs `work`: inlined on the GPU, and on the CPU with hardware multiply-adds if it has them.
    #[inline(always)]
    fn outlined<T>(work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if has_avx2() {
            // SAFETY: the processor has both.
            return unsafe { Self::with_avx2(work) };
        }
        Self::on_any_processor(work)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    unsafe fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), inline(never))]
    fn on_any_processor<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
}

impl<Home> Outlined for Home {}
