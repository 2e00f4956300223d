//! Sums over ranks, and what stands in for other ranks in tests and benchmarks.

pub mod exact_sum;
pub mod mirror;
pub mod table;
