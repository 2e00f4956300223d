//! The arguments of a public call, which must be the same on every rank.
//!
//! A call that communicates compares them before it checks them, so that a bad one on any rank ends it
//! on all. Any other call only [notes](crate::comm::ranks::Ranks::note) them.

use std::{fmt::Display, hash::Hash};

use crate::{
    base::error::{Error, Result},
    comm::{peers::Fingerprint, settings::bits_of},
    lattice::handle::Lattice,
};

const ALL_ARGUMENTS: &str = "the arguments";

/// Tells a field or a multigrid from the others of its lattice, in the same way on every rank.
#[derive(Clone, Copy)]
pub(crate) struct Identity<'a> {
    pub(crate) lattice: &'a Lattice,
    /// From [`Lattice::next_serial`].
    pub(crate) serial: u64,
}

impl Identity<'_> {
    pub(crate) fn note(self) {
        self.lattice.ranks().note(self.serial);
    }
}

/// The name and the arguments of one call. On a lattice that is not split it stays empty.
#[must_use]
pub(crate) struct Arguments<'a> {
    lattice: &'a Lattice,
    /// Each with what an error calls it.
    fingerprints: Vec<(&'static str, Fingerprint)>,
}

impl Lattice {
    /// The start of a comparison. Every `call` of one name must add the same list of arguments.
    pub(crate) fn arguments_of(&self, call: &'static str) -> Arguments<'_> {
        Arguments { lattice: self, fingerprints: Vec::new() }.value("the call", call)
    }

    /// Takes the place of the comparison of a call that this rank cannot make, which then fails on any
    /// rank that can.
    pub(crate) fn refuse_comparison(&self) {
        // This rank has an error of its own to return.
        let _ = self.arguments_of("a refused call").compare();
    }

    /// `outcome` if the call `name` has succeeded on every rank. A rank that has failed before the
    /// call's first handshake ends the wait of the others there. It is for the bindings to other
    /// languages. No stable interface.
    #[doc(hidden)]
    pub fn end_call<T, E: From<Error> + Display>(
        &self,
        name: &str,
        outcome: Result<T, E>,
    ) -> Result<T, E> {
        // Without this, the handshake could pass for one within the call, and leave the other ranks
        // waiting at their own end.
        self.ranks().note(("the end of", name));
        self.ranks().agree(outcome)
    }
}

impl Arguments<'_> {
    pub(crate) fn value(mut self, name: &'static str, value: impl Hash) -> Self {
        if self.lattice.ranks().is_split() {
            self.fingerprints.push((name, Fingerprint::of(value)));
        }
        self
    }

    /// The two zeros count as alike.
    pub(crate) fn reals(self, name: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        self.list(name, values.into_iter().map(bits_of))
    }

    /// They may belong to any lattice.
    pub(crate) fn fields<'f>(
        self,
        name: &'static str,
        fields: impl IntoIterator<Item = Identity<'f>>,
    ) -> Self {
        let lattice = self.lattice;
        let serial = |it: Identity<'_>| lattice.check_same(it.lattice).ok().map(|()| it.serial);
        self.list(name, fields.into_iter().map(serial))
    }

    fn list(self, name: &'static str, items: impl Iterator<Item = impl Hash>) -> Self {
        if self.lattice.ranks().is_split() { self.value(name, Vec::from_iter(items)) } else { self }
    }

    /// Fails on every rank, with the name of the first argument that differs. It takes one handshake
    /// if none does.
    pub(crate) fn compare(self) -> Result<()> {
        let ranks = self.lattice.ranks();
        let outcome = ranks.compare(ALL_ARGUMENTS, &self.fingerprints);
        if let Err(Error::DiffersBetweenRanks(ALL_ARGUMENTS)) = outcome {
            self.fingerprints.iter().try_for_each(|&(name, value)| ranks.compare(name, value))?;
        }
        outcome
    }
}
