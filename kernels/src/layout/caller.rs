//! A caller's spinors and links: one record after another, in its site order and its conventions.

use core::{marker::PhantomData, num::NonZeroU32};

use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::{
    Complex, Real,
    basis::{self, Basis},
    complex::{Vector, VectorOps, conj, zeros},
    spinor::Spinor,
};

use super::{Layout, Load, Store};
use crate::{
    geometry::{Geometry, Sense, Site, pick},
    gpu::{
        memory::{self, Access},
        shared, warp,
    },
    launch::Thread,
};

/// How a caller numbers the sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Numbering {
    /// By rank: x fastest, t slowest.
    Lexicographic,
    /// Even sites, then odd sites, each by rank.
    EvenOdd,
    /// z fastest, then y, x and t.
    ZFastest,
    /// By a table over [`Self::ZFastest`] that puts even sites first.
    Table,
}

/// A caller's site order on one lattice.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SiteOrder {
    /// The lattice.
    pub geometry: Geometry,
    /// The rule.
    pub numbering: Numbering,
    /// For [`Numbering::Table`].
    pub table: *const u32,
}

impl SiteOrder {
    /// The position of `site` in an array of all sites, or of those of its parity.
    #[inline(always)]
    unsafe fn position(&self, site: Site, all_sites: bool) -> u32 {
        let ([x, y, z, t], [lx, ly, lz, _]) = (site.coordinates, self.geometry.extents);
        let z_fastest = z + lz * (y + ly * (x + lx * t));
        let odd_start = site.parity * self.geometry.half_volume();
        let interleaved =
            |lexicographic: u32| if all_sites { lexicographic } else { lexicographic / 2 };
        let blocked = |index: u32| if all_sites { odd_start + index } else { index };
        // Selections, not a jump: loads are not scheduled across one.
        let lexicographic =
            if self.numbering == Numbering::ZFastest { z_fastest } else { site.lexicographic };
        let mut index = site.index();
        if self.numbering == Numbering::Table {
            // SAFETY: the table has an entry for each site, and `z_fastest` is below the volume.
            index = unsafe { *self.table.add(z_fastest as usize) } - odd_start;
        }
        let by_parity = matches!(self.numbering, Numbering::EvenOdd | Numbering::Table);
        if by_parity { blocked(index) } else { interleaved(lexicographic) }
    }
}

/// The part of a caller's array that the device can reach.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Window {
    /// Record `first`.
    pub base: *mut u8,
    /// The first record in the window.
    pub first: u64,
    /// The number of records in the window.
    pub count: u64,
}

impl Window {
    /// The address of a record, or null if it lies outside.
    #[inline(always)]
    fn address(&self, record: u64, bytes: usize) -> *mut u8 {
        let within = record.wrapping_sub(self.first);
        let address = self.base.wrapping_add((within as usize).wrapping_mul(bytes));
        if within < self.count { address } else { core::ptr::null_mut() }
    }
}

/// An array with one record for each site of each source.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SiteRecords {
    /// The records within reach.
    pub window: Window,
    /// Their order within a source.
    pub order: SiteOrder,
    /// Whether a source has both parities.
    pub all_sites: bool,
}

impl SiteRecords {
    #[inline(always)]
    pub(super) unsafe fn address(&self, thread: Thread, bytes: usize) -> *mut u8 {
        let geometry = &self.order.geometry;
        let site = geometry.site(thread.index, thread.parity);
        let sites = u64::from(geometry.half_volume()) << u32::from(self.all_sites);
        // SAFETY: the caller's thread is in the grid, so `site` is on the lattice.
        let position = unsafe { self.order.position(site, self.all_sites) };
        self.window.address(u64::from(thread.member) * sites + u64::from(position), bytes)
    }
}

/// A caller's spinors.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CallerSpinors {
    /// Where the spinors are.
    pub records: SiteRecords,
    /// Their gamma basis.
    pub basis: Basis,
}

pub(crate) struct SiteMajor<R>(PhantomData<R>);

impl<R: Real> SiteMajor<R> {
    #[inline(always)]
    unsafe fn address(array: &CallerSpinors, thread: Thread) -> *mut u8 {
        // SAFETY: the caller's thread is in the grid.
        unsafe { array.records.address(thread, size_of::<Spinor<R>>()) }
    }
}

impl<R: Real> Layout for SiteMajor<R> {
    type Real = R;
    type Array = CallerSpinors;

    #[inline(always)]
    unsafe fn holds(array: &CallerSpinors, thread: Thread) -> bool {
        // SAFETY: the caller's thread is in the grid.
        !unsafe { Self::address(array, thread) }.is_null()
    }
}

impl<R: Real> Load<12> for SiteMajor<R> {
    #[inline(always)]
    unsafe fn load(array: &CallerSpinors, thread: Thread) -> Spinor<R> {
        // SAFETY: the address is null or within the window, and the whole warp calls.
        let spinor = unsafe { warp::load_record(thread, Self::address(array, thread)) };
        basis::to_internal(array.basis, &spinor)
    }
}

impl<R: Real> Store<12> for SiteMajor<R> {
    #[inline(always)]
    unsafe fn store(array: &CallerSpinors, thread: Thread, spinor: &Spinor<R>) {
        let spinor = basis::from_internal(array.basis, spinor);
        // SAFETY: the address is null or this site's own record, and the whole warp calls.
        unsafe { warp::store_record(thread, Self::address(array, thread), &spinor) }
    }
}

/// How a caller arranges the four links of its sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum LinkOrder {
    /// `[site][x, y, z, t]`.
    TimeLast,
    /// `[site][t, x, y, z]`.
    TimeFirst,
    /// `[x, y, z, t][site]`.
    DirectionMajor,
    /// `[odd site][t, x, y, z][leaving, arriving]`.
    AroundOddSites,
}

/// A caller's links.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CallerLinks {
    /// The matrices within reach.
    pub window: Window,
    /// The order of the sites.
    pub sites: SiteOrder,
    /// The order of the links.
    pub order: LinkOrder,
    /// By direction, the phase that the caller's links carry inside the lattice.
    pub bulk_phases: [Complex<f64>; 4],
    /// By direction, the phase of the links that leave the lattice.
    pub edge_phases: [Complex<f64>; 4],
}

impl CallerLinks {
    /// The address of this thread's matrix of `bytes` bytes, and the phase that it carries.
    #[inline(always)]
    pub(crate) unsafe fn find(&self, thread: Thread, bytes: usize) -> (*mut u8, Complex<f64>) {
        let geometry = &self.sites.geometry;
        let direction = thread.member;
        let site = geometry.site(thread.index, thread.parity);
        let arriving = self.order == LinkOrder::AroundOddSites && site.parity == 0;
        let mut owner = site.coordinates;
        let mut phases = self.bulk_phases;
        for axis in 0..4 {
            let is_edge = geometry.is_edge(site, axis, Sense::Forward);
            if is_edge {
                phases[axis] = self.edge_phases[axis];
            }
            if arriving && axis as u32 == direction {
                owner[axis] = if is_edge { 0 } else { owner[axis] + 1 };
            }
        }
        let all_sites = self.order != LinkOrder::AroundOddSites;
        // SAFETY: `owner` wraps round at the edge, so it is on the lattice.
        let position =
            u64::from(unsafe { self.sites.position(geometry.site_at(owner), all_sites) });
        let (time_last, time_first) = (u64::from(direction), u64::from((direction + 1) % 4));
        let record = match self.order {
            LinkOrder::TimeLast => 4 * position + time_last,
            LinkOrder::TimeFirst => 4 * position + time_first,
            LinkOrder::DirectionMajor => {
                2 * u64::from(geometry.half_volume()) * time_last + position
            }
            LinkOrder::AroundOddSites => 8 * position + 2 * time_first + u64::from(arriving),
        };
        let [x, y, z, t] = phases;
        let phase = Complex::new(
            pick([x.re, y.re, z.re, t.re], direction),
            pick([x.im, y.im, z.im, t.im], direction),
        );
        (self.window.address(record, bytes), phase)
    }
}

pub(crate) struct LinkMajor<R>(PhantomData<R>);

impl<R: Real> LinkMajor<R> {
    const ENTRY: usize = size_of::<Complex<R>>();
}

impl<R: Real> Layout for LinkMajor<R> {
    type Real = f64;
    type Array = CallerLinks;

    #[inline(always)]
    unsafe fn holds(array: &CallerLinks, thread: Thread) -> bool {
        // SAFETY: the caller's thread is in the grid.
        !unsafe { array.find(thread, 9 * Self::ENTRY) }.0.is_null()
    }
}

impl<R: Real> Load<9> for LinkMajor<R> {
    #[inline(always)]
    unsafe fn load(array: &CallerLinks, thread: Thread) -> Vector<f64, 9> {
        let mut link = zeros::<R, 9>();
        // SAFETY: an address that is not null has nine entries within the window.
        unsafe {
            let (address, phase) = array.find(thread, 9 * Self::ENTRY);
            if !address.is_null() {
                for at in (0..9).map(|entry| entry * Self::ENTRY) {
                    memory::load_part(
                        &mut link,
                        at,
                        Self::ENTRY,
                        address.add(at),
                        Access::ReadOnly,
                    );
                }
            }
            link.cast().times(conj(phase))
        }
    }
}

impl<R: Real> Store<9> for LinkMajor<R> {
    const NEEDS_OWN_BLOCK: bool = true;

    #[inline(always)]
    unsafe fn store(array: &CallerLinks, thread: Thread, link: &Vector<f64, 9>) {
        // SAFETY: the address is null or this link's own record, and the block is one warp.
        unsafe {
            let (address, phase) = array.find(thread, 9 * Self::ENTRY);
            let link = link.times(phase).cast::<R>();
            let words = const {
                Divisor::new(NonZeroU32::new((9 * Self::ENTRY / shared::WORD) as u32).unwrap())
            };
            shared::write_record::<18>(thread, address, words, |record| {
                record.cast::<Vector<R, 9>>().write(link)
            });
        }
    }
}
