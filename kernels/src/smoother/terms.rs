//! Making the smoother's links and `T⁻¹` from the operator in `f32`.

use bytemuck::Zeroable;
use twisted_clover_site::{
    Complex,
    clover::CloverBlock,
    color::ColorMatrix,
    complex::{add, conj, neg, quarter_turns, scale, zeros},
    elimination::PivotedLu,
};

use super::forms::{Form, InverseParts};
use crate::{
    geometry::Sense,
    gpu::memory::Access,
    launch::{Largest, Thread},
    layout::{
        clover::{CloverForm, CloverLayout, TiledClover},
        links::{LinkForm, Links, TiledLinks},
        tiles::Tiles,
    },
};

/// The arguments for gathering the eight links of each site.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SiteLinkArgs {
    /// In `f32`.
    pub links: Links,
    /// The result.
    pub output: Tiles,
}

#[inline(always)]
pub(crate) unsafe fn site_links<To: Form, From: LinkForm>(args: &SiteLinkArgs, thread: Thread) {
    let frame = &args.links.frame;
    let site = frame.site(thread.index, thread.parity);
    let mut words = [To::Direction::zeroed(); 4];
    // SAFETY: the frame holds each site of the grid and those behind it; each thread writes its own.
    unsafe {
        for direction in 0..4 {
            let behind = frame.outer.neighbour(site, direction, Sense::Backward);
            let places = [(site.parity, site.index()), (site.parity ^ 1, behind)];
            let mut pair = [ColorMatrix(zeros()); 2];
            for k in 0..2 {
                let ((parity, index), m) = (places[k], direction as u32);
                pair[k] =
                    TiledLinks::<f32, From>::link(&args.links, m, parity, index, Access::ReadOnly);
            }
            words[direction] = To::pack_links(&[pair[0], pair[1].adjoint()]);
        }
        args.output.own::<[To::Direction; 4]>(thread).store(&words);
    }
}

/// The arguments for inverting T.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SiteInverseArgs {
    /// C, in `f32`.
    pub clover: Tiles,
    /// The magnitude of the twist on each parity.
    pub twists: [f32; 2],
    /// The result.
    pub output: Tiles,
}

/// Returns the square of the largest error that storage leaves in a typical row of a site.
#[inline(always)]
pub(crate) unsafe fn site_inverse<To: Form, From: CloverForm>(
    args: &SiteInverseArgs,
    thread: Thread,
) -> Largest<1> {
    let a = if thread.parity == 0 { args.twists[0] } else { args.twists[1] };
    // SAFETY: both fields have every site of the grid, and each thread writes its own.
    unsafe {
        let [upper, lower] = TiledClover::<f32, From>::blocks(&args.clover, thread);
        let (words, error) =
            To::pack_inverse(&[inverse_parts(&upper, a), inverse_parts(&lower, a)]);
        args.output.own::<To::Inverse>(thread).store(&words);
        Largest([error.into()])
    }
}

#[inline(always)]
fn inverse_parts(block: &CloverBlock<f32>, a: f32) -> InverseParts {
    let columns = PivotedLu::new(block, a).inverse_columns();
    let mut parts = InverseParts { hermitian: CloverBlock::ZERO, twisted: CloverBlock::ZERO };
    for row in 0..6 {
        for column in 0..row + 1 {
            let own: Complex<f32> = scale(0.5, columns[column][row]);
            let mirrored = scale(0.5, conj(columns[row][column]));
            parts.hermitian.set(row, column, add(own, mirrored));
            parts.twisted.set(row, column, quarter_turns(1, add(own, neg(mirrored))));
        }
    }
    parts
}
