//! Which part of a level a rank holds.

use std::array;

use crate::lattice::handle::Lattice;

/// A rank's place among those that hold equal parts of a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Share {
    /// How many there are in each direction.
    pub(super) ranks: [u32; 4],
    pub(super) coordinates: [u32; 4],
    /// The directions in which a step over the edge leads to a ghost site.
    pub(super) has_halo: [bool; 4],
}

impl Share {
    /// All of it.
    pub(super) const WHOLE: Self =
        Self { ranks: [1; 4], coordinates: [0; 4], has_halo: [false; 4] };

    pub(super) fn of(lattice: &Lattice) -> Self {
        let placement = lattice.placement();
        let in_parts = |sites: [u32; 4]| array::from_fn(|d| sites[d] / placement.inner.extents[d]);
        Self {
            ranks: in_parts(placement.outer.extents),
            coordinates: in_parts(placement.origin),
            has_halo: lattice.ranks().has_halo(),
        }
    }
}
