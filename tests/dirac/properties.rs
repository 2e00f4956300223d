//! Random lattices, couplings and conventions, from a fixed seed.

use proptest::{
    array::uniform4,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use twisted_clover::{Fixed16, Normalisation};
use twisted_clover_oracle::{Basis, Boundary};
use twisted_clover_testkit::setup::{Action, Case};

use crate::solver::{PRECISIONS, solve_checked};

prop_compose! {
    fn cases()(
        extents in uniform4(select(&[2, 2, 4, 6][..])),
        (roughness, kappa, mu, csw) in (0.0..0.4, 0.05..0.14, -0.5..0.5, -1.0..1.8),
        boundary in prop_oneof![
            Just(Boundary::Periodic),
            Just(Boundary::Antiperiodic),
            uniform4(-2.0..2.0).prop_map(Boundary::Theta),
        ],
        basis in select(Basis::ALL.to_vec()),
        normalisation in select(
            vec![Normalisation::Kappa, Normalisation::KappaWithScaledMu, Normalisation::Mass],
        ),
    ) -> Case {
        Case { extents, roughness, kappa, mu, epsilon: None, csw, boundary, open: None, basis, normalisation }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    })]

    #[test]
    fn operators_match_the_oracle(
        case in cases(),
        action in select(Action::all()),
        sources in 1..4_u64,
    ) {
        let setup = case.setup();
        setup.check(&mut setup.dirac::<f64>(), &[action], sources);
        setup.check(&mut setup.dirac::<f32>(), &[action], sources);
        setup.check(&mut setup.dirac::<Fixed16>(), &[action], sources);
    }

    #[test]
    fn reports_are_true(
        case in cases(),
        precision in select(PRECISIONS.to_vec()),
        digits in 0.0..18.0_f64,
        limit in 0..150_u64,
    ) {
        let setup = case.setup();
        let options = twisted_clover::SolveOptions::new(0.1_f64.powf(digits))
            .with_inner_precision(precision)
            .with_max_iterations(limit);
        let solved = solve_checked(&setup, &setup.spinor(2), options);
        prop_assert!(solved.report.iterations <= limit);
    }
}
