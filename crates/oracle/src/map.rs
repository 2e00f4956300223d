//! Linear maps of spinor fields, as formulas that can be evaluated at one site or at all.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};
use std::sync::Arc;

use num_complex::Complex64;

use crate::fields::{rotate_colour, rotate_spin};
use crate::lattice::{Extents, Parity, Site, site_at, site_index, volume};
use crate::links::Links;
use crate::matrix::{Matrix, SiteMatrix, SpinMatrix};
use crate::measure::add_multiple;

/// A matrix for each site.
pub(crate) type SiteMatrices<const N: usize> = Arc<dyn Fn(Site) -> Matrix<N> + Send + Sync>;

/// A linear map of spinor fields with `N` numbers a site, at the index 12 flavour + 3 spin + colour.
///
/// Maps combine as matrices do: `a * b` applies `b` first, and `a + b`, `a - b` and `0.5 * a` work.
#[derive(Clone)]
pub struct Map<const N: usize = 12> {
    extents: Extents,
    formula: Arc<Formula<N>>,
}

/// A linear map of doublets, whose field is the up flavour's followed by the down flavour's.
pub type DoubletMap = Map<24>;

enum Formula<const N: usize> {
    PerSite(SiteMatrices<N>),
    /// Keeps one parity.
    Projector(Parity),
    /// The sum over moves of (1 - sign gamma) link psi(end of the move).
    Hop(Links, Box<[SpinMatrix; 4]>),
    Multiple(f64, Map<N>),
    Sum(Map<N>, Map<N>),
    Product(Map<N>, Map<N>),
}

impl Map {
    /// Keeps the sites of `parity`, and gives zeros on the others.
    pub fn projector(extents: Extents, parity: Parity) -> Self {
        Self::new(extents, Formula::Projector(parity))
    }

    /// Gives zeros on the first and the last time slice, and keeps the others.
    pub fn interior(extents: Extents) -> Self {
        let is_inside = move |t| t != 0 && t != extents[3] - 1;
        Self::per_site(extents, move |[.., t]| SiteMatrix::identity() * f64::from(is_inside(t)))
    }
}

impl DoubletMap {
    /// `map` on each flavour.
    pub fn on_each(map: Map) -> Self {
        match &*map.formula {
            Formula::PerSite(matrix) => {
                let (matrix, zero) = (matrix.clone(), SiteMatrix::ZERO);
                Self::per_site(map.extents, move |site| Matrix::doublet([matrix(site); 2], zero))
            }
            Formula::Projector(parity) => Self::new(map.extents, Formula::Projector(*parity)),
            Formula::Hop(links, gammas) => Self::hop(links.clone(), **gammas),
            Formula::Multiple(factor, map) => *factor * Self::on_each(map.clone()),
            Formula::Sum(left, right) => Self::on_each(left.clone()) + Self::on_each(right.clone()),
            Formula::Product(left, right) => {
                Self::on_each(left.clone()) * Self::on_each(right.clone())
            }
        }
    }
}

impl<const N: usize> Map<N> {
    /// Multiplies each site's spinor by `matrix(site)`.
    pub fn per_site(
        extents: Extents,
        matrix: impl Fn(Site) -> Matrix<N> + Send + Sync + 'static,
    ) -> Self {
        Self::new(extents, Formula::PerSite(Arc::new(matrix)))
    }

    pub(crate) fn hop(links: Links, gammas: [SpinMatrix; 4]) -> Self {
        Self::new(links.extents(), Formula::Hop(links, Box::new(gammas)))
    }

    fn new(extents: Extents, formula: Formula<N>) -> Self {
        Self { extents, formula: Arc::new(formula) }
    }

    /// The Hermitian conjugate.
    pub fn adjoint(&self) -> Self {
        match &*self.formula {
            Formula::PerSite(matrix) => {
                let matrix = matrix.clone();
                Self::per_site(self.extents, move |site| matrix(site).adjoint())
            }
            Formula::Projector(_) => self.clone(),
            // Reversing a move conjugates its link, and leaves the other sign in its projector.
            Formula::Hop(links, gammas) => Self::hop(links.clone(), gammas.map(|g| g * -1.0)),
            Formula::Multiple(factor, map) => *factor * map.adjoint(),
            Formula::Sum(left, right) => left.adjoint() + right.adjoint(),
            Formula::Product(left, right) => right.adjoint() * left.adjoint(),
        }
    }

    /// One site of the result. It asks `psi` only for the sites that contribute.
    pub fn at(&self, site: Site, psi: &dyn Fn(Site) -> [Complex64; N]) -> [Complex64; N] {
        match &*self.formula {
            Formula::PerSite(matrix) => matrix(site).apply(&psi(site)),
            Formula::Projector(parity) if Parity::of(site) == *parity => psi(site),
            Formula::Projector(_) => [Complex64::ZERO; N],
            Formula::Hop(links, gammas) => hop_at(links, gammas, site, psi),
            Formula::Multiple(factor, map) => map.at(site, psi).map(|value| factor * value),
            Formula::Sum(left, right) => add(left.at(site, psi), right.at(site, psi)),
            Formula::Product(left, right) => left.at(site, &|near| right.at(near, psi)),
        }
    }

    /// The whole result, equal bit for bit to [`at`](Self::at) on every site.
    pub fn apply(&self, psi: &[Complex64]) -> Vec<Complex64> {
        match &*self.formula {
            // The right factor's result is stored, or each neighbour would compute it again.
            Formula::Product(left, right) => left.apply(&right.apply(psi)),
            Formula::Sum(left, right) => add_multiple(&left.apply(psi), 1.0, &right.apply(psi)),
            Formula::Multiple(factor, map) => map.apply(psi).iter().map(|v| factor * v).collect(),
            Formula::PerSite(_) | Formula::Projector(_) | Formula::Hop(..) => {
                let volume = volume(self.extents);
                assert_eq!(psi.len(), N * volume, "not a field of this lattice");
                let place = |index: usize, i: usize| 12 * (i / 12 * volume + index) + i % 12;
                let stored = |site| {
                    let index = site_index(self.extents, site);
                    from_fn(|i| psi[place(index, i)])
                };
                let mut image = psi.to_vec();
                for index in 0..volume {
                    let values = self.at(site_at(self.extents, index), &stored);
                    (0..N).for_each(|i| image[place(index, i)] = values[i]);
                }
                image
            }
        }
    }

    fn join(self, other: Self, formula: fn(Self, Self) -> Formula<N>) -> Self {
        assert_eq!(self.extents, other.extents, "the maps are of different lattices");
        Self::new(self.extents, formula(self, other))
    }
}

fn hop_at<const N: usize>(
    links: &Links,
    gammas: &[SpinMatrix; 4],
    site: Site,
    psi: &dyn Fn(Site) -> [Complex64; N],
) -> [Complex64; N] {
    let mut total = [Complex64::ZERO; N];
    for (direction, &gamma) in gammas.iter().enumerate() {
        for sign in [1, -1] {
            let (link, neighbour) = links.cross(site, (direction, sign));
            let projector = SpinMatrix::identity() - gamma * sign as f64;
            total = add(total, rotate_spin(&projector, &rotate_colour(&link, &psi(neighbour))));
        }
    }
    total
}

fn add<const N: usize>(left: [Complex64; N], right: [Complex64; N]) -> [Complex64; N] {
    from_fn(|i| left[i] + right[i])
}

impl<const N: usize> Add for Map<N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.join(other, Formula::Sum)
    }
}

impl<const N: usize> Sub for Map<N> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.join(-1.0 * other, Formula::Sum)
    }
}

impl<const N: usize> Mul for Map<N> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.join(other, Formula::Product)
    }
}

impl<const N: usize> Mul<Map<N>> for f64 {
    type Output = Map<N>;

    fn mul(self, map: Map<N>) -> Map<N> {
        Map::new(map.extents, Formula::Multiple(self, map))
    }
}
