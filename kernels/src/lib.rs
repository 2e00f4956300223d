//! Every kernel of `twisted-clover`, once: compiled to PTX for the GPU, and as it is for the CPU.
//!
//! Internal to `twisted-clover`: nothing here is a stable interface, but for the type that it
//! re-exports.
//!
//! A kernel joins the algebra of `twisted-clover-site` to a [`layout`]. It is an argument struct
//! and a per-thread body, and [`launch`] gives the body its thread. Each family of kernels has a
//! folder, whose `table` lists the variants that exist.
//!
//! # Safety
//!
//! Whoever launches a kernel keeps the *launch contract*: each array in the arguments is memory of
//! the device that runs the kernel, in the layout and format of that variant, large enough for the
//! grid, and used by nothing else during the launch. Arrays that the kernel writes overlap no
//! others, except where an argument struct allows it.
//!
//! Every `unsafe fn` here assumes that contract, and that the thread, site or index which it is
//! given lies within its arrays. One that writes also assumes that no other thread uses that place.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, asm_experimental_arch, stdarch_nvptx))]
#![allow(clippy::needless_range_loop, reason = "iterator adapters put arrays in local memory")]
#![allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers the crate")]

// The CPU's instruction set is detected through `std`.
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod coarse;
pub mod contraction;
pub mod faults;
pub mod geometry;
mod gpu;
pub mod launch;
pub mod layout;
pub mod md;
pub mod measure;
pub mod probe;
pub mod ranks;
pub mod slices;
pub mod smearing;
pub mod smoother;
pub mod transfer;
pub mod variant;
pub mod vector;
pub mod wilson;

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the launch, and the driver reports it to the host.
    unsafe { core::arch::nvptx::trap() }
}
