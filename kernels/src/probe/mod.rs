//! Kernels that only test or time the primitives.

pub mod coordinates;
pub mod self_test;
pub mod table;
