//! Spinor, gauge and clover fields.

pub(crate) mod algebra;
pub(crate) mod clover;
pub(crate) mod clover_term;
pub(crate) mod evolving;
#[cfg(feature = "mpi")]
pub(crate) mod frame;
pub(crate) mod gauge;
pub(crate) mod links;
pub(crate) mod parities;
pub(crate) mod slices;
pub(crate) mod spinor;
pub(crate) mod tiled;
pub(crate) mod transfer;
mod underflow;
pub(crate) mod vector;
pub(crate) mod view;
