//! Linear maps of spinor fields, as formulas that can be evaluated at one site or at all.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};
use std::sync::Arc;

use num_complex::Complex64;

use crate::fields::{Spinor, ZERO_SPINOR, rotate_colour, rotate_spin, spinor_field, spinor_stored};
use crate::lattice::{Extents, Parity, Site};
use crate::links::Links;
use crate::matrix::{SiteMatrix, SpinMatrix};
use crate::measure::add_multiple;

/// A matrix for each site.
pub(crate) type SiteMatrices = Arc<dyn Fn(Site) -> SiteMatrix + Send + Sync>;

/// A linear map of spinor fields.
///
/// Maps combine as matrices do: `a * b` applies `b` first, and `a + b`, `a - b` and `0.5 * a` work.
#[derive(Clone)]
pub struct Map {
    extents: Extents,
    formula: Arc<Formula>,
}

enum Formula {
    PerSite(SiteMatrices),
    /// Keeps one parity.
    Projector(Parity),
    /// The sum over moves of (1 - sign gamma) link psi(end of the move).
    Hop(Links, Box<[SpinMatrix; 4]>),
    Multiple(f64, Map),
    Sum(Map, Map),
    Product(Map, Map),
}

impl Map {
    /// Multiplies each site's spinor by `matrix(site)`.
    pub fn per_site(
        extents: Extents,
        matrix: impl Fn(Site) -> SiteMatrix + Send + Sync + 'static,
    ) -> Self {
        Self::new(extents, Formula::PerSite(Arc::new(matrix)))
    }

    /// Keeps the sites of `parity`, and gives zeros on the others.
    pub fn projector(extents: Extents, parity: Parity) -> Self {
        Self::new(extents, Formula::Projector(parity))
    }

    /// Gives zeros on the first and the last time slice, and keeps the others.
    pub fn interior(extents: Extents) -> Self {
        let is_inside = move |t| t != 0 && t != extents[3] - 1;
        Self::per_site(extents, move |[.., t]| SiteMatrix::identity() * f64::from(is_inside(t)))
    }

    pub(crate) fn hop(links: Links, gammas: [SpinMatrix; 4]) -> Self {
        Self::new(links.extents(), Formula::Hop(links, Box::new(gammas)))
    }

    fn new(extents: Extents, formula: Formula) -> Self {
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
    pub fn at(&self, site: Site, psi: &dyn Fn(Site) -> Spinor) -> Spinor {
        match &*self.formula {
            Formula::PerSite(matrix) => matrix(site).apply(&psi(site)),
            Formula::Projector(parity) if Parity::of(site) == *parity => psi(site),
            Formula::Projector(_) => ZERO_SPINOR,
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
                let psi = spinor_stored(self.extents, psi);
                spinor_field(self.extents, |site| self.at(site, &psi))
            }
        }
    }

    fn join(self, other: Self, formula: fn(Self, Self) -> Formula) -> Self {
        assert_eq!(self.extents, other.extents, "the maps are of different lattices");
        Self::new(self.extents, formula(self, other))
    }
}

fn hop_at(
    links: &Links,
    gammas: &[SpinMatrix; 4],
    site: Site,
    psi: &dyn Fn(Site) -> Spinor,
) -> Spinor {
    let mut total = ZERO_SPINOR;
    for (direction, &gamma) in gammas.iter().enumerate() {
        for sign in [1, -1] {
            let (link, neighbour) = links.cross(site, (direction, sign));
            let projector = SpinMatrix::identity() - gamma * sign as f64;
            total = add(total, rotate_spin(&projector, &rotate_colour(&link, &psi(neighbour))));
        }
    }
    total
}

fn add(left: Spinor, right: Spinor) -> Spinor {
    from_fn(|i| left[i] + right[i])
}

impl Add for Map {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.join(other, Formula::Sum)
    }
}

impl Sub for Map {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.join(-1.0 * other, Formula::Sum)
    }
}

impl Mul for Map {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.join(other, Formula::Product)
    }
}

impl Mul<Map> for f64 {
    type Output = Map;

    fn mul(self, map: Map) -> Map {
        Map::new(map.extents, Formula::Multiple(self, map))
    }
}
