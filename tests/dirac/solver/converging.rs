//! Solves that reach their tolerance.

use twisted_clover::{Complex, Normalisation, SolveOptions};
use twisted_clover_oracle::{self as oracle, Basis, Parity};
use twisted_clover_testkit::{
    fields::{assert_same_bits, scaled},
    setup::{Action, Case, SMALL},
};

use super::{each_precision, solve, solve_checked, solve_from};
use crate::{
    clovers::{with_general_clover, with_indefinite_clover},
    links::widened,
    reference::QUDA,
};

#[test]
fn every_kind_of_operator_in_every_inner_precision() {
    let cases = [
        SMALL,
        Case { mu: -SMALL.mu, basis: Basis::Ukqcd, ..SMALL },
        Case { mu: 0.0, ..SMALL },
        Case { csw: 0.0, ..SMALL },
        Case { mu: 0.0, csw: 0.0, ..SMALL },
        Case { kappa: 0.0, ..SMALL },
        Case { extents: [2; 4], ..SMALL },
        Case { normalisation: Normalisation::Mass, basis: Basis::Tmlqcd, ..SMALL },
        Case { normalisation: Normalisation::KappaWithScaledMu, ..SMALL },
        Case { roughness: 0.6, csw: 6.0, mu: 4.0, ..SMALL },
    ];
    let others = [
        with_general_clover(SMALL),
        with_indefinite_clover(Case { kappa: 0.1, ..SMALL }),
        SMALL.with_links(widened(&SMALL.links())),
        SMALL.with_links(scaled(0.9, &SMALL.links())),
    ];
    for setup in cases.map(Case::setup).into_iter().chain(others) {
        for options in each_precision(1e-12) {
            let report = solve_checked(&setup, &setup.spinor(2), options).converged().report;
            assert_eq!(report.inner_precision, options.inner_precision, "{:?}", setup.case);
        }
    }
}

#[test]
fn tolerances_from_huge_to_near_rounding() {
    let setup = SMALL.setup();
    for tolerances in [1e300, 0.5, 1e-5, 1e-15].map(each_precision) {
        for options in tolerances {
            solve_checked(&setup, &setup.spinor(2), options).converged();
        }
    }
}

#[test]
fn a_zero_source_gives_zero_whatever_the_guess() {
    let setup = SMALL.setup();
    let zero = vec![Complex::ZERO; setup.spinor_len()];
    for options in each_precision(1e-10) {
        let solved = solve_from(&setup, &zero, &setup.spinor(3), options).converged();
        assert_eq!((solved.report.iterations, solved.report.residual), (0, 0.0));
        assert_same_bits(&solved.x, &zero);
    }
}

#[test]
fn the_size_of_a_source_does_not_matter() {
    let setup = SMALL.setup();
    let mut dirac = setup.dirac();
    let b = setup.spinor(2);
    for options in each_precision(1e-10) {
        let iterations = solve(&mut dirac, &b, options).report.iterations;
        for size in [1e-305, 1e-200, 1e-30, 1e30, 1e200, 1e305] {
            let solved = solve(&mut dirac, &scaled(size, &b), options).converged();
            assert!(setup.residual(&b, &scaled(size.recip(), &solved.x)) < 1.001e-10);
            assert!(solved.report.iterations.abs_diff(iterations) <= 2, "{size:e}");
        }
    }
}

#[test]
fn sources_on_one_parity_or_one_site() {
    let setup = SMALL.setup();
    let [even, odd] = [Parity::Even, Parity::Odd]
        .map(|parity| oracle::on_parity(SMALL.extents, &setup.spinor(2), parity));
    let mut point = vec![Complex::ZERO; setup.spinor_len()];
    point[17] = Complex::I;
    // Its solution is on the odd sites, so the Schur system has only rounding for a source.
    let of_odd_solution = setup.expected(Action::DIRAC, &odd);
    for b in [even, odd, point, of_odd_solution] {
        for options in each_precision(1e-10) {
            solve_checked(&setup, &b, options).converged();
        }
    }
}

#[test]
fn a_guess_is_used_and_a_wild_one_does_no_harm() {
    let setup = SMALL.setup();
    let b = setup.spinor(2);
    for options in each_precision(1e-10) {
        let cold = solve(&mut setup.dirac(), &b, options);
        let again = solve_from(&setup, &b, &cold.x, options).converged();
        assert_eq!(again.report.iterations, 0);
        assert_same_bits(&again.x, &cold.x);

        let near = solve_from(&setup, &b, &scaled(1.0 + 1e-7, &cold.x), options).converged();
        assert!(2 * near.report.iterations < cold.report.iterations);
        for size in [1e3, 1e30] {
            let wild = solve_from(&setup, &b, &scaled(size, &setup.spinor(3)), options).converged();
            assert!(setup.residual(&b, &wild.x) < 1.001e-10);
        }
    }
}

#[test]
fn a_source_takes_the_same_steps_alone_and_in_a_batch() {
    for setup in [SMALL.setup(), with_general_clover(SMALL)] {
        let mut dirac = setup.dirac();
        // They need different numbers of iterations, and pause at different times.
        let smooth = solve(&mut dirac, &setup.spinor(4), SolveOptions::new(1e-3)).x;
        let sources =
            [setup.spinor(2), scaled(0.0, &smooth), scaled(1e30, &smooth), setup.spinor(3)];
        for options in each_precision(1e-10) {
            let batch = solve(&mut dirac, &sources.concat(), options).converged();
            for (k, (b, x)) in sources.iter().zip(batch.x.chunks(setup.spinor_len())).enumerate() {
                let (alone, within) = (solve(&mut dirac, b, options), batch.report.sources[k]);
                assert_same_bits(x, &alone.x);
                assert_eq!(
                    (within.source, within.iterations, within.residual),
                    (k, alone.report.iterations, alone.report.residual)
                );
                assert!(within.iterations <= batch.report.iterations);
                assert!(within.residual <= batch.report.residual);
            }
        }
    }
}

#[test]
fn progress_follows_each_source_to_its_end() {
    let setup = SMALL.setup();
    let solved = solve(&mut setup.dirac(), &setup.batch(2), SolveOptions::default()).converged();
    assert!(!solved.report.elapsed.is_zero());
    for last in &solved.report.sources {
        let steps: Vec<_> = solved.progress.iter().filter(|it| it.source == last.source).collect();
        assert!((5..20).contains(&steps.len()), "{steps:?}");
        assert!(steps.is_sorted_by(|a, b| a.iterations < b.iterations && a.residual > b.residual));
        assert_eq!((steps[0].iterations, steps[steps.len() - 1]), (0, last));
    }
}

#[test]
fn a_large_clover_coefficient_takes_no_more_iterations_than_plain_cg() {
    for csw in [1.6, 1.99] {
        let setup = Case { csw, kappa: 0.134, mu: 0.003, extents: [4; 4], ..QUDA }.setup();
        let plain = super::hard::plain_cg(&setup, &setup.spinor(2), 1e-10).unwrap();
        for options in each_precision(1e-10) {
            let report = solve_checked(&setup, &setup.spinor(2), options).converged().report;
            assert!(report.iterations <= plain + plain / 10, "{report:?} against {plain}");
        }
    }
}
