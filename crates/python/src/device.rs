//! The CPU or a GPU.

use std::ptr;

use dlpark::ffi::DLDevice;
use pyo3::prelude::*;
use twisted_clover as tc;

use crate::error::Result;

#[pyclass(frozen, module = "twisted_clover._native")]
#[derive(Clone)]
pub(crate) struct Device {
    pub(crate) inner: tc::Device,
    pub(crate) dlpack: DLDevice,
}

#[pymethods]
impl Device {
    /// A GPU works on the legacy default stream: DLPack's producers can all make that one wait.
    #[new]
    fn new(py: Python<'_>, gpu: Option<u32>) -> Result<Self> {
        let Some(ordinal) = gpu else {
            return Ok(Self { inner: tc::Device::cpu(), dlpack: DLDevice::CPU });
        };
        // SAFETY: the default stream always exists.
        let inner =
            py.detach(|| unsafe { tc::Device::cuda_on_stream(ordinal, ptr::null_mut()) })?;
        Ok(Self { inner, dlpack: DLDevice::cuda(ordinal as i32) })
    }

    fn model(&self) -> &str {
        self.inner.name()
    }

    fn synchronize(&self, py: Python<'_>) -> Result<()> {
        Ok(py.detach(|| self.inner.synchronize())?)
    }

    fn memory_use(&self) -> (usize, usize) {
        let usage = self.inner.memory_use();
        (usage.bytes, usage.peak_bytes)
    }
}

#[pyfunction]
pub(crate) fn gpu_count(py: Python<'_>) -> Result<u32> {
    match py.detach(tc::Device::gpu_count) {
        Err(tc::Error::CudaNotBuilt) => Ok(0),
        count => Ok(count?),
    }
}
