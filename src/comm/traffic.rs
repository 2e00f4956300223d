//! The count of what a rank has sent.

use std::ops::Sub;

/// What a lattice's rank has sent so far, for our tests and benchmarks. No stable interface.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Exchanges of faces.
    pub exchanges: u64,
    /// The messages of those.
    pub messages: u64,
    /// The bytes of those.
    pub bytes: u64,
    /// Sums over the ranks, each of any number of values.
    pub sums: u64,
    /// Gathers of a multigrid's level.
    pub gathers: u64,
    /// Handshakes between the hosts.
    pub handshakes: u64,
}

impl Sub for Traffic {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            exchanges: self.exchanges - earlier.exchanges,
            messages: self.messages - earlier.messages,
            bytes: self.bytes - earlier.bytes,
            sums: self.sums - earlier.sums,
            gathers: self.gathers - earlier.gathers,
            handshakes: self.handshakes - earlier.handshakes,
        }
    }
}
