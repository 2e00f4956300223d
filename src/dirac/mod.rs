//! The twisted-clover Dirac operator as a caller sees it.

pub(crate) mod handle;
mod open;
pub(crate) mod operator;
