//! The twisted-clover Dirac operator as a caller sees it, and its solves.

mod equations;
pub(crate) mod handle;
mod inner;
pub(crate) mod ledger;
pub(crate) mod memory;
mod methods;
pub(crate) mod multigrid;
pub(crate) mod open;
pub(crate) mod operator;
mod request;
mod schur_solve;
pub(crate) mod shifted;
mod slice_passes;
pub(crate) mod slices;
pub(crate) mod solve;
pub(crate) mod spectrum;
pub(crate) mod system;
pub(crate) mod upkeep;
mod whole;
