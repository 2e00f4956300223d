//! A caller's arrays, and their checked views.

use std::{ffi::c_void, mem::MaybeUninit, slice};

use bytemuck::Pod;
use twisted_clover::{
    Device, DeviceArray, Lattice,
    dynamic::{DynamicError, PrecisionTag, agree},
};

use crate::{
    choice::{chosen, meanings},
    pointer::{check, list},
    precision::twc_precision,
    status::{Outcome, twc_status::*},
};

/// Where an array is. On the CPU the two are the same, and managed memory may be called either.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_memory {
    /// In the host's memory, pinned or not. The call is done with the array when it returns.
    TWC_HOST = 200,
    /// In the GPU's memory, aligned to 16 bytes. It is read or written in the order of the
    /// device's stream, with no copy over PCIe, and must stay allocated until then.
    TWC_DEVICE = 201,
}

meanings!(twc_memory as bool { TWC_HOST => false, TWC_DEVICE => true });

/// A caller's array of real numbers; a complex number is two, the real part first. The arrays of
/// one field must agree in precision and memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_array {
    /// The first number. It is const so that one struct serves both ways: an input is never
    /// written, and an output must be writable all the same.
    pub data: *const c_void,
    /// How many reals there are, which must be exactly what the call needs.
    pub length: usize,
    /// TWC_F64 or TWC_F32, whatever the precision of the field.
    pub precision: MaybeUninit<twc_precision>,
    /// Where it is.
    pub memory: MaybeUninit<twc_memory>,
}

impl twc_array {
    /// Fails unless the array has this precision and length.
    fn expect(&self, precision: PrecisionTag, length: usize) -> Outcome {
        let own = chosen(self.precision)?;
        let found = self.length;
        if own != precision {
            Err(DynamicError::PrecisionMismatch(own).into())
        } else if found != length {
            let text = format!("an array holds {found} reals, where {length} are needed");
            Err(TWC_WRONG_LENGTH.because(text))
        } else {
            Ok(())
        }
    }

    /// The array as `count` values of `T`, for a kernel to work on directly. The header's rules
    /// must hold for it, and `T` must be made of numbers in `precision`.
    pub(crate) unsafe fn direct<'a, T: Pod>(
        &self,
        device: &Device,
        precision: PrecisionTag,
        count: usize,
    ) -> Outcome<DeviceArray<'a, T>> {
        self.expect(precision, count.saturating_mul(reals_in::<T>()))?;
        if !chosen(self.memory)? && device.is_gpu() {
            return Err(TWC_INVALID_POINTER.because("this call needs TWC_DEVICE arrays"));
        }
        // SAFETY: the header asks of an array what this constructor does.
        Ok(unsafe { DeviceArray::new(device, self.data.cast_mut().cast(), count) }?)
    }
}

/// 1 for a real type and 2 for a complex one.
const fn reals_in<T>() -> usize {
    size_of::<T>() / align_of::<T>()
}

/// Into how many arrays or numbers a caller may split a whole: 1 or `parts`.
pub(crate) fn check_count(count: usize, parts: usize) -> Outcome {
    if count == 1 || count == parts {
        return Ok(());
    }
    let allowed = if parts == 1 { "1".to_owned() } else { format!("1 or {parts}") };
    Err(TWC_WRONG_LENGTH.because(format!("`count` is {count}, but must be {allowed}")))
}

/// The arrays of one field, which agree with each other and have the right lengths. A fault in them
/// is one on every rank.
pub(crate) struct Arrays<'a> {
    arrays: &'a [twc_array],
    pub(crate) lattice: Lattice,
    pub(crate) precision: PrecisionTag,
    pub(crate) on_device: bool,
}

impl<'a> Arrays<'a> {
    /// One array for each of `lengths`, which is not empty. The header's rules must hold for them.
    pub(crate) unsafe fn new(
        lattice: &Lattice,
        arrays: *const twc_array,
        lengths: Outcome<Vec<usize>>,
    ) -> Outcome<Self> {
        let on_this_rank = |lengths: Vec<usize>| {
            // SAFETY: the function's contract.
            let arrays = unsafe { list(arrays, lengths.len(), "arrays") }?;
            let precision = chosen(arrays[0].precision)?;
            let on_device = chosen(arrays[0].memory)?;
            for (array, length) in arrays.iter().zip(lengths) {
                array.expect(precision, length)?;
                if chosen(array.memory)? != on_device {
                    return Err(TWC_MISMATCH.because("the arrays are in different kinds of memory"));
                }
            }
            Ok(Self { arrays, lattice: lattice.clone(), precision, on_device })
        };
        agree(lattice, lengths.and_then(on_this_rank))
    }

    /// As [`Self::new`], for `reals` numbers in one array or in `parts` equal ones.
    pub(crate) unsafe fn equal(
        lattice: &Lattice,
        arrays: *const twc_array,
        count: usize,
        reals: usize,
        parts: usize,
    ) -> Outcome<Self> {
        let lengths = check_count(count, parts).map(|()| vec![reals / count; count]);
        // SAFETY: the function's contract.
        unsafe { Self::new(lattice, arrays, lengths) }
    }

    pub(crate) fn check_apart<R>(&self) -> Outcome {
        let mut spans: Vec<_> =
            self.arrays.iter().map(|one| (one.data.addr(), one.length * size_of::<R>())).collect();
        spans.sort_unstable();
        let overlap = spans.windows(2).any(|pair| pair[1].0 - pair[0].0 < pair[0].1);
        if overlap { Err(TWC_OVERLAP.because("two output arrays overlap")) } else { Ok(()) }
    }

    /// Here and below, `T` must be made of numbers in the arrays' precision.
    pub(crate) unsafe fn device_arrays<T: Pod>(&self) -> Outcome<Vec<DeviceArray<'a, T>>> {
        let count = |array: &twc_array| array.length / reals_in::<T>();
        // SAFETY: the contracts of `new` and of this function.
        let view = |array| unsafe {
            twc_array::direct(array, self.lattice.device(), self.precision, count(array))
        };
        self.arrays.iter().map(view).collect()
    }

    fn host_parts<T: Pod>(&self) -> impl Iterator<Item = Outcome<(*mut T, usize)>> {
        self.arrays.iter().map(|array| {
            let start = array.data.cast_mut().cast::<T>();
            check(start, "data")?;
            self.lattice.device().check_host_address(start)?;
            Ok((start, array.length / reals_in::<T>()))
        })
    }

    pub(crate) unsafe fn slices<T: Pod>(&self) -> Outcome<Vec<&'a [T]>> {
        // SAFETY: the contracts of `new` and of this function.
        let view = |(start, length): (*mut T, _)| unsafe { slice::from_raw_parts(start, length) };
        self.host_parts().map(|part| part.map(view)).collect()
    }

    /// The arrays must also be writable, and apart.
    pub(crate) unsafe fn slices_mut<T: Pod>(&self) -> Outcome<Vec<&'a mut [T]>> {
        // SAFETY: the contracts of `new` and of this function.
        let view = |(start, length)| unsafe { slice::from_raw_parts_mut(start, length) };
        self.host_parts().map(|part| part.map(view)).collect()
    }
}

/// Evaluates `$body`, an [`Outcome`], with `$R` as the real type of an array in `$precision`.
macro_rules! with_real {
    ($R:ident = $precision:expr => $body:expr) => {{
        use twisted_clover::dynamic::{DynamicError, PrecisionTag};
        match $precision {
            PrecisionTag::F64 => {
                type $R = f64;
                $body
            }
            PrecisionTag::F32 => {
                type $R = f32;
                $body
            }
            other => Err(DynamicError::UnsupportedPrecision(other).into()),
        }
    }};
}
pub(crate) use with_real;

/// Evaluates `$body` with `$views`, a `Vec` of references to [`Arrays`] as the library takes them.
/// `$T` is `R` or `Complex<R>`, where `R` names their real type.
macro_rules! with_views {
    (read $arrays:ident as $T:ty, |$views:pat_param| $body:expr) => {
        $crate::array::with_real!(R = $arrays.precision => {
            with_views!(slices iter $arrays $T, $views, $body)
        })
    };
    (write $arrays:ident as $T:ty, |$views:pat_param| $body:expr) => {
        $crate::array::with_real!(R = $arrays.precision => {
            twisted_clover::dynamic::agree(&$arrays.lattice, $arrays.check_apart::<R>())?;
            with_views!(slices_mut iter_mut $arrays $T, $views, $body)
        })
    };
    ($slices:ident $iter:ident $arrays:ident $T:ty, $views:pat_param, $body:expr) => {
        if $arrays.on_device {
            // SAFETY: `R` is the arrays' real type.
            let owned = unsafe { $arrays.device_arrays::<$T>() };
            #[allow(unused_mut)]
            let mut owned = twisted_clover::dynamic::agree(&$arrays.lattice, owned)?;
            let $views = owned.$iter().collect::<Vec<_>>();
            $body
        } else {
            // SAFETY: as above, and outputs have been found apart.
            let views = unsafe { $arrays.$slices::<$T>() };
            let $views = twisted_clover::dynamic::agree(&$arrays.lattice, views)?;
            $body
        }
    };
}
pub(crate) use with_views;
