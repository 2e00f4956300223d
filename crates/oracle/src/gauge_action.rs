//! The gauge action and its force, loop by loop.

use crate::lattice::{Site, sites};
use crate::links::{Links, Move};
use crate::matrix::ColourMatrix;

/// beta times the sum of c (1 - Re tr / 3) over plaquettes, with c = 1 - 8 c1, and rectangles.
#[derive(Clone, Copy, Debug)]
pub struct GaugeAction {
    /// The coupling.
    pub beta: f64,
    /// The weight of a rectangle.
    pub c1: f64,
}

impl GaugeAction {
    /// The action of these links.
    pub fn of(&self, links: &Links) -> f64 {
        let of_link = |site, direction| {
            // A loop is met once at each of its links.
            let share = |(weight, path): &(f64, Vec<Move>)| {
                weight * (1.0 - links.path(site, path).trace().re / 3.0) / path.len() as f64
            };
            self.loops(direction).iter().map(share).sum::<f64>()
        };
        let of_site = |site| (0..4).map(|direction| of_link(site, direction)).sum::<f64>();
        self.beta * sites(links.extents()).map(of_site).sum::<f64>()
    }

    /// The weighted sum of the loops that start with a link.
    pub fn loop_sum(&self, links: &Links, site: Site, direction: usize) -> ColourMatrix {
        self.loops(direction).iter().map(|(weight, path)| links.path(site, path) * *weight).sum()
    }

    /// The force on a link whose [`Self::loop_sum`] this is: beta / 3 times its traceless
    /// anti-Hermitian part.
    pub fn force(&self, loop_sum: ColourMatrix) -> ColourMatrix {
        let anti_hermitian = (loop_sum - loop_sum.adjoint()) * 0.5;
        let trace_part = ColourMatrix::identity() * (anti_hermitian.trace() / 3.0);
        (anti_hermitian - trace_part) * (self.beta / 3.0)
    }

    /// The loops that start forwards along `m`, each with its weight.
    fn loops(&self, m: usize) -> Vec<(f64, Vec<Move>)> {
        let (on, back) = ((m, 1), (m, -1));
        let mut loops = Vec::new();
        for n in (0..4).filter(|&n| n != m) {
            for (out, home) in [((n, 1), (n, -1)), ((n, -1), (n, 1))] {
                loops.push((1.0 - 8.0 * self.c1, vec![on, out, back, home]));
                loops.push((self.c1, vec![on, on, out, back, back, home]));
                loops.push((self.c1, vec![on, out, out, back, home, home]));
                loops.push((self.c1, vec![on, out, back, back, home, on]));
            }
        }
        loops.retain(|(weight, _)| *weight != 0.0);
        loops
    }
}
