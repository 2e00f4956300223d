//! A patch that a warp adds products to, in `f32`.
//!
//! A GPU multiplies on its tensor cores, whose factors are binary16. The entries of patches are split
//! into two of those, which keeps 22 bits; those of [`Strips`] are rounded to one. A CPU multiplies
//! in `f32`, so the two devices differ in their last bits.

#[cfg(not(target_arch = "nvptx64"))]
mod loops;
#[cfg(target_arch = "nvptx64")]
mod tensor_cores;

#[cfg(not(target_arch = "nvptx64"))]
pub(super) use loops::{LeftFactor, PatchSum, Strips};
#[cfg(target_arch = "nvptx64")]
pub(super) use tensor_cores::{LeftFactor, PatchSum, Strips};

use crate::layout::patches::Patch;

/// The sites in a strip. A *strip* has one chirality of each of 32 vectors on them.
pub(super) const STRIP_SITES: u32 = 4;

/// A stored patch, or its adjoint.
#[derive(Clone, Copy)]
pub(crate) struct Factor {
    pub(super) patch: Patch,
    pub(super) is_adjoint: bool,
}
