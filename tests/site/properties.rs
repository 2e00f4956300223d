//! Identities that hold whatever the dense reference says, on random lattices and parameters.

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use twisted_clover::{Basis, Lattice, Shape, Sites};
use twisted_clover_oracle::{self as dense, Complex64, Extents, GaugeTransformation};
use twisted_clover_testkit::device::device;

use crate::{
    problem::{COUPLINGS, Case, Kind, Problem, Term, exported},
    support::{BASES, SITES, Tested, assert_close, axpy, lattice_in, random_batch},
};

#[derive(Clone, Copy, Debug)]
struct Sample {
    extents: Extents,
    basis: Basis,
    term: Term,
    shape: Shape,
    case: Case,
    seed: u64,
}

impl Sample {
    fn lattice(&self) -> Lattice {
        lattice_in(&device(), self.extents, self.basis)
    }

    fn problem(&self) -> Problem {
        Problem::new(&self.lattice(), self.term, self.seed)
    }

    fn spinors(&self) -> [Vec<Complex64>; 2] {
        [10, 20].map(|offset| random_batch(self.extents, self.shape, self.seed + offset))
    }
}

prop_compose! {
    fn samples()(
        halves in [1..=3_usize, 1..=3_usize, 1..=3_usize, 1..=3_usize],
        basis in select(&BASES[..]),
        term in select(&Term::ALL[..]),
        (sites, sources) in (select(&SITES[..]), 1..=3_usize),
        (kind, mu, adjoint) in (select(&Kind::ALL[..]), -3.0..3.0, any::<bool>()),
        seed in 0..1_u64 << 62,
    ) -> Sample {
        let extents = halves.map(|half| 2 * half);
        let shape = sites.batch(sources);
        Sample { extents, basis, term, shape, case: Case { kind, mu, adjoint }, seed }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        max_shrink_iters: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn each_inverse_undoes_the_twist(sample in samples()) {
        let [psi, _] = sample.spinors();
        let Sample { shape, case, .. } = &sample;
        for clover in sample.problem().clovers() {
            let twisted = clover.apply(Case { kind: Kind::Twist, ..*case }, *shape, &psi).unwrap();
            for kind in Kind::INVERSES {
                let back = clover.apply(Case { kind, ..*case }, *shape, &twisted).unwrap();
                assert_close(&back, &psi, clover.tolerance(), (clover.name(), kind));
            }
        }
    }

    #[test]
    fn the_adjoint_moves_across_an_inner_product(sample in samples()) {
        let [psi, chi] = sample.spinors();
        for clover in sample.problem().clovers() {
            let right = clover.apply(sample.case, sample.shape, &psi).unwrap();
            let left = clover.apply(sample.case.adjoint(), sample.shape, &chi).unwrap();
            let gap = dense::inner_product(&chi, &right) - dense::inner_product(&left, &psi);
            let size = dense::norm(&chi) * dense::norm(&right);
            prop_assert!(gap.norm() < clover.tolerance() * size, "{}: {}", clover.name(), gap);
        }
    }

    #[test]
    fn operators_are_linear(sample in samples(), re in -2.0..2.0, im in -2.0..2.0) {
        let [psi, chi] = sample.spinors();
        let alpha = Complex64::new(re, im);
        for clover in sample.problem().clovers() {
            let apply = |input: &[_]| clover.apply(sample.case, sample.shape, input).unwrap();
            let apart = axpy(alpha, &apply(&psi), &apply(&chi));
            assert_close(&apply(&axpy(alpha, &psi, &chi)), &apart, clover.tolerance(), clover.name());
        }
    }

    #[test]
    fn operators_are_gauge_covariant(sample in samples()) {
        let Sample { extents, case, seed, .. } = sample;
        let whole = Shape::from(Sites::All);
        let links = dense::gauge(extents, seed, 0.35);
        let psi = dense::spinor(extents, seed + 1);
        let rotation = GaugeTransformation::random(extents, seed + 2);
        let [plain, rotated] = [&links, &rotation.links(&links)]
            .map(|links| Problem::from_links(&sample.lattice(), links, COUPLINGS.csw).clovers());
        for (plain, rotated) in plain.iter().zip(rotated) {
            let before = rotated.apply(case, whole, &rotation.spinor(&psi)).unwrap();
            let after = rotation.spinor(&plain.apply(case, whole, &psi).unwrap());
            assert_close(&before, &after, plain.tolerance(), plain.name());
        }
    }

    #[test]
    fn clover_terms_come_out_as_they_went_in(sample in samples()) {
        fn check<P: Tested>(problem: &Problem, packed: &[Complex64]) {
            assert_close(&exported(&problem.clover::<P>()), packed, P::TOLERANCE, P::NAME);
        }
        // The dense C of the UKQCD basis has no blocks to pack.
        let basis = if sample.basis == Basis::Ukqcd { Basis::DeGrandRossi } else { sample.basis };
        let problem = Sample { basis, ..sample }.problem();
        let packed = problem.packed();
        each_precision!(check(&problem, &packed));
    }

    #[test]
    fn spinors_come_out_as_they_went_in(sample in samples()) {
        use crate::storage::round_trip;
        let [psi, _] = sample.spinors();
        for (name, tolerance, back) in
            each_precision!(round_trip(&sample.lattice(), sample.shape, &psi))
        {
            assert_close(&back, &psi, tolerance, name);
        }
    }
}
