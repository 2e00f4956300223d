//! A patch that a warp adds products to, in `f32`.
//!
//! A GPU multiplies on its tensor cores, whose factors are binary16. The entries of patches are split
//! into two of those, which keeps 22 bits; those of [`Strips`] are rounded to one. A CPU multiplies
//! in `f32`, so the two devices differ in their last bits.

mod factors;
#[cfg(not(target_arch = "nvptx64"))]
mod loops;
#[cfg(target_arch = "nvptx64")]
mod tensor_cores;

pub(super) use factors::{Factor, STRIP_SITES};
#[cfg(not(target_arch = "nvptx64"))]
pub(super) use loops::{LeftFactor, PatchSum, Strips};
#[cfg(target_arch = "nvptx64")]
pub(super) use tensor_cores::{LeftFactor, PatchSum, Strips};
