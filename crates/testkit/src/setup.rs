//! One operator, described once for both the library and the oracle.

use std::sync::OnceLock;

use twisted_clover::{
    Basis, Boundary, CloverField, Complex, Convention, Device, Dirac, GaugeField, Lattice,
    Normalisation, Operator, Parameters, Sites, SpinorField,
};
use twisted_clover_oracle::{self as oracle, Block, Doublet, DoubletMap, Links, Map, SiteOperator};

use crate::{
    device::device,
    fields::{Tested, Values, assert_close, download, oracle_parity, upload},
};

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub extents: oracle::Extents,
    pub roughness: f64,
    pub kappa: f64,
    pub mu: f64,
    /// For a doublet.
    pub epsilon: Option<f64>,
    pub csw: f64,
    pub boundary: oracle::Boundary,
    /// cF, if time is open.
    pub open: Option<f64>,
    pub basis: oracle::Basis,
    pub normalisation: Normalisation,
}

pub const THETA: oracle::Boundary = oracle::Boundary::Theta([0.3, -0.7, 1.9, 1.0]);

/// No two numbers are equal and none is zero, so none can stand in for another.
pub const SMALL: Case = Case {
    extents: [4, 2, 6, 4],
    roughness: 0.35,
    kappa: 0.131,
    mu: 0.17,
    epsilon: None,
    csw: 1.69,
    boundary: THETA,
    open: None,
    basis: oracle::Basis::DeGrandRossi,
    normalisation: Normalisation::Kappa,
};

pub fn boundary(boundary: oracle::Boundary) -> Boundary {
    match boundary {
        oracle::Boundary::Periodic => Boundary::PERIODIC,
        oracle::Boundary::Antiperiodic => Boundary::ANTIPERIODIC,
        oracle::Boundary::Theta(theta) => Boundary::theta(theta),
    }
}

impl Case {
    /// One of the cases that QUDA or tmLQCD ran.
    pub const fn reference(parameters: oracle::Parameters) -> Self {
        let oracle::Parameters { kappa, mu, csw, boundary, basis } = parameters;
        Self { extents: oracle::reference::EXTENTS, kappa, mu, csw, boundary, basis, ..SMALL }
    }

    pub fn lattice(self, device: &Device) -> Lattice {
        let basis = match self.basis {
            oracle::Basis::DeGrandRossi => Basis::DeGrandRossi,
            oracle::Basis::Ukqcd => Basis::Ukqcd,
            oracle::Basis::Tmlqcd => Basis::Tmlqcd,
        };
        let mut convention =
            Convention::default().with_basis(basis).with_boundary(boundary(self.boundary));
        convention.boundary.open = self.open;
        convention.normalisation = self.normalisation;
        Lattice::with_convention(device, self.extents.into(), convention).unwrap()
    }

    pub fn parameters(self) -> Parameters {
        Parameters { kappa: self.kappa, mu: self.mu, csw: self.csw }
    }

    pub fn links(self) -> Values {
        oracle::gauge(self.extents, 1, self.roughness)
    }

    pub fn oracle(self, links: Links) -> oracle::Operator {
        let Self { kappa, csw, boundary, basis, .. } = self;
        let mu = self.bare(self.mu);
        self.opened(oracle::Operator::new(
            links,
            oracle::Parameters { kappa, mu, csw, boundary, basis },
        ))
    }

    fn opened(self, operator: oracle::Operator) -> oracle::Operator {
        match self.open {
            Some(cf) => operator.opened(cf),
            None => operator,
        }
    }

    pub fn setup(self) -> Setup {
        self.with_links(self.links())
    }

    pub fn with_links(self, links: Values) -> Setup {
        let oracle = self.oracle(Links::stored(self.extents, links.clone()));
        let lattice = self.lattice(&device());
        Setup { case: self, lattice, links, packed_clover: None, oracle, doublet: OnceLock::new() }
    }

    /// A mu, a rho or an epsilon as the oracle takes it.
    fn bare(self, mu: f64) -> f64 {
        let is_scaled = self.normalisation == Normalisation::KappaWithScaledMu;
        if is_scaled { mu / (2.0 * self.kappa) } else { mu }
    }

    /// The library's M over the oracle's.
    fn factor(self) -> f64 {
        if self.normalisation == Normalisation::Mass { 0.5 / self.kappa } else { 1.0 }
    }
}

/// An operator or its adjoint, with the sites of its input.
#[derive(Clone, Copy, Debug)]
pub struct Action {
    pub operator: Operator,
    pub from: Sites,
    pub is_adjoint: bool,
}

impl Action {
    pub const DIRAC: Self = Self::new(Operator::Dirac, Sites::All);

    pub const fn new(operator: Operator, from: Sites) -> Self {
        Self { operator, from, is_adjoint: false }
    }

    pub const fn adjoint(self) -> Self {
        Self { is_adjoint: !self.is_adjoint, ..self }
    }

    /// Every operator and adjoint, on all the sites that it takes.
    pub fn all() -> Vec<Self> {
        let anywhere =
            [Operator::Hop, Operator::HopInverse, Operator::Twist, Operator::TwistInverse];
        let schurs =
            [0.0, 0.43].map(|rho| [Operator::Schur { rho }, Operator::SymmetricSchur { rho }]);
        let whole = anywhere.iter().chain(&[Operator::Dirac, Operator::Gamma5Dirac]);
        let half = anywhere.iter().chain(schurs.as_flattened());
        whole
            .map(|&operator| Self::new(operator, Sites::All))
            .chain(half.flat_map(|&it| [Sites::Even, Sites::Odd].map(|from| Self::new(it, from))))
            .flat_map(|action| [action, action.adjoint()])
            .collect()
    }

    /// The actions that a doublet has.
    pub fn without_rho() -> Vec<Self> {
        let has_rho = |action: &Self| match action.operator {
            Operator::Schur { rho } | Operator::SymmetricSchur { rho } => rho != 0.0,
            _ => false,
        };
        Self::all().into_iter().filter(|action| !has_rho(action)).collect()
    }

    pub fn of<P: Tested>(dirac: &Dirac<P>) -> Vec<Self> {
        if dirac.epsilon().is_some() { Self::without_rho() } else { Self::all() }
    }

    pub fn to(self) -> Sites {
        let hops_once = matches!(self.operator, Operator::Hop | Operator::HopInverse);
        if hops_once { self.from.opposite() } else { self.from }
    }

    pub fn apply<P: Tested>(
        self,
        dirac: &mut Dirac<P>,
        input: &SpinorField<P>,
        output: &mut SpinorField<P>,
    ) -> twisted_clover::Result<()> {
        let apply = if self.is_adjoint { Dirac::apply_adjoint } else { Dirac::apply };
        apply(dirac, self.operator, input, output)
    }

    pub fn on<P: Tested>(self, dirac: &mut Dirac<P>, values: &[Complex<f64>]) -> Values {
        let input = upload(dirac.lattice(), self.from, values);
        // What the output held before must not matter.
        let shape = self.to().batch(input.shape().sources);
        let mut output = SpinorField::random(dirac.lattice(), shape, 99).unwrap();
        self.apply(dirac, &input, &mut output).unwrap();
        download(&output)
    }
}

/// The results of every action that `dirac` has, one after the other.
pub fn all_results<P: Tested>(dirac: &mut Dirac<P>, values: &[Complex<f64>]) -> Values {
    Action::of(dirac).into_iter().flat_map(|action| action.on(dirac, values)).collect()
}

pub struct Setup {
    pub case: Case,
    pub lattice: Lattice,
    pub links: Values,
    packed_clover: Option<Vec<f64>>,
    pub oracle: oracle::Operator,
    /// Kept, as it remembers its matrices.
    doublet: OnceLock<Doublet>,
}

impl Setup {
    /// With an imported C, in the DeGrand-Rossi basis and kappa normalisation.
    pub fn with_blocks(self, blocks: Vec<[Block; 2]>) -> Self {
        let Case { extents, kappa, mu, .. } = self.case;
        let packed = blocks.as_flattened().iter().flat_map(oracle::pack_block).collect();
        let site = SiteOperator::from_blocks(extents, blocks, 2.0 * kappa * mu);
        let oracle = self.case.opened(self.oracle.with_site_operator(site));
        Self { packed_clover: Some(packed), oracle, ..self }
    }

    pub fn with_epsilon(self, epsilon: f64) -> Self {
        Self {
            case: Case { epsilon: Some(epsilon), ..self.case },
            doublet: OnceLock::new(),
            ..self
        }
    }

    pub fn doublet(&self) -> Option<&Doublet> {
        let epsilon = self.case.bare(self.case.epsilon?);
        Some(self.doublet.get_or_init(|| Doublet::new(self.oracle.clone(), epsilon)))
    }

    pub fn on_device(self, device: &Device) -> Self {
        Self { lattice: self.case.lattice(device), ..self }
    }

    pub fn gauge<P: Tested>(&self) -> GaugeField<P> {
        GaugeField::import(&self.lattice, &self.links).unwrap()
    }

    pub fn dirac<P: Tested>(&self) -> Dirac<P> {
        self.dirac_on(&self.gauge())
    }

    pub fn dirac_on<P: Tested>(&self, gauge: &GaugeField<P>) -> Dirac<P> {
        let mut dirac = match &self.packed_clover {
            None => Dirac::new(gauge, self.case.parameters()).unwrap(),
            Some(packed) => {
                let clover = CloverField::import(&self.lattice, self.case.kappa, packed).unwrap();
                Dirac::with_clover(gauge, &clover, self.case.mu).unwrap()
            }
        };
        dirac.set_epsilon(self.case.epsilon).unwrap();
        dirac
    }

    pub fn spinor(&self, seed: u64) -> Values {
        oracle::spinor(self.case.extents, seed)
    }

    pub fn batch(&self, sources: u64) -> Values {
        (0..sources).flat_map(|source| self.spinor(2 + source)).collect()
    }

    pub fn spinor_len(&self) -> usize {
        12 * oracle::volume(self.case.extents)
    }

    /// 1 in the first component of the first site of a time slice.
    pub fn point_source(&self, t: usize) -> Values {
        let mut values = vec![Complex::ZERO; self.spinor_len()];
        values[t * self.slice_len()] = Complex::ONE;
        values
    }

    fn slice_len(&self) -> usize {
        self.spinor_len() / self.case.extents[3]
    }

    /// The norm of each time slice of each source, however small.
    pub fn slice_norms(&self, values: &[Complex<f64>]) -> Vec<f64> {
        let norm = |slice: &[Complex<f64>]| slice.iter().map(|it| it.norm()).fold(0.0, f64::hypot);
        values.chunks(self.slice_len()).map(norm).collect()
    }

    /// Each source with zeros on the ends of an open lattice.
    pub fn confined(&self, values: &[Complex<f64>]) -> Values {
        if self.case.open.is_none() {
            return values.to_vec();
        }
        let interior = Map::interior(self.case.extents);
        values.chunks(self.spinor_len()).flat_map(|source| interior.apply(source)).collect()
    }

    /// What the oracle gives for each source of `values`.
    pub fn expected(&self, action: Action, values: &[Complex<f64>]) -> Values {
        if let Some(doublet) = self.doublet() {
            let map = self.doublet_map(doublet, action);
            let pairs = values.chunks(2 * self.spinor_len());
            return pairs.flat_map(|pair| self.confined(&map.apply(pair))).collect();
        }
        let oracle = &self.oracle;
        let case = self.case;
        let factor = self.case.factor();
        let parity = action.from.parity().map(oracle_parity);
        let map = match action.operator {
            Operator::Twist => factor * oracle.site().twist(),
            Operator::TwistInverse => factor.recip() * oracle.site().twist_inverse(),
            Operator::Hop => oracle.hop(),
            Operator::HopInverse => factor.recip() * oracle.site().twist_inverse() * oracle.hop(),
            Operator::Dirac => factor * oracle.dirac(),
            Operator::Gamma5Dirac => factor * oracle.gamma5_dirac(),
            Operator::Schur { rho } => {
                factor * oracle.schur_asymmetric(parity.unwrap(), case.bare(rho))
            }
            Operator::SymmetricSchur { rho } => {
                oracle.schur_symmetric(parity.unwrap(), case.bare(rho))
            }
            other => panic!("the oracle has no {other:?}"),
        };
        let mut map = if action.is_adjoint { map.adjoint() } else { map };
        if let Some(parity) = parity {
            map = map * Map::projector(case.extents, parity);
        }
        values.chunks(self.spinor_len()).flat_map(|it| self.confined(&map.apply(it))).collect()
    }

    fn doublet_map(&self, doublet: &Doublet, action: Action) -> DoubletMap {
        let factor = self.case.factor();
        let parity = action.from.parity().map(oracle_parity);
        let map = match action.operator {
            Operator::Twist => factor * doublet.twist(),
            Operator::TwistInverse => factor.recip() * doublet.twist_inverse(),
            Operator::Hop => doublet.hop(),
            Operator::HopInverse => factor.recip() * doublet.twist_inverse() * doublet.hop(),
            Operator::Dirac => factor * doublet.dirac(),
            Operator::Gamma5Dirac => factor * doublet.gamma5() * doublet.dirac(),
            Operator::Schur { rho: 0.0 } => factor * doublet.schur_asymmetric(parity.unwrap()),
            Operator::SymmetricSchur { rho: 0.0 } => doublet.schur_symmetric(parity.unwrap()),
            other => panic!("a doublet has no {other:?}"),
        };
        let map = if action.is_adjoint { map.adjoint() } else { map };
        let Some(parity) = parity else { return map };
        map * DoubletMap::on_each(Map::projector(self.case.extents, parity))
    }

    /// Compares each of `actions` with the oracle.
    pub fn check<P: Tested>(&self, dirac: &mut Dirac<P>, actions: &[Action], sources: u64) {
        let psi = self.batch(sources);
        for &action in actions {
            let expected = self.expected(action, &psi);
            assert_close::<P>(&action.on(dirac, &psi), &expected, (action, self.case));
        }
    }

    pub fn check_all<P: Tested>(&self) {
        self.check(&mut self.dirac::<P>(), &Action::all(), 1);
    }

    /// `|M x - b| / |b|`, by the oracle.
    pub fn residual(&self, b: &[Complex<f64>], x: &[Complex<f64>]) -> f64 {
        oracle::relative_error(&self.expected(Action::DIRAC, x), &self.confined(b))
    }

    /// The largest `|(M x - b)(t)| / |x(t)|`, by the oracle.
    pub fn slice_residual(&self, b: &[Complex<f64>], x: &[Complex<f64>]) -> f64 {
        let image = self.expected(Action::DIRAC, x);
        let residual: Values = image.iter().zip(self.confined(b)).map(|(it, b)| it - b).collect();
        let norms = self.slice_norms(&residual).into_iter().zip(self.slice_norms(x));
        norms.map(|(residual, x)| residual / x).fold(0.0, f64::max)
    }
}
