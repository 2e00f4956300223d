//! What links show without their neighbours.

use std::iter::Sum;

use bytemuck::{Pod, Zeroable};
use num_complex::Complex;
use rayon::prelude::*;
use twisted_clover_site::Extents;
use twisted_clover_threads::with_threads;

use crate::check::Concern;
use crate::link::{Link, Site, determinant, sites, su3_departure, trace};
use crate::number::{Real, peak};
use crate::sub_lattice::SubLattice;

/// Links in f32 are off by 1e-6, and those that were once in 16 bits by 1e-4.
const FAR_FROM_SU3: f64 = 1e-3;
/// The sites that one thread sums. A fixed number gives the same sum on any number of threads.
const BLOCK_SITES: usize = 256;

/// One sub-lattice's share of what is verified of links, from
/// [`GaugeFile::survey_part`](crate::GaugeFile::survey_part). Shares travel as bytes, and add up with
/// [`Iterator::sum`].
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct LinkSurvey {
    links: u64,
    trace_sum: f64,
    /// The largest departure from SU(3), apart from the boundary links: those in time on the last slice.
    inner_departure: f64,
    boundary_links: u64,
    boundary_departure: f64,
    /// The largest `|det U + 1|` of the boundary links, and their largest number.
    boundary_sign_error: f64,
    boundary_peak: f64,
}

impl Sum for LinkSurvey {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), |sum, share| Self {
            links: sum.links + share.links,
            trace_sum: sum.trace_sum + share.trace_sum,
            inner_departure: sum.inner_departure.max(share.inner_departure),
            boundary_links: sum.boundary_links + share.boundary_links,
            boundary_departure: sum.boundary_departure.max(share.boundary_departure),
            boundary_sign_error: sum.boundary_sign_error.max(share.boundary_sign_error),
            boundary_peak: sum.boundary_peak.max(share.boundary_peak),
        })
    }
}

impl LinkSurvey {
    pub(super) fn of<R: Real>(lattice: Extents, part: SubLattice, links: &[Complex<R>]) -> Self {
        let has_last_slice = part.origin[3] + part.extents.t == lattice.t;
        let last_sites = if has_last_slice { part.volume() / part.extents.t } else { 0 };
        let (earlier, last_slice) = sites(links).split_at(part.volume() - last_sites);
        let of_sites = |sites: &[Site<R>], is_last: bool| -> Self {
            let of_site = |site: &Site<R>| {
                (0..4).map(|mu| Self::of_link(&site[mu], is_last && mu == 3)).sum::<Self>()
            };
            let blocks = sites.par_chunks(BLOCK_SITES).map(|block| block.iter().map(of_site).sum());
            with_threads(|| blocks.collect::<Vec<Self>>()).into_iter().sum()
        };
        [of_sites(earlier, false), of_sites(last_slice, true)].into_iter().sum()
    }

    fn of_link<R: Real>(link: &Link<R>, is_boundary: bool) -> Self {
        let counted = Self { links: 1, trace_sum: trace(link), ..Self::default() };
        if !is_boundary {
            return Self { inner_departure: su3_departure(link), ..counted };
        }
        Self {
            boundary_links: 1,
            boundary_departure: su3_departure(link),
            boundary_sign_error: (determinant(link) + 1.0).norm_sqr().sqrt(),
            boundary_peak: peak(link),
            ..counted
        }
    }

    pub(super) fn link_trace(self) -> f64 {
        self.trace_sum / self.links as f64
    }

    pub(super) fn su3_departure(self) -> f64 {
        self.inner_departure.max(self.boundary_departure)
    }

    pub(super) fn concerns(self) -> impl Iterator<Item = Concern> {
        let boundary = match self {
            Self { boundary_links: 0, .. } => None,
            Self { boundary_sign_error: ..FAR_FROM_SU3, .. } => Some(Concern::BoundarySignInLinks),
            Self { boundary_peak: 0.0, .. } => Some(Concern::OpenBoundaryInLinks),
            _ => None,
        };
        let departure =
            if boundary.is_some() { self.inner_departure } else { self.su3_departure() };
        let far = (departure > FAR_FROM_SU3).then_some(Concern::FarFromSu3 { departure });
        boundary.into_iter().chain(far)
    }
}
