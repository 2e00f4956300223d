//! Boxes of sites, as kernels see them.

use std::{num::NonZeroU32, ptr};

use twisted_clover_kernels::{
    geometry::{Geometry, Site},
    launch::{Grid, Walk},
};
use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::Extents;

use crate::base::{
    error::{Error, Result},
    sites::{Shape, Sites},
};

pub(crate) fn geometry_of(extents: Extents) -> Result<Geometry> {
    let lengths = extents.to_array();
    if lengths.iter().any(|&length| length == 0 || length % 2 == 1) {
        return Err(Error::InvalidExtents(extents));
    }
    let narrowed = lengths.map(|length| u32::try_from(length).unwrap_or(u32::MAX));
    Geometry::new(narrowed).ok_or(Error::TooManySites(extents))
}

pub(crate) fn extents_of(geometry: &Geometry) -> Extents {
    geometry.extents.map(|length| length as usize).into()
}

/// For dividing by a count that cannot be zero.
pub(crate) fn divisor(count: u32) -> Divisor {
    Divisor::new(NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN))
}

/// A thread for each of `sites` sites in each parity and member of `shape`.
pub(crate) fn grid(sites: u32, shape: Shape) -> Grid {
    Grid {
        sites,
        first_parity: u32::from(shape.sites == Sites::Odd),
        parities: shape.sites.parities().len() as u32,
        members: divisor(shape.sources as u32),
        walk: Walk::straight(sites),
        partials: ptr::null_mut(),
    }
}

/// The coordinates of site `k` of a box, with x fastest.
pub(crate) fn coordinates_of(mut k: usize, counts: [usize; 4]) -> [usize; 4] {
    counts.map(|count| {
        let coordinate = k % count;
        k /= count;
        coordinate
    })
}

/// The sites with one coordinate fixed, in lexicographic order.
pub(crate) fn slice(geometry: &Geometry, direction: usize, at: u32) -> impl Iterator<Item = Site> {
    let mut counts = geometry.extents.map(|length| length as usize);
    counts[direction] = 1;
    (0..counts.iter().product()).map(move |k| {
        let mut coordinates = coordinates_of(k, counts).map(|coordinate| coordinate as u32);
        coordinates[direction] = at;
        geometry.site_at(coordinates)
    })
}
