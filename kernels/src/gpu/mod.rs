//! What kernels need from the hardware. The functions of `thread` have `cuda_std`'s names.
//!
//! `cuda_std` as published does not compile on a current Rust, so this stands in for it. All but
//! `thread` and `mma` also have a form for the CPU, where a thread has no neighbours.

pub(crate) mod dot;
pub(crate) mod memory;
#[cfg(target_arch = "nvptx64")]
pub(crate) mod mma;
pub(crate) mod shared;
pub(crate) mod shared_array;
#[cfg(target_arch = "nvptx64")]
pub(crate) mod thread;
pub(crate) mod warp;
