//! Where a thread is in a one-dimensional launch.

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
