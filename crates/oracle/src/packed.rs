//! Hermitian clover blocks in QUDA's packed host order, `[parity][site / 2][block][36]`.

use num_complex::Complex64;

use crate::fields::noise;
use crate::lattice::{Extents, Parity, Site, site_index, volume};
use crate::matrix::Block;

/// A block's six real diagonal entries, then its lower triangle by columns, as (re, im) pairs.
pub fn pack_block(block: &Block) -> [f64; 36] {
    let diagonal = (0..6).map(|i| block.0[i][i].re);
    let below = lower_triangle().map(|(row, column)| block.0[row][column]);
    let reals: Vec<_> = diagonal.chain(below.flat_map(|entry| [entry.re, entry.im])).collect();
    std::array::from_fn(|i| reals[i])
}

/// The Hermitian block that [`pack_block`] turns into `packed`.
pub fn unpack_block(packed: &[f64; 36]) -> Block {
    let (diagonal, below) = packed.split_at(6);
    let mut block = Block::ZERO;
    for (i, &entry) in diagonal.iter().enumerate() {
        block.0[i][i] = entry.into();
    }
    for ((row, column), &[re, im]) in lower_triangle().zip(below.as_chunks().0) {
        block.0[row][column] = Complex64::new(re, im);
        block.0[column][row] = Complex64::new(re, -im);
    }
    block
}

/// The packed field that holds `blocks(site)` for every site.
pub fn pack_clover(extents: Extents, blocks: impl Fn(Site) -> [Block; 2]) -> Vec<f64> {
    even_then_odd(extents).flat_map(blocks).flat_map(|block| pack_block(&block)).collect()
}

/// The blocks of a packed field, in the order of [`sites`](crate::sites).
pub fn unpack_clover(extents: Extents, packed: &[f64]) -> Vec<[Block; 2]> {
    assert_eq!(packed.len(), 72 * volume(extents), "not a packed clover field of this lattice");
    let mut blocks = vec![[Block::ZERO; 2]; volume(extents)];
    for (site, pair) in even_then_odd(extents).zip(packed.as_chunks().0.chunks(2)) {
        blocks[site_index(extents, site)] = [unpack_block(&pair[0]), unpack_block(&pair[1])];
    }
    blocks
}

/// Hermitian blocks that no gauge field gives: `centre` times 1, plus `spread` times noise.
///
/// They are sure to be positive definite if `centre` is over 8.1 `spread`.
pub fn noise_blocks(extents: Extents, seed: u64, centre: f64, spread: f64) -> Vec<[Block; 2]> {
    let blocks = unpack_clover(extents, &noise(seed, 72 * volume(extents)));
    let shifted = |block| Block::identity() * centre + block * spread;
    blocks.into_iter().map(|pair| pair.map(shifted)).collect()
}

fn lower_triangle() -> impl Iterator<Item = (usize, usize)> {
    (0..6).flat_map(|column| (column + 1..6).map(move |row| (row, column)))
}

fn even_then_odd(extents: Extents) -> impl Iterator<Item = Site> {
    Parity::Even.sites(extents).chain(Parity::Odd.sites(extents))
}
