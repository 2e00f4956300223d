//! The non-degenerate doublet.

use crate::lattice::Parity;
use crate::map::{DoubletMap, Map, SiteMatrices};
use crate::matrix::{Matrix, SiteMatrix};
use crate::measure::pairwise_sum;
use crate::operator::Operator;
use crate::site_operator::remembered;

/// M = T - kappa H with T = C + i a gamma5 tau3 - e tau1, and the maps that are made of its parts.
#[derive(Clone)]
pub struct Doublet {
    up: Operator,
    twist: SiteMatrices<24>,
    twist_inverse: SiteMatrices<24>,
}

impl Doublet {
    /// The doublet whose up flavour would have this operator at epsilon = 0.
    pub fn new(up: Operator, epsilon: f64) -> Self {
        let flavours = [up.site().clone(), up.site().with_twist(-up.site().a())];
        let mixing = SiteMatrix::identity() * (-2.0 * up.kappa() * epsilon);
        let twist = remembered(move |site| {
            Matrix::doublet(flavours.each_ref().map(|flavour| flavour.twist_matrix(site)), mixing)
        });
        let shared_twist = twist.clone();
        Self { up, twist, twist_inverse: remembered(move |site| shared_twist(site).inverse()) }
    }

    fn per_site(&self, matrices: &SiteMatrices<24>) -> DoubletMap {
        let matrices = matrices.clone();
        Map::per_site(self.up.extents(), move |site| matrices(site))
    }

    /// T.
    pub fn twist(&self) -> DoubletMap {
        self.per_site(&self.twist)
    }

    /// T^-1, by eliminating the whole matrix of a site.
    pub fn twist_inverse(&self) -> DoubletMap {
        self.per_site(&self.twist_inverse)
    }

    /// The sum of log |det T| over the sites of `parity`.
    pub fn log_det(&self, parity: Parity) -> f64 {
        let sites: Vec<_> = parity.sites(self.up.extents()).collect();
        pairwise_sum(0, sites.len(), &|i| (self.twist)(sites[i]).log_abs_det().into()).re
    }

    /// H on each flavour.
    pub fn hop(&self) -> DoubletMap {
        DoubletMap::on_each(self.up.hop())
    }

    /// Gamma5 on each flavour.
    pub fn gamma5(&self) -> DoubletMap {
        DoubletMap::on_each(self.up.site().gamma5())
    }

    /// M = T - kappa H.
    pub fn dirac(&self) -> DoubletMap {
        self.twist() - self.up.kappa() * self.hop()
    }

    /// T - kappa^2 H T^-1 H on `parity`, and zero on the other.
    pub fn schur_asymmetric(&self, parity: Parity) -> DoubletMap {
        let out_and_back = self.hop() * self.twist_inverse() * self.hop();
        let projector = DoubletMap::on_each(Map::projector(self.up.extents(), parity));
        (self.twist() - self.up.kappa().powi(2) * out_and_back) * projector
    }

    /// The asymmetric operator, followed by T^-1.
    pub fn schur_symmetric(&self, parity: Parity) -> DoubletMap {
        self.twist_inverse() * self.schur_asymmetric(parity)
    }
}
