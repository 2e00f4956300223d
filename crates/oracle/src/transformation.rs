//! Random gauge transformations, under which every operator must be covariant.

use num_complex::Complex64;

use crate::fields::{link_field, rotate_colour, spinor_field, spinor_stored};
use crate::lattice::{Extents, Site, step};
use crate::links::Links;
use crate::matrix::ColourMatrix;

/// Rougher links can have nearly parallel rows, which costs them some of their unitarity.
const ROUGHNESS: f64 = 0.5;

/// An SU(3) matrix G for each site.
#[derive(Clone)]
pub struct GaugeTransformation(Links);

impl GaugeTransformation {
    /// The transformation that `seed` stands for.
    pub fn random(extents: Extents, seed: u64) -> Self {
        Self(Links::formula(extents, seed, ROUGHNESS))
    }

    /// G at one site.
    pub fn at(&self, site: Site) -> ColourMatrix {
        // A product of two links, because one alone stays near the unit matrix.
        self.0.at(site, 0) * self.0.at(site, 1)
    }

    /// G(x) psi(x).
    pub fn spinor(&self, field: &[Complex64]) -> Vec<Complex64> {
        let psi = spinor_stored(self.0.extents(), field);
        spinor_field(self.0.extents(), |site| rotate_colour(&self.at(site), &psi(site)))
    }

    /// G(x) U_m(x) G(x + m)^H.
    pub fn links(&self, field: &[Complex64]) -> Vec<Complex64> {
        let extents = self.0.extents();
        let links = Links::stored(extents, field);
        link_field(extents, |site, direction| {
            let ahead = step(extents, site, direction, 1);
            self.at(site) * links.at(site, direction) * self.at(ahead).adjoint()
        })
    }
}
