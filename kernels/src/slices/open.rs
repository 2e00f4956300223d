//! The links and the clover term of an operator whose time is open.

use bytemuck::must_cast;
use twisted_clover_site::{
    Arithmetic, Number, Scalar,
    complex::{Vector, zeros},
    format::Format,
};

use crate::{
    geometry::Placement,
    launch::Thread,
    layout::{
        Store,
        clover::{CloverForm, CloverLayout, TiledClover},
        links::{LinkForm, Links, TiledLinks},
        tiles::{Tiled, Tiles},
    },
};

const TIME: usize = 3;

/// How many slices lie before a thread's own, and how many after it.
#[inline(always)]
fn slices_around(placement: &Placement, thread: Thread) -> [u32; 2] {
    let t = placement.site(thread.index, thread.parity).coordinates[TIME];
    [t, placement.outer.extents[TIME] - 1 - t]
}

/// The arguments of the kernel that zeroes every link that touches the first or the last slice.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CutArgs {
    /// Changed in place.
    pub links: Links,
    /// This rank's sites within the whole lattice.
    pub placement: Placement,
}

#[inline(always)]
pub(crate) unsafe fn cut<F: Format, Form: LinkForm>(args: &CutArgs, thread: Thread) {
    let [before, after] = slices_around(&args.placement, thread);
    let reach = u32::from(thread.member == TIME as u32);
    if before == 0 || after <= reach {
        // SAFETY: each thread has its own link.
        unsafe { TiledLinks::<F, Form>::store(&args.links, thread, &zeros()) }
    }
}

/// The arguments of the kernel that adds to the diagonal of C on the slices 1 and T - 2.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CountertermArgs {
    /// C.
    pub clover: Tiles,
    /// Takes the sum, in the general form.
    pub output: Tiles,
    /// This rank's sites within the whole lattice.
    pub placement: Placement,
    /// What is added.
    pub counterterm: Scalar,
}

#[inline(always)]
pub(crate) unsafe fn add_counterterm<F: Format, Form: CloverForm>(
    args: &CountertermArgs,
    thread: Thread,
) {
    let [before, after] = slices_around(&args.placement, thread);
    let is_next_to_end = before == 1 || after == 1;
    let added = if is_next_to_end { Number::from_scalar(args.counterterm) } else { F::Real::ZERO };
    // SAFETY: both fields have every site of the grid, and each thread writes its own.
    unsafe {
        let mut blocks = TiledClover::<F, Form>::blocks(&args.clover, thread);
        for block in &mut blocks {
            *block = block.plus_diagonal(added);
        }
        let sum: Vector<F::Real, 36> = must_cast(blocks);
        Tiled::<F>::store(&args.output, thread, &sum);
    }
}
