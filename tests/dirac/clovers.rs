//! Operators whose clover term no gauge field gives.

use twisted_clover_oracle::{self as oracle, Block};
use twisted_clover_testkit::setup::{Case, SMALL, Setup};

pub(crate) const EVEN_SITE: oracle::Site = [2, 1, 4, 1];
pub(crate) const ODD_SITE: oracle::Site = [3, 1, 4, 1];

pub(crate) fn with_general_clover(case: Case) -> Setup {
    case.setup().with_blocks(oracle::noise_blocks(case.extents, 5, 1.0, 0.1))
}

/// Eigenvalues near 1 and -1, and a diagonal near 0: only pivoting inverts these blocks.
pub(crate) fn with_indefinite_clover(case: Case) -> Setup {
    let swap = Block::from_fn(|row, column| f64::from(u8::from(row + column == 5)).into());
    let noise = oracle::noise_blocks(case.extents, 5, 0.0, 0.05);
    case.setup().with_blocks(noise.into_iter().map(|pair| pair.map(|it| it + swap)).collect())
}

/// Without a twist, and with C = 1 but for one eigenvalue at `site`.
pub(crate) fn with_one_eigenvalue(site: oracle::Site, eigenvalue: f64) -> Setup {
    let mut blocks = vec![[Block::identity(); 2]; oracle::volume(SMALL.extents)];
    blocks[oracle::site_index(SMALL.extents, site)][1].0[2][2] = eigenvalue.into();
    Case { mu: 0.0, ..SMALL }.setup().with_blocks(blocks)
}
