//! The sites of a coarse level, and how many each level gets.

use std::array;

use twisted_clover_kernels::geometry::Sense;

/// A fine block must have this many sites, to hold its test vectors with room to spare.
const SMALLEST_BLOCK: u32 = 16;
/// The most that a coarse level shrinks in one step.
const LARGEST_COARSE_BLOCK: u32 = 81;
/// The most sites of the last level, at 32³ x 64 and above, and on the smallest lattices. Inverting it
/// costs the cube of its size, so in between that grows as the cube root of the volume.
const LAST_LEVEL: [f64; 2] = [144.0, 32.0];

/// A periodic box of coarse sites, each known by its lexicographic index. Extents are even.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CoarseGrid {
    pub(super) extents: [u32; 4],
}

impl CoarseGrid {
    pub(super) fn volume(self) -> u32 {
        self.extents.iter().product()
    }

    /// The segments of a vector on one parity: one for each site and chirality.
    pub(super) fn segments(self) -> u32 {
        self.volume()
    }

    pub(super) fn coordinates(self, mut site: u32) -> [u32; 4] {
        self.extents.map(|extent| {
            let coordinate = site % extent;
            site /= extent;
            coordinate
        })
    }

    pub(super) fn parity(self, site: u32) -> usize {
        self.coordinates(site).iter().sum::<u32>() as usize % 2
    }

    /// The sites of a parity, in the order in which a vector holds them.
    pub(super) fn sites(self, parity: usize) -> impl Iterator<Item = u32> {
        (0..self.volume()).filter(move |&site| self.parity(site) == parity)
    }

    /// The even sites, and then the odd ones.
    pub(super) fn all_sites(self) -> impl Iterator<Item = u32> {
        self.sites(0).chain(self.sites(1))
    }

    /// The segment of a site and chirality within its parity.
    pub(super) fn segment(self, site: u32, chirality: u32) -> u32 {
        site / 2 * 2 + chirality
    }

    /// The same within a vector on both parities.
    pub(super) fn whole_segment(self, site: u32, chirality: u32) -> u32 {
        self.parity(site) as u32 * self.segments() + self.segment(site, chirality)
    }

    pub(super) fn neighbour(self, site: u32, direction: usize, sense: Sense) -> u32 {
        let extent = self.extents[direction];
        let stride: u32 = self.extents[..direction].iter().product();
        let from = site / stride % extent;
        let to = (from + if sense == Sense::Forward { 1 } else { extent - 1 }) % extent;
        site - from * stride + to * stride
    }
}

/// The grid of each coarse level of a lattice; none if it is too small to coarsen.
pub(super) fn levels(extents: [u32; 4]) -> Vec<CoarseGrid> {
    // Blocks of about 4 in each direction.
    let first = CoarseGrid { extents: extents.map(|length| 2 * ((length + 4) / 8).max(1)) };
    let smallest_block: [u32; 4] = array::from_fn(|d| extents[d] / first.extents[d]);
    if smallest_block.iter().product::<u32>() < SMALLEST_BLOCK {
        return Vec::new();
    }
    let volume: f64 = extents.map(f64::from).iter().product();
    let [most, least] = LAST_LEVEL;
    let last_volume = (most * (volume / f64::from(1 << 21)).cbrt()).clamp(least, most) as u32;

    let mut levels = vec![first];
    while let Some(&above) = levels.last().filter(|level| level.volume() > last_volume) {
        let mut level = above;
        while level.volume() > last_volume {
            let mut halved = level;
            if let Some(largest) = halved.extents.iter_mut().rev().max() {
                *largest = (*largest / 4 * 2).max(2);
            }
            if above.volume() > LARGEST_COARSE_BLOCK * halved.volume() {
                break;
            }
            level = halved;
        }
        levels.push(level);
    }
    levels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lattice_gets_its_levels() {
        let cases: [([u32; 4], &[[u32; 4]]); 7] = [
            ([32, 32, 32, 64], &[[8, 8, 8, 16], [2, 4, 4, 4]]),
            ([48, 48, 48, 96], &[[12, 12, 12, 24], [6, 6, 6, 6], [2, 2, 6, 6]]),
            ([16; 4], &[[4; 4], [2, 2, 2, 4]]),
            ([4, 6, 10, 14], &[[2, 2, 2, 4]]),
            ([4; 4], &[[2; 4]]),
            ([2, 8, 8, 8], &[[2; 4]]),
            ([2, 4, 4, 4], &[]),
        ];
        for (extents, expected) in cases {
            let found: Vec<_> = levels(extents).iter().map(|level| level.extents).collect();
            assert_eq!(found, expected, "{extents:?}");
        }
    }
}
