//! The ranks that share a lattice. Every rank must make the same calls in the same order.

use std::{fmt::Display, sync::Arc};

use bytemuck::Pod;
use twisted_clover_kernels::geometry::{Geometry, Placement};

use crate::{
    base::error::{Error, Result},
    comm::{
        peers::{Fingerprint, Peers},
        split::Split,
    },
};

/// One rank alone, by default.
#[derive(Default)]
pub(crate) struct Ranks {
    /// The ranks among which the sites are divided.
    pub(crate) split: Option<Split>,
    /// The ranks that fail together: those of `split`, or ranks that each hold all sites.
    peers: Option<Arc<dyn Peers>>,
}

impl Ranks {
    pub(crate) fn new(split: Split) -> Self {
        Self { peers: Some(Arc::clone(&split.peers)), split: Some(split) }
    }

    /// The same ranks, when each repeats the work of the others: they share only their errors.
    pub(crate) fn replicated(&self) -> Self {
        Self { split: None, peers: self.peers.clone() }
    }

    #[cfg(feature = "io")]
    pub(crate) fn rank(&self) -> usize {
        self.split.as_ref().map_or(0, |split| split.peers.rank())
    }

    pub(crate) fn count(&self) -> usize {
        self.split.as_ref().map_or(1, Split::count)
    }

    pub(crate) fn is_split(&self) -> bool {
        self.split.is_some()
    }

    /// Whether this process stands in for all ranks.
    #[cfg(feature = "io")]
    pub(crate) fn is_mirror(&self) -> bool {
        self.split.as_ref().is_some_and(|split| split.grid.is_mirror)
    }

    /// The split, if it has anything to send.
    pub(crate) fn with_halos(&self) -> Option<&Split> {
        self.split.as_ref().filter(|split| split.frame.origin != [0; 4])
    }

    pub(crate) fn has_halo(&self) -> [bool; 4] {
        self.split.as_ref().map_or([false; 4], |split| split.frame.origin.map(|depth| depth > 0))
    }

    /// The most sites of a gathered level of a multigrid, if the caller has set that.
    pub(crate) fn gathered_sites(&self) -> Option<u32> {
        self.split.as_ref().and_then(|split| split.grid.gathered_sites)
    }

    /// This rank's sites within those whose links it stores.
    pub(crate) fn frame(&self, geometry: &Geometry) -> Placement {
        let alone = Placement { inner: *geometry, outer: *geometry, origin: [0; 4] };
        self.split.as_ref().map_or(alone, |split| split.frame)
    }

    /// `outcome` if every rank succeeded, and otherwise an error on every rank.
    pub(crate) fn agree<T, E: From<Error> + Display>(&self, outcome: Result<T, E>) -> Result<T, E> {
        match &self.peers {
            Some(peers) => peers.agree(outcome),
            None => outcome,
        }
    }

    /// As [`Split::in_lockstep`].
    pub(crate) fn in_lockstep<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.with_halos() {
            Some(split) => split.in_lockstep(name, work),
            None => work(),
        }
    }

    /// Replaces each word by its largest value on any rank. `name` says what they are.
    pub(crate) fn maximise(&self, name: &str, words: &mut [i64]) -> Result<()> {
        let step = || Fingerprint::of(("maximise", name));
        self.split.as_ref().map_or(Ok(()), |split| split.peers.maximise(step(), words))
    }

    /// The values of all ranks, in their order. Each must give as many.
    pub(crate) fn gather<T: Pod>(&self, own: &[T]) -> Result<Vec<T>> {
        let Some(split) = &self.split else { return Ok(own.to_vec()) };
        let bytes = split.peers.gather_bytes(bytemuck::cast_slice(own))?;
        let values: Vec<T> = bytemuck::pod_collect_to_vec(&bytes);
        Ok(if split.grid.is_mirror { values.repeat(split.count()) } else { values })
    }

    /// Whether `holds` does on any rank.
    pub(crate) fn any(&self, holds: bool) -> Result<bool> {
        let mut word = [holds.into()];
        self.maximise("any", &mut word)?;
        Ok(word != [0])
    }

    /// The lowest site, with its code, that failed on any rank.
    pub(crate) fn first(&self, failure: Option<(u32, u32)>) -> Result<Option<(u32, u32)>> {
        let negated = |(site, code)| -(i64::from(site) << 32 | i64::from(code));
        let mut word = [failure.map_or(i64::MIN, negated)];
        self.maximise("first", &mut word)?;
        Ok(word[0].checked_neg().map(|lowest| ((lowest >> 32) as u32, lowest as u32)))
    }
}
