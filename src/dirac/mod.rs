//! The twisted-clover Dirac operator as a caller sees it, and its solves.

pub(crate) mod force;
pub(crate) mod handle;
pub(crate) mod ledger;
pub(crate) mod memory;
pub(crate) mod multigrid;
pub(crate) mod operator;
pub(crate) mod solve;
pub(crate) mod system;
pub(crate) mod upkeep;
