//! The heatbath or overrelaxation of the links of one direction and [colour](super::colouring).

use core::marker::PhantomData;

use twisted_clover_site::{
    heatbath::{Heatbath, Overrelaxation, update_link},
    philox::{Purpose, Stream},
};

use super::{
    colouring::Colour,
    staples::{Around, LoopWeights, Loops},
};
use crate::{
    geometry::Placement,
    gpu::memory::Access,
    launch::{Body, Thread},
    layout::links::{Links, TiledLinks, TwoRows},
};

/// What happens to each link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum LinkMove {
    /// It is drawn afresh.
    Heatbath,
    /// It is reflected, at the same action.
    Overrelaxation,
}

/// The arguments of an update.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct HeatbathArgs {
    /// Updated in place. The frame must be as deep as the loops reach.
    pub links: Links,
    /// This rank's sites within the whole lattice.
    pub lattice: Placement,
    /// The direction of the links that move.
    pub direction: u32,
    /// Which links of that direction move, with rectangles. Otherwise the grid's parity says.
    pub colour: Colour,
    /// How the links move.
    pub link_move: LinkMove,
    /// The coupling.
    pub beta: f64,
    /// The rest of the action.
    pub weights: LoopWeights,
    /// The chain's random stream.
    pub seed: u64,
    /// The number of this sweep within the stream.
    pub sweep: u32,
}

pub(crate) struct UpdateLinks<L>(PhantomData<L>);

impl<L: Loops> Body for UpdateLinks<L> {
    type Args = HeatbathArgs;
    type Output = ();

    const MAX_REGISTERS: Option<u32> = Some(L::REGISTERS);

    #[inline(always)]
    unsafe fn run(args: &HeatbathArgs, thread: Thread) {
        type Stored = TiledLinks<f64, TwoRows>;
        let &HeatbathArgs { ref links, ref lattice, direction, beta, .. } = args;
        let own = if L::HAS_RECTANGLES {
            args.colour.site(lattice, thread.index)
        } else {
            lattice.inner.site(thread.index, thread.parity)
        };
        let site = links.frame.outer.embed(own, links.frame.origin);

        // SAFETY: the frame is as deep as the loops reach, and the colouring keeps what this launch
        // writes out of the staples.
        let (staples, link) = unsafe {
            let staples = L::staples(&Around::at(links, site), direction, args.weights);
            (staples, Stored::link(links, direction, site.parity, site.index(), Access::Coherent))
        };
        let moved = match args.link_move {
            LinkMove::Heatbath => {
                let global = lattice.outer.embed(own, lattice.origin).lexicographic;
                let stream =
                    Stream::new(args.seed, Purpose::LinkHeatbath, args.sweep, global, direction);
                update_link(&link, &staples, Heatbath { beta, stream })
            }
            LinkMove::Overrelaxation => update_link(&link, &staples, Overrelaxation),
        };
        // SAFETY: no other thread of this colour reads or writes this link.
        unsafe { Stored::set_link(links, direction, site, &moved) }
    }
}
