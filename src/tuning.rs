//! Launch shapes, measured on an H100. None of them changes a result.

use std::num::NonZeroU32;

use twisted_clover_kernels::{
    geometry::Geometry, launch::Walk, layout::tiles::TILE, variant::Storage,
};

fn knob(name: &str, default: u32) -> u32 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

pub(crate) fn warps_per_block() -> u32 {
    knob("K_WARPS", 4)
}

pub(crate) fn loops() -> bool {
    knob("K_LOOP", 1) == 1
}

/// The warps in a block of the clover term's construction.
pub(crate) fn clover_build_warps(_storage: Storage) -> u32 {
    knob("K_BUILD", 6)
}

/// The warps in a block of a stencil.
pub(crate) fn stencil_warps(_storage: Storage, _sources: usize) -> u32 {
    knob("K_STENCIL", 4)
}

/// The order of a stencil's tiles. A time slice of spinors is needed three times, so where whole
/// slices would not stay in the L2 cache, it walks all of t within a slab of z-planes.
pub(crate) fn stencil_walk(geometry: &Geometry, bytes_per_site: usize) -> Walk {
    let [x, y, z, t] = geometry.extents;
    let plane = x * y / 2;
    let budget = knob("K_SLAB", 4000) as usize * 1000;
    let whole_tiles = |planes: u32| z % planes == 0 && (planes * plane) as usize % TILE == 0;
    let fits = |planes: u32| (planes * plane) as usize * bytes_per_site <= budget;
    let planes = (2..=z).rev().find(|&planes| whole_tiles(planes) && (fits(planes) || planes == 2));
    let tiles = |planes: u32| planes * plane / TILE as u32;
    match planes.and_then(|planes| NonZeroU32::new(tiles(planes))).zip(NonZeroU32::new(t)) {
        Some((strip, slices)) => Walk::in_strips(slices, tiles(z), strip),
        None => Walk::straight(geometry.half_volume()),
    }
}
