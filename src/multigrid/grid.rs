//! The sites of a coarse level, and how many each level gets.

use std::array;

use twisted_clover_kernels::geometry::Sense;

use crate::lattice::handle::Lattice;

/// A fine block must have this many sites, to hold its test vectors with room to spare.
const SMALLEST_BLOCK: u32 = 16;
/// The most that a coarse level shrinks in one step. With 81, 48³ x 96 takes a tenth longer.
const LARGEST_COARSE_BLOCK: u32 = 16;
/// The sites that the coarsest level should have. With twice as many, its inverse makes a set-up of 32³ x 64 a
/// twentieth longer.
const COARSEST_SITES: u32 = 32;
/// A level below the first that has at most this many sites is not worth another.
const SMALL_ENOUGH_SITES: u32 = 64;

/// A level of at most this many sites is quicker to repeat on every rank than to exchange halos for.
pub(super) const GATHERED_SITES: u32 = 4096;

/// A rank's place among those that hold equal parts of a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RankBlock {
    /// How many ranks there are in each direction.
    pub(super) ranks: [u32; 4],
    pub(super) coordinates: [u32; 4],
    /// The directions in which a step over the edge leads to a ghost site.
    pub(super) has_halo: [bool; 4],
}

impl RankBlock {
    /// A level that is not split.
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

/// A rank's box of coarse sites, each known by its lexicographic index. Its volume is even, and so are
/// the extents of the whole level: hence the sites `2 k` and `2 k + 1` differ in parity.
///
/// *Ghost* sites, which are the neighbouring ranks', follow its own: by direction, then by edge, then
/// in lexicographic order, with each face filled up to an even number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CoarseGrid {
    pub(super) extents: [u32; 4],
    pub(super) rank: RankBlock,
}

impl CoarseGrid {
    /// The sites of all ranks.
    pub(super) fn whole(self) -> Self {
        let extents = array::from_fn(|d| self.extents[d] * self.rank.ranks[d]);
        Self { extents, rank: RankBlock::WHOLE }
    }

    /// The sites that a rank works on, above the level `next`: all of them, unless that is split too.
    pub(super) fn as_held(self, next: Option<&Self>) -> Self {
        if next.is_some_and(|next| next.rank == self.rank) { self } else { self.whole() }
    }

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
        self.coordinates_in_whole(site).iter().sum::<u32>() as usize % 2
    }

    fn coordinates_in_whole(self, site: u32) -> [u32; 4] {
        let own = self.coordinates(site);
        array::from_fn(|d| self.rank.coordinates[d] * self.extents[d] + own[d])
    }

    pub(super) fn site_in_whole(self, site: u32) -> u32 {
        let whole = self.whole();
        let coordinates = self.coordinates_in_whole(site);
        (0..4).map(|d| coordinates[d] * whole.stride(d)).sum()
    }

    fn stride(self, direction: usize) -> u32 {
        self.extents[..direction].iter().product()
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

    /// The segment of a site and chirality within a vector on both parities.
    pub(super) fn whole_segment(self, site: u32, chirality: u32) -> u32 {
        self.parity(site) as u32 * self.segments() + self.segment(site, chirality)
    }

    /// The site one step away, which may be a ghost site.
    pub(super) fn neighbour(self, site: u32, direction: usize, sense: Sense) -> u32 {
        if let Some(ghost) = self.ghost(site, direction, sense) {
            // The faces of the other edge lie in between.
            return self.volume() + ghost + self.first_ghost(direction + sense as usize);
        }
        let extent = self.extents[direction];
        let stride = self.stride(direction);
        let from = site / stride % extent;
        let to = (from + if sense == Sense::Forward { 1 } else { extent - 1 }) % extent;
        site - from * stride + to * stride
    }

    /// If a step leaves the rank, the number of its end among the ghost sites of that sense alone.
    pub(super) fn ghost(self, site: u32, direction: usize, sense: Sense) -> Option<u32> {
        let (extent, stride) = (self.extents[direction], self.stride(direction));
        let edge = if sense == Sense::Forward { extent - 1 } else { 0 };
        let leaves = self.rank.has_halo[direction] && site / stride % extent == edge;
        leaves
            .then(|| self.first_ghost(direction) + site / stride / extent * stride + site % stride)
    }

    /// The ghost sites of one sense in the directions before this one.
    pub(super) fn first_ghost(self, direction: usize) -> u32 {
        let split = (0..direction).filter(|&d| self.rank.has_halo[d]);
        split.map(|d| (self.volume() / self.extents[d]).next_multiple_of(2)).sum()
    }

    /// The sites that are another rank's ghost sites beyond its `edge`, in their order there.
    pub(super) fn face(self, direction: usize, edge: Sense) -> Vec<u32> {
        let outwards = if edge == Sense::Forward { Sense::Backward } else { Sense::Forward };
        let is_on_face = |&site: &u32| self.ghost(site, direction, outwards).is_some();
        let mut sites: Vec<_> = (0..self.volume()).filter(is_on_face).collect();
        sites.resize(sites.len().next_multiple_of(2), 0);
        sites
    }

    /// This grid with about half the sites along its longest direction that can spare any.
    fn halved(self) -> Option<Self> {
        let along = |d: usize| {
            let mut halved = self;
            halved.extents[d] = (self.extents[d] / 2).max(1);
            if halved.whole().extents[d] % 2 == 1 || halved.volume() % 2 == 1 {
                halved.extents[d] = ((self.extents[d] + 2) / 4 * 2).max(2);
            }
            (halved.extents[d] < self.extents[d]).then_some((self.whole().extents[d], halved))
        };
        let longest = (0..4).rev().filter_map(along).max_by_key(|&(extent, _)| extent);
        longest.map(|(_, halved)| halved)
    }
}

/// Blocks of about 4 in each direction, on a rank with these `extents`.
fn first_level(extents: [u32; 4], rank: RankBlock) -> CoarseGrid {
    let even = |d: usize| 2 * ((extents[d] + 4) / 8).max(1);
    let any = |d: usize| ((extents[d] + 2) / 4).max(1);
    let mut counts =
        array::from_fn(|d| if rank.ranks[d].is_multiple_of(2) { any(d) } else { even(d) });
    if counts.iter().all(|count| count % 2 == 1) {
        let longest = (0..4).max_by_key(|&d| extents[d]).unwrap_or(0);
        counts[longest] = even(longest);
    }
    CoarseGrid { extents: counts, rank }
}

/// The blocks of each coarse level on a rank with these `extents`; none if it is too small to coarsen.
/// The coarsest level is gathered on every rank, and so is any of at most `gathered_sites`.
pub(super) fn levels(extents: [u32; 4], rank: RankBlock, gathered_sites: u32) -> Vec<CoarseGrid> {
    let first = first_level(extents, rank);
    let smallest_block: [u32; 4] = array::from_fn(|d| extents[d] / first.extents[d]);
    if smallest_block.iter().product::<u32>() < SMALLEST_BLOCK {
        return Vec::new();
    }
    let mut levels = vec![first];
    let is_too_large = |level: &CoarseGrid| level.whole().volume() > COARSEST_SITES;
    let needs_another = |levels: &[CoarseGrid], last: &CoarseGrid| {
        last.whole().volume() > if levels.len() > 1 { SMALL_ENOUGH_SITES } else { COARSEST_SITES }
    };
    while let Some(&part) = levels.last().filter(|last| needs_another(&levels, last)) {
        let stays_split = part.whole().volume() > gathered_sites && part.halved().is_some();
        let above = if stays_split { part } else { part.whole() };
        let mut level = above;
        while let Some(halved) = level.halved().filter(|_| is_too_large(&level)) {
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
            ([32, 32, 32, 64], &[[8, 8, 8, 16], [4, 4, 4, 8], [2, 2, 2, 4]]),
            ([48, 48, 48, 96], &[[12, 12, 12, 24], [6, 6, 6, 12], [4; 4], [2, 2, 2, 4]]),
            ([16; 4], &[[4; 4], [2, 2, 2, 4]]),
            ([4, 6, 10, 14], &[[2, 2, 2, 4]]),
            ([4; 4], &[[2; 4]]),
            ([2, 8, 8, 8], &[[2; 4]]),
            ([2, 4, 4, 4], &[]),
        ];
        for (extents, expected) in cases {
            let levels = levels(extents, RankBlock::WHOLE, GATHERED_SITES);
            let found: Vec<_> = levels.iter().map(|level| level.extents).collect();
            assert_eq!(found, expected, "{extents:?}");
        }
    }

    fn first_of(ranks: [u32; 4]) -> RankBlock {
        RankBlock { ranks, coordinates: [0; 4], has_halo: ranks.map(|count| count > 1) }
    }

    #[test]
    fn a_split_level_is_gathered_once_it_is_small_or_cannot_shrink() {
        let held = |extents, ranks| {
            let levels = levels(extents, first_of(ranks), GATHERED_SITES);
            let held = |k: usize| levels[k].as_held(levels.get(k + 1)).extents;
            (0..levels.len()).map(held).collect::<Vec<_>>()
        };
        assert_eq!(
            held([32, 32, 32, 16], [1, 1, 1, 4]),
            [[8, 8, 8, 4], [4, 4, 4, 8], [2, 2, 2, 4]]
        );
        assert_eq!(
            held([48, 48, 48, 12], [1, 1, 1, 8]),
            [[12, 12, 12, 3], [6, 6, 12, 8], [4; 4], [2, 2, 2, 4]]
        );
        assert_eq!(held([12; 4], [2; 4]), [[6, 6, 6, 8], [2, 4, 4, 4], [2, 2, 2, 4]]);
        assert_eq!(held([4; 4], [8; 4])[0], [8, 8, 8, 16]);
    }

    /// With faces of odd sizes, and ranks whose first sites differ in parity.
    #[test]
    fn a_ghost_site_is_the_neighbour_in_the_whole_level() {
        let ranks = [2, 4, 1, 2];
        let at = |coordinates| {
            let rank = RankBlock { coordinates, has_halo: [true; 4], ..first_of(ranks) };
            CoarseGrid { extents: [3, 1, 2, 3], rank }
        };
        let own = at([1, 0, 0, 0]);
        let mut sites: Vec<_> = (0..own.volume()).map(|site| own.site_in_whole(site)).collect();
        let ways = || (0..4).flat_map(|d| Sense::BOTH.map(|sense| (d, sense)));
        for (d, edge) in ways() {
            let mut coordinates = own.rank.coordinates;
            coordinates[d] += if edge == Sense::Forward { 1 } else { ranks[d] - 1 };
            coordinates[d] %= ranks[d];
            let other = at(coordinates);
            sites.extend(other.face(d, edge).iter().map(|&site| other.site_in_whole(site)));
        }
        for site in 0..own.volume() {
            assert_ne!(own.parity(site), own.parity(site ^ 1));
            for (d, sense) in ways() {
                let expected = own.whole().neighbour(own.site_in_whole(site), d, sense);
                assert_eq!(sites[own.neighbour(site, d, sense) as usize], expected);
            }
        }
    }
}
