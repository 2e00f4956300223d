//! A box of sites within a lattice.

use std::fmt;
use std::ops::Range;

use twisted_clover_site::Extents;

/// A box of sites that does not wrap round the lattice's edge.
///
/// ```
/// use twisted_clover_io::{Extents, SubLattice};
///
/// let later_half = SubLattice::new([0, 0, 0, 8], Extents::new(8, 8, 8, 8));
/// let whole = SubLattice::from(Extents::new(8, 8, 8, 16));
/// assert_eq!(whole.origin, [0; 4]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubLattice {
    /// The first site, as x, y, z, t.
    pub origin: [usize; 4],
    /// The box's size.
    pub extents: Extents,
}

impl SubLattice {
    /// The box of `extents` whose first site is `origin`, given as x, y, z, t.
    pub const fn new(origin: [usize; 4], extents: Extents) -> Self {
        Self { origin, extents }
    }

    /// The methods below rely on this check: it keeps their arithmetic from overflowing.
    pub(crate) fn lies_within(self, lattice: Extents) -> bool {
        let (lengths, limits) = (self.extents.to_array(), lattice.to_array());
        let fits =
            |mu: usize| (1..=limits[mu].saturating_sub(self.origin[mu])).contains(&lengths[mu]);
        (0..4).all(fits)
    }

    pub(crate) fn volume(self) -> usize {
        self.extents.to_array().iter().product()
    }

    pub(crate) fn time_slices(self) -> impl Iterator<Item = Self> {
        let [x, y, z, first] = self.origin;
        let extents = Extents { t: 1, ..self.extents };
        (first..first + self.extents.t).map(move |t| Self::new([x, y, z, t], extents))
    }

    /// The lattice coordinates of the box's site number `site`.
    pub(crate) fn coordinates(self, mut site: usize) -> [usize; 4] {
        let mut coordinates = self.origin;
        for (coordinate, length) in coordinates.iter_mut().zip(self.extents.to_array()) {
            *coordinate += site % length;
            site /= length;
        }
        coordinates
    }

    /// The number within the box of the site at the lattice `coordinates`, if it is in the box.
    pub(crate) fn site_at(self, coordinates: [usize; 4]) -> Option<usize> {
        let lengths = self.extents.to_array();
        (0..4).rev().try_fold(0, |site, mu| {
            let step = coordinates[mu].checked_sub(self.origin[mu])?;
            (step < lengths[mu]).then_some(site * lengths[mu] + step)
        })
    }

    /// The lexicographic index in `lattice` of the box's site number `site`.
    pub(crate) fn lexicographic_in(self, lattice: Extents, site: usize) -> usize {
        let [x, y, z, t] = self.coordinates(site);
        x + lattice.x * (y + lattice.y * (z + lattice.z * t))
    }

    /// Cuts the box's `sites` into runs that are also consecutive in the order of `lattice`.
    pub(crate) fn runs(
        self,
        lattice: Extents,
        sites: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        let (lengths, limits) = (self.extents.to_array(), lattice.to_array());
        let first_split = (0..3).find(|&mu| lengths[mu] != limits[mu]).unwrap_or(3);
        let run: usize = lengths[..=first_split].iter().product();
        (sites.start / run..sites.end.div_ceil(run))
            .map(move |index| sites.start.max(index * run)..sites.end.min((index + 1) * run))
    }
}

impl From<Extents> for SubLattice {
    /// The whole lattice.
    fn from(extents: Extents) -> Self {
        Self::new([0; 4], extents)
    }
}

impl fmt::Display for SubLattice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z, t] = self.origin;
        write!(f, "{} at ({x}, {y}, {z}, {t})", self.extents)
    }
}
