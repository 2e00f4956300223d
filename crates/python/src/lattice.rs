//! Lattices, whole or split over ranks.

use pyo3::prelude::*;
use twisted_clover::{self as tc, dynamic::agree};

use crate::convention::Convention;
use crate::device::Device;
use crate::error::{Result, raising};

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

    fn rank_counts(&self) -> [usize; 4] {
        self.0.rank_counts().to_array()
    }

    fn transport(&self) -> Option<String> {
        cfg_select! {
            feature = "mpi" => self.0.transport().map(|transport| transport.to_string()),
            _ => None,
        }
    }

    /// Raises this rank's `failure`, or else says that another rank has one.
    fn agree(&self, py: Python<'_>, failure: Option<Bound<'_, PyAny>>) -> Result<()> {
        let outcome = raising(failure);
        py.detach(|| agree(&self.0, outcome))
    }

    /// As `agree`, at the end of the call `name`.
    fn end_call(
        &self,
        py: Python<'_>,
        name: &str,
        failure: Option<Bound<'_, PyAny>>,
    ) -> Result<()> {
        let outcome = raising(failure);
        py.detach(|| self.0.end_call(name, outcome))
    }

    fn note_call(&self, name: &str) {
        self.0.note_call(name);
    }
}
