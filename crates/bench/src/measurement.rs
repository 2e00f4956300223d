//! The figures of a case.

#[cfg(feature = "mpi")]
use twisted_clover::{Extents, mpi::Transport};

/// What a case achieved.
#[derive(Clone, Copy, Debug)]
pub struct Measurement {
    /// The median time of one call, or of one iteration where the case's name says so.
    pub microseconds: f64,
    /// The bytes that must move, over that time. The light-quark cases count none.
    pub gb_per_s: Option<f64>,
    /// The iterations of a solve.
    pub iterations: Option<u64>,
    /// The most device memory that an unsplit light-quark case held, with its links and spinors.
    pub peak_bytes: Option<usize>,
    /// What a split case measures besides.
    #[cfg(feature = "mpi")]
    pub splitting: Option<Splitting>,
}

/// What a split case measures besides its time. The counts are one rank's, and like the time they are
/// for an iteration or for a call.
#[cfg(feature = "mpi")]
#[derive(Clone, Copy, Debug)]
pub struct Splitting {
    /// The grid.
    pub ranks: Extents,
    /// The transport that the lattice took.
    pub transport: Transport,
    /// The time of the same local lattice unsplit.
    pub unsplit_microseconds: f64,
    /// The unsplit time over the case's own.
    pub efficiency: f64,
    /// The exchanges of halos.
    pub exchanges: f64,
    /// The bytes that it sent.
    pub bytes: f64,
    /// The sums over ranks.
    pub sums: f64,
    /// The gathers of coarse levels.
    pub gathers: f64,
    /// The host's waits for the device.
    pub waits: f64,
}
