//! A gauge field, and the loops that are built from it.

use std::sync::Arc;

use num_complex::Complex64;

use crate::fields::link_at;
use crate::lattice::{Extents, Site, site_at, site_index, step, volume};
use crate::matrix::ColourMatrix;
use crate::measure::pairwise_sum;

/// The six pairs of directions.
pub(crate) const PLANES: [(usize, usize); 6] = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)];

/// A direction, and +1 or -1 for forwards or backwards.
pub(crate) type Move = (usize, isize);

/// A gauge field, stored or computed link by link. A clone shares the storage.
#[derive(Clone)]
pub struct Links {
    extents: Extents,
    link: Arc<dyn Fn(Site, usize) -> ColourMatrix + Send + Sync>,
}

impl Links {
    /// The links `link(site, direction)`.
    pub fn from_fn(
        extents: Extents,
        link: impl Fn(Site, usize) -> ColourMatrix + Send + Sync + 'static,
    ) -> Self {
        Self { extents, link: Arc::new(link) }
    }

    /// The links of `field`, which is the quicker source for work on whole fields.
    pub fn stored(extents: Extents, field: impl Into<Vec<Complex64>>) -> Self {
        let field = field.into();
        assert_eq!(field.len(), 36 * volume(extents), "not a gauge field of this lattice");
        Self::from_fn(extents, move |site, direction| {
            let start = 9 * (4 * site_index(extents, site) + direction);
            ColourMatrix::from_fn(|row, column| field[start + 3 * row + column])
        })
    }

    /// The links of [`gauge`](crate::gauge), without its memory.
    pub fn formula(extents: Extents, seed: u64, roughness: f64) -> Self {
        Self::from_fn(extents, move |site, direction| {
            link_at(extents, seed, roughness, site, direction)
        })
    }

    /// The lattice's size.
    pub fn extents(&self) -> Extents {
        self.extents
    }

    /// The link from `site` to its neighbour ahead in `direction`.
    pub fn at(&self, site: Site, direction: usize) -> ColourMatrix {
        (self.link)(site, direction)
    }

    /// The mean of Re tr / 3 over all elementary squares.
    pub fn plaquette(&self) -> f64 {
        let count = PLANES.len() * volume(self.extents);
        let traces = pairwise_sum(0, count, &|index| {
            let (m, n) = PLANES[index % PLANES.len()];
            self.square(site_at(self.extents, index / PLANES.len()), (m, 1), (n, 1)).trace()
        });
        traces.re / (3 * count) as f64
    }

    /// F = (Q - Q^H) / 8, where Q sums the four squares at `site` that turn from `m` to `n`.
    pub fn field_strength(&self, site: Site, m: usize, n: usize) -> ColourMatrix {
        let compass = [(m, 1), (n, 1), (m, -1), (n, -1)];
        let leaves: ColourMatrix =
            (0..4).map(|leaf| self.square(site, compass[leaf], compass[(leaf + 1) % 4])).sum();
        (leaves - leaves.adjoint()) * 0.125
    }

    /// The link for one move away from `site`, and the site where it ends.
    pub(crate) fn cross(&self, site: Site, (direction, sign): Move) -> (ColourMatrix, Site) {
        let end = step(self.extents, site, direction, sign);
        (if sign > 0 { self.at(site, direction) } else { self.at(end, direction).adjoint() }, end)
    }

    /// The product of the links along these moves from `site`.
    pub(crate) fn path(&self, mut site: Site, moves: &[Move]) -> ColourMatrix {
        let mut product = ColourMatrix::identity();
        for &side in moves {
            let (link, end) = self.cross(site, side);
            (product, site) = (product * link, end);
        }
        product
    }

    /// The product around the square that begins with these two moves.
    fn square(&self, site: Site, first: Move, second: Move) -> ColourMatrix {
        self.path(site, &[first, second, (first.0, -first.1), (second.0, -second.1)])
    }
}
