//! How a host code lays out its arrays and what its parameters mean. Inside, the library has one
//! convention; all others are met here and at import and export.

pub(crate) mod boundary;
pub(crate) mod clover_packing;
pub(crate) mod preset;
pub(crate) mod site_order;
