//! P and a coarse operator on the host, from their definitions. A vector is the segments of its even
//! sites, and then those of its odd ones.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::galerkin::{WITHIN, link_patch},
    geometry::Sense,
    layout::patches::SEGMENT,
};

use super::host::{Patch, Values};
use crate::{
    base::sites::Parity,
    multigrid::{aggregation::Aggregation, grid::CoarseGrid},
};

/// A sparse matrix: each patch, with the segment that it adds to and the one that it reads.
pub(super) struct PlainMatrix {
    /// The segments of its output and of its input.
    pub(super) size: [usize; 2],
    pub(super) patches: Vec<(u32, u32, Patch)>,
}

impl PlainMatrix {
    /// `P†`.
    pub(super) fn restriction(aggregation: &Aggregation, basis: &[Patch]) -> Self {
        let owners: Vec<_> = aggregation.owners().collect();
        let own = aggregation.patches.concat();
        let placed = |(segment, &patch): (u32, &u32)| {
            (owners[(patch / aggregation.size) as usize], segment, basis[patch as usize])
        };
        let size = [2 * aggregation.grid.segments() as usize, own.len()];
        Self { size, patches: (0..).zip(&own).map(placed).collect() }
    }

    /// The Y and K of a coarse level, which are its operator but for `Γ · † Γ` and the twist.
    pub(super) fn forward_part(grid: CoarseGrid, links: &[Patch]) -> Self {
        let mut patches = Vec::new();
        for site in 0..grid.volume() {
            for matrix in 0..=WITHIN {
                let read = match matrix {
                    WITHIN => site,
                    direction => grid.neighbour(site, direction as usize, Sense::Forward),
                };
                for (to, from) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                    let patch = links[link_patch(site, matrix, to, from) as usize];
                    patches.push((
                        grid.whole_segment(site, to),
                        grid.whole_segment(read, from),
                        patch,
                    ));
                }
            }
        }
        Self { size: [2 * grid.segments() as usize; 2], patches }
    }

    pub(super) fn apply(&self, input: &[Complex<f64>]) -> Values {
        let mut output = vec![Complex::ZERO; self.size[0] * SEGMENT];
        self.for_each_entry(|row, column, entry| output[row] += entry * input[column]);
        output
    }

    pub(super) fn apply_adjoint(&self, input: &[Complex<f64>]) -> Values {
        let mut output = vec![Complex::ZERO; self.size[1] * SEGMENT];
        self.for_each_entry(|row, column, entry| output[column] += entry.conj() * input[row]);
        output
    }

    fn for_each_entry(&self, mut visit: impl FnMut(usize, usize, Complex<f64>)) {
        for (to, from, patch) in &self.patches {
            for (k, &entry) in patch.entries().iter().enumerate() {
                let row = *to as usize * SEGMENT + k / SEGMENT;
                visit(row, *from as usize * SEGMENT + k % SEGMENT, entry);
            }
        }
    }
}

/// `M y` on a coarse level with this [`PlainMatrix::forward_part`], at the twist `a`.
pub(super) fn coarse_operator(forward: &PlainMatrix, a: f64, y: &[Complex<f64>]) -> Values {
    let backward = gamma(&forward.apply_adjoint(&gamma(y)));
    let untwisted = plus(&forward.apply(y), 1.0, &backward);
    plus(&untwisted, Complex::new(0.0, a), &gamma(y))
}

/// `Γ y` on a coarse level, whose segments alternate in chirality.
pub(super) fn gamma(y: &[Complex<f64>]) -> Values {
    let signed = |(k, &value): (usize, &Complex<f64>)| match k / SEGMENT % 2 {
        0 => value,
        _ => -value,
    };
    y.iter().enumerate().map(signed).collect()
}

/// `x + weight y`.
pub(super) fn plus(
    x: &[Complex<f64>],
    weight: impl Into<Complex<f64>>,
    y: &[Complex<f64>],
) -> Values {
    assert_eq!(x.len(), y.len());
    let weight = weight.into();
    x.iter().zip(y).map(|(x, y)| x + weight * y).collect()
}

/// The part of `vector` on a parity.
pub(super) fn half(vector: &[Complex<f64>], parity: Parity) -> &[Complex<f64>] {
    &vector[parity as usize * vector.len() / 2..][..vector.len() / 2]
}

/// The vector that is `half` on a parity, and zero on the other.
pub(super) fn whole(half: &[Complex<f64>], parity: Parity) -> Values {
    let mut halves = [half.to_vec(), vec![Complex::ZERO; half.len()]];
    halves.rotate_left(parity as usize);
    halves.concat()
}

/// The inner products of vectors that each have one row in every patch.
pub(super) fn gram_matrix(patches: impl IntoIterator<Item = Patch>) -> Patch {
    patches.into_iter().map(|it| it * it.adjoint()).sum()
}
