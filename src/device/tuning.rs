//! Launch shapes and prefetch distances. None of them changes a result. The times in the comments
//! are for 32³ x 64 on an H100.

use std::num::NonZeroU32;

use twisted_clover_kernels::{
    geometry::Geometry,
    launch::Walk,
    layout::tiles::TILE,
    variant::{Epilogue, LinkForm, SiteOp, Storage},
};

use crate::device::handle::Device;

/// The warps of a block, unless stated below. Up to eight can be launched whatever their registers.
pub(crate) const WARPS: u32 = 4;

/// A launch with fewer warps runs all at once, and so has no order that could be reversed.
pub(crate) const LEAST_REVERSED_WARPS: u32 = 2048;

/// The warps of a block of a site operator. The `f64` inverse takes 2 % longer with four.
pub(crate) const SITE_WARPS: u32 = 2;

/// The warps of a block of the clover build. In `f64`, six leave a quarter of the registers unused.
pub(crate) const CLOVER_BUILD_WARPS: u32 = 4;

/// The most spinor bytes in one time slice of a box. At 48³ x 96 in `f64`, walking whole slices takes
/// 16 % longer, and boxes a third this size 5 %.
const BOX_BYTES: usize = 3_200_000;

fn is_16_bit(storage: Storage) -> bool {
    matches!(storage, Storage::Fixed16 | Storage::F16)
}

/// Whether a thread of a stencil should take two sources. That saves twelve sources a fifth of their
/// time in 16 bits, and 8 % in `f32`; but the last of an odd number is computed twice.
pub(crate) fn pairs_pay(sources: usize) -> bool {
    sources.is_multiple_of(2) || sources > 8
}

/// The warps of a block of a stencil, whose threads take `group` of the sources each.
pub(crate) fn stencil_warps(
    storage: Storage,
    epilogue: Epilogue,
    sources: usize,
    group: usize,
) -> u32 {
    match storage {
        _ if group > 1 => 4,
        // Eight warps share their links and their instruction fetches: 1.7 ms for twelve sources,
        // against 2.2 ms with four. `CgForward` has too many registers for two such blocks.
        Storage::Fixed16 if sources > 1 && epilogue != Epilogue::CgForward => 8,
        Storage::Fixed16 => 4,
        _ => 2,
    }
}

/// How many sites ahead a site operator prefetches.
pub(crate) fn sites_ahead(device: &Device, storage: Storage, op: SiteOp) -> u32 {
    let tiles = match (device.is_gpu(), op) {
        (false, _) => 1,
        // Too few of these warps fit to keep the memory busy alone: 80 µs against 89.
        (true, SiteOp::Solve | SiteOp::SolveHermitian) if is_16_bit(storage) => 1024,
        (true, _) => 0,
    };
    tiles * TILE as u32
}

/// How many sources ahead a site operator prefetches in a batch. It gains the 16-bit inverse 17 %,
/// and costs an `f64` or `f32` product 3 to 6 %.
pub(crate) fn sources_ahead(storage: Storage, op: SiteOp) -> u32 {
    u32::from(is_16_bit(storage) || op == SiteOp::Solve)
}

/// The order of a stencil's tiles. A time slice of spinors is needed three times, so where whole
/// slices would not stay in the L2 cache, it walks all of t within a box in y and z: the one that
/// reads the fewest spinors from outside. Twelve `f64` sources take 4 % longer if y stays whole.
pub(crate) fn stencil_walk(geometry: &Geometry, bytes_per_site: usize) -> Walk {
    let [x, y, z, t] = geometry.extents;
    let fits = |tiles: u32| tiles as usize * TILE * bytes_per_site <= BOX_BYTES;
    // Planes that end within a tile are taken several at a time.
    let joined = TILE as u32 >> (x * y / 2).trailing_zeros().min(TILE.ilog2());
    let tiles = x * y / 2 / (TILE as u32 / joined);
    let planes = z / joined;
    let straight = Walk::straight(geometry.half_volume());
    if !z.is_multiple_of(joined) || fits(tiles * planes) {
        return straight;
    }
    let divisors =
        |n: u32| (1..=n).rev().filter(move |&k| n.is_multiple_of(k)).flat_map(NonZeroU32::new);
    let cut = |part: NonZeroU32, whole: u32, length: u32| {
        if part.get() == whole { 0.0 } else { f64::from(whole / part) / f64::from(length) }
    };
    let surface = |&[width, depth]: &[NonZeroU32; 2]| cut(width, tiles, y) + cut(depth, planes, z);
    divisors(tiles)
        .filter(|width| joined == 1 || width.get() == tiles)
        .filter_map(|width| {
            Some([width, divisors(planes).find(|depth| fits(width.get() * depth.get()))?])
        })
        .min_by(|a, b| surface(a).total_cmp(&surface(b)))
        .map_or(straight, |best| Walk::in_boxes([tiles, planes, t], best))
}

/// The order of the tiles of the clover build. In `f64`, whole slices take 6 % longer.
pub(crate) fn clover_build_walk(geometry: &Geometry, links: Storage) -> Walk {
    stencil_walk(geometry, 4 * links.link_bytes(LinkForm::TwoRows))
}

/// The order of a heatbath's tiles. As a stencil does spinors, it needs the links of a time slice
/// again for the next two. The size of its boxes is reckoned, not measured.
pub(crate) fn heatbath_walk(geometry: &Geometry) -> Walk {
    stencil_walk(geometry, 4 * Storage::F64.link_bytes(LinkForm::TwoRows))
}

/// The warps of a block of the first pass of a fermion force: all four directions on both parities of a
/// tile. With four, ten terms take a third longer.
pub(crate) const BILINEAR_WARPS: u32 = 8;

/// The most sources whose fields on the other parity a force holds at once. It is even, for doublets. Ten
/// shifts take 37 ms; with 20 they take 39, and with 4, 45.
pub(crate) const SCHUR_FORCE_GROUP: usize = 10;

/// The order of the tiles of a gauge force.
pub(crate) fn gauge_force_walk(geometry: &Geometry) -> Walk {
    stencil_walk(geometry, 8 * Storage::F64.link_bytes(LinkForm::TwoRows))
}

/// The order of the tiles of the first pass of a fermion force, with this many terms.
pub(crate) fn bilinear_walk(geometry: &Geometry, terms: usize) -> Walk {
    stencil_walk(geometry, 2 * terms * Storage::F64.spinor_bytes())
}

/// The order of the tiles of the second pass of a fermion force.
pub(crate) fn clover_force_walk(geometry: &Geometry) -> Walk {
    stencil_walk(geometry, 16 * Storage::F64.link_bytes(LinkForm::TwoRows))
}

/// The warps in a block of link smearing, the flow and its observables. Eight or twelve cost a stout
/// step 10 % or more.
pub(crate) const LINK_SMEARING_WARPS: u32 = 4;

/// The order of the tiles of link smearing, the flow and its observables. Loops in space alone need
/// no other time slice. A prefetch of the slices ahead gains nothing.
pub(crate) fn link_smearing_walk(geometry: &Geometry, is_spatial: bool) -> Walk {
    if is_spatial {
        return Walk::straight(geometry.half_volume());
    }
    stencil_walk(geometry, 16 * Storage::F64.link_bytes(LinkForm::TwoRows))
}

/// The most scratch memory of Gaussian smearing. Less makes its launches too short.
pub(crate) const GAUSSIAN_SCRATCH_BYTES: usize = 512 << 20;

/// The sources and the tiles that share a block of Gaussian smearing, on both parities. With twelve
/// sources, one or three to a block cost 1 to 3 %.
pub(crate) fn gaussian_block(sources: usize) -> GaussianBlock {
    if sources == 1 {
        GaussianBlock { sources: 1, tiles: 2 }
    } else {
        GaussianBlock { sources: 2, tiles: 1 }
    }
}

pub(crate) struct GaussianBlock {
    pub(crate) sources: u32,
    pub(crate) tiles: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_walk_visits_each_tile_once() {
        for extents in [[32, 32, 32, 4], [48, 24, 12, 2], [20, 20, 20, 6], [6, 10, 14, 2], [2; 4]] {
            let geometry = Geometry::new(extents).unwrap();
            let count = geometry.half_volume().div_ceil(TILE as u32);
            for bytes_per_site in [52, 624, 2304, 20_000, 400_000] {
                let walk = stencil_walk(&geometry, bytes_per_site);
                // SAFETY: these walks are formulas, and read no memory.
                let mut tiles: Vec<_> = (0..count).map(|step| unsafe { walk.tile(step) }).collect();
                tiles.sort_unstable();
                assert!(tiles.into_iter().eq(0..count), "{extents:?} with {bytes_per_site} bytes");
            }
        }
    }
}
