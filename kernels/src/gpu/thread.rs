//! Where a thread is in a one-dimensional launch, and when.

use core::arch::nvptx;

#[inline(always)]
pub(crate) fn thread_idx_x() -> u32 {
    // SAFETY: this only reads a special register.
    unsafe { nvptx::_thread_idx_x() }
}

#[inline(always)]
pub(crate) fn block_idx_x() -> u32 {
    // SAFETY: this only reads a special register.
    unsafe { nvptx::_block_idx_x() }
}

#[inline(always)]
pub(crate) fn block_dim_x() -> u32 {
    // SAFETY: this only reads a special register.
    unsafe { nvptx::_block_dim_x() }
}

#[inline(always)]
pub(crate) fn grid_dim_x() -> u32 {
    // SAFETY: this only reads a special register.
    unsafe { nvptx::_grid_dim_x() }
}

/// The GPU's clock, which on some cards moves only once a microsecond.
#[inline(always)]
pub(crate) fn nanoseconds_now() -> u64 {
    let now;
    // SAFETY: this only reads a special register.
    unsafe { core::arch::asm!("mov.u64 {}, %globaltimer;", out(reg64) now, options(nostack)) };
    now
}
