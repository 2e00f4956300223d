//! The plain-data types that host and kernels share, and the algebra of one lattice site.
//!
//! Internal to `twisted-clover`: nothing here is a stable interface, but for the types that it
//! re-exports.
//!
//! One convention holds throughout: the DeGrand-Rossi basis, kappa normalisation, and a clover
//! matrix that includes its identity. Every multiply-add is written out, so that the CPU and the
//! GPU round alike.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch, core_float_math))]
#![allow(clippy::needless_range_loop, reason = "iterator adapters put arrays in local memory")]

// Stable Rust offers the fused multiply-add and the square root only through `std`.
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod basis;
pub mod clover;
pub mod color;
pub mod complex;
pub mod doublet;
pub mod elementary;
pub mod elimination;
mod extents;
pub mod format;
pub mod gaussian;
pub mod gradient;
pub mod half2;
pub mod heatbath;
pub mod lane_spinor;
pub mod link_order;
pub mod momentum;
pub mod noise;
pub mod philox;
pub mod products;
pub mod projection;
mod real;
pub mod spinor;
pub mod su2;

pub use extents::{Extents, ParseExtentsError};
pub use num_complex::Complex;
pub use real::{Arithmetic, Number, Real, Scalar};
