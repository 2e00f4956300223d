//! A caller's array, borrowed through DLPack.

use std::{ptr, slice};

use bytemuck::Pod;
use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType};
use dlpark::python::from_dlpack;
use dlpark::{AllocationDeleter, DlpackFlags};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use twisted_clover::{self as tc, DeviceArray};

use crate::device::Device;
use crate::error::{Result, value_error};

pub(crate) const DTYPES: [(&str, DLDataType); 4] = [
    ("complex128", DLDataType::C128),
    ("complex64", DLDataType::C64),
    ("float64", DLDataType::F64),
    ("float32", DLDataType::F32),
];

/// Floats in C order, on the host or on the GPU of `device`.
#[pyclass(module = "twisted_clover._native")]
pub(crate) struct Tensor {
    #[pyo3(get)]
    shape: Vec<i64>,
    #[pyo3(get)]
    dtype: &'static str,
    #[pyo3(get)]
    address: usize,
    #[pyo3(get)]
    bytes: usize,
    is_writable: bool,
    /// None for host memory.
    gpu: Option<tc::Device>,
    _owner: AllocationDeleter,
}

pub(crate) enum Values<'a, Host, T> {
    Host(Host),
    Gpu(DeviceArray<'a, T>),
}

#[pymethods]
impl Tensor {
    /// The producer of the capsule must have ordered its work before the legacy default stream.
    #[new]
    fn new(capsule: &Bound<'_, PyAny>, device: &Device) -> Result<Self> {
        let imported = from_dlpack(capsule.as_borrowed(), None, None)?;
        let invalid = |error: dlpark::tensor::Error| PyValueError::new_err(error.to_string());
        let tensor = imported.validate().map_err(invalid)?;
        let location = tensor.device();
        let is_on_gpu = match location.device_type {
            DLDeviceType::CPU | DLDeviceType::CUDAHOST => false,
            DLDeviceType::CUDA if location == device.dlpack => true,
            DLDeviceType::CUDAMANAGED if device.inner.is_gpu() => true,
            _ => {
                let [found, own] = [location, device.dlpack].map(device_name);
                return value_error(format!(
                    "the array is on {found}, but the lattice is on {own}"
                ));
            }
        };
        let known = DTYPES.into_iter().find(|(_, dtype)| dtype.matches(tensor.dtype()));
        let (dtype, _) = known.ok_or_else(|| {
            PyTypeError::new_err("the dtype must be complex128, complex64, float64 or float32")
        })?;
        if tensor.strides().is_some_and(|strides| !is_in_c_order(tensor.shape(), strides)) {
            return value_error("the array must be contiguous, in C order");
        }
        let start = tensor.data_ptr().wrapping_byte_add(tensor.byte_offset() as usize);
        Ok(Self {
            shape: tensor.shape().to_vec(),
            dtype,
            address: start.expose_provenance(),
            bytes: tensor.num_bytes(),
            is_writable: !imported.flags().contains(DlpackFlags::READ_ONLY),
            gpu: is_on_gpu.then(|| device.inner.clone()),
            _owner: imported.into_deleter(),
        })
    }
}

impl Tensor {
    pub(crate) fn is_double(&self) -> bool {
        matches!(self.dtype, "complex128" | "float64")
    }

    pub(crate) fn input<T: Pod>(&self) -> Result<Values<'_, &[T], T>> {
        let (start, len) = self.span::<T>()?;
        // SAFETY: the owner keeps this many values alive, the producer has ordered its work before
        // our stream, and `Drop` waits for ours. As with any of NumPy's own calls, other threads
        // must leave the array alone meanwhile.
        unsafe {
            Ok(match &self.gpu {
                Some(gpu) => Values::Gpu(DeviceArray::new(gpu, start, len)?),
                None => Values::Host(slice::from_raw_parts(start, len)),
            })
        }
    }

    pub(crate) fn output<T: Pod>(&mut self) -> Result<Values<'_, &mut [T], T>> {
        if !self.is_writable {
            return value_error("the output is read-only");
        }
        let (start, len) = self.span::<T>()?;
        // SAFETY: as in `input`; it is writable, and no call both reads and writes arrays.
        unsafe {
            Ok(match &self.gpu {
                Some(gpu) => Values::Gpu(DeviceArray::new(gpu, start, len)?),
                None => Values::Host(slice::from_raw_parts_mut(start, len)),
            })
        }
    }

    /// Waits for the device, so that the array is ready on every stream.
    pub(crate) fn finish(&self) -> Result<()> {
        Ok(self.gpu.as_ref().map_or(Ok(()), tc::Device::synchronize)?)
    }

    fn span<T>(&self) -> Result<(*mut T, usize)> {
        let start = ptr::with_exposed_provenance_mut::<T>(self.address);
        if start.is_null() || !start.is_aligned() {
            return value_error("the array is empty or misaligned");
        }
        Ok((start, self.bytes / size_of::<T>()))
    }
}

impl Drop for Tensor {
    /// A call that failed may have left work queued on the array.
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

/// An axis of length 1 may have any stride, as may every axis of an empty array.
fn is_in_c_order(shape: &[i64], strides: &[i64]) -> bool {
    let fits = |axis: usize| {
        shape[axis] == 1 || strides[axis] == shape[axis + 1..].iter().product::<i64>()
    };
    shape.contains(&0) || (0..shape.len()).all(fits)
}

fn device_name(location: DLDevice) -> String {
    match location.device_type {
        DLDeviceType::CPU => "cpu".to_owned(),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => format!("cuda:{}", location.device_id),
        other => format!("a device of DLPack's type {}", other.0),
    }
}

/// Evaluates `$body`, a `Result`, with `$values` as the `input` or the `output` of a tensor: in the
/// first type if its floats are f64, and otherwise in the second.
macro_rules! with_values {
    ($values:ident = $tensor:ident.$side:ident::<$double:ty, $single:ty>() => $body:expr) => {{
        let result = if $tensor.is_double() {
            with_values!(@in $tensor.$side::<$double>()?, $values => $body)
        } else {
            with_values!(@in $tensor.$side::<$single>()?, $values => $body)
        };
        $tensor.finish().map(|()| result)
    }};
    (@in $source:expr, $values:ident => $body:expr) => {
        match $source {
            $crate::tensor::Values::Host($values) => $body?,
            $crate::tensor::Values::Gpu(mut array) => {
                let $values = &mut array;
                $body?
            }
        }
    };
}
pub(crate) use with_values;
