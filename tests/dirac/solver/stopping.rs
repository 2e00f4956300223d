//! Solves that cannot reach their tolerance: they end early, say why, and keep their best.

use std::ops::ControlFlow;

use twisted_clover::{Complex, Error, Sites, SolveOptions, SpinorField, StopCause};
use twisted_clover_testkit::{
    fields::{assert_same_bits, scaled, upload},
    setup::{Case, SMALL, Setup},
};

use super::{each_precision, hard::FREE, solve, solve_checked, solve_fields, solve_from};
use crate::clovers::{EVEN_SITE, with_one_eigenvalue};

#[test]
fn the_iteration_limit_is_exact() {
    let setup = SMALL.setup();
    let b = setup.spinor(2);
    for options in each_precision(1e-10) {
        let needed = solve_checked(&setup, &b, options).report.iterations;
        solve_checked(&setup, &b, options.with_max_iterations(needed)).converged();
        let mut last = f64::INFINITY;
        for limit in [0, 1, 8, 9, needed - 3] {
            let solved = solve_checked(&setup, &b, options.with_max_iterations(limit));
            let report = solved.stopped_by(StopCause::IterationLimit).report;
            assert_eq!(report.iterations, limit);
            assert!(report.residual < last);
            last = report.residual;
        }
    }
}

#[test]
fn a_cancelled_solve_leaves_whole_solutions_and_their_residuals() {
    let setup = SMALL.setup();
    let sources = [2, 3].map(|seed| setup.spinor(seed));
    let b = upload(&setup.lattice, Sites::All, &sources.concat());
    let mut x = b.zeros_like().unwrap();
    let outcome = setup.dirac().solve_with_progress(&b, &mut x, &SolveOptions::default(), |now| {
        if now.residual < 1e-3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let Err(Error::NotConverged { cause: StopCause::Cancelled, report, .. }) = outcome else {
        panic!("{outcome:?}")
    };
    for (k, x) in x.to_vec().unwrap().chunks(setup.spinor_len()).enumerate() {
        let (reported, actual) = (report.sources[k].residual, setup.residual(&sources[k], x));
        assert!(
            (reported / actual - 1.0).abs() < 1e-9 && (1e-6..0.1).contains(&actual),
            "{report:?}"
        );
    }
}

#[test]
fn the_message_has_the_residual_and_the_cause() {
    let setup = SMALL.setup();
    let [b, mut x] = [2, 3].map(|seed| upload(&setup.lattice, Sites::All, &setup.spinor(seed)));
    let options = SolveOptions::default().with_max_iterations(5);
    let message = setup.dirac().solve(&b, &mut x, &options).unwrap_err().to_string();
    let residual = setup.residual(&setup.spinor(2), &x.to_vec().unwrap());
    for part in [&format!("{residual:.3e}"), "5 iterations", "limit"] {
        assert!(message.contains(part), "{message}");
    }
}

/// CG minimises `|T⁻¹ r|`, and where T is ill conditioned `|r|` can rise as that falls.
#[test]
fn the_solution_kept_has_the_smallest_true_residual() {
    let setup = with_one_eigenvalue(EVEN_SITE, 1e4);
    let b = setup.spinor(2);
    for options in each_precision(1e-10) {
        let [at_first, later] =
            [0, 2].map(|limit| solve_checked(&setup, &b, options.with_max_iterations(limit)));
        assert_same_bits(&later.x, &at_first.x);
        let steps = solve_checked(&setup, &b, options).converged().progress;
        assert!(steps[1].residual > steps[0].residual, "{steps:?}");
    }
}

#[test]
fn a_tolerance_below_rounding_ends_early_and_blames_no_precision() {
    let setup = SMALL.setup();
    let b = setup.spinor(2);
    for options in each_precision(1e-15) {
        let reachable = solve_checked(&setup, &b, options).converged().report.iterations;
        for tolerance in [1e-17, 1e-30, f64::MIN_POSITIVE] {
            let mut options = options;
            options.tolerance = tolerance;
            let report =
                solve_checked(&setup, &b, options).stopped_by(StopCause::Stagnation).report;
            assert!(report.residual < 1e-15 && report.iterations < 2 * reachable, "{report:?}");
            assert_eq!(report.inner_precision, options.inner_precision);
        }
    }
}

#[test]
fn a_singular_operator_ends_early_near_the_least_residual() {
    let setup = FREE.setup();
    let b = setup.spinor(2);
    for options in each_precision(1e-10) {
        let report = solve_checked(&setup, &b, options).stopped_by(StopCause::Stagnation).report;
        // The constant modes, which M cannot give, are about 1 / 16 of the source.
        assert!(report.residual < 0.15 && report.iterations < 1000, "{report:?}");
    }
}

/// Import refuses values that are not finite, but arithmetic can make them.
fn with_overflow(setup: &Setup, sources: usize, is_nan: bool) -> SpinorField<f64> {
    let shape = Sites::All.batch(sources);
    let mut values = setup.batch(sources as u64);
    values[5] = f64::MAX.into();
    let mut field = SpinorField::import(&setup.lattice, shape, &values).unwrap();
    field.scale(4.0).unwrap();
    if is_nan {
        let copy = field.convert::<f64>().unwrap();
        field.axpy(-0.75, &copy).unwrap();
    }
    field
}

#[test]
fn a_source_that_is_not_finite_stops_at_once_and_alone() {
    let setup = SMALL.setup();
    let mut dirac = setup.dirac();
    for options in each_precision(1e-10) {
        for is_nan in [false, true] {
            let b = with_overflow(&setup, 2, is_nan);
            let solved = solve_fields(&mut dirac, &b, with_overflow(&setup, 2, true), options);
            let solved = solved.stopped_by(StopCause::NotFinite);
            assert!(solved.report.residual.is_nan() && solved.report.sources[0].iterations == 0);

            let (bad, good) = solved.x.split_at(setup.spinor_len());
            assert!(bad.iter().all(|&value| value == Complex::ZERO));
            let alone = solve(&mut dirac, &b.to_vec().unwrap()[setup.spinor_len()..], options);
            assert_same_bits(good, &alone.converged().x);
        }
    }
}

#[test]
fn a_guess_that_is_not_finite_stops_at_once() {
    let setup = SMALL.setup();
    let b = upload(&setup.lattice, Sites::All, &setup.spinor(2));
    for options in each_precision(1e-10).map(|it| it.with_initial_guess(true)) {
        let solved = solve_fields(&mut setup.dirac(), &b, with_overflow(&setup, 1, true), options);
        assert_eq!(solved.stopped_by(StopCause::NotFinite).report.iterations, 0);
    }
}

#[test]
fn a_solution_too_large_for_f64_is_an_error() {
    let setup = Case { mu: 1e-3, ..FREE }.setup();
    let b = vec![Complex::new(1e306, 0.0); setup.spinor_len()];
    for options in each_precision(1e-10) {
        let solved = solve(&mut setup.dirac(), &b, options);
        assert!(solved.cause.is_some() && solved.report.iterations < 100, "{:?}", solved.report);
        assert!(solved.x.iter().all(|value| value.is_finite()));
    }
}

/// Among subnormal numbers the computed residual can round to zero.
#[test]
fn underflow_does_not_pass_for_convergence() {
    let setup = Case { extents: [2; 4], ..SMALL }.setup();
    let mut b = vec![Complex::ZERO; setup.spinor_len()];
    for size in [5e-324, 1e-320, 1e-316] {
        b[0] = size.into();
        for options in each_precision(1e-10) {
            let solved = solve(&mut setup.dirac(), &b, options).stopped_by(StopCause::Stagnation);
            let actual = setup.residual(&scaled(1e300, &b), &scaled(1e300, &solved.x));
            assert!(actual <= solved.report.residual, "{actual:e}: {:?}", solved.report);
        }
    }
}

#[test]
fn a_stopped_solve_can_be_taken_up_again() {
    let setup = SMALL.setup();
    let b = setup.spinor(2);
    let options = SolveOptions::default();
    let whole = solve_checked(&setup, &b, options).report.iterations;
    let first = solve_checked(&setup, &b, options.with_max_iterations(whole / 2));
    let second = solve_from(&setup, &b, &first.x, options).converged();
    assert!((second.progress[0].residual / first.report.residual - 1.0).abs() < 1e-6);
    assert!(second.report.iterations < 3 * whole / 4);
}
