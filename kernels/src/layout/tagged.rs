//! Arrays whose storage is an argument, and not a variant of the kernel.
//!
//! A conversion runs at the rate of memory either way, since a whole launch takes the same branch. So
//! one kernel serves every storage that it may read.

use core::marker::PhantomData;

use twisted_clover_site::{
    Real,
    complex::{Vector, VectorOps},
    format::Format,
};

use super::{
    Layout, Load,
    clover::{CloverLayout, Compact, General, TiledClover},
    links::{Links, ThreeRows, TiledLinks, TwoRows},
    tiles::{Tiled, Tiles},
};
use crate::{
    launch::Thread,
    variant::{CloverForm, F16, F32, F64, Fixed16, LinkForm, Storage},
};

/// An array, with how its records are stored.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tagged<Array, Form> {
    /// Its addresses.
    pub array: Array,
    /// Any but the smoother's.
    pub storage: Storage,
    /// The form of its records.
    pub form: Form,
}

/// Links in any storage and form.
pub type TaggedLinks = Tagged<Links, LinkForm>;
/// A clover term in any storage and form.
pub type TaggedClover = Tagged<Tiles, CloverForm>;

/// Reads [`TaggedLinks`] into the real type `R`.
pub(crate) struct AnyLinks<R>(PhantomData<R>);
/// Reads the two blocks of a [`TaggedClover`] into the real type `R`.
pub(crate) struct AnyClover<R>(PhantomData<R>);
/// Reads the numbers of a [`TaggedClover`] as they are stored. The size of its form must be asked for.
pub(crate) struct AnyRecord<R>(PhantomData<R>);

/// A layout that reads `N` numbers once its storage is known.
trait LoadAs<const N: usize>: Layout {
    unsafe fn load_as<F: Format>(tagged: &Self::Array, thread: Thread) -> Vector<F::Real, N>;
}

impl<L, Array, Form, const N: usize> Load<N> for L
where
    L: LoadAs<N, Array = Tagged<Array, Form>>,
{
    #[inline(always)]
    unsafe fn load(tagged: &Self::Array, thread: Thread) -> Vector<L::Real, N> {
        // SAFETY: the tag is the array's storage, and the array has the caller's site.
        unsafe {
            match tagged.storage {
                Storage::F64 | Storage::Soft => L::load_as::<F64>(tagged, thread).cast(),
                Storage::F32 => L::load_as::<F32>(tagged, thread).cast(),
                Storage::Fixed16 => L::load_as::<Fixed16>(tagged, thread).cast(),
                Storage::F16 | Storage::Half2 => L::load_as::<F16>(tagged, thread).cast(),
            }
        }
    }
}

impl<R: Real> Layout for AnyLinks<R> {
    type Real = R;
    type Array = TaggedLinks;
}

impl<R: Real> LoadAs<9> for AnyLinks<R> {
    #[inline(always)]
    unsafe fn load_as<F: Format>(links: &TaggedLinks, thread: Thread) -> Vector<F::Real, 9> {
        // SAFETY: the links have this format and form, and the caller's site.
        unsafe {
            match links.form {
                LinkForm::TwoRows => TiledLinks::<F, TwoRows>::load(&links.array, thread),
                LinkForm::ThreeRows => TiledLinks::<F, ThreeRows>::load(&links.array, thread),
            }
        }
    }
}

impl<R: Real> Layout for AnyClover<R> {
    type Real = R;
    type Array = TaggedClover;
}

impl<R: Real> LoadAs<36> for AnyClover<R> {
    #[inline(always)]
    unsafe fn load_as<F: Format>(term: &TaggedClover, thread: Thread) -> Vector<F::Real, 36> {
        // SAFETY: the term has this format and form, and the caller's site.
        unsafe {
            match term.form {
                CloverForm::Compact => TiledClover::<F, Compact>::load(&term.array, thread),
                CloverForm::General => TiledClover::<F, General>::load(&term.array, thread),
            }
        }
    }
}

impl<R: Real> CloverLayout for AnyClover<R> {
    type Inverse = Self;
}

impl<R: Real> Layout for AnyRecord<R> {
    type Real = R;
    type Array = TaggedClover;
}

impl<R: Real, const N: usize> LoadAs<N> for AnyRecord<R> {
    #[inline(always)]
    unsafe fn load_as<F: Format>(term: &TaggedClover, thread: Thread) -> Vector<F::Real, N> {
        // SAFETY: the term has this format, `N` numbers in a record, and the caller's site.
        unsafe { Tiled::<F>::load(&term.array, thread) }
    }
}
