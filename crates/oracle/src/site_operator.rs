//! The operators that act within a site: the clover term C and the twist i a gamma5.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use num_complex::Complex64;

use crate::basis::Basis;
use crate::lattice::{Extents, Parity, Site, site_index, volume};
use crate::links::{Links, PLANES};
use crate::map::{Map, SiteMatrices};
use crate::matrix::{Block, ColourMatrix, Matrix, SiteMatrix};
use crate::measure::pairwise_sum;

/// A Hermitian clover term C with a twist a = 2 kappa mu, and T = C + i a gamma5.
///
/// It keeps the matrices C and T^-1 of the sites that it was asked about, at 2.3 kB each.
#[derive(Clone)]
pub struct SiteOperator {
    extents: Extents,
    basis: Basis,
    a: f64,
    clover: SiteMatrices<12>,
    twist_inverse: SiteMatrices<12>,
}

impl SiteOperator {
    /// C = 1 - `kappa_csw` times the sum over m < n of gamma_m gamma_n F_mn.
    pub fn from_links(links: Links, basis: Basis, kappa_csw: f64, a: f64) -> Self {
        let extents = links.extents();
        let gammas = basis.gammas();
        let clover = remembered(move |site| {
            let terms = PLANES.iter().map(|&(m, n)| {
                SiteMatrix::tensor(gammas[m] * gammas[n], links.field_strength(site, m, n))
            });
            SiteMatrix::identity() - terms.sum::<SiteMatrix>() * kappa_csw
        });
        Self::new(extents, basis, a, clover)
    }

    /// C from any two Hermitian blocks for each site, in the DeGrand-Rossi basis.
    pub fn from_blocks(extents: Extents, blocks: impl Into<Vec<[Block; 2]>>, a: f64) -> Self {
        let blocks = blocks.into();
        assert_eq!(blocks.len(), volume(extents), "not a clover field of this lattice");
        let clover = move |site| SiteMatrix::from_blocks(&blocks[site_index(extents, site)]);
        Self::new(extents, Basis::DeGrandRossi, a, Arc::new(clover))
    }

    /// The same C with another twist.
    pub fn with_twist(&self, a: f64) -> Self {
        Self::new(self.extents, self.basis, a, self.clover.clone())
    }

    /// With a number for each site added to the diagonal of C.
    pub(crate) fn shifted(&self, shift: impl Fn(Site) -> f64 + Send + Sync + 'static) -> Self {
        let clover = self.clover.clone();
        let sum = move |site| clover(site) + SiteMatrix::identity() * shift(site);
        Self::new(self.extents, self.basis, self.a, Arc::new(sum))
    }

    fn new(extents: Extents, basis: Basis, a: f64, clover: SiteMatrices<12>) -> Self {
        let shared_clover = clover.clone();
        let twist = twist_term(basis, a);
        let twist_inverse = remembered(move |site| (shared_clover(site) + twist).inverse());
        Self { extents, basis, a, clover, twist_inverse }
    }

    /// The twist a.
    pub fn a(&self) -> f64 {
        self.a
    }

    /// C at one site.
    pub fn clover_matrix(&self, site: Site) -> SiteMatrix {
        (self.clover)(site)
    }

    /// T at one site.
    pub fn twist_matrix(&self, site: Site) -> SiteMatrix {
        self.clover_matrix(site) + twist_term(self.basis, self.a)
    }

    /// C^2 + a^2 at one site. Its inverse is what QUDA stores beside C.
    pub fn squared_matrix(&self, site: Site) -> SiteMatrix {
        let clover = self.clover_matrix(site);
        clover * clover + SiteMatrix::identity() * self.a.powi(2)
    }

    /// C.
    pub fn clover(&self) -> Map {
        self.with_twist(0.0).twist()
    }

    /// T = C + i a gamma5.
    pub fn twist(&self) -> Map {
        let clover = self.clover.clone();
        let twist = twist_term(self.basis, self.a);
        Map::per_site(self.extents, move |site| clover(site) + twist)
    }

    /// T^-1, whether or not C is positive definite.
    pub fn twist_inverse(&self) -> Map {
        let inverse = self.twist_inverse.clone();
        Map::per_site(self.extents, move |site| inverse(site))
    }

    /// (1 + i a gamma5) C, which is not T.
    pub fn twist_product(&self) -> Map {
        let factor = SiteMatrix::identity() + twist_term(self.basis, self.a);
        Map::per_site(self.extents, move |_| factor) * self.clover()
    }

    /// Gamma5 on every site.
    pub fn gamma5(&self) -> Map {
        let gamma5 = gamma5(self.basis);
        Map::per_site(self.extents, move |_| gamma5)
    }

    /// The sum of log det(C^2 + a^2) over the sites of `parity`.
    pub fn log_det(&self, parity: Parity) -> f64 {
        // C^2 + a^2 is T T^H, and T has the smaller condition number.
        let sites: Vec<_> = parity.sites(self.extents).collect();
        let term = |i: usize| self.twist_matrix(sites[i]).log_abs_det().into();
        2.0 * pairwise_sum(0, sites.len(), &term).re
    }
}

fn gamma5(basis: Basis) -> SiteMatrix {
    SiteMatrix::tensor(basis.gamma5(), ColourMatrix::identity())
}

fn twist_term(basis: Basis, a: f64) -> SiteMatrix {
    gamma5(basis) * Complex64::new(0.0, a)
}

/// `matrix`, computed once for each site. A table of all sites would not fit a large lattice.
pub(crate) fn remembered<const N: usize>(
    matrix: impl Fn(Site) -> Matrix<N> + Send + Sync + 'static,
) -> SiteMatrices<N> {
    let known = Mutex::new(HashMap::new());
    Arc::new(move |site| {
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        **known.entry(site).or_insert_with(|| Box::new(matrix(site)))
    })
}
