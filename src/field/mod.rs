//! Spinor, gauge, clover and momentum fields.

pub(crate) mod algebra;
mod caller_matrices;
pub(crate) mod clover;
pub(crate) mod clover_term;
pub(crate) mod frame;
pub(crate) mod framed;
pub(crate) mod gauge;
pub(crate) mod gauge_importer;
mod link_arrays;
mod link_order;
mod link_phases;
pub(crate) mod links;
pub(crate) mod momentum;
pub(crate) mod momentum_format;
pub(crate) mod parities;
pub(crate) mod slices;
pub(crate) mod spinor;
pub(crate) mod tiled;
pub(crate) mod transfer;
mod underflow;
pub(crate) mod vector;
pub(crate) mod view;
