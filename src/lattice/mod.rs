//! The sites on a device and over ranks: sums over them, their faults, and their halos.

pub(crate) mod arguments;
pub(crate) mod arrays;
pub(crate) mod faces;
pub(crate) mod faults;
pub(crate) mod halo;
pub(crate) mod handle;
pub(crate) mod reduction;
pub(crate) mod slices;
pub(crate) mod steps;
