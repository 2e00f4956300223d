//! An array of ours for another library to take through DLPack.

use std::sync::Arc;

use dlpark::ffi::DLDataType;
use dlpark::metadata::Dynamic;
use dlpark::python::ExportRequest;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use twisted_clover::DeviceBuffer;

use crate::choice::choose;
use crate::device::Device;
use crate::error::Result;
use crate::tensor::DTYPES;

/// Whoever writes it waits for the device, so a consumer's stream need not.
#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Buffer {
    memory: Arc<DeviceBuffer<u8>>,
    shape: Vec<i64>,
    dtype: DLDataType,
    device: Device,
}

#[pymethods]
impl Buffer {
    #[new]
    fn new(py: Python<'_>, device: &Device, shape: Vec<u32>, dtype: &str) -> Result<Self> {
        let dtype = choose("the dtype", dtype, DTYPES)?;
        let lengths = shape.iter().map(|&length| length as usize);
        let bytes = lengths.fold(dtype.element_size(), usize::saturating_mul);
        let memory = Arc::new(py.detach(|| DeviceBuffer::zeros(&device.inner, bytes))?);
        let shape = shape.into_iter().map(i64::from).collect();
        Ok(Self { memory, shape, dtype, device: device.clone() })
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let request = ExportRequest::parse(stream, max_version, dl_device, copy)?;
        let flags = DlpackFlags::empty();
        request.export_zero_copy(
            py,
            self.device.dlpack,
            flags,
            || self.managed(),
            || self.managed(),
        )
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        self.device.dlpack.into()
    }
}

impl Buffer {
    fn managed<M: ManagedTensorBase>(&self) -> PyResult<Managed<M>> {
        let mut tensor = Dynamic::compact(self.shape.as_slice())
            .initialize_as::<M>(Arc::clone(&self.memory))
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        tensor.set_data(self.memory.start().cast());
        tensor.set_device(self.device.dlpack).set_dtype(self.dtype);
        // SAFETY: the tensor shares the memory, which has this shape and type.
        Ok(unsafe { tensor.finish() })
    }
}
