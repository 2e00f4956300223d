//! The plain-data types that host and kernels share, and the algebra of one lattice site.
#![no_std]

mod extents;

pub use extents::{Extents, ParseExtentsError};
