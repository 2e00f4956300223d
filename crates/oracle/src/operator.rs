//! The twisted-mass clover Dirac operator, and its even-odd forms.

use std::f64::consts::PI;

use num_complex::Complex64;

use crate::basis::Basis;
use crate::lattice::{Extents, Parity, Site};
use crate::links::Links;
use crate::map::Map;
use crate::site_operator::SiteOperator;

const TIME: usize = 3;

/// The phases that a quark picks up as it hops.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Boundary {
    /// None.
    Periodic,
    /// A sign on the time links of the last time slice.
    Antiperiodic,
    /// exp(i pi theta / extent) on every link, with a theta for each of x, y, z and t.
    Theta([f64; 4]),
}

impl Boundary {
    /// The factor on the link from `site` along `direction`.
    pub fn phase(self, extents: Extents, site: Site, direction: usize) -> Complex64 {
        match self {
            Self::Antiperiodic if direction == TIME && site[TIME] == extents[TIME] - 1 => {
                -Complex64::ONE
            }
            Self::Periodic | Self::Antiperiodic => Complex64::ONE,
            Self::Theta(theta) => Complex64::cis(PI * theta[direction] / extents[direction] as f64),
        }
    }
}

/// What defines the operator besides its links.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    /// The hopping parameter.
    pub kappa: f64,
    /// The twisted mass, as it is meant in `basis`.
    pub mu: f64,
    /// The clover coefficient.
    pub csw: f64,
    /// Felt by the hopping term only.
    pub boundary: Boundary,
    /// The basis of the spinors that go in and come out.
    pub basis: Basis,
}

/// M = T - kappa H on a gauge field, and the maps that are made of its parts.
#[derive(Clone)]
pub struct Operator {
    extents: Extents,
    kappa: f64,
    site: SiteOperator,
    hop: Map,
}

impl Operator {
    /// The operator on `links`, which must not carry the boundary's phases themselves.
    pub fn new(links: Links, parameters: Parameters) -> Self {
        let Parameters { kappa, mu, csw, boundary, basis } = parameters;
        let extents = links.extents();
        let site = SiteOperator::from_links(links.clone(), basis, kappa * csw, 2.0 * kappa * mu);
        let phased = Links::from_fn(extents, move |site, direction| {
            links.at(site, direction) * boundary.phase(extents, site, direction)
        });
        Self { extents, kappa, site, hop: Map::hop(phased, basis.gammas()) }
    }

    /// The same hopping term with another T, which must be in the same basis.
    pub fn with_site_operator(self, site: SiteOperator) -> Self {
        Self { site, ..self }
    }

    /// With no hop to or from the first and the last time slice, and with 2 kappa (cF - 1) added to C
    /// on the slices next to them. Between two [`Map::interior`]s its maps are those of an open lattice.
    pub fn opened(self, cf: f64) -> Self {
        let Self { extents, kappa, .. } = self;
        let is_next_to_end = move |t| t == 1 || t == extents[TIME] - 2;
        let shift =
            move |site: Site| 2.0 * kappa * (cf - 1.0) * f64::from(is_next_to_end(site[TIME]));
        let hop = Map::interior(extents) * self.hop() * Map::interior(extents);
        Self { site: self.site.shifted(shift), hop, ..self }
    }

    /// The lattice's size.
    pub fn extents(&self) -> Extents {
        self.extents
    }

    /// The hopping parameter.
    pub fn kappa(&self) -> f64 {
        self.kappa
    }

    /// The part that acts within a site: C, T, T^-1 and the like.
    pub fn site(&self) -> &SiteOperator {
        &self.site
    }

    /// H, without kappa: at x, the sum over directions m of
    /// (1 - gamma_m) U_m(x) psi(x + m) + (1 + gamma_m) U_m(x - m)^H psi(x - m).
    pub fn hop(&self) -> Map {
        self.hop.clone()
    }

    /// M = T - kappa H.
    pub fn dirac(&self) -> Map {
        self.site.twist() - self.kappa * self.hop()
    }

    /// Gamma5 M.
    pub fn gamma5_dirac(&self) -> Map {
        self.site.gamma5() * self.dirac()
    }

    /// (T + 2 i kappa rho gamma5) - kappa^2 H T^-1 H on `parity`, and zero on the other.
    pub fn schur_asymmetric(&self, parity: Parity, rho: f64) -> Map {
        let out_and_back = self.hop() * self.site.twist_inverse() * self.hop();
        let complement = self.outer_block(rho).twist() - self.kappa.powi(2) * out_and_back;
        complement * Map::projector(self.extents, parity)
    }

    /// The asymmetric operator, followed by the inverse of its outer block T + 2 i kappa rho gamma5.
    pub fn schur_symmetric(&self, parity: Parity, rho: f64) -> Map {
        self.outer_block(rho).twist_inverse() * self.schur_asymmetric(parity, rho)
    }

    fn outer_block(&self, rho: f64) -> SiteOperator {
        self.site.with_twist(self.site.a() + 2.0 * self.kappa * rho)
    }
}
