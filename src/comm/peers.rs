//! What the hosts of the ranks do together.
//!
//! Every collective begins with a *handshake*: one small message of a fixed size, which says what a
//! rank is about to do, and has a hash of all that it has noted. So ranks that make different calls
//! still meet in the same message, and all learn of it there.

use std::{
    any::Any,
    fmt::Display,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
};

use crate::base::error::{Error, Result};

/// A hash that every rank finds alike.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct Fingerprint(pub(crate) i64);

impl Fingerprint {
    pub(crate) fn of(value: impl Hash) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one(value).cast_signed())
    }
}

/// The processes of a split lattice. Once they have differed in a handshake, every call fails.
pub(crate) trait Peers: Any + Send + Sync {
    #[cfg_attr(not(feature = "io"), allow(dead_code, reason = "only files ask for it"))]
    fn rank(&self) -> usize;

    /// Adds to what later handshakes compare, without a message.
    fn note(&self, fact: Fingerprint);

    /// A handshake on `step`. If any rank gives a `failure`, all get [`Error::OtherRank`].
    fn handshake(&self, step: Fingerprint, failure: Option<&str>) -> Result<()>;

    /// Replaces each word by its largest value on any rank.
    fn maximise(&self, step: Fingerprint, words: &mut [i64]) -> Result<()>;

    /// The bytes of all ranks, in their order.
    fn gather_bytes(&self, own: &[u8]) -> Result<Vec<u8>>;

    /// How many handshakes there have been.
    fn handshakes(&self) -> u64;
}

impl dyn Peers {
    /// `outcome` if it is a success on every rank. Otherwise a rank that failed keeps its error.
    pub(crate) fn agree<T, E: From<Error> + Display>(&self, outcome: Result<T, E>) -> Result<T, E> {
        let failure = outcome.as_ref().err().map(|error| format!("{error:#}"));
        let of_all = self.handshake(Fingerprint::of("agree"), failure.as_deref());
        outcome.and_then(|value| of_all.map(|()| value).map_err(E::from))
    }
}
