//! A caller's arrays, in host memory or already on the device.

use std::{marker::PhantomData, ops::Range};

use bytemuck::Pod;

use crate::{
    base::error::{Error, Result},
    device::handle::Device,
};

/// A caller's array in the memory of a [`Device`]: on a GPU, from `cudaMalloc`,
/// `cudaMallocManaged` or the like.
///
/// It can stand wherever a slice can, and is then read or written with no copy over PCIe.
///
/// ```
/// use twisted_clover::*;
///
/// let device = Device::cpu(); // whose memory is the host's
/// let lattice = Lattice::new(&device, Extents::new(2, 2, 2, 2))?;
/// let mut memory = vec![Complex::new(0.5_f32, 0.0); 16 * 12];
/// // SAFETY: `memory` outlives the array, and nothing else touches it meanwhile.
/// let array = unsafe { DeviceArray::new(&device, memory.as_mut_ptr(), memory.len()) }?;
/// assert_eq!(SpinorField::<f64>::import(&lattice, Sites::All, &array)?.norm_squared()?, 48.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct DeviceArray<'a, T> {
    device: Device,
    start: *mut T,
    len: usize,
    memory: PhantomData<&'a mut [T]>,
}

// SAFETY: it stands for a borrowed slice of plain data.
unsafe impl<T: Pod + Send> Send for DeviceArray<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Pod + Sync> Sync for DeviceArray<'_, T> {}

impl<T: Pod> DeviceArray<'_, T> {
    /// The `len` values at `start`.
    ///
    /// # Errors
    /// [`Error::InvalidPointer`] if `start` is null or misaligned. On a GPU, which needs 16-byte
    /// alignment, also if it is not that GPU's memory or its allocation is too short.
    ///
    /// # Safety
    /// The memory must stay allocated until the device has done all work queued on this array, and
    /// other accesses must be ordered with that work: by the device's stream, or by
    /// [`Device::synchronize`]. It must be writable if the array is used as an output.
    pub unsafe fn new(device: &Device, start: *mut T, len: usize) -> Result<Self> {
        if start.is_null() {
            return Err(Error::InvalidPointer("is null"));
        }
        if !start.is_aligned() {
            return Err(Error::InvalidPointer("is misaligned"));
        }
        let bytes = len
            .checked_mul(size_of::<T>())
            .filter(|&bytes| start.addr().checked_add(bytes).is_some());
        let bytes =
            bytes.ok_or(Error::InvalidPointer("is to an array longer than the address space"))?;
        device.backend().check_array(start.cast(), bytes)?;
        Ok(Self { device: device.clone(), start, len, memory: PhantomData })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

pub(crate) mod sealed {
    use super::Device;

    /// An array without its type.
    #[derive(Clone, Copy)]
    pub struct RawArray<'a> {
        pub(crate) start: *mut u8,
        pub(crate) len: usize,
        pub(crate) value_bytes: usize,
        /// `None` for host memory.
        pub(crate) device: Option<&'a Device>,
    }

    pub trait Array<T> {
        #[doc(hidden)]
        fn raw(&self) -> RawArray<'_>;
        #[doc(hidden)]
        fn raw_mut(&mut self) -> RawArray<'_>;
    }
}

pub(crate) use sealed::RawArray;

/// A caller's array of `T`: a slice, an array, a `Vec` or a [`DeviceArray`].
pub trait Array<T>: sealed::Array<T> {}

impl<'a> RawArray<'a> {
    fn new<T>(start: *mut T, len: usize, device: Option<&'a Device>) -> Self {
        Self { start: start.cast(), len, value_bytes: size_of::<T>(), device }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len * self.value_bytes
    }

    /// One of its `count` equal parts.
    pub(crate) fn part(&self, part: usize, count: usize) -> Self {
        let start = self.start.wrapping_add(part * (self.bytes() / count));
        Self { start, len: self.len / count, ..*self }
    }

    /// A copy on the host of these values, with the array taken as one of `T`.
    pub(crate) fn read<T: Pod>(&self, range: Range<usize>) -> Result<Vec<T>> {
        let (expected, found) = (range.end, self.bytes() / size_of::<T>());
        if found < expected {
            return Err(Error::WrongLength { expected, found });
        }
        let mut values: Vec<T> = bytemuck::zeroed_vec(range.len());
        let from = self.start.wrapping_add(range.start * size_of::<T>());
        let to: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        // SAFETY: the range lies within the borrowed array, which is in that memory.
        unsafe {
            match self.device {
                Some(device) => device.backend().download(from, to)?,
                None => from.copy_to_nonoverlapping(to.as_mut_ptr(), to.len()),
            }
        }
        Ok(values)
    }

    fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.bytes()
    }

    /// Fails unless the array has `expected` values, on the host or on `device`.
    pub(crate) fn check(&self, device: &Device, expected: usize) -> Result<()> {
        if self.device.is_some_and(|own| !own.shares_queue(device)) {
            Err(Error::DeviceMismatch)
        } else if self.len != expected {
            Err(Error::WrongLength { expected, found: self.len })
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_apart_from(&self, other: &RawArray<'_>) -> Result<()> {
        let (a, b) = (self.addresses(), other.addresses());
        if a.start < b.end && b.start < a.end { Err(Error::Overlap) } else { Ok(()) }
    }
}

/// Fails if any two of the arrays overlap.
pub(crate) fn check_apart<'a>(arrays: impl Iterator<Item = RawArray<'a>> + Clone) -> Result<()> {
    arrays.clone().enumerate().try_for_each(|(k, array)| {
        arrays.clone().take(k).try_for_each(|earlier| array.check_apart_from(&earlier))
    })
}

macro_rules! host_arrays {
    ($($array:ty $(where const $length:ident)?),*) => {$(
        impl<T: Pod $(, const $length: usize)?> Array<T> for $array {}

        impl<T: Pod $(, const $length: usize)?> sealed::Array<T> for $array {
            fn raw(&self) -> RawArray<'_> {
                RawArray::new(self.as_ptr().cast_mut(), self.len(), None)
            }

            fn raw_mut(&mut self) -> RawArray<'_> {
                RawArray::new(self.as_mut_ptr(), self.len(), None)
            }
        }
    )*};
}

host_arrays!([T], Vec<T>, [T; N] where const N);

impl<T: Pod> Array<T> for DeviceArray<'_, T> {}

impl<T: Pod> sealed::Array<T> for DeviceArray<'_, T> {
    fn raw(&self) -> RawArray<'_> {
        RawArray::new(self.start, self.len, Some(&self.device))
    }

    fn raw_mut(&mut self) -> RawArray<'_> {
        self.raw()
    }
}
