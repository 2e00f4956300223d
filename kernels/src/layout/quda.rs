//! The device arrays of QUDA's original twisted-clover kernels: short vectors with a stride,
//! spinors in the UKQCD basis, and clover blocks halved.

use core::marker::PhantomData;

use bytemuck::{Pod, must_cast};
use twisted_clover_site::{
    Real,
    basis::{self, Basis},
    complex::{Vector, VectorOps},
    format::{Format, OffsetBinary, Packed, Scaled},
    spinor::Spinor,
};

use super::{Layout, Load, Store, clover::CloverLayout};
use crate::{
    gpu::memory::{self, Access},
    launch::Thread,
};

/// One parity of a field.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct QudaArray {
    /// The short vectors.
    pub base: *mut u8,
    /// For 16 bits, the largest magnitude of each spinor or clover block.
    pub norms: *mut f32,
    /// Sites plus padding.
    pub stride: usize,
}

/// A format that QUDA also has. The defaults are for one without a scale.
pub(crate) trait QudaFormat: Format {
    /// The bytes of a short vector.
    const VECTOR: usize = 16;

    /// Turns QUDA's pairs into ours, or back.
    #[inline(always)]
    fn recode<const N: usize>(_pairs: &mut [Self::Pair; N]) {}

    #[inline(always)]
    unsafe fn load_scale(_norm: *const f32) -> Self::Scale {
        bytemuck::Zeroable::zeroed()
    }

    #[inline(always)]
    unsafe fn store_scale(_norm: *mut f32, _scale: Self::Scale) {}
}

impl QudaFormat for f64 {}
impl QudaFormat for f32 {}

impl QudaFormat for Scaled<OffsetBinary> {
    const VECTOR: usize = 8;

    #[inline(always)]
    fn recode<const N: usize>(pairs: &mut [u32; N]) {
        for pair in pairs {
            *pair ^= 0x8000_8000;
        }
    }

    #[inline(always)]
    unsafe fn load_scale(norm: *const f32) -> f32 {
        // SAFETY: the caller passes the norm of a site of the array.
        unsafe { *norm * Self::STEP }
    }

    #[inline(always)]
    unsafe fn store_scale(norm: *mut f32, scale: f32) {
        // SAFETY: the caller passes the norm of its own site.
        unsafe { *norm = scale * Self::FULL_SCALE }
    }
}

impl QudaArray {
    /// The address of byte `at` of record `part` of a site, where `T` is a record.
    #[inline(always)]
    fn address<F: QudaFormat, T: Pod>(&self, thread: Thread, part: usize, at: usize) -> *mut u8 {
        let vector = (part * size_of::<T>() + at) / F::VECTOR;
        self.base.wrapping_add((vector * self.stride + thread.index as usize) * F::VECTOR)
    }

    #[inline(always)]
    fn norm(&self, thread: Thread, part: usize) -> *mut f32 {
        self.norms.wrapping_add(part * self.stride + thread.index as usize)
    }

    #[inline(always)]
    unsafe fn load<F: QudaFormat, const N: usize>(
        &self,
        thread: Thread,
        part: usize,
        access: Access,
    ) -> Vector<F::Real, N> {
        let mut pairs: [F::Pair; N] = bytemuck::Zeroable::zeroed();
        // SAFETY: the thread's index is below the stride, and `vector` within the record.
        let scale = unsafe {
            for vector in 0..size_of_val(&pairs) / F::VECTOR {
                let address = self.address::<F, [F::Pair; N]>(thread, part, vector * F::VECTOR);
                memory::load_part(&mut pairs, vector * F::VECTOR, F::VECTOR, address, access);
            }
            F::load_scale(self.norm(thread, part))
        };
        F::recode(&mut pairs);
        Packed::<F, N> { pairs, scale }.unpack()
    }
}

pub(crate) struct Quda<F>(PhantomData<F>);

impl<F: QudaFormat> Layout for Quda<F> {
    type Real = F::Real;
    type Array = QudaArray;
}

impl<F: QudaFormat> Load<12> for Quda<F> {
    #[inline(always)]
    unsafe fn load(array: &QudaArray, thread: Thread) -> Spinor<F::Real> {
        // SAFETY: the caller's thread has a site of the array.
        basis::to_internal(Basis::Ukqcd, &unsafe {
            array.load::<F, 12>(thread, 0, Access::Coherent)
        })
    }

    #[inline(always)]
    fn prefetch(array: &QudaArray, thread: Thread) {
        for vector in 0..size_of::<[F::Pair; 12]>() / F::VECTOR {
            memory::prefetch(array.address::<F, [F::Pair; 12]>(thread, 0, vector * F::VECTOR));
        }
    }
}

impl<F: QudaFormat> Store<12> for Quda<F> {
    #[inline(always)]
    unsafe fn store(array: &QudaArray, thread: Thread, spinor: &Spinor<F::Real>) {
        let Packed { mut pairs, scale } =
            Packed::<F, 12>::pack(&basis::from_internal(Basis::Ukqcd, spinor));
        F::recode(&mut pairs);
        // SAFETY: the thread's index is below the stride, so no other thread has these addresses.
        unsafe {
            for vector in 0..size_of_val(&pairs) / F::VECTOR {
                let address = array.address::<F, [F::Pair; 12]>(thread, 0, vector * F::VECTOR);
                memory::store_part(&pairs, vector * F::VECTOR, F::VECTOR, address);
            }
            F::store_scale(array.norm(thread, 0), scale);
        }
    }
}

impl<F: QudaFormat> Load<36> for Quda<F> {
    #[inline(always)]
    unsafe fn load(array: &QudaArray, thread: Thread) -> Vector<F::Real, 36> {
        // SAFETY: a clover array has both parts for the thread's site, and is not written.
        let halved: Vector<F::Real, 36> = must_cast(unsafe {
            [
                array.load::<F, 18>(thread, 0, Access::Streaming),
                array.load::<F, 18>(thread, 1, Access::Streaming),
            ]
        });
        halved.scaled(F::Real::from_f64(2.0))
    }
}

impl<F: QudaFormat> CloverLayout for Quda<F> {
    type Inverse = Self;
}
