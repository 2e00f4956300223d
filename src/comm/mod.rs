//! What passes between ranks: handshakes on the host, and faces, sums and gathers in a device's queue.

pub(crate) mod channel;
pub(crate) mod exchange;
mod grid_choice;
#[cfg(feature = "mpi")]
pub(crate) mod mpi;
pub(crate) mod peers;
pub(crate) mod rank_grid;
pub(crate) mod ranks;
pub(crate) mod settings;
pub(crate) mod split;
pub(crate) mod traffic;
