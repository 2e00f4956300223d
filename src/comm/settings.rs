//! Settings that every rank must have alike. Left unchecked, one that differs gives a plausible
//! wrong result, or ranks that wait for each other for ever.

use std::hash::Hash;

use crate::{
    base::{
        convention::boundary::Boundary,
        error::{Error, Result},
    },
    comm::{peers::Fingerprint, ranks::Ranks},
};

impl Ranks {
    /// Fails on every rank unless all give the same `value`. One rank alone does nothing.
    ///
    /// Call it before checking the value's range, so that one that is bad on one rank stops all.
    pub(crate) fn compare(&self, name: &'static str, value: impl Hash) -> Result<()> {
        if self.count() == 1 {
            return Ok(());
        }
        let Fingerprint(own) = Fingerprint::of(value);
        // The largest complement is that of the smallest value.
        let mut words = [own, !own];
        self.maximise(name, &mut words)?;
        if words[0] == !words[1] { Ok(()) } else { Err(Error::DiffersBetweenRanks(name)) }
    }

    /// As [`Self::compare`], for all its numbers.
    pub(crate) fn compare_boundary(&self, boundary: &Boundary) -> Result<()> {
        let Boundary { theta, last_slice, open } = *boundary;
        let bits = (theta.map(bits_of), last_slice.map(bits_of), open.map(bits_of));
        self.compare("the boundary", bits)
    }

    /// As [`Self::compare`] without a message: a `fact` that differs fails the next handshake.
    pub(crate) fn note(&self, fact: impl Hash) {
        if let Some(split) = self.with_halos() {
            split.peers.note(Fingerprint::of(fact));
        }
    }

    /// As [`Self::note`], with the two zeros alike.
    pub(crate) fn note_reals(&self, values: impl IntoIterator<Item = f64>) {
        values.into_iter().for_each(|value| self.note(bits_of(value)));
    }
}

pub(crate) fn bits_of(value: f64) -> u64 {
    if value == 0.0 { 0 } else { value.to_bits() }
}
