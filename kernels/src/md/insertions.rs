//! The clover part of a fermion force before it meets the links: for each site and plane, the
//! Hermitian [insertion](twisted_clover_site::gradient::insertions) Z.

use twisted_clover_site::clover::ColorHermitian;

use crate::{
    geometry::Site,
    gpu::memory::Access,
    layout::tiles::{Slot, Tiles},
};

/// The planes of a site, which are the members.
pub const PLANES: usize = 6;
/// The bytes of one insertion.
pub const INSERTION_BYTES: usize = size_of::<ColorHermitian<f64>>();

/// A plane, and which way round it is taken.
#[derive(Clone, Copy)]
pub(crate) struct Plane {
    member: u32,
    /// 1 if it turns as the field strength does, and otherwise -1.
    pub(crate) sign: f64,
}

impl Plane {
    /// The plane of the squares which start along `m`, and turn to `n`.
    #[inline(always)]
    pub(crate) fn new(m: u32, n: u32) -> Self {
        let axis = 3 - (m ^ n);
        let is_electric = m == 3 || n == 3;
        let is_cyclic = n == m + 1 || m == n + 2;
        let turns_forwards = if is_electric { n == 3 } else { is_cyclic };
        let sign = if turns_forwards { 1.0 } else { -1.0 };
        Self { member: 2 * axis + u32::from(is_electric), sign }
    }
}

/// Insertions on the sites of the links' frame.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Insertions(pub Tiles);

impl Insertions {
    #[inline(always)]
    fn slot(&self, member: u32, (parity, index): (u32, u32)) -> Slot {
        self.0.slot(INSERTION_BYTES, member, parity, index)
    }

    /// The insertion of the site with this parity and index, in a launch that writes none.
    #[inline(always)]
    pub(crate) unsafe fn get(&self, plane: Plane, site: (u32, u32)) -> ColorHermitian<f64> {
        // SAFETY: the caller passes a site of the frame, and `plane.member` is below `PLANES`.
        unsafe { self.slot(plane.member, site).load(Access::ReadOnly) }
    }

    /// Adds to the insertions of the magnetic and the electric plane of an axis, or sets them if
    /// `is_first`.
    #[inline(always)]
    pub(crate) unsafe fn add(
        &self,
        site: Site,
        axis: u32,
        mut terms: [ColorHermitian<f64>; 2],
        is_first: bool,
    ) {
        let at = (site.parity, site.index());
        let slots = [self.slot(2 * axis, at), self.slot(2 * axis + 1, at)];
        // SAFETY: the caller has this axis of this site to itself, and so both its planes.
        unsafe {
            if !is_first {
                for plane in 0..2 {
                    let earlier: ColorHermitian<f64> = slots[plane].load(Access::Coherent);
                    for k in 0..9 {
                        terms[plane].0[k] += earlier.0[k];
                    }
                }
            }
            for plane in 0..2 {
                slots[plane].store(&terms[plane]);
            }
        }
    }
}
