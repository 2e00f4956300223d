//! One clover term twice: on the device in every precision, and dense.

use twisted_clover::{
    Basis, CloverField, CloverParameters, GaugeField, Lattice, Precision, Result, Shape,
    SiteOperator, Sites, SpinorField,
};
use twisted_clover_oracle::{self as dense, Block, Complex64, Extents, Links, Map};
use twisted_clover_testkit::fields::packed_clover;

use crate::support::{Tested, batch, dense_basis};

/// Realistic, and with no power of two among them to hide a misplaced factor.
pub(crate) const COUPLINGS: CloverParameters = CloverParameters { kappa: 0.1373, csw: 1.57551 };
pub(crate) const MU: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Twist,
    Product,
    Inverse,
    StoredInverse,
}

/// A site operator, apart from its clover term.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub(crate) kind: Kind,
    pub(crate) mu: f64,
    pub(crate) adjoint: bool,
}

impl Kind {
    pub(crate) const ALL: [Self; 4] =
        [Self::Twist, Self::Product, Self::Inverse, Self::StoredInverse];
    pub(crate) const INVERSES: [Self; 2] = [Self::Inverse, Self::StoredInverse];

    pub(crate) fn at(self, mu: f64) -> Case {
        Case { kind: self, mu, adjoint: false }
    }
}

impl Case {
    /// Each operator and its adjoint, at both signs of mu.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let plain = Kind::ALL.into_iter().flat_map(|kind| [kind.at(MU), kind.at(-MU)]);
        plain.flat_map(|case| [case, case.adjoint()])
    }

    pub(crate) fn adjoint(self) -> Self {
        Self { adjoint: !self.adjoint, ..self }
    }

    pub(crate) fn operator<P: Precision>(self, clover: &CloverField<P>) -> Result<SiteOperator<P>> {
        let operator = match self.kind {
            Kind::Twist => clover.twist(self.mu)?,
            Kind::Product => clover.twist_product(self.mu)?,
            Kind::Inverse => clover.twist_inverse(self.mu)?,
            Kind::StoredInverse => clover.stored_inverse(self.mu)?.operator().clone(),
        };
        Ok(if self.adjoint { operator.adjoint() } else { operator })
    }

    pub(crate) fn dense(self, clover: &dense::SiteOperator, kappa: f64) -> Map {
        let twisted = clover.with_twist(2.0 * kappa * self.mu);
        let map = match self.kind {
            Kind::Twist => twisted.twist(),
            Kind::Product => twisted.twist_product(),
            Kind::Inverse | Kind::StoredInverse => twisted.twist_inverse(),
        };
        if self.adjoint { map.adjoint() } else { map }
    }
}

/// A clover field without its precision in its type, so that each test is compiled once.
pub(crate) trait Clover {
    fn name(&self) -> &'static str;
    fn tolerance(&self) -> f64;
    /// Also checks that the input survives, and that working in place gives the same.
    fn apply(&self, case: Case, shape: Shape, input: &[Complex64]) -> Result<Vec<Complex64>>;
    fn log_det(&self, mu: f64, sites: Sites) -> Result<f64>;
}

impl<P: Tested> Clover for CloverField<P> {
    fn name(&self) -> &'static str {
        P::NAME
    }

    fn tolerance(&self) -> f64 {
        P::TOLERANCE
    }

    fn apply(&self, case: Case, shape: Shape, input: &[Complex64]) -> Result<Vec<Complex64>> {
        let operator = case.operator(self)?;
        let mut field = SpinorField::<P>::import(self.lattice(), shape, input)?;
        let mut output = SpinorField::random(self.lattice(), shape, 99)?;
        operator.apply(&field, &mut output)?;
        operator.apply_in_place(&mut field)?;
        let values = output.to_vec()?;
        assert!(field.to_vec()? == values, "{case:?} in {} differs in place", P::NAME);
        Ok(values)
    }

    fn log_det(&self, mu: f64, sites: Sites) -> Result<f64> {
        CloverField::log_det(self, mu, sites)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term {
    /// Built from links.
    Compact,
    /// Imported, and positive definite.
    General,
    /// Imported and well conditioned, but with eigenvalues near 1 and -1 and a small diagonal.
    Indefinite,
}

impl Term {
    pub(crate) const ALL: [Self; 3] = [Self::Compact, Self::General, Self::Indefinite];
}

enum Source {
    Links(GaugeField<f64>, CloverParameters),
    Packed(Vec<f64>),
}

pub(crate) struct Problem {
    pub(crate) lattice: Lattice,
    pub(crate) dense: dense::SiteOperator,
    dense_basis: dense::Basis,
    source: Source,
}

impl Problem {
    pub(crate) fn new(lattice: &Lattice, term: Term, seed: u64) -> Self {
        let extents = lattice.extents().to_array();
        let centre = match term {
            Term::Compact => {
                return Self::from_links(
                    lattice,
                    &dense::gauge(extents, seed, 0.35),
                    COUPLINGS.csw,
                );
            }
            Term::General => Block::identity(),
            Term::Indefinite => Block::from_fn(|row, column| f64::from(row + column == 5).into()),
        };
        let noise = dense::noise_blocks(extents, seed, 0.0, 0.1).into_iter();
        Self::from_blocks(lattice, noise.map(|pair| pair.map(|block| block + centre)).collect())
    }

    pub(crate) fn from_links(lattice: &Lattice, links: &[Complex64], csw: f64) -> Self {
        let gauge = GaugeField::import(lattice, links).unwrap();
        let dense_basis = dense_basis(lattice.convention().basis);
        let links = Links::stored(lattice.extents().to_array(), links);
        Self {
            lattice: lattice.clone(),
            dense: dense::SiteOperator::from_links(links, dense_basis, COUPLINGS.kappa * csw, 0.0),
            dense_basis,
            source: Source::Links(gauge, CloverParameters { csw, ..COUPLINGS }),
        }
    }

    pub(crate) fn from_blocks(lattice: &Lattice, blocks: Vec<[Block; 2]>) -> Self {
        // The blocks are in the lattice's basis, unless that is not a chiral one.
        let basis = Some(lattice.convention().basis).filter(|&basis| basis != Basis::Ukqcd);
        Self {
            lattice: lattice.clone(),
            source: Source::Packed(blocks.iter().flatten().flat_map(dense::pack_block).collect()),
            dense: dense::SiteOperator::from_blocks(lattice.extents().to_array(), blocks, 0.0),
            dense_basis: dense_basis(basis.unwrap_or(Basis::DeGrandRossi)),
        }
    }

    pub(crate) fn extents(&self) -> Extents {
        self.lattice.extents().to_array()
    }

    pub(crate) fn clover<P: Precision>(&self) -> CloverField<P> {
        match &self.source {
            Source::Links(gauge, couplings) => CloverField::from_gauge(gauge, *couplings),
            Source::Packed(packed) => CloverField::import(&self.lattice, COUPLINGS.kappa, packed),
        }
        .unwrap()
    }

    /// In the order f64, f32, fixed16, f16, soft f64.
    pub(crate) fn clovers(&self) -> [Box<dyn Clover>; 5] {
        fn erased<P: Tested>(problem: &Problem) -> Box<dyn Clover> {
            Box::new(problem.clover::<P>())
        }
        each_precision!(erased(self))
    }

    /// C in the lattice's order and packing, as pairs of reals.
    pub(crate) fn packed(&self) -> Vec<Complex64> {
        let blocks =
            dense::sites(self.extents()).flat_map(|x| self.dense.clover_matrix(x).blocks());
        blocks.flat_map(|block| bytemuck::cast::<_, [_; 18]>(dense::pack_block(&block))).collect()
    }

    /// What `case` makes of the random batch with this seed.
    pub(crate) fn expected(&self, case: Case, shape: Shape, seed: u64) -> Vec<Complex64> {
        let extents = self.extents();
        let basis = dense_basis(self.lattice.convention().basis);
        let map = case.dense(&self.dense, COUPLINGS.kappa);
        batch(extents, shape, |source| {
            let input = basis.convert(
                &dense::spinor(extents, dense::source_seed(extents, seed, source as usize)),
                self.dense_basis,
            );
            self.dense_basis.convert(&map.apply(&input), basis)
        })
    }
}

/// C in the lattice's order and packing, as pairs of reals.
pub(crate) fn exported<P: Precision>(clover: &CloverField<P>) -> Vec<Complex64> {
    bytemuck::pod_collect_to_vec(&packed_clover(clover))
}
