//! The grid of ranks with the cheapest halos, and the box of it that one node holds.
//!
//! Costs are counted in face sites that stay within a node. The weights are estimates, and have
//! few binary digits, so that equal costs come out exactly equal.

use std::array;

use crate::base::geometry::coordinates_of;

/// A network is about this many times slower than the links within a node.
const NETWORK_WEIGHT: f64 = 8.0;
/// The face sites that travel within a node in the time that it takes to start a message.
const SITES_PER_MESSAGE: f64 = 8192.0;
/// With x split every tile touches an edge, so no work overlaps the exchange.
const SPLIT_X_FACTOR: f64 = 1.5;

/// The counts of ranks that leave even local extents and have the cheapest halos, if there are any.
/// Counts other than 0 in `given` are kept. Of equal grids, the one with more ranks in t wins, then
/// in z, then in y.
pub(crate) fn choose_grid(
    extents: [usize; 4],
    given: [usize; 4],
    ranks: usize,
    ranks_per_node: usize,
) -> Option<[usize; 4]> {
    let fits = |d: usize, count: usize| {
        (given[d] == 0 || given[d] == count) && extents[d].is_multiple_of(2 * count)
    };
    cheapest(factorisations(ranks, fits), |grid| halo_cost(extents, grid, ranks_per_node))
}

/// The box of ranks with the fewest face sites leaving it, among those that tile the `grid`. It holds
/// `ranks_per_node` ranks, or the largest divisor of that which such a box can have.
pub(crate) fn node_box(
    local_extents: [usize; 4],
    grid: [usize; 4],
    ranks_per_node: usize,
) -> [usize; 4] {
    let sizes = (1..=ranks_per_node).rev().filter(|&size| ranks_per_node.is_multiple_of(size));
    let mut best_of_each_size = sizes.filter_map(|size| {
        let boxes = factorisations(size, |d, count| grid[d].is_multiple_of(count));
        cheapest(boxes, |ranks| sites_leaving(local_extents, grid, ranks))
    });
    best_of_each_size.next().unwrap_or([1; 4])
}

/// The place in the `grid` of the rank at `position`, when ranks are sorted by node: consecutive ones
/// fill a `node_box`, and the boxes fill the grid, both with x fastest.
pub(crate) fn compact_coordinates(
    position: usize,
    grid: [usize; 4],
    node_box: [usize; 4],
) -> [usize; 4] {
    let ranks_in_box: usize = node_box.iter().product();
    let of_box = coordinates_of(position / ranks_in_box, array::from_fn(|d| grid[d] / node_box[d]));
    let in_box = coordinates_of(position % ranks_in_box, node_box);
    array::from_fn(|d| of_box[d] * node_box[d] + in_box[d])
}

/// What an exchange costs one rank.
fn halo_cost(extents: [usize; 4], grid: [usize; 4], ranks_per_node: usize) -> f64 {
    let local_extents = array::from_fn(|d| extents[d] / grid[d]);
    let on_node = node_box(local_extents, grid, ranks_per_node);
    let messages = 2 * grid.iter().filter(|&&count| count > 1).count();
    let transfer = NETWORK_WEIGHT * sites_leaving(local_extents, grid, on_node)
        + sites_leaving(local_extents, grid, [1; 4])
        + SITES_PER_MESSAGE * messages as f64;
    let overlap = if grid[0] > 1 { SPLIT_X_FACTOR } else { 1.0 };
    transfer * overlap * local_extents.map(block_factor).iter().product::<f64>()
}

/// The multigrid's blocks stay within a rank. A multiple of 4 keeps those of the first level as on
/// one rank, and a multiple of 8 also lets the next level halve it.
fn block_factor(local_extent: usize) -> f64 {
    match local_extent % 8 {
        0 => 1.0,
        4 => 1.0625,
        _ => 1.25,
    }
}

/// The face sites that leave a box of `ranks`, for each rank in it.
fn sites_leaving(local_extents: [usize; 4], grid: [usize; 4], ranks: [usize; 4]) -> f64 {
    let volume: f64 = local_extents.iter().map(|&extent| extent as f64).product();
    let faces = |d: usize| 2.0 * volume / (local_extents[d] * ranks[d]) as f64;
    // Whole numbers add up to the same in any order of the directions.
    (0..4).filter(|&d| ranks[d] < grid[d]).map(|d| faces(d).round()).sum()
}

/// The first of the `candidates` with the lowest cost.
fn cheapest(candidates: Vec<[usize; 4]>, cost: impl Fn([usize; 4]) -> f64) -> Option<[usize; 4]> {
    let costed = candidates.into_iter().map(|counts| (cost(counts), counts));
    costed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, counts)| counts)
}

/// All ways to write `product` as four counts, each of which `fits` its direction. Those with more in
/// t come first, then those with more in z, then in y.
fn factorisations(product: usize, fits: impl Fn(usize, usize) -> bool) -> Vec<[usize; 4]> {
    let divisors: Vec<_> = (1..=product).rev().filter(|&n| product.is_multiple_of(n)).collect();
    let counts = |d: usize, rest: usize| {
        let fits = &fits;
        divisors.iter().copied().filter(move |&n| rest.is_multiple_of(n) && fits(d, n))
    };
    let mut found = Vec::new();
    for t in counts(3, product) {
        for z in counts(2, product / t) {
            for y in counts(1, product / (t * z)) {
                let x = product / (t * z * y);
                found.extend(fits(0, x).then_some([x, y, z, t]));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    const FREE: [usize; 4] = [0; 4];

    fn twice_as_long_in_t(extent: usize) -> [usize; 4] {
        [extent, extent, extent, 2 * extent]
    }

    #[test]
    fn usual_lattices_get_usual_grids() {
        let cases = [
            (32, 1, [1, 1, 1, 1]),
            (32, 2, [1, 1, 1, 2]),
            (32, 4, [1, 1, 1, 4]),
            (64, 8, [1, 1, 1, 8]),
            (64, 64, [1, 2, 4, 8]),
            (96, 216, [1, 3, 6, 12]),
            (96, 512, [1, 4, 8, 16]),
            (112, 64, [1, 2, 4, 8]),
            (112, 343, [1, 7, 7, 7]),
        ];
        for (extent, ranks, expected) in cases {
            let grid = choose_grid(twice_as_long_in_t(extent), FREE, ranks, ranks.min(4));
            assert_eq!(grid, Some(expected), "{extent} on {ranks}");
        }
    }

    #[test]
    fn given_counts_are_kept() {
        let extents = twice_as_long_in_t(96);
        assert_eq!(choose_grid(extents, [0, 0, 0, 6], 216, 4), Some([1, 6, 6, 6]));
        assert_eq!(choose_grid(extents, [2, 1, 1, 0], 8, 4), Some([2, 1, 1, 4]));
        assert_eq!(choose_grid(extents, [2; 4], 16, 4), Some([2; 4]));
    }

    #[test]
    fn x_is_split_if_nothing_else_fits_or_it_gains_much() {
        assert_eq!(choose_grid([12, 8, 8, 8], FREE, 3, 1), Some([3, 1, 1, 1]));
        assert_eq!(choose_grid([256, 32, 32, 32], FREE, 4, 1), Some([4, 1, 1, 1]));
        assert_eq!(choose_grid([40, 32, 32, 32], FREE, 2, 1), Some([1, 1, 1, 2]));
    }

    #[test]
    fn a_face_costs_more_if_it_leaves_its_node() {
        let costs = [1, 4, 16].map(|on_node| halo_cost([32; 4], [1, 1, 4, 4], on_node));
        assert!(costs[0] > costs[1] && costs[1] > costs[2], "{costs:?}");
    }

    #[test]
    fn local_extents_suit_the_blocks() {
        assert_eq!(choose_grid([32, 32, 32, 36], FREE, 2, 2), Some([1, 1, 2, 1]));
    }

    #[test]
    fn no_grid_leaves_an_odd_extent_or_misses_the_number_of_ranks() {
        assert_eq!(choose_grid([8; 4], FREE, 3, 1), None);
        assert_eq!(choose_grid([6; 4], FREE, 2, 1), None);
        assert_eq!(choose_grid([8; 4], [0, 0, 0, 4], 2, 1), None);
        assert_eq!(choose_grid([8; 4], [1, 1, 1, 2], 4, 1), None);
        assert_eq!(choose_grid([8; 4], FREE, 0, 0), None);
    }

    #[test]
    fn a_node_holds_the_box_with_the_least_surface() {
        assert_eq!(node_box([96, 16, 16, 32], [1, 6, 6, 6], 4), [1, 2, 2, 1]);
        assert_eq!(node_box([96, 16, 16, 32], [1, 6, 6, 6], 8), [1, 2, 2, 2]);
        // Nothing leaves in a direction that the box spans.
        assert_eq!(node_box([16; 4], [1, 2, 8, 8], 2), [1, 2, 1, 1]);
        assert_eq!(node_box([16; 4], [1, 1, 3, 6], 4), [1, 1, 1, 2]);
        assert_eq!(node_box([16; 4], [1, 7, 7, 7], 4), [1; 4]);
    }

    #[test]
    fn consecutive_ranks_fill_a_box_and_all_fill_the_grid() {
        let (grid, on_node) = ([2, 6, 4, 3], [1, 2, 2, 1]);
        let places: Vec<_> = (0..144).map(|k| compact_coordinates(k, grid, on_node)).collect();
        assert_eq!(places[0], [0; 4]);
        assert!(places.iter().all(|place| (0..4).all(|d| place[d] < grid[d])));
        assert_eq!(places.iter().collect::<HashSet<_>>().len(), places.len());
        for node in places.chunks(4) {
            let box_of = |place: &[usize; 4]| array::from_fn(|d| place[d] / on_node[d]);
            assert_eq!(node.iter().map(box_of).collect::<HashSet<[usize; 4]>>().len(), 1);
        }
    }
}
