//! Filling some sites of a spinor field, and its norm on each time slice.

use twisted_clover_site::{complex::VectorOps, format::Format, spinor::Spinor};

use crate::{
    launch::{Sum, Thread},
    layout::{
        Store,
        tiles::{Tiled, Tiles},
    },
    vector::algebra::widened,
};

/// One value for consecutive sites, as many as the grid has.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FillArgs {
    /// The field.
    pub field: Tiles,
    /// The index of the first site.
    pub first: u32,
    /// What each site becomes.
    pub value: Spinor<f64>,
}

#[inline(always)]
pub(crate) unsafe fn fill<F: Format>(args: &FillArgs, thread: Thread) {
    let site = Thread { index: args.first + thread.index, ..thread };
    // SAFETY: the grid's sites from `first` on lie in the field, one for each thread.
    unsafe { Tiled::<F>::store(&args.field, site, &args.value.cast()) }
}

/// This rank's time slices, for a grid that has the sites of one slice, and a member for each slice
/// of the whole lattice.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct OwnSlices {
    /// The sites of one parity in a slice.
    pub sites: u32,
    /// The time of the first.
    pub first: u32,
    /// How many there are.
    pub count: u32,
}

impl OwnSlices {
    /// A thread's site in a field of one source, unless another rank has its slice.
    #[inline(always)]
    pub(crate) fn site(&self, thread: Thread) -> Option<Thread> {
        let slice = thread.member.wrapping_sub(self.first);
        if slice >= self.count {
            return None;
        }
        Some(Thread { index: slice * self.sites + thread.index, member: 0, ..thread })
    }
}

/// The arguments of the kernel that takes the norm of each slice.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SliceNormArgs {
    /// One source.
    pub x: Tiles,
    /// What `x` is multiplied by first, to keep its square in range.
    pub scale: f64,
    /// The time slices that this rank has.
    pub slices: OwnSlices,
}

/// `|scale x(t)|²`.
#[inline(always)]
pub(crate) unsafe fn slice_norm<F: Format>(args: &SliceNormArgs, thread: Thread) -> Sum<1> {
    let Some(site) = args.slices.site(thread) else { return Sum([0.0]) };
    // SAFETY: `site` lies on one of this rank's slices.
    let x = unsafe { widened::<F>(&args.x, site) }.scaled(args.scale);
    Sum([x.inner(&x).re])
}
