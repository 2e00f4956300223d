//! Where each host code keeps the entries of the clover blocks.

use twisted_clover_kernels::layout::caller_clover::Entry;
use twisted_clover_site::basis::Basis;
use twisted_clover_site::clover::CloverBlock;

/// The order of a site's clover term in a caller's array of reals.
///
/// Each holds two Hermitian 6 x 6 blocks, spins 0 and 1 first, with the index `3 spin + colour`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CloverPacking {
    /// 72 reals. For each block, the diagonal, then the lower triangle by columns.
    #[default]
    Quda,
    /// 72 reals. Both diagonals, then for each block the lower triangle by rows.
    Chroma,
    /// Two arrays: 24 reals of complex diagonals, and 60 of upper triangles by rows.
    Grid,
    /// 72 reals. For each block, the diagonal, then the upper triangle by rows.
    OpenQcd,
    /// 108 reals. The upper left, upper right and lower right 3 x 3 matrices, each for both blocks.
    Tmlqcd,
}

impl CloverPacking {
    /// The reals of a site, in each array.
    pub const fn reals_per_site(self) -> &'static [usize] {
        match self {
            Self::Quda | Self::Chroma | Self::OpenQcd => &[72],
            Self::Grid => &[24, 60],
            Self::Tmlqcd => &[108],
        }
    }

    /// Where an array keeps an entry, if it does, and how many of its parts.
    fn place(self, array: usize, block: usize, row: usize, column: usize) -> Option<(usize, u8)> {
        // The lower triangle by columns numbers the mirror images of the upper triangle by rows.
        let triangle = || CloverBlock::<f64>::position(row.max(column), row.min(column));
        let on_diagonal = row == column;
        Some(match self {
            Self::Quda | Self::OpenQcd if on_diagonal => (36 * block + row, 1),
            Self::Quda if row > column => (36 * block + triangle(), 2),
            Self::OpenQcd if row < column => (36 * block + triangle(), 2),
            Self::Chroma if on_diagonal => (6 * block + row, 1),
            Self::Chroma if row > column => (12 + 30 * block + row * (row - 1) + 2 * column, 2),
            Self::Grid if array == 0 && on_diagonal => (12 * block + 2 * row, 2),
            Self::Grid if array == 1 && row < column => (30 * block + triangle() - 6, 2),
            Self::Tmlqcd if row / 3 <= column / 3 => {
                let matrix = 2 * (row / 3 + column / 3) + block;
                (18 * matrix + 6 * (row % 3) + 2 * (column % 3), 2)
            }
            _ => return None,
        })
    }

    /// For each of our entries, its place in one of the caller's arrays.
    pub(crate) fn entries(self, array: usize, basis: Basis) -> [[[Entry; 6]; 6]; 2] {
        let entry = |block: usize, row: usize, column: usize| {
            // tmLQCD's basis swaps the chiralities, and within each the spins, one with a sign.
            let (place, negated) = if basis == Basis::Tmlqcd {
                (
                    self.place(array, 1 - block, (row + 3) % 6, (column + 3) % 6),
                    row / 3 != column / 3,
                )
            } else {
                (self.place(array, block, row, column), false)
            };
            place.map_or_else(Entry::default, |(at, parts)| Entry {
                position: at as u8,
                parts,
                negated,
            })
        };
        use std::array::from_fn;
        from_fn(|block| from_fn(|row| from_fn(|column| entry(block, row, column))))
    }
}
