//! What every step of link smearing begins with: a link of the old field, and its staples.

use twisted_clover_site::{color::ColorMatrix, products::SpecialProducts};

use crate::{
    geometry::{Sense, Site, TIME},
    launch::Thread,
    layout::links::{Links, TiledLinks, TwoRows},
    md::staples::Around,
};

pub(super) type Stored = TiledLinks<f64, TwoRows>;

/// The two fields of a step, whose members are the directions that it smears.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LinkStep {
    /// The old links: in SU(3), or zero, and in two rows.
    pub from: Links,
    /// Takes the new ones, in the same frame.
    pub to: Links,
    /// Whether the staples that step aside in time are left out.
    pub is_spatial: bool,
}

impl LinkStep {
    /// A thread's site in the frame.
    #[inline(always)]
    pub(super) fn site(&self, thread: Thread) -> Site {
        self.from.frame.site(thread.index, thread.parity)
    }

    /// The sum of the ways back from the end of the link along `m`. At an open end the one staple in time
    /// also stands for its mirror image.
    #[inline(always)]
    pub(super) unsafe fn staples(&self, site: Site, m: u32, is_open_end: bool) -> ColorMatrix<f64> {
        let planes = 3 + u32::from(is_open_end && m != TIME) - u32::from(self.is_spatial);
        // In the order `m ^ turn` the two directions of a plane reach it together, and share it in the cache.
        let skipped = if self.is_spatial { m ^ TIME } else { u32::MAX };
        let other =
            |turn: u32| if turn == 4 { TIME } else { m ^ (turn + u32::from(turn >= skipped)) };
        let around = Around::at(&self.from, site);
        // SAFETY: the frame is at least one site deep, and the old links are only read.
        unsafe { around.staple_sum::<SpecialProducts>(m, (1..planes + 1).map(other)) }
    }

    /// The old link along `m`.
    #[inline(always)]
    pub(super) unsafe fn link(&self, site: Site, m: u32) -> ColorMatrix<f64> {
        let around = Around::at(&self.from, site);
        // SAFETY: the site lies in the frame, and the old links are only read.
        unsafe { around.along(around.step(m, Sense::Forward), None) }
    }
}
