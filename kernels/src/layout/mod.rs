//! Where the numbers of a site lie: in our tiles, or in a caller's array.

pub mod caller;
pub mod caller_clover;
pub mod clover;
pub mod halo;
pub mod links;
pub mod mixing;
pub(crate) mod neighbourhood;
pub mod patches;
pub mod per_source;
pub mod quda;
pub mod random;
pub mod tagged;
pub mod tiles;

use twisted_clover_site::{
    Real,
    complex::{Vector, VectorOps},
};

use crate::launch::{Lanes, Thread};

/// A kind of array.
pub(crate) trait Layout {
    type Real: Real;
    /// Its addresses and sizes, as a kernel argument.
    type Array: Copy;

    /// Whether the array has this thread's site. A staged part of a caller's array may not.
    #[inline(always)]
    unsafe fn holds(_array: &Self::Array, _thread: Thread) -> bool {
        true
    }
}

/// A layout that gives `N` complex numbers for a site, in our conventions.
pub(crate) trait Load<const N: usize>: Layout {
    unsafe fn load(array: &Self::Array, thread: Thread) -> Vector<Self::Real, N>;

    /// [`Self::load`] for the gang that begins with `first`.
    #[inline(always)]
    unsafe fn gather<V: Lanes<Real = Self::Real>>(
        array: &Self::Array,
        first: Thread,
    ) -> Vector<V, N> {
        V::vector(
            #[inline(always)]
            // SAFETY: the array has the sites of the caller's gang.
            |lane| unsafe { Self::load(array, V::thread(first, lane)) },
        )
    }

    /// A hint that this thread will soon load.
    #[inline(always)]
    fn prefetch(_array: &Self::Array, _thread: Thread) {}
}

/// A layout that takes `N` complex numbers for a site, in our conventions.
pub(crate) trait Store<const N: usize>: Layout {
    /// Whether `store` needs a block to be a single warp.
    const NEEDS_OWN_BLOCK: bool = false;

    unsafe fn store(array: &Self::Array, thread: Thread, values: &Vector<Self::Real, N>);

    /// [`Self::store`] for the gang that begins with `first`.
    #[inline(always)]
    unsafe fn scatter<V: Lanes<Real = Self::Real>>(
        array: &Self::Array,
        first: Thread,
        values: &Vector<V, N>,
    ) {
        for lane in 0..V::threads(first) {
            // SAFETY: the caller's gang has these sites to itself.
            unsafe { Self::store(array, V::thread(first, lane), &V::of_lane(values, lane)) };
        }
    }
}

/// What a copy asks of the values that it stores.
pub(crate) trait Check<R, const N: usize> {
    fn accepts(values: &Vector<R, N>) -> bool;
}

pub(crate) struct Finite;

impl<R: Real, const N: usize> Check<R, N> for Finite {
    #[inline(always)]
    fn accepts(values: &Vector<R, N>) -> bool {
        values.is_finite()
    }
}
