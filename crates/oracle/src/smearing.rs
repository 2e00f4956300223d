//! Smearing, the gradient flow and its observables, site by site from their definitions.
//!
//! Each step gives links or a spinor that are computed when asked for. Store them between steps with
//! [`Links::to_stored`], or the cost grows exponentially.

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use num_complex::Complex64;

use crate::fields::{Spinor, link_field, rotate_colour};
use crate::gauge_action::GaugeAction;
use crate::lattice::Site;
use crate::links::{Links, PLANES};
use crate::matrix::ColourMatrix;

/// Lüscher's scheme: each stage sets Z = a Z - b F, and U = exp(step Z) U.
const STAGES: [(f64, f64); 3] = [(0.0, 1.0 / 4.0), (-17.0 / 9.0, 8.0 / 9.0), (-1.0, 3.0 / 4.0)];

/// The traceless anti-Hermitian part.
fn algebra(matrix: ColourMatrix) -> ColourMatrix {
    GaugeAction { beta: 3.0, c1: 0.0 }.force(matrix)
}

/// M (M^H M)^-1/2 by the iteration of Denman and Beavers, over the cube root of its determinant.
fn polar_projection(matrix: ColourMatrix) -> ColourMatrix {
    let start = (matrix.adjoint() * matrix, ColourMatrix::identity());
    let (_, inverse_root) = (0..50).fold(start, |(root, inverse_root), _| {
        ((root + inverse_root.inverse()) * 0.5, (inverse_root + root.inverse()) * 0.5)
    });
    let unitary = matrix * inverse_root;
    let entry = |row: usize, column: usize| unitary.0[row][column % 3];
    let term =
        |k| entry(0, k) * (entry(1, k + 1) * entry(2, k + 2) - entry(1, k + 2) * entry(2, k + 1));
    unitary * (0..3).map(term).sum::<Complex64>().cbrt().inv()
}

impl Links {
    /// All links, in the order of files.
    pub fn to_vec(&self) -> Vec<Complex64> {
        link_field(self.extents(), |site, direction| self.at(site, direction))
    }

    /// The same links, computed once.
    pub fn to_stored(&self) -> Self {
        Self::stored(self.extents(), self.to_vec())
    }

    /// The sum of the paths of three links from `site` to its neighbour along `m`, within the first
    /// `dimensions` directions.
    pub fn staples(&self, site: Site, m: usize, dimensions: usize) -> ColourMatrix {
        let sides = (0..dimensions).filter(|&n| n != m).flat_map(|n| [(n, 1), (n, -1)]);
        sides.map(|(n, sign)| self.path(site, &[(n, sign), (m, 1), (n, -sign)])).sum()
    }

    /// One step of APE smearing with the polar projection, in the first `dimensions` directions.
    pub fn ape(&self, alpha: f64, dimensions: usize) -> Self {
        self.smeared(dimensions, move |link, staples| polar_projection(link + staples * alpha))
    }

    /// One step of stout smearing, likewise.
    pub fn stout(&self, rho: f64, dimensions: usize) -> Self {
        self.smeared(dimensions, move |link, staples| {
            (algebra(staples * link.adjoint()) * rho).exp() * link
        })
    }

    /// One step of the gradient flow. `keep` gets Z and the links of each stage, and may store them.
    pub fn flowed(&self, step: f64, c1: f64, keep: impl Fn(Self) -> Self) -> Self {
        let (extents, action) = (self.extents(), GaugeAction { beta: 3.0, c1 });
        let start = (self.clone(), Self::from_fn(extents, |_, _| ColourMatrix::ZERO));
        let (links, _) = STAGES.into_iter().fold(start, |(links, earlier), (a, b)| {
            let old = links.clone();
            let z = keep(Self::from_fn(extents, move |site, m| {
                earlier.at(site, m) * a - action.force(action.loop_sum(&old, site, m)) * b
            }));
            let generator = z.clone();
            let moved = move |site, m| (generator.at(site, m) * step).exp() * links.at(site, m);
            (keep(Self::from_fn(extents, moved)), z)
        });
        links
    }

    /// The energy of the 24 plaquettes that touch a site, each of which has four sites.
    pub fn plaquette_energy(&self, site: Site) -> f64 {
        let deficit = |m: usize, n: usize, [a, b]: [isize; 2]| {
            3.0 - self.path(site, &[(m, a), (n, b), (m, -a), (n, -b)]).trace().re
        };
        let of_plane =
            |(m, n)| [[1, 1], [1, -1], [-1, 1], [-1, -1]].map(|signs| deficit(m, n, signs));
        0.5 * PLANES.into_iter().flat_map(of_plane).sum::<f64>()
    }

    /// Minus the sum over planes of tr G^2, with the traceless field strength G.
    pub fn clover_energy(&self, site: Site) -> f64 {
        PLANES.into_iter().map(|plane| self.clover_product(site, plane, plane)).sum()
    }

    /// What a site adds to the topological charge.
    pub fn charge_density(&self, site: Site) -> f64 {
        let duals = [((0, 1), (2, 3)), ((1, 2), (0, 3)), ((2, 0), (1, 3))];
        duals.into_iter().map(|(a, b)| self.clover_product(site, a, b)).sum::<f64>()
            / (4.0 * PI * PI)
    }

    /// The covariant shift of `psi` from the neighbour in this direction, for the sign 1 or -1.
    pub fn shift(
        &self,
        site: Site,
        direction: usize,
        sign: isize,
        psi: &impl Fn(Site) -> Spinor,
    ) -> Spinor {
        let (link, neighbour) = self.cross(site, (direction, sign));
        rotate_colour(&link, &psi(neighbour))
    }

    /// One step of Gaussian smearing, with a momentum in units of 2 pi / L.
    pub fn gaussian(
        &self,
        site: Site,
        alpha: f64,
        momentum: [f64; 3],
        psi: &impl Fn(Site) -> Spinor,
    ) -> Spinor {
        let mut sum = psi(site);
        for (m, sign) in (0..3).flat_map(|m| [(m, 1), (m, -1)]) {
            let angle = -TAU * sign as f64 * momentum[m] / self.extents()[m] as f64;
            let shifted = self.shift(site, m, sign, psi);
            sum = from_fn(|i| sum[i] + Complex64::from_polar(alpha, angle) * shifted[i]);
        }
        sum.map(|value| value / (1.0 + 6.0 * alpha))
    }

    fn smeared(
        &self,
        dimensions: usize,
        new_link: impl Fn(ColourMatrix, ColourMatrix) -> ColourMatrix + Send + Sync + 'static,
    ) -> Self {
        let old = self.clone();
        Self::from_fn(self.extents(), move |site, m| match old.at(site, m) {
            link if m >= dimensions || link == ColourMatrix::ZERO => link,
            link => new_link(link, old.staples(site, m, dimensions)),
        })
    }

    fn clover_product(&self, site: Site, first: (usize, usize), second: (usize, usize)) -> f64 {
        let [a, b] = [first, second].map(|(m, n)| algebra(self.field_strength(site, m, n)));
        -(a * b).trace().re
    }
}
