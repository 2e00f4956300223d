//! Spinor, gauge and clover fields.

mod algebra;
mod clover;
mod clover_term;
mod gauge;
mod links;
mod spinor;
mod tiled;
mod transfer;
mod vector;

pub use clover::{CloverField, CloverParameters, StoredInverse};
pub(crate) use clover_term::CloverTerm;
pub use gauge::GaugeField;
pub(crate) use links::LinkField;
pub use spinor::SpinorField;
pub(crate) use tiled::{Tiled, View};
pub(crate) use transfer::Records;
