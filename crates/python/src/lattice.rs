//! Lattices, whole or split over ranks.

use pyo3::prelude::*;
use twisted_clover::{self as tc, dynamic::agree};

use crate::convention::Convention;
use crate::device::Device;
use crate::error::Result;

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Lattice(pub(crate) tc::Lattice);

#[pymethods]
impl Lattice {
    #[new]
    fn new(
        py: Python<'_>,
        device: &Device,
        extents: [usize; 4],
        convention: &Convention,
    ) -> Result<Self> {
        let convention = convention.0.clone();
        let make = || tc::Lattice::with_convention(&device.inner, extents.into(), convention);
        Ok(Self(py.detach(make)?))
    }

    fn local_extents(&self) -> [usize; 4] {
        self.0.local_extents().to_array()
    }

    fn origin(&self) -> [usize; 4] {
        self.0.origin()
    }

    /// Raises on the ranks that give no `failure`, if another gives one.
    fn agree(&self, py: Python<'_>, failure: Option<String>) -> Result<()> {
        py.detach(|| others_failure(agree(&self.0, own_outcome(failure))))
    }
}

/// A failure on this rank, which Python raises itself, or the library's error.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Own(String),
    #[error(transparent)]
    Library(#[from] tc::Error),
}

pub(crate) fn own_outcome(failure: Option<String>) -> std::result::Result<(), Failure> {
    failure.map_or(Ok(()), |message| Err(Failure::Own(message)))
}

pub(crate) fn others_failure(outcome: std::result::Result<(), Failure>) -> Result<()> {
    match outcome {
        Err(Failure::Library(error)) => Err(error.into()),
        _ => Ok(()),
    }
}
