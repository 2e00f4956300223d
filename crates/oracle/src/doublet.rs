//! The non-degenerate doublet. Its field is the up flavour's, followed by the down flavour's.

use std::array::from_fn;
use std::ops::{Add, Mul};
use std::sync::Arc;

use num_complex::Complex64;

use crate::fields::{Spinor, ZERO_SPINOR};
use crate::lattice::{Parity, Site};
use crate::map::Map;
use crate::matrix::{Matrix, SiteMatrix};
use crate::measure::{add_multiple, pairwise_sum};
use crate::operator::Operator;
use crate::site_operator::remembered;

/// A linear map of doublets: a 2 x 2 matrix in flavour, whose entries are maps or zero.
#[derive(Clone)]
pub struct DoubletMap([[Option<Map>; 2]; 2]);

impl DoubletMap {
    /// `map` on each flavour.
    pub fn on_each(map: Map) -> Self {
        Self([[Some(map.clone()), None], [None, Some(map)]])
    }

    /// The Hermitian conjugate.
    pub fn adjoint(&self) -> Self {
        Self(from_fn(|row| from_fn(|column| self.0[column][row].as_ref().map(Map::adjoint))))
    }

    /// One site of one flavour of the result.
    pub fn at(&self, flavour: usize, site: Site, psi: [&dyn Fn(Site) -> Spinor; 2]) -> Spinor {
        let [first, second] = from_fn(|column| {
            self.0[flavour][column].as_ref().map_or(ZERO_SPINOR, |map| map.at(site, psi[column]))
        });
        from_fn(|i| first[i] + second[i])
    }

    /// The whole result.
    pub fn apply(&self, psi: &[Complex64]) -> Vec<Complex64> {
        let (up, down) = psi.split_at(psi.len() / 2);
        let of_row = |row: &[Option<Map>; 2]| {
            let terms = row.iter().zip([up, down]);
            let terms = terms.filter_map(|(map, psi)| Some(map.as_ref()?.apply(psi)));
            terms.fold(vec![Complex64::ZERO; up.len()], |sum, term| add_multiple(&sum, 1.0, &term))
        };
        self.0.iter().flat_map(of_row).collect()
    }
}

fn sum(terms: [Option<Map>; 2]) -> Option<Map> {
    terms.into_iter().flatten().reduce(Add::add)
}

impl Add for DoubletMap {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(from_fn(|row| {
            from_fn(|column| sum([&self, &other].map(|it| it.0[row][column].clone())))
        }))
    }
}

impl Mul for DoubletMap {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let term = |row: usize, k: usize, column: usize| {
            Some(self.0[row][k].clone()? * other.0[k][column].clone()?)
        };
        Self(from_fn(|row| from_fn(|column| sum(from_fn(|k| term(row, k, column))))))
    }
}

impl Mul<DoubletMap> for f64 {
    type Output = DoubletMap;

    fn mul(self, map: DoubletMap) -> DoubletMap {
        DoubletMap(map.0.map(|row| row.map(|entry| entry.map(|map| self * map))))
    }
}

/// M = T - kappa H with T = C + i a gamma5 tau3 - e tau1, and the maps that are made of its parts.
#[derive(Clone)]
pub struct Doublet {
    up: Operator,
    twist: DoubletMatrices,
    twist_inverse: DoubletMatrices,
}

/// A matrix for each site, with the index 12 flavour + 3 spin + colour.
type DoubletMatrices = Arc<dyn Fn(Site) -> Matrix<24> + Send + Sync>;

impl Doublet {
    /// The doublet whose up flavour would have this operator at epsilon = 0.
    pub fn new(up: Operator, epsilon: f64) -> Self {
        let flavours = [up.site().clone(), up.site().with_twist(-up.site().a())];
        let mixing = SiteMatrix::identity() * (-2.0 * up.kappa() * epsilon);
        let twist = remembered(move |site| {
            let [up, down] = flavours.each_ref().map(|flavour| flavour.twist_matrix(site));
            let blocks = [[up, mixing], [mixing, down]];
            Matrix::from_fn(|row, column| blocks[row / 12][column / 12].0[row % 12][column % 12])
        });
        let shared_twist = twist.clone();
        Self { up, twist, twist_inverse: remembered(move |site| shared_twist(site).inverse()) }
    }

    fn per_site(&self, matrices: &DoubletMatrices) -> DoubletMap {
        let entry = |to: usize, from: usize| {
            let matrices = matrices.clone();
            Map::per_site(self.up.extents(), move |site| {
                let whole = matrices(site);
                SiteMatrix::from_fn(|row, column| whole.0[12 * to + row][12 * from + column])
            })
        };
        DoubletMap(from_fn(|to| from_fn(|from| Some(entry(to, from)))))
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
        self.twist() + -self.up.kappa() * self.hop()
    }

    /// T - kappa^2 H T^-1 H on `parity`, and zero on the other.
    pub fn schur_asymmetric(&self, parity: Parity) -> DoubletMap {
        let out_and_back = self.hop() * self.twist_inverse() * self.hop();
        let projector = DoubletMap::on_each(Map::projector(self.up.extents(), parity));
        (self.twist() + -self.up.kappa().powi(2) * out_and_back) * projector
    }

    /// The asymmetric operator, followed by T^-1.
    pub fn schur_symmetric(&self, parity: Parity) -> DoubletMap {
        self.twist_inverse() * self.schur_asymmetric(parity)
    }
}
