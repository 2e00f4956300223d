//! From the index of a site within its parity to coordinates and neighbours.

use core::num::NonZeroU32;

use twisted_clover_primitives::magic::Divisor;

/// The direction of time.
pub const TIME: u32 = 3;

/// A periodic box with even extents. A site's *lexicographic* index is `x + X (y + Y (z + Z t))`,
/// and its *index* within its parity is half of that.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Geometry {
    /// X, Y, Z, T.
    pub extents: [u32; 4],
    strides: [u32; 4],
    /// X / 2, Y, Z.
    divisors: [Divisor; 3],
}

/// A site of a [`Geometry`].
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// x, y, z, t.
    pub coordinates: [u32; 4],
    /// Its place in lexicographic order.
    pub lexicographic: u32,
    /// 0 for even, 1 for odd.
    pub parity: u32,
}

/// One of the two ways along a direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sense {
    /// Towards lower coordinates.
    Backward,
    /// Towards higher coordinates.
    Forward,
}

impl Sense {
    /// Both, in the order of their values.
    pub const BOTH: [Self; 2] = [Self::Backward, Self::Forward];
}

impl Site {
    /// Its place within its parity.
    #[inline(always)]
    pub fn index(self) -> u32 {
        self.lexicographic / 2
    }
}

impl Geometry {
    /// The most sites that a box may have.
    pub const MAX_VOLUME: u32 = 1 << 31;

    /// The box, unless an extent is odd or zero or the volume is over [`Self::MAX_VOLUME`].
    pub fn new(extents: [u32; 4]) -> Option<Self> {
        let volume = extents.into_iter().try_fold(1, u32::checked_mul)?;
        let [x, y, z, _] = extents;
        let divisor = |length: u32| NonZeroU32::new(length).map(Divisor::new);
        let divisors = [divisor(x / 2)?, divisor(y)?, divisor(z)?];
        let valid = (1..=Self::MAX_VOLUME).contains(&volume) && extents.iter().all(|e| e % 2 == 0);
        valid.then(|| Self { extents, strides: [1, x, x * y, x * y * z], divisors })
    }

    /// The number of sites of one parity.
    #[inline(always)]
    pub fn half_volume(&self) -> u32 {
        self.strides[3] / 2 * self.extents[3]
    }

    /// Site `index` of a parity.
    #[inline(always)]
    pub fn site(&self, index: u32, parity: u32) -> Site {
        let (row, half_x) = self.divisors[0].div_rem(index);
        let (plane, y) = self.divisors[1].div_rem(row);
        let (t, z) = self.divisors[2].div_rem(plane);
        let odd = (y + z + t + parity) % 2;
        Site { coordinates: [2 * half_x + odd, y, z, t], lexicographic: 2 * index + odd, parity }
    }

    /// The site with this lexicographic index.
    pub fn site_at_lexicographic(&self, lexicographic: u32) -> Site {
        let even = self.site(lexicographic / 2, 0);
        if even.lexicographic == lexicographic { even } else { self.site(lexicographic / 2, 1) }
    }

    /// The site with these coordinates.
    #[inline(always)]
    pub fn site_at(&self, coordinates: [u32; 4]) -> Site {
        let [x, y, z, t] = coordinates;
        let lexicographic = x + y * self.strides[1] + z * self.strides[2] + t * self.strides[3];
        Site { coordinates, lexicographic, parity: (x + y + z + t) % 2 }
    }

    /// The site here that is `site` of a smaller box whose first site lies at `origin`.
    #[inline(always)]
    pub fn embed(&self, site: Site, origin: [u32; 4]) -> Site {
        let [x, y, z, t] = site.coordinates;
        self.site_at([x + origin[0], y + origin[1], z + origin[2], t + origin[3]])
    }

    /// Whether a step from `site` leaves the box.
    #[inline(always)]
    pub fn is_edge(&self, site: Site, direction: usize, sense: Sense) -> bool {
        let edge = if sense == Sense::Forward { self.extents[direction] - 1 } else { 0 };
        site.coordinates[direction] == edge
    }

    /// What a step from `site` adds to its lexicographic index, modulo 2^32. Steps in different
    /// directions add up.
    #[inline(always)]
    pub fn step(&self, site: Site, direction: usize, sense: Sense) -> u32 {
        let stride = self.strides[direction];
        let around = stride.wrapping_sub(stride * self.extents[direction]);
        let forward = if self.is_edge(site, direction, sense) { around } else { stride };
        if sense == Sense::Forward { forward } else { forward.wrapping_neg() }
    }

    /// The site one step from `site`, in a direction that is not known until run time.
    #[inline(always)]
    pub fn moved(&self, site: Site, direction: u32, sense: Sense) -> Site {
        let mut coordinates = site.coordinates;
        for axis in 0..4 {
            let next = match (sense, self.is_edge(site, axis, sense)) {
                (Sense::Forward, false) => coordinates[axis] + 1,
                (Sense::Forward, true) => 0,
                (Sense::Backward, false) => coordinates[axis] - 1,
                (Sense::Backward, true) => self.extents[axis] - 1,
            };
            if axis as u32 == direction {
                coordinates[axis] = next;
            }
        }
        self.site_at(coordinates)
    }

    /// The index of a neighbour of `site`, within the other parity.
    #[inline(always)]
    pub fn neighbour(&self, site: Site, direction: usize, sense: Sense) -> u32 {
        site.lexicographic.wrapping_add(self.step(site, direction, sense)) / 2
    }

    /// The index of `site` among the sites of its parity in its slice normal to `direction`.
    #[inline(always)]
    pub fn index_in_slice(&self, site: Site, direction: usize) -> u32 {
        let mut lexicographic = 0;
        for other in (0..4).rev() {
            if other != direction {
                lexicographic = lexicographic * self.extents[other] + site.coordinates[other];
            }
        }
        lexicographic / 2
    }
}

/// A box of sites placed within a larger one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Placement {
    /// The box that threads run over.
    pub inner: Geometry,
    /// The box around it, which may be the same.
    pub outer: Geometry,
    /// Where the first site of `inner` lies in `outer`.
    pub origin: [u32; 4],
}

impl Placement {
    /// The site of `outer` that is site `index` of a parity of `inner`.
    #[inline(always)]
    pub fn site(&self, index: u32, parity: u32) -> Site {
        self.outer.embed(self.inner.site(index, parity), self.origin)
    }
}

/// `values[direction]` by selection, which keeps the array in registers.
#[inline(always)]
pub fn pick<T: Copy>(values: [T; 4], direction: u32) -> T {
    let [x, y, z, t] = values;
    let low = direction.is_multiple_of(2);
    let (spatial, other) = (if low { x } else { y }, if low { z } else { t });
    if direction < 2 { spatial } else { other }
}
