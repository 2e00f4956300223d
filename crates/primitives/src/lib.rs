//! Magic division, lane exchange, software binary64 and functors for host and GPU code.
//!
//! The crate is `no_std` and builds for the host and for `nvptx64-nvidia-cuda` (sm_75 or later).
//! The `warp` module, `reduce::warp_reduce` and `reduce::block_reduce` exist only on the device;
//! [`lanes`], [`reduce::warp_tree`] and [`reduce::block_tree`] give the same results over arrays.

#![no_std]
#![warn(missing_debug_implementations)]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch, stdarch_nvptx))]

pub mod functor;
pub mod lanes;
pub mod magic;
pub mod reduce;
pub mod report;
pub mod soft;
#[cfg(target_arch = "nvptx64")]
pub mod warp;
#[cfg(any(target_arch = "nvptx64", test))]
mod words;
