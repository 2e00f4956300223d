//! The ranks that share a lattice. Every rank must make the same calls in the same order.

use twisted_clover_kernels::{
    geometry::{Geometry, Placement},
    launch::Reduction,
};
use twisted_clover_primitives::functor::BinaryOp;

use crate::{base::error::Result, comm::split::Split};

/// One rank alone, by default.
#[derive(Default)]
pub(crate) struct Ranks(pub(crate) Option<Split>);

impl Ranks {
    pub(crate) fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |split| split.communicator.size())
    }

    pub(crate) fn is_split(&self) -> bool {
        self.0.is_some()
    }

    /// The split, if stencils need halos.
    pub(crate) fn with_halos(&self) -> Option<&Split> {
        self.0.as_ref().filter(|split| split.has_halo.contains(&true))
    }

    /// `outcome` if every rank succeeded, and otherwise an error on every rank.
    pub(crate) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        match &self.0 {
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
        let Some(split) = &self.0 else { return read };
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

    /// Whether `holds` does on any rank.
    pub(crate) fn any(&self, holds: bool) -> Result<bool> {
        let Some(split) = &self.0 else { return Ok(holds) };
        Ok(split.communicator.try_gather(&[u32::from(holds)])?.contains(&1))
    }

    /// The lowest site, with its code, that failed on any rank.
    pub(crate) fn first(&self, failure: Option<(u32, u32)>) -> Result<Option<(u32, u32)>> {
        let Some(split) = &self.0 else { return Ok(failure) };
        let own = <[u32; 2]>::from(failure.unwrap_or((u32::MAX, 0)));
        let all = split.communicator.try_gather(&own)?;
        let lowest = all.chunks(2).map(|pair| (pair[0], pair[1])).min();
        Ok(lowest.filter(|&(site, _)| site != u32::MAX))
    }

    /// This rank's sites within those whose links it stores.
    pub(crate) fn frame(&self, geometry: &Geometry) -> Placement {
        let alone = Placement { inner: *geometry, outer: *geometry, origin: [0; 4] };
        self.0.as_ref().map_or(alone, |split| split.frame)
    }
}
