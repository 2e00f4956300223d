//! What passes between ranks: collectives, and faces as bytes.

#[cfg(feature = "mpi")]
pub(crate) mod communicator;
#[cfg(feature = "mpi")]
pub(crate) mod exchange;
#[cfg(feature = "mpi")]
mod launcher;
#[cfg(feature = "mpi")]
pub(crate) mod rank_grid;
#[cfg_attr(not(feature = "mpi"), path = "alone.rs")]
pub(crate) mod ranks;
mod settings;
#[cfg(feature = "mpi")]
pub(crate) mod split;
#[cfg(feature = "mpi")]
mod thread_rule;
