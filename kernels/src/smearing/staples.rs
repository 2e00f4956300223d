//! What every step of link smearing begins with: a link of the old field, and its staples.

use twisted_clover_site::{color::ColorMatrix, products::SpecialProducts};

use crate::{
    geometry::{Sense, Site},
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
    /// What a staple counts for that steps aside in time: 1, or 0 to smear in space.
    pub time_weight: u32,
    /// How many sites ahead links are prefetched.
    pub sites_ahead: u32,
}

impl LinkStep {
    /// A thread's site in the frame.
    #[inline(always)]
    pub(super) fn site(&self, thread: Thread) -> Site {
        let site = self.from.frame.site(thread.index, thread.parity);
        if self.sites_ahead > 0 {
            let ahead = site.index() + self.sites_ahead;
            Stored::prefetch_link(&self.from, thread.member, site.parity, ahead);
        }
        site
    }

    /// The sum of the ways back from the end of the link along `m`.
    #[inline(always)]
    pub(super) unsafe fn staples(&self, site: Site, m: u32, time_weight: u32) -> ColorMatrix<f64> {
        // In this order the two directions of a plane reach it together, and share it in the cache.
        let others = (1..4).map(|partner| m ^ partner);
        // SAFETY: the frame is at least one site deep, and the old links are only read.
        unsafe {
            Around::at(&self.from, site).staple_sum::<SpecialProducts>(m, others, time_weight)
        }
    }

    /// The old link along `m`.
    #[inline(always)]
    pub(super) unsafe fn link(&self, site: Site, m: u32) -> ColorMatrix<f64> {
        let around = Around::at(&self.from, site);
        // SAFETY: the site lies in the frame, and the old links are only read.
        unsafe { around.along(around.step(m, Sense::Forward), None) }
    }
}
