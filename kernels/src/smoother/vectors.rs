//! The smoother's spinors in tiles, and the little that is done with them besides its stencil.

use twisted_clover_site::{complex::VectorOps, lane_spinor::LaneSpinor, spinor::Spinor};

use crate::{
    gpu::memory::Access,
    launch::{Sum, Thread},
    layout::{
        Layout, Load, Store,
        tiles::{Tiled, Tiles},
    },
};

/// Tiles of [`LaneSpinor`]s, which have no scale.
pub(crate) struct InLanes;

impl InLanes {
    #[inline(always)]
    pub(crate) unsafe fn get(field: &Tiles, thread: Thread, access: Access) -> LaneSpinor {
        // SAFETY: the field has the site and member of the caller's thread.
        LaneSpinor::unpack(&unsafe { field.own::<[u32; 12]>(thread).load(access) })
    }

    #[inline(always)]
    pub(crate) unsafe fn set(field: &Tiles, thread: Thread, spinor: &LaneSpinor) {
        // SAFETY: the field has the caller's site, which no other thread uses.
        unsafe { field.own::<[u32; 12]>(thread).store(&spinor.pack()) }
    }
}

impl Layout for InLanes {
    type Real = f32;
    type Array = Tiles;
}

impl Load<12> for InLanes {
    #[inline(always)]
    unsafe fn load(field: &Tiles, thread: Thread) -> Spinor<f32> {
        // SAFETY: the caller's promise.
        unsafe { Self::get(field, thread, Access::Coherent) }.widened()
    }
}

impl Store<12> for InLanes {
    #[inline(always)]
    unsafe fn store(field: &Tiles, thread: Thread, spinor: &Spinor<f32>) {
        // SAFETY: the caller's promise.
        unsafe { Self::set(field, thread, &LaneSpinor::new(spinor)) }
    }
}

/// `output = factor input`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NarrowArgs {
    /// In `f32`.
    pub input: Tiles,
    /// What brings it into the range of binary16.
    pub factor: f32,
    /// In lanes.
    pub output: Tiles,
}

#[inline(always)]
pub(crate) unsafe fn narrow(args: &NarrowArgs, thread: Thread) {
    // SAFETY: both fields cover the grid.
    unsafe {
        let spinor: Spinor<f32> = Tiled::<f32>::load(&args.input, thread);
        InLanes::store(&args.output, thread, &spinor.scaled(args.factor));
    }
}

/// The real part of the inner product of two fields.
#[inline(always)]
pub(crate) unsafe fn real_overlap([x, y]: &[Tiles; 2], thread: Thread) -> Sum<1> {
    // SAFETY: both fields cover the grid.
    Sum([unsafe { InLanes::load(x, thread).inner(&InLanes::load(y, thread)) }.re.into()])
}
