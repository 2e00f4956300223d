//! A stage of Wilson's flow, with its force and its update in one pass. A stout step is such a
//! stage, with no memory of an earlier one.

use twisted_clover_site::{
    complex::{VectorOps, zeros},
    momentum::Momentum,
};

use super::staples::{LinkStep, Stored};
use crate::{
    geometry::TIME,
    launch::{Body, Thread},
    layout::{
        Load, Store,
        tiles::{Tiled, Tiles},
    },
    md::momenta::momentum,
};

/// `Z = keep Z + weight A(plaquettes)`, and `U' = exp(Z) U`, where A is the traceless anti-Hermitian part.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StageArgs {
    /// The old links and the new.
    pub step: LinkStep,
    /// Z, laid out as momenta.
    pub generators: Tiles,
    /// The factor of the earlier Z, which is not read if this is 0.
    pub keep: f64,
    /// The factor of the plaquettes.
    pub weight: f64,
    /// Whether the stage ends a step. It then reunitarises, and leaves no Z for a later one.
    pub is_last: bool,
    /// The times within the frame of the slices that end an open lattice, or [`Self::NO_END`].
    pub open_ends: [u32; 2],
}

impl StageArgs {
    /// In place of an end that this rank does not have.
    pub const NO_END: u32 = u32::MAX;
}

pub(crate) struct Stage;

impl Body for Stage {
    type Args = StageArgs;
    type Output = ();

    const MAX_REGISTERS: Option<u32> = Some(168);

    #[inline(always)]
    unsafe fn run(args: &StageArgs, thread: Thread) {
        let (step, m) = (&args.step, thread.member);
        let site = step.site(thread);
        if args.keep != 0.0 {
            <Tiled<f64> as Load<4>>::prefetch(&args.generators, thread);
        }
        let time = site.coordinates[TIME as usize];
        let is_end = time == args.open_ends[0] || time == args.open_ends[1];

        // SAFETY: the member is a direction, and each thread has its own new link and Z.
        unsafe {
            let staples = step.staples(site, m, is_end);
            let earlier =
                if args.keep == 0.0 { zeros() } else { momentum(&args.generators, thread).0 };
            let link = step.link(site, m);
            let force = Momentum::projected(&link.product(&staples));
            let generator = force.0.scaled(args.weight).plus_scaled(args.keep, &earlier);
            if !args.is_last {
                Tiled::<f64>::store(&args.generators, thread, &generator);
            }
            let mut moved = Momentum(generator).exp().special_product(&link);
            if args.is_last {
                moved = moved.polished();
            }
            Stored::set_link(&step.to, m, site, &moved);
        }
    }
}
