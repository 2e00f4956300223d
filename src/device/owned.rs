//! Device memory for a caller who has no other way to allocate it.

use std::{fmt, marker::PhantomData};

use bytemuck::Pod;

use crate::{
    base::error::{Error, Result},
    device::{array::DeviceArray, buffer::Buffer, handle::Device},
};

/// An array that owns its memory on a [`Device`], to export a field to and hand on to other code.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 2))?;
/// let psi = SpinorField::<f64>::random(&lattice, Sites::All, 1)?;
/// let mut buffer = DeviceBuffer::<Complex<f64>>::zeros(lattice.device(), 16 * 12)?;
/// psi.export(&mut buffer.array()?)?;
/// let copy = SpinorField::<f64>::import(&lattice, Sites::All, &buffer.array()?)?;
/// assert_eq!(copy.to_vec()?, psi.to_vec()?);
/// # Ok::<(), Error>(())
/// ```
pub struct DeviceBuffer<T> {
    device: Device,
    buffer: Buffer,
    values: PhantomData<T>,
}

impl<T: Pod> DeviceBuffer<T> {
    /// `len` zeros.
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        let bytes = len.checked_mul(size_of::<T>());
        let buffer =
            Buffer::zeroed(device, bytes.ok_or(Error::OutOfMemory { bytes: usize::MAX })?)?;
        Ok(Self { device: device.clone(), buffer, values: PhantomData })
    }

    /// The buffer's values, to import from or export to.
    pub fn array(&mut self) -> Result<DeviceArray<'_, T>> {
        let len = self.buffer.bytes() / size_of::<T>().max(1);
        // SAFETY: the buffer is borrowed exclusively, and its memory has no other use until the queued work is done.
        unsafe { DeviceArray::new(&self.device, self.start(), len) }
    }

    /// The address of the first value, in the device's memory.
    pub fn start(&self) -> *mut T {
        self.buffer.start()
    }
}

impl<T> fmt::Debug for DeviceBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceBuffer({:?}, {} bytes)", self.device, self.buffer.bytes())
    }
}
