//! The benchmark cases that `cargo bench` and `twisted-clover bench` share.
//!
//! Each goes through the library's public API, and has its result checked against the oracle.
//!
//! This crate is internal to twisted-clover: its API may change in any release.
//!
//! ```
//! use twisted_clover::{Device, Extents};
//! use twisted_clover_bench::{Workbench, cases};
//!
//! let device = Device::cpu();
//! let list = cases(&device, Some("twist/f32"), Some(Extents::new(4, 4, 4, 4)));
//! assert_eq!(list[0].to_string(), "twist/f32/4x4x4x4/1");
//! assert!(Workbench::new(&device).measure(list[0])?.gb_per_s > Some(0.0));
//! # Ok::<(), twisted_clover_bench::Failure>(())
//! ```

mod arrays;
mod coordinates;
mod dispatch;
mod doublet;
mod flow;
mod forces;
mod heatbath;
mod light_quarks;
mod list;
mod measurement;
mod meson;
#[cfg(feature = "mpi")]
mod mirror;
mod normal_solves;
mod operators;
#[cfg(feature = "mpi")]
mod quantities;
mod random_fields;
#[cfg(feature = "mpi")]
mod rank_check;
mod repeated;
mod sample;
mod smearing;
mod solve;
#[cfg(feature = "mpi")]
mod splitting;
mod timing;
mod workload;

pub use forces::force_error;
pub use list::{Case, Operation, cases};
pub use measurement::Measurement;
pub use sample::{HostBuffer, sampled_error};
pub use timing::{Failure, Prepared, Workbench};
#[cfg(feature = "mpi")]
pub use {
    measurement::Splitting,
    mirror::MirrorOptions,
    quantities::Quantity,
    rank_check::{Difference, Findings, RankCheck},
};
