//! One module for each subcommand: its arguments, and a function `run`.

pub(crate) mod apply;
pub(crate) mod bench;
#[cfg(feature = "mpi")]
pub(crate) mod check_ranks;
pub(crate) mod convert;
pub(crate) mod flow;
pub(crate) mod heatbath;
pub(crate) mod hmc;
pub(crate) mod info;
pub(crate) mod pion;
pub(crate) mod random;
pub(crate) mod solve;
