//! A gamma matrix on a spinor field, and between two. It comes whole, as an argument: one kernel then
//! serves all sixteen, and memory still limits it.

use twisted_clover_site::{
    complex::VectorOps,
    format::Format,
    spinor::{SpinMatrix, mix_spins},
};

use crate::{
    launch::{Sum, Thread},
    layout::{
        Store,
        tiles::{Tiled, Tiles},
    },
    slices::spinors::OwnSlices,
    vector::algebra::widened,
};

/// `field = gamma field`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GammaArgs {
    /// Changed in place.
    pub field: Tiles,
    /// In the DeGrand-Rossi basis.
    pub gamma: SpinMatrix<f64>,
}

#[inline(always)]
pub(crate) unsafe fn apply_gamma<F: Format>(args: &GammaArgs, thread: Thread) {
    // SAFETY: each thread has its own site, which it reads whole before it writes.
    unsafe {
        let product = mix_spins(&args.gamma, &widened::<F>(&args.field, thread));
        Tiled::<F>::store(&args.field, thread, &product.cast());
    }
}

/// The arguments of the kernel that sums `x† gamma y` over each slice.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SliceInnerArgs {
    /// One source.
    pub x: Tiles,
    /// A second source, which may be `x`.
    pub y: Tiles,
    /// In the DeGrand-Rossi basis.
    pub gamma: SpinMatrix<f64>,
    /// The time slices that this rank has.
    pub slices: OwnSlices,
}

/// Gives the real and the imaginary part.
#[inline(always)]
pub(crate) unsafe fn slice_inner<F: Format>(args: &SliceInnerArgs, thread: Thread) -> Sum<2> {
    let Some(site) = args.slices.site(thread) else { return Sum([0.0; 2]) };
    // SAFETY: `site` lies on one of this rank's slices.
    let (x, y) = unsafe { (widened::<F>(&args.x, site), widened::<F>(&args.y, site)) };
    let inner = x.inner(&mix_spins(&args.gamma, &y));
    Sum([inner.re, inner.im])
}
