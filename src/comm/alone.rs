//! The ranks of a lattice in a build without MPI: always one. `ranks.rs` documents these methods.

use twisted_clover_kernels::{
    geometry::{Geometry, Placement},
    launch::Reduction,
};

use crate::base::error::Result;

#[derive(Default)]
pub(crate) struct Ranks(());

impl Ranks {
    pub(crate) fn replicated(&self) -> Self {
        Self(())
    }

    pub(crate) fn count(&self) -> usize {
        1
    }

    pub(crate) fn is_split(&self) -> bool {
        false
    }

    pub(crate) fn has_halo(&self) -> [bool; 4] {
        [false; 4]
    }

    pub(crate) fn gathered_sites(&self) -> Option<u32> {
        None
    }

    pub(crate) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome
    }

    pub(crate) fn combine(
        &self,
        _values: &mut [f64],
        _reduction: Reduction,
        read: Result<()>,
    ) -> Result<()> {
        read
    }

    pub(crate) fn gather(&self, words: &[u32]) -> Result<Vec<u32>> {
        Ok(words.to_vec())
    }

    pub(crate) fn any(&self, holds: bool) -> Result<bool> {
        Ok(holds)
    }

    pub(crate) fn first(&self, failure: Option<(u32, u32)>) -> Result<Option<(u32, u32)>> {
        Ok(failure)
    }

    pub(crate) fn frame(&self, geometry: &Geometry) -> Placement {
        Placement { inner: *geometry, outer: *geometry, origin: [0; 4] }
    }
}
