//! Lattices split over the ranks of a communicator of mpi4py.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use twisted_clover::{self as tc, mpi::RankGrid, mpi::Transport};

use crate::choice::choose;
use crate::convention::Convention;
use crate::device::Device;
use crate::error::{Result, raising};
use crate::lattice::Lattice;

const TRANSPORTS: [(&str, Transport); 4] = [
    ("auto", Transport::Auto),
    ("nccl", Transport::Nccl),
    ("device", Transport::Device),
    ("host", Transport::Host),
];

/// The library's duplicate of a caller's communicator.
#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Communicator(tc::mpi::Communicator);

#[pymethods]
impl Communicator {
    #[new]
    fn new(py: Python<'_>, communicator: &Bound<'_, PyAny>) -> Result<Self> {
        if !communicator.is_instance(&py.import("mpi4py.MPI")?.getattr("Intracomm")?)? {
            return Err(PyTypeError::new_err("communicator must be an mpi4py.MPI.Intracomm").into());
        }
        let handle = communicator.call_method0("py2f")?.extract()?;
        // SAFETY: mpi4py gives the handle of an intracommunicator, or the null one once it is freed.
        Ok(Self(py.detach(|| unsafe { tc::mpi::Communicator::from_fortran(handle) })?))
    }

    fn rank_on_node(&self, py: Python<'_>) -> Result<usize> {
        Ok(py.detach(|| self.0.rank_on_node())?)
    }

    /// As `Lattice::agree`, for the steps before there is one.
    fn agree(&self, py: Python<'_>, failure: Option<Bound<'_, PyAny>>) -> Result<()> {
        let outcome = raising(failure);
        py.detach(|| self.0.agree(outcome))
    }
}

#[pyfunction]
pub(crate) fn split(
    communicator: &Bound<'_, PyAny>,
    device: &Device,
    extents: [usize; 4],
    convention: &Convention,
    ranks: [usize; 4],
    transport: &str,
) -> Result<Lattice> {
    let py = communicator.py();
    let Communicator(communicator) = Communicator::new(py, communicator)?;
    let transport = choose("the transport", transport, TRANSPORTS);
    let grid =
        RankGrid::new(ranks.into()).with_transport(py.detach(|| communicator.agree(transport))?);
    let convention = convention.0.clone();
    let make =
        || tc::Lattice::split(&device.inner, extents.into(), convention, communicator, &grid);
    Ok(Lattice(py.detach(make)?))
}
