//! The ranks that share a lattice. Every rank must make the same calls in the same order.

use std::sync::Arc;

use twisted_clover_kernels::{
    geometry::{Geometry, Placement},
    launch::Reduction,
};
use twisted_clover_primitives::functor::BinaryOp;

use crate::{base::error::Result, comm::split::Split};

/// One rank alone, by default.
#[derive(Default)]
pub(crate) struct Ranks {
    /// The ranks among which the sites are divided.
    pub(crate) split: Option<Arc<Split>>,
    /// The ranks that fail together: those of `split`, or ranks that each hold all sites.
    peers: Option<Arc<Split>>,
}

impl Ranks {
    pub(crate) fn new(split: Split) -> Self {
        let split = Some(Arc::new(split));
        Self { peers: split.clone(), split }
    }

    /// The same ranks, when each repeats the work of the others: they share only their errors.
    pub(crate) fn replicated(&self) -> Self {
        Self { split: None, peers: self.peers.clone() }
    }

    pub(crate) fn count(&self) -> usize {
        self.split.as_ref().map_or(1, |split| split.communicator.size())
    }

    pub(crate) fn is_split(&self) -> bool {
        self.split.is_some()
    }

    /// The split, if stencils need halos.
    pub(crate) fn with_halos(&self) -> Option<&Split> {
        self.split.as_deref().filter(|split| split.has_halo.contains(&true))
    }

    pub(crate) fn has_halo(&self) -> [bool; 4] {
        self.split.as_ref().map_or([false; 4], |split| split.has_halo)
    }

    /// The most sites of a gathered level of a multigrid, if the caller has set that.
    pub(crate) fn gathered_sites(&self) -> Option<u32> {
        self.split.as_ref().and_then(|split| split.gathered_sites)
    }

    /// `outcome` if every rank succeeded, and otherwise an error on every rank.
    pub(crate) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        match &self.peers {
            Some(split) => split.communicator.agree(outcome),
            None => outcome,
        }
    }

    /// Combines each value over the ranks, in their order, so that all get the same bits. `read`
    /// says whether this rank's values are good.
    pub(crate) fn combine(
        &self,
        values: &mut [f64],
        reduction: Reduction,
        read: Result<()>,
    ) -> Result<()> {
        let Some(split) = &self.split else { return read };
        let own = [values, &[f64::from(read.is_err())][..]].concat();
        let all = split.communicator.try_gather(&own)?;
        if all.chunks(own.len()).any(|row| row[values.len()] != 0.0) {
            return self.agree(read);
        }
        for (k, value) in values.iter_mut().enumerate() {
            *value = all.chunks(own.len()).fold(0.0, |total, row| reduction.apply(total, row[k]));
        }
        Ok(())
    }

    /// The words of all ranks, in their order. Each must give as many.
    pub(crate) fn gather(&self, words: &[u32]) -> Result<Vec<u32>> {
        let Some(split) = &self.split else { return Ok(words.to_vec()) };
        split.communicator.try_gather(words)
    }

    /// Whether `holds` does on any rank.
    pub(crate) fn any(&self, holds: bool) -> Result<bool> {
        let Some(split) = &self.split else { return Ok(holds) };
        Ok(split.communicator.try_gather(&[u32::from(holds)])?.contains(&1))
    }

    /// The lowest site, with its code, that failed on any rank.
    pub(crate) fn first(&self, failure: Option<(u32, u32)>) -> Result<Option<(u32, u32)>> {
        let Some(split) = &self.split else { return Ok(failure) };
        let own = <[u32; 2]>::from(failure.unwrap_or((u32::MAX, 0)));
        let all = split.communicator.try_gather(&own)?;
        let lowest = all.chunks(2).map(|pair| (pair[0], pair[1])).min();
        Ok(lowest.filter(|&(site, _)| site != u32::MAX))
    }

    /// This rank's sites within those whose links it stores.
    pub(crate) fn frame(&self, geometry: &Geometry) -> Placement {
        let alone = Placement { inner: *geometry, outer: *geometry, origin: [0; 4] };
        self.split.as_ref().map_or(alone, |split| split.frame)
    }
}
