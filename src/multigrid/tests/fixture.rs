//! Levels whose test vectors are noise, with a copy of each on the host.

use std::sync::{LazyLock, Mutex};

use num_complex::Complex;
use twisted_clover_kernels::{layout::patches::SEGMENT, variant::Storage};
use twisted_clover_oracle::{self as oracle, Links, Map};

use super::{
    host::{Values, download_patches, lattice, noise, upload, written},
    plain::{PlainMatrix, coarse_operator, gamma},
};
use crate::{
    base::{
        convention::boundary::Boundary,
        pool::lock,
        sites::{Parity, Sites},
    },
    field::{
        clover::CloverField,
        clover_term::CloverParameters,
        gauge::GaugeField,
        spinor::SpinorField,
        tiled::{Field, Workspace},
    },
    lattice::handle::Lattice,
    multigrid::{
        aggregation::Aggregation,
        cycle::{CoarseSolver, Coarsening},
        fine::FineLevel,
        grid::{CoarseGrid, RankBlock},
        level::Level,
        prolongator::TEST_VECTORS,
    },
    operator::{half::HalfTerms, schur::Schur, terms::DiracTerms},
};

const KAPPA: f64 = 0.131;
const CSW: f64 = 1.69;
const THETA: [f64; 4] = [0.3, -0.7, 1.9, 1.0];

/// The twists `2 kappa mu` that are tried.
pub(super) const TWISTS: [f64; 2] = [0.23, -0.17];

/// The extents of a lattice, and of its coarse levels. Between them they have unequal blocks on two
/// levels, blocks of one site, and in each direction both two blocks and more.
const CASES: [([usize; 4], &[[u32; 4]]); 2] = [
    ([4, 4, 10, 14], &[[2, 2, 4, 6], [2, 2, 2, 4], [2, 2, 2, 2]]),
    ([10, 10, 4, 2], &[[4, 4, 2, 2], [4, 2, 2, 2]]),
];

/// The operator of a lattice, as the first level.
pub(super) struct Fine {
    pub(super) lattice: Lattice,
    pub(super) terms: DiracTerms,
    /// What rho adds to the twist of the even sites.
    pub(super) extra_twist: f64,
    pub(super) is_precise: bool,
    half_terms: Option<HalfTerms>,
    between: Workspace,
}

impl Fine {
    pub(super) fn new(extents: [usize; 4], roughness: f64, kappa: f64, a: f64) -> Self {
        let lattice = lattice(extents);
        let gauge = GaugeField::<f64>::random(&lattice, 1, roughness).unwrap();
        let parameters = CloverParameters { kappa, csw: CSW };
        let clover = CloverField::<f64>::from_gauge(&gauge, parameters).unwrap().term;
        let exact =
            DiracTerms { links: gauge.links, clover, a, e: None, boundary: Boundary::theta(THETA) };
        let terms = exact.convert(Storage::F32).unwrap();
        let (half_terms, between) = Default::default();
        Self { lattice, terms, extra_twist: 0.0, is_precise: false, half_terms, between }
    }

    /// Levels with these extents, and all their matrices zero.
    pub(super) fn coarsening(&self, extents: &[[u32; 4]]) -> Coarsening {
        let grids: Vec<_> =
            extents.iter().map(|&extents| CoarseGrid { extents, rank: RankBlock::WHOLE }).collect();
        let aggregation = Aggregation::of_spinors(self.lattice.geometry(), grids[0]).unwrap();
        Coarsening::new(&self.lattice, 0, aggregation, &grids[1..]).unwrap()
    }

    pub(super) fn level(&mut self, below: &Coarsening) -> FineLevel<'_> {
        let even = Schur { extra_twist: self.extra_twist, ..Schur::new(&self.terms) };
        let operator = HalfTerms::of(&mut self.half_terms, even, self.is_precise).unwrap();
        FineLevel {
            operator,
            blocks: below.prolongator.aggregation.blocks,
            between: &mut self.between,
        }
    }
}

/// One coarse level on the host.
pub(super) struct PlainLevel {
    /// In the segments of the level above.
    pub(super) test_vectors: Vec<Values>,
    /// `P†` in 16 bits, as the level's matrices were made from it.
    pub(super) restriction: PlainMatrix,
    pub(super) forward: PlainMatrix,
}

impl PlainLevel {
    /// Noise on this level.
    pub(super) fn noise(&self, seed: u64) -> Values {
        noise(seed, self.forward.size[0] * SEGMENT)
    }
}

/// A depth counts coarse levels from 0.
pub(super) struct Fixture {
    fine: Fine,
    oracle: oracle::Operator,
    first: Coarsening,
    pub(super) plain: Vec<PlainLevel>,
}

/// Calls `test` for each coarse level of each case. That level starts without a twist, and keeps no
/// matrices of an earlier one, so that the order of the tests does not matter.
pub(super) fn on_each_level(test: impl Fn(&mut Fixture, usize)) {
    static FIXTURES: LazyLock<[Mutex<Fixture>; 2]> =
        LazyLock::new(|| CASES.map(|(extents, grids)| Fixture::new(extents, grids).into()));
    for fixture in &*FIXTURES {
        let mut fixture = lock(fixture);
        for depth in 0..fixture.plain.len() {
            let operator = &mut fixture.level(depth).coarse.operator;
            operator.free_scratch();
            operator.set_twist(0.0).unwrap();
            test(&mut fixture, depth);
        }
    }
}

impl Fixture {
    fn new(extents: [usize; 4], grids: &[[u32; 4]]) -> Self {
        let roughness = 0.35;
        let fine = Fine::new(extents, roughness, KAPPA, 0.0);
        let parameters = oracle::Parameters {
            kappa: KAPPA,
            mu: 0.0,
            csw: CSW,
            boundary: oracle::Boundary::Theta(THETA),
            basis: oracle::Basis::DeGrandRossi,
        };
        let links = Links::stored(extents, oracle::gauge(extents, 1, roughness));
        let oracle = oracle::Operator::new(links, parameters);
        let mut fixture = Self { first: fine.coarsening(grids), fine, oracle, plain: Vec::new() };
        for depth in 0..grids.len() {
            let level = fixture.build(depth);
            fixture.plain.push(level);
        }
        fixture
    }

    /// As a set-up does, but keeping the basis.
    fn build(&mut self, depth: usize) -> PlainLevel {
        let lattice = self.lattice();
        let seeds = 100..100 + TEST_VECTORS as u64;
        let test_vectors: Vec<_> = seeds.map(|seed| self.noise_above(depth, seed)).collect();
        let vectors = upload(&lattice, Sites::All, TEST_VECTORS, &test_vectors.concat());
        let mut fine = self.fine.level(&self.first);
        let mut above: &mut dyn Level = &mut fine;
        let mut own = &mut self.first;
        for _ in 0..depth {
            let CoarseSolver::Cycle(below) = &mut own.coarse.solver else {
                panic!("no such level")
            };
            above = &mut own.coarse.operator;
            own = below;
        }
        let (prolongator, operator) = (&mut own.prolongator, &mut own.coarse.operator);
        let mut basis = prolongator.empty_basis().unwrap();
        for parity in Parity::BOTH {
            prolongator.set_rows(vectors.view().on(parity).unwrap(), 0, &mut basis).unwrap();
        }
        prolongator.orthonormalise(&mut basis).unwrap();
        above.galerkin_product(&prolongator.aggregation, &basis, &mut operator.links).unwrap();
        let [basis, links] = [&basis, &operator.links].map(|it| download_patches(&lattice, it));
        PlainLevel {
            test_vectors,
            restriction: PlainMatrix::restriction(&prolongator.aggregation, &basis),
            forward: PlainMatrix::forward_part(operator.grid, &links),
        }
    }

    pub(super) fn lattice(&self) -> Lattice {
        self.fine.lattice.clone()
    }

    pub(super) fn level(&mut self, depth: usize) -> &mut Coarsening {
        (0..depth).fold(&mut self.first, |own, _| match &mut own.coarse.solver {
            CoarseSolver::Cycle(below) => below,
            CoarseSolver::Coarsest(_) => panic!("no such level"),
        })
    }

    /// Noise on the level above, with zeros in the gaps of its blocks.
    pub(super) fn noise_above(&mut self, depth: usize, seed: u64) -> Values {
        match depth {
            0 => self.segments_of(&oracle::spinor(self.oracle.extents(), seed)),
            _ => self.plain[depth - 1].noise(seed),
        }
    }

    /// `M v` on the level above, at the twist `a`.
    pub(super) fn operator_above(&mut self, depth: usize, a: f64, v: &[Complex<f64>]) -> Values {
        if depth > 0 {
            return coarse_operator(&self.plain[depth - 1].forward, a, v);
        }
        let twisted = self.oracle.clone().with_site_operator(self.oracle.site().with_twist(a));
        self.on_lattice(&twisted.dirac(), v)
    }

    /// `γ5 v` or `Γ v` on the level above.
    pub(super) fn gamma_above(&mut self, depth: usize, v: &[Complex<f64>]) -> Values {
        if depth > 0 { gamma(v) } else { self.on_lattice(&self.oracle.site().gamma5(), v) }
    }

    fn on_lattice(&mut self, map: &Map, segments: &[Complex<f64>]) -> Values {
        let places = self.places();
        let spinors: Values = places.iter().map(|&place| segments[place]).collect();
        self.segments_of(&map.apply(&spinors))
    }

    fn segments_of(&mut self, spinors: &[Complex<f64>]) -> Values {
        let mut segments =
            vec![Complex::ZERO; 2 * self.first.prolongator.segments() as usize * SEGMENT];
        self.places().into_iter().zip(spinors).for_each(|(place, &value)| segments[place] = value);
        segments
    }

    /// For each number of a spinor, its place in the segments of both parities. Binary16 holds small
    /// integers to three digits, so the index travels in two of those.
    fn places(&mut self) -> Vec<usize> {
        const BASE: usize = 200;

        let lattice = self.lattice();
        let count = 12 * lattice.local_sites(Sites::All);
        let digits = |k: usize| Complex::new((k / BASE + 1) as f64, (k % BASE) as f64);
        let indices: Values = (0..count).map(digits).collect();
        let spinors = SpinorField::<f32>::import(&lattice, Sites::All, &indices).unwrap();
        let length = self.first.prolongator.segments() as usize * SEGMENT;
        let level = self.fine.level(&self.first);
        let of_parity = |parity: Parity| {
            written(&lattice, parity.into(), length, |segments| {
                let mut narrow = Field::zeros(level.space(&lattice).on(parity))?;
                level.narrow(spinors.view().on(parity)?, &mut narrow.view_mut())?;
                level.copy_to_segments(narrow.view(), segments)
            })
        };
        let mut places = vec![usize::MAX; count];
        for (place, value) in Parity::BOTH.map(of_parity).concat().into_iter().enumerate() {
            if value != Complex::ZERO {
                places[(value.re.round() as usize - 1) * BASE + value.im.round() as usize] = place;
            }
        }
        places
    }
}
