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
use crate::{gpu::memory::Access, launch::Thread};

/// How the two blocks of a site are stored.
pub(crate) trait CloverForm {
    type Record<F: Format>: bytemuck::Pod;

    fn blocks<F: Format>(record: &Self::Record<F>) -> [CloverBlock<F::Real>; 2];
}

/// The 54 reals of a term built from links.
pub(crate) struct Compact;

/// The 72 reals of any Hermitian blocks.
pub(crate) struct General;

impl CloverForm for Compact {
    type Record<F: Format> = Packed<F, 27>;

    #[inline(always)]
    fn blocks<F: Format>(record: &Packed<F, 27>) -> [CloverBlock<F::Real>; 2] {
        let clover: CompactClover<F::Real> = must_cast(record.unpack());
        [clover.block(Chirality::Positive), clover.block(Chirality::Negative)]
    }
}

impl CloverForm for General {
    type Record<F: Format> = Packed<F, 36>;

    #[inline(always)]
    fn blocks<F: Format>(record: &Packed<F, 36>) -> [CloverBlock<F::Real>; 2] {
        must_cast(record.unpack())
    }
}

/// A layout of clover terms.
pub(crate) trait CloverLayout: Load<36> {
    /// The layout of the stored inverse that goes with it.
    type Inverse: CloverLayout<Real = Self::Real, Array = Self::Array>;

    #[inline(always)]
    unsafe fn blocks(array: &Self::Array, thread: Thread) -> [CloverBlock<Self::Real>; 2] {
        // SAFETY: the caller's thread has a site of the array.
        must_cast(unsafe { Self::load(array, thread) })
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
        let slot = array.own::<Form::Record<F>>(Thread { member: 0, ..thread });
        // SAFETY: the array has the thread's site, and the launch does not write it.
        must_cast(Form::blocks::<F>(&unsafe { slot.load(Access::Streaming) }))
    }

    #[inline(always)]
    fn prefetch(array: &Tiles, thread: Thread) {
        array.own::<Form::Record<F>>(Thread { member: 0, ..thread }).prefetch();
    }
}

impl<F: Format, Form: CloverForm> CloverLayout for TiledClover<F, Form> {
    type Inverse = TiledClover<F, General>;
}
