//! The systems of one parity, and the doublet's.

use twisted_clover::{
    Dirac, Error, InnerPrecision, Normalisation, Operator, Sites, SolveOptions, SpinorField,
    StopCause, System,
};
use twisted_clover_oracle::{
    Basis, inner_product, norm,
    reference::{psi, tmlqcd_hmc},
};
use twisted_clover_testkit::{
    fields::{assert_same_bits, download, scaled, upload},
    setup::{Action, Case, SMALL, Setup},
    systems::{check_report, on_one_parity},
};

use super::{each_precision, hard::ILL_CONDITIONED};
use crate::{clovers::with_general_clover, reference::TMLQCD};

pub(super) const TINY: Case = Case { extents: [2, 2, 2, 6], ..SMALL };
pub(super) const DOUBLET: Case = Case { epsilon: Some(0.29), ..TINY };
const RHO: f64 = 0.43;

fn noise_like(b: &SpinorField<f64>) -> SpinorField<f64> {
    SpinorField::random(b.lattice(), b.shape(), 99).unwrap()
}

/// Solves into noise, and gives the iterations.
#[track_caller]
fn check(setup: &Setup, system: System, sites: Sites, spinors: u64, options: SolveOptions) -> u64 {
    let b = upload(&setup.lattice, sites, &setup.batch(spinors));
    let mut x = noise_like(&b);
    let report = setup.dirac().solve_system(system, &b, &mut x, &options).unwrap();
    check_report(setup, system, 0.0, &b, &x, &report.sources, &options);
    assert_eq!(report.inner_precision, options.inner_precision);
    report.iterations
}

#[test]
fn every_system_on_either_parity_in_each_precision() {
    let setup = TINY.setup();
    for options in each_precision(1e-11) {
        for (system, sites) in on_one_parity(RHO) {
            check(&setup, system, sites, 2, options);
        }
    }
}

#[test]
fn every_system_of_a_doublet() {
    for epsilon in [0.29, 0.11, TINY.mu] {
        let setup = TINY.setup().with_epsilon(epsilon);
        for options in each_precision(1e-11) {
            for (system, sites) in on_one_parity(0.0).chain([(System::Dirac, Sites::All)]) {
                check(&setup, system, sites, 4, options);
            }
        }
    }
}

#[test]
fn other_conventions_and_an_imported_clover_term() {
    let conventions =
        [(Basis::Ukqcd, Normalisation::Mass), (Basis::Tmlqcd, Normalisation::KappaWithScaledMu)];
    let setups =
        conventions.map(|(basis, normalisation)| Case { basis, normalisation, ..TINY }.setup());
    for setup in setups.into_iter().chain([with_general_clover(TINY)]) {
        for (system, sites) in on_one_parity(-0.1) {
            check(&setup, system, sites, 1, SolveOptions::default());
        }
        let doublet = setup.with_epsilon(0.07);
        for (system, sites) in on_one_parity(0.0) {
            check(&doublet, system, sites, 2, SolveOptions::default());
        }
    }
}

#[test]
fn an_absolute_tolerance_does_not_depend_on_the_source() {
    let setup = TINY.setup();
    let options = SolveOptions::new(1e-6).with_absolute(true);
    for (system, sites) in on_one_parity(RHO).chain([(System::Dirac, Sites::All)]) {
        let iterations = [1e-9, 1e-3, 1e3].map(|size| {
            let b = upload(&setup.lattice, sites, &scaled(size, &setup.spinor(2)));
            let mut x = noise_like(&b);
            let report = setup.dirac().solve_system(system, &b, &mut x, &options).unwrap();
            check_report(&setup, system, 0.0, &b, &x, &report.sources, &options);
            report.iterations
        });
        assert!(iterations[0] == 0 && 2 * iterations[1] < iterations[2], "{iterations:?}");
    }
}

#[test]
fn a_solve_goes_on_from_its_best_solution() {
    for (case, rho) in [(TINY, RHO), (DOUBLET, 0.0)] {
        let setup = case.setup();
        let dirac = &mut setup.dirac();
        for (system, sites) in on_one_parity(rho) {
            let b = upload(&setup.lattice, sites, &setup.batch(2));
            let mut x = noise_like(&b);
            let options = SolveOptions::default();
            let outcome = dirac.solve_system(system, &b, &mut x, &options.with_max_iterations(6));
            let Err(Error::NotConverged { cause: StopCause::IterationLimit, report, .. }) = outcome
            else {
                panic!("{outcome:?}")
            };
            check_report(
                &setup,
                system,
                0.0,
                &b,
                &x,
                &report.sources,
                &options.with_tolerance(0.5),
            );

            let options = options.with_initial_guess(true);
            dirac.solve_system(system, &b, &mut x, &options).unwrap();
            let solution = download(&x);
            assert_eq!(dirac.solve_system(system, &b, &mut x, &options).unwrap().iterations, 0);
            assert_same_bits(&download(&x), &solution);
        }
    }
}

#[test]
fn a_source_takes_the_same_steps_in_a_batch() {
    for (case, spinors) in [(TINY, 1), (DOUBLET, 2)] {
        let setup = case.setup();
        let length = spinors * setup.spinor_len();
        let mut batch = setup.batch(3 * spinors as u64);
        // It ends sooner than the others.
        batch[length + 12..2 * length].fill(0.0.into());
        batch[2 * length..].fill(0.0.into());
        let solve = |dirac: &mut Dirac<f64>, (system, sites), values: &[_]| {
            let b = upload(&setup.lattice, sites, values);
            let mut x = noise_like(&b);
            dirac.solve_system(system, &b, &mut x, &SolveOptions::default()).unwrap();
            download(&x)
        };
        let dirac = &mut setup.dirac();
        for system in on_one_parity(0.0).chain([(System::Dirac, Sites::All)]) {
            let alone: Vec<_> =
                batch.chunks(length).flat_map(|b| solve(dirac, system, b)).collect();
            assert_same_bits(&solve(dirac, system, &batch), &alone);
        }
    }
}

#[test]
fn low_precision_costs_little_on_an_ill_conditioned_normal_system() {
    let setup = Case { extents: [4; 4], ..ILL_CONDITIONED }.setup();
    let system = System::Normal { rho: 0.0 };
    let [exact, single, rounded] =
        each_precision(1e-10).map(|it| check(&setup, system, Sites::Odd, 1, it));
    assert!(exact > 150 && 10 * single.max(rounded) < 13 * exact, "{exact}, {single}, {rounded}");
}

#[test]
fn a_tolerance_under_the_rounding_stagnates_at_it() {
    for case in [TINY, DOUBLET] {
        let setup = case.setup();
        for (system, sites) in on_one_parity(0.0) {
            let b = upload(&setup.lattice, sites, &setup.batch(2));
            let outcome = setup.dirac().solve_system(
                system,
                &b,
                &mut noise_like(&b),
                &SolveOptions::new(1e-20),
            );
            assert_matches!(
                &outcome,
                Err(Error::NotConverged { cause: StopCause::Stagnation, report, .. })
                    if report.residual < 1e-14 && report.iterations < 500
            );
        }
    }
}

#[test]
fn a_rho_beyond_f32_is_solved_in_f64() {
    let setup = TINY.setup();
    let b = upload(&setup.lattice, Sites::Odd, &setup.spinor(2));
    for (system, _) in on_one_parity(1e50) {
        let report =
            setup.dirac().solve_system(system, &b, &mut noise_like(&b), &SolveOptions::default());
        assert_eq!(report.unwrap().inner_precision, InnerPrecision::F64);
    }
}

/// Its CLOVERDET is `φ† (S† S)⁻¹ φ` at the opposite mu and rho.
#[test]
fn tmlqcds_determinant_action() {
    let setup = Case { mu: -TMLQCD.mu, ..TMLQCD }.setup();
    let phi = upload(&setup.lattice, Sites::Odd, &psi());
    for options in each_precision(1e-13) {
        let mut x = noise_like(&phi);
        let system = System::Normal { rho: -tmlqcd_hmc::RHO };
        setup.dirac().solve_system(system, &phi, &mut x, &options).unwrap();
        let action = inner_product(&download(&phi), &download(&x));
        assert!((action / tmlqcd_hmc::DETERMINANT_ACTION - 1.0).norm() < 1e-12, "{action}");
    }
}

#[test]
fn a_schur_solve_undoes_the_operator() {
    let setup = SMALL.setup();
    let dirac = &mut setup.dirac();
    let expected = upload::<f64>(&setup.lattice, Sites::Odd, &setup.spinor(2));
    let image =
        Action::new(Operator::Schur { rho: RHO }, Sites::Odd).on(dirac, &download(&expected));
    let b = upload(&setup.lattice, Sites::Odd, &image);
    let mut x = noise_like(&b);
    dirac.solve_system(System::Schur { rho: RHO }, &b, &mut x, &SolveOptions::new(1e-13)).unwrap();
    x.axpy(-1.0, &expected).unwrap();
    assert!(norm(&download(&x)) < 1e-12 * norm(&image));
}

#[test]
fn bad_input_leaves_x_untouched() {
    let refusal = |case: Case,
                   system,
                   b_shape: twisted_clover::Shape,
                   x_shape: twisted_clover::Shape| {
        let setup = case.setup();
        let b = SpinorField::random(&setup.lattice, b_shape, 2).unwrap();
        let mut x = SpinorField::random(&setup.lattice, x_shape, 3).unwrap();
        let before = download(&x);
        let error =
            setup.dirac().solve_system(system, &b, &mut x, &SolveOptions::default()).unwrap_err();
        assert_same_bits(&download(&x), &before);
        error
    };
    let [odd, even, all] = [Sites::Odd, Sites::Even, Sites::All].map(|sites| sites.batch(2));
    let three = Sites::Odd.batch(3);
    for (system, _) in on_one_parity(0.0) {
        assert_matches!(refusal(TINY, system, all, all), Error::NeedsOneParity);
        assert_matches!(refusal(TINY, system, odd, even), Error::SitesMismatch { .. });
        assert_matches!(refusal(TINY, system, odd, three), Error::SourcesMismatch { .. });
        assert_matches!(refusal(DOUBLET, system, three, three), Error::InvalidParameter { .. });
    }
    for (case, rho) in [(TINY, f64::NAN), (DOUBLET, RHO)] {
        for (system, _) in on_one_parity(rho) {
            assert_matches!(
                refusal(case, system, odd, odd),
                Error::InvalidParameter { name: "rho", .. }
            );
        }
    }
    assert_matches!(refusal(TINY, System::Dirac, odd, odd), Error::SitesMismatch { .. });
    let three = Sites::All.batch(3);
    assert_matches!(refusal(DOUBLET, System::Dirac, three, three), Error::InvalidParameter { .. });
}
