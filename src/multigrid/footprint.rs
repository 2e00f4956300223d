//! The device memory that a multigrid needs, known before any of it is taken.

use twisted_clover_kernels::{
    coarse::galerkin::link_patch,
    layout::patches::SEGMENT_BYTES,
    variant::{PatchFormat, SmootherForm, Storage},
};

use crate::{
    lattice::handle::Lattice,
    multigrid::{aggregation::Aggregation, ghosts::PIECE_BYTES, grid::CoarseGrid, setup::BATCH},
};

/// An upper bound on the memory that a set-up takes, which is more than a solve of one source does.
pub(super) fn peak_bytes(lattice: &Lattice, first: &Aggregation, further: &[CoarseGrid]) -> usize {
    let [float32, int16, int8] =
        [PatchFormat::Float32, PatchFormat::Int16, PatchFormat::Int8].map(PatchFormat::bytes);
    // The lists of a patch take about this much.
    let listed = 64;
    let basis = first.basis_patches() as usize * (int16 + int8 / 2 + listed);
    let spinors = 3 * Storage::Half2.spinor_bytes() * lattice.geometry().half_volume() as usize;
    // In segments every block has the size of the largest.
    let batch = (BATCH + 1) * (spinors + first.patches[0].len() * SEGMENT_BYTES);
    let site = 30 * int16 + 36 * int8 + 12 * float32;
    let sites: u32 = first.grid.volume() + further.iter().map(|grid| grid.volume()).sum::<u32>();
    let coarsest = further.last().unwrap_or(&first.grid).whole().segments() as usize;
    let dense = coarsest * coarsest * (int16 + float32 + listed);
    let form = SmootherForm::Precise;
    let half_terms =
        (form.link_bytes() + form.inverse_bytes()) * 2 * lattice.geometry().half_volume() as usize;
    half_terms
        + basis
        + batch
        + site * sites as usize
        + dense
        + bytes_for_ranks(first, further, site)
}

/// What a split lattice adds to [`peak_bytes`], where a coarse site takes `site` bytes.
fn bytes_for_ranks(first: &Aggregation, further: &[CoarseGrid], site: usize) -> usize {
    let ghost = PatchFormat::Int16.bytes();
    let links = link_patch(1, 0, 0, 0) as usize * PatchFormat::Int16.bytes();
    let parts = std::iter::once(&first.grid).chain(further);
    let of_level = |(k, part): (usize, &CoarseGrid)| {
        let held = part.as_held(further.get(k));
        if held == *part {
            // Four patches of Y behind, and two of a basis ahead.
            6 * ghost * part.first_ghost(4) as usize
        } else {
            (site + 3 * links) * held.volume() as usize
        }
    };
    let ghosts = ghost * first.ghost_patches() as usize;
    // Ghost patches pass through a buffer at each end of an exchange.
    let buffers = 2 * PIECE_BYTES.min(ghosts);
    ghosts + buffers + parts.enumerate().map(of_level).sum::<usize>()
}
