//! The twisted-clover Dirac operator as a caller sees it.

mod application;
pub(crate) mod handle;
mod open;
pub(crate) mod operator;
