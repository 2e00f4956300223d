//! The two forms of the clover term in tiles.

use core::marker::PhantomData;

use bytemuck::must_cast;
use twisted_clover_site::{
    clover::{CloverBlock, CompactClover},
    complex::Vector,
    format::{Format, Packed},
    spinor::Chirality,
};

use super::{Layout, Load, tiles::Tiles};
use crate::{
    gpu::memory::Access,
    launch::{Lanes, Thread},
};

/// How the two blocks of a site are stored.
pub(crate) trait CloverForm {
    type Record<F: Format>: bytemuck::Pod;

    /// The blocks of a gang, from the record of each lane.
    fn blocks<F: Format, V: Lanes<Real = F::Real>>(
        record: impl Fn(usize) -> Self::Record<F>,
    ) -> [CloverBlock<V>; 2];
}

/// The 54 reals of a term built from links.
pub(crate) struct Compact;

/// The 72 reals of any Hermitian blocks.
pub(crate) struct General;

impl CloverForm for Compact {
    type Record<F: Format> = Packed<F, 27>;

    #[inline(always)]
    fn blocks<F: Format, V: Lanes<Real = F::Real>>(
        record: impl Fn(usize) -> Packed<F, 27>,
    ) -> [CloverBlock<V>; 2] {
        let clover: CompactClover<V> = must_cast(V::vector(
            #[inline(always)]
            |lane| record(lane).unpack(),
        ));
        [clover.block(Chirality::Positive), clover.block(Chirality::Negative)]
    }
}

impl CloverForm for General {
    type Record<F: Format> = Packed<F, 36>;

    #[inline(always)]
    fn blocks<F: Format, V: Lanes<Real = F::Real>>(
        record: impl Fn(usize) -> Packed<F, 36>,
    ) -> [CloverBlock<V>; 2] {
        must_cast(V::vector(
            #[inline(always)]
            |lane| record(lane).unpack(),
        ))
    }
}

/// A layout of clover terms.
pub(crate) trait CloverLayout: Load<36> {
    /// The layout of the stored inverse that goes with it.
    type Inverse: CloverLayout<Real = Self::Real, Array = Self::Array>;

    #[inline(always)]
    unsafe fn blocks(array: &Self::Array, thread: Thread) -> [CloverBlock<Self::Real>; 2] {
        // SAFETY: a thread is a gang of one.
        unsafe { Self::gather_blocks(array, thread) }
    }

    /// [`Self::blocks`] for the gang that begins with `first`.
    #[inline(always)]
    unsafe fn gather_blocks<V: Lanes<Real = Self::Real>>(
        array: &Self::Array,
        first: Thread,
    ) -> [CloverBlock<V>; 2] {
        // SAFETY: the caller's gang has sites of the array.
        must_cast(unsafe { Self::gather::<V>(array, first) })
    }
}

/// Clover terms in tiles, which the launch does not write.
pub(crate) struct TiledClover<F, Form>(PhantomData<(F, Form)>);

impl<F: Format, Form: CloverForm> Layout for TiledClover<F, Form> {
    type Real = F::Real;
    type Array = Tiles;
}

impl<F: Format, Form: CloverForm> Load<36> for TiledClover<F, Form> {
    #[inline(always)]
    unsafe fn load(array: &Tiles, thread: Thread) -> Vector<F::Real, 36> {
        // SAFETY: a thread is a gang of one.
        unsafe { Self::gather(array, thread) }
    }

    #[inline(always)]
    unsafe fn gather<V: Lanes<Real = F::Real>>(array: &Tiles, first: Thread) -> Vector<V, 36> {
        must_cast(Form::blocks::<F, V>(
            #[inline(always)]
            |lane| {
                let slot =
                    array.own::<Form::Record<F>>(Thread { member: 0, ..V::thread(first, lane) });
                // SAFETY: the array has the gang's sites, and the launch does not write it.
                unsafe { slot.load(Access::Streaming) }
            },
        ))
    }

    #[inline(always)]
    fn prefetch(array: &Tiles, thread: Thread) {
        array.own::<Form::Record<F>>(Thread { member: 0, ..thread }).prefetch();
    }
}

impl<F: Format, Form: CloverForm> CloverLayout for TiledClover<F, Form> {
    type Inverse = TiledClover<F, General>;
}
