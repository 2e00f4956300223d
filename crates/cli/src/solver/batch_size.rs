//! How many sources are solved together.
//!
//! Memory is counted in spinor fields of f64 on all sites. The counts need not be exact: a batch that
//! turns out too large is tried again at half the size.

use anyhow::Result;
use twisted_clover::{InnerPrecision, Lattice, Sites, SolveOptions};

use crate::{numbers::count, ranks};

/// The most that a field holds.
const LARGEST: usize = 1024;
/// The CPU cannot tell its free memory, and gains nothing from more.
const ON_CPU: usize = 12;
const SITE_BYTES: usize = 192;

pub(super) fn parse(text: &str) -> Result<usize, &'static str> {
    count(text).ok().filter(|size| (1..=LARGEST).contains(size)).ok_or("expected from 1 to 1024")
}

pub(super) struct BatchSize {
    asked: Option<usize>,
    /// What is thought to fit; none until it has been estimated.
    limit: Option<usize>,
    last: Option<usize>,
    /// The spinors of a source, and how many solutions it has.
    flavours: usize,
    solutions: usize,
}

impl BatchSize {
    pub(super) fn new(asked: Option<usize>) -> Self {
        Self { asked, limit: None, last: None, flavours: 1, solutions: 1 }
    }

    /// For sources of this many spinors, with this many solutions each.
    pub(super) fn hold(&mut self, flavours: usize, solutions: usize) {
        self.flavours = flavours;
        self.solutions = solutions;
    }

    /// That of the next batch, when this many sources are left.
    pub(super) fn next(
        &mut self,
        lattice: &Lattice,
        options: &SolveOptions,
        has_multigrid: bool,
        left: usize,
    ) -> Result<usize> {
        let size = match (self.asked, self.limit) {
            (Some(asked), _) => asked.min(left).min(self.largest()),
            (None, Some(limit)) => evenly(left, limit),
            (None, None) => {
                let limit = self.estimate(lattice, options, has_multigrid)?;
                evenly(left, *self.limit.insert(limit))
            }
        };
        Ok(*self.last.insert(size))
    }

    /// Whether the user has given it.
    pub(super) fn is_fixed(&self) -> bool {
        self.asked.is_some()
    }

    /// For when the method changes within a batch, which may yet be halved.
    pub(super) fn forget_limit(&mut self) {
        self.limit = None;
    }

    /// For when it changes before one.
    pub(super) fn forget(&mut self) {
        self.limit = None;
        self.last = None;
    }

    /// Whether a batch has been begun since then.
    pub(super) fn is_in_use(&self) -> bool {
        self.last.is_some()
    }

    /// Makes the next batch smaller than the last, if it can be.
    pub(super) fn halve(&mut self) -> bool {
        let smaller = self.last.filter(|&last| last > 1 && self.asked.is_none());
        self.limit = smaller.map(|last| last.div_ceil(2));
        smaller.is_some()
    }

    /// The most sources whose solutions one field holds.
    fn largest(&self) -> usize {
        (LARGEST / (self.flavours * self.solutions)).max(1)
    }

    /// The most sources that fit on every rank.
    fn estimate(
        &self,
        lattice: &Lattice,
        options: &SolveOptions,
        has_multigrid: bool,
    ) -> Result<usize> {
        let free = ranks::agree(lattice.device().free_bytes().map_err(Into::into))?;
        let field = (SITE_BYTES * lattice.local_sites(Sites::All)) as f64;
        // Beside b and x there are the solver's vectors, and for all sources together its residuals and
        // the operator in the inner precision.
        let (shared, each) = match options.inner_precision {
            _ if has_multigrid => (4.0, 8.5),
            InnerPrecision::Fixed16 => (5.0, 4.5),
            _ => (6.0, 6.0),
        };
        // A solution on one parity is half a field, and is written from a whole one.
        let each = self.flavours as f64 * (each + 1.5 * (self.solutions - 1) as f64);
        let own = free.map_or(ON_CPU, |free| ((free as f64 / field - shared) / each) as usize);
        Ok(ranks::gather(&[own]).into_iter().fold(self.largest(), usize::min).max(1))
    }
}

/// The size of the fewest batches within `limit`, when they are as equal as they can be.
fn evenly(sources: usize, limit: usize) -> usize {
    sources.div_ceil(sources.div_ceil(limit))
}

#[cfg(test)]
mod tests {
    use twisted_clover::Device;

    use super::*;

    /// The sizes that are tried for this many sources, if none of them fits.
    fn tries(asked: Option<usize>, sources: usize) -> Vec<usize> {
        let lattice = Lattice::new(&Device::cpu(), [2; 4].into()).unwrap();
        let mut size = BatchSize::new(asked);
        let mut tried = Vec::new();
        while tried.is_empty() || size.halve() {
            tried.push(size.next(&lattice, &SolveOptions::default(), false, sources).unwrap());
        }
        tried
    }

    #[test]
    fn batches_are_even_and_shrink_unless_their_size_was_given() {
        assert_eq!(tries(None, 12), [12, 6, 3, 2, 1]);
        assert_eq!(tries(None, 14), [7, 4, 2, 1]);
        assert_eq!(tries(Some(5), 12), [5]);
    }
}
