//! The tolerance on every time slice.

use std::ops::ControlFlow;

use twisted_clover::{
    Complex, Error, Normalisation, Sites, SolveOptions, SpinorField, StopCause, System,
};
use twisted_clover_oracle::Boundary;
use twisted_clover_testkit::{
    device::open_device,
    fields::{assert_same_bits, download, scaled, upload},
    setup::{Case, SMALL, Setup},
    systems::{on_one_parity, residual},
};

use crate::solver::{each_precision, solve};

/// Its solution falls by a factor of 8 from slice to slice.
const HEAVY: Case = Case { extents: [2, 2, 2, 48], mu: 4.0, ..SMALL };
const TOLERANCE: f64 = 1e-9;
const OFF: Option<f64> = Some(f64::INFINITY);
const BY_SLICE: SolveOptions = SolveOptions::new(1e-10).with_slice_tolerance(Some(TOLERANCE));

/// C(t) on unit links at every `step`th slice, from the closed sum over momenta in 120 digits.
#[test]
fn a_free_correlator_is_right_over_64_orders() {
    let moderate = [
        1.949206255352e+01,
        9.334889230608e-04,
        7.260962218252e-08,
        5.648077374957e-12,
        4.393464296898e-16,
        3.417539677082e-20,
        2.658398169452e-24,
        2.067885536926e-28,
        3.217088088020e-32,
    ];
    let steep = [
        4.618778842331e+00,
        2.721191483708e-08,
        1.702057137983e-16,
        1.307439048841e-24,
        1.116279656125e-32,
        9.967325476017e-41,
        9.060745953659e-49,
        8.297808983703e-57,
        1.524900492846e-64,
    ];
    for (step, mu, expected) in [(8, 0.6, moderate), (4, 5.0, steep)] {
        let extents = [2, 2, 2, 16 * step];
        let boundary = Boundary::Antiperiodic;
        let setup = Case { extents, roughness: 0.0, kappa: 0.125, mu, boundary, ..SMALL }.setup();
        // On unit links all twelve sources have the same norms.
        for options in [BY_SLICE, SolveOptions::default()] {
            let x = solve(&mut setup.dirac(), &setup.point_source(0), options).converged().x;
            for (k, expected) in expected.into_iter().enumerate() {
                let found = 12.0 * setup.slice_norms(&x)[k * step].powi(2);
                assert!((found / expected - 1.0).abs() < 1e-8, "{found:e} for {expected:e}");
            }
        }
    }
}

#[test]
fn every_slice_meets_it_in_each_precision() {
    let open = Case { open: Some(1.3), normalisation: Normalisation::Mass, ..HEAVY };
    for setup in [HEAVY.setup(), open.setup()] {
        let b = setup.point_source(3);
        for options in each_precision(1e-10) {
            let plain = solve(&mut setup.dirac(), &b, options.with_slice_tolerance(OFF));
            assert!(
                plain.report.slice_residual.is_none() && setup.slice_residual(&b, &plain.x) > 1e-3
            );

            let options = options.with_slice_tolerance(Some(TOLERANCE));
            let solved = solve(&mut setup.dirac(), &b, options).converged();
            let actual = setup.slice_residual(&b, &solved.x);
            assert!(actual <= TOLERANCE && setup.residual(&b, &solved.x) <= 1e-10, "{actual:e}");
            assert!((solved.report.slice_residual.unwrap() - actual).abs() < 1e-13);
            assert!(solved.progress.is_sorted_by_key(|step| step.iterations));
        }
    }
}

#[test]
fn a_source_takes_the_same_steps_in_a_batch() {
    let setup = HEAVY.setup();
    let point = setup.point_source(0);
    let sources = [
        scaled(0.0, &point),
        setup.point_source(9),
        setup.spinor(2),
        scaled(1e-200, &point),
        point,
    ];
    let together = solve(&mut setup.dirac(), &sources.concat(), BY_SLICE).converged();
    let solutions = together.x.chunks(setup.spinor_len());
    for ((b, x), report) in sources.iter().zip(solutions).zip(&together.report.sources) {
        let alone = solve(&mut setup.dirac(), b, BY_SLICE);
        assert_same_bits(x, &alone.x);
        assert_eq!(report.iterations, alone.report.iterations);
        assert!(setup.slice_residual(b, x) <= TOLERANCE);
    }
}

#[test]
fn a_source_that_fails_does_not_cost_the_others_their_tails() {
    let setup = HEAVY.setup();
    let point = setup.point_source(0);
    let b = [&point[..], &scaled(1e-320, &point)].concat();
    let solved = solve(&mut setup.dirac(), &b, BY_SLICE).stopped_by(StopCause::Stagnation);
    assert!(setup.slice_residual(&point, &solved.x[..point.len()]) <= TOLERANCE);
}

#[test]
fn a_doublet_is_judged_by_both_flavours_and_an_absolute_tolerance_stays_absolute() {
    let setup = HEAVY.setup().with_epsilon(1.0);
    let pair = [scaled(1e3, &setup.point_source(0)), scaled(0.0, &setup.point_source(0))].concat();
    let solved =
        solve(&mut setup.dirac(), &pair.repeat(2), BY_SLICE.with_absolute(true)).converged();
    let x = &solved.x[pair.len()..];
    // Each flavour alone has only a part of the norm.
    assert!(setup.slice_residual(&pair, x) <= 10.0 * TOLERANCE && solved.report.sources.len() == 2);
    assert!((solved.report.residual - 1e3 * setup.residual(&pair, x)).abs() < 1e-12);
}

/// Fails unless the oracle finds every slice of `A x = b` within the default tolerance.
#[track_caller]
fn assert_right_on_every_slice(
    setup: &Setup,
    system: System,
    shift: f64,
    b: &SpinorField<f64>,
    x: &[Complex<f64>],
) {
    let residual = residual(setup, system, shift, b.shape().sites, &download(b), x);
    let length = setup.spinor_len();
    let by_slice = |values: &[Complex<f64>]| {
        let flavours = values.chunks(length).map(|flavour| setup.slice_norms(flavour));
        flavours.reduce(|a, b| a.iter().zip(b).map(|(a, b)| a.hypot(b)).collect()).unwrap()
    };
    let (residual, solution) = (by_slice(&residual), by_slice(x));
    assert!(solution[24] < 1e-15 * solution[0], "{solution:?}");
    assert!(residual.iter().zip(solution).all(|(r, x)| *r <= 1e-8 * x), "{system:?} + {shift}");
}

#[test]
fn by_default_every_system_is_right_far_from_a_point_source() {
    for (setup, rho) in [(HEAVY.setup(), 0.2), (HEAVY.setup().with_epsilon(1.0), 0.0)] {
        let flavours = 1 + usize::from(setup.case.epsilon.is_some());
        let mut b = SpinorField::zeros(&setup.lattice, Sites::Even.batch(flavours)).unwrap();
        b.set_point_source(0, [0; 4], 1, 2).unwrap();
        let mut x = b.zeros_like().unwrap();
        let (dirac, options) = (&mut setup.dirac(), &SolveOptions::default());
        for (system, _) in on_one_parity(rho).filter(|&(_, sites)| sites == Sites::Even) {
            dirac.solve_system(system, &b, &mut x, options).unwrap();
            assert_right_on_every_slice(&setup, system, 0.0, &b, &download(&x));
        }
        let shifts = [0.5, 0.01];
        let mut x = SpinorField::zeros(&setup.lattice, Sites::Even.batch(2 * flavours)).unwrap();
        dirac.solve_shifted(rho, &shifts, &b, &mut x, options).unwrap();
        for (shift, x) in shifts.into_iter().zip(download(&x).chunks(flavours * setup.spinor_len()))
        {
            assert_right_on_every_slice(&setup, System::Normal { rho }, shift, &b, x);
        }
    }
}

#[test]
fn by_default_a_source_on_all_slices_takes_no_more_memory_or_iterations() {
    for (system, sites) in [(System::Dirac, Sites::All), (System::Normal { rho: 0.0 }, Sites::Odd)]
    {
        let [off, by_default] = [OFF, None].map(|slice_tolerance| {
            let setup = SMALL.setup().on_device(&open_device());
            let b = SpinorField::random(&setup.lattice, sites, 2).unwrap();
            let options = SolveOptions::default().with_slice_tolerance(slice_tolerance);
            let report =
                setup.dirac().solve_system(system, &b, &mut b.zeros_like().unwrap(), &options);
            (report.unwrap().sources, setup.lattice.device().memory_use().peak_bytes / b.bytes())
        });
        assert_eq!(by_default, off);
    }
}

#[test]
fn a_solution_that_meets_it_already_is_left_alone() {
    let setup = SMALL.setup();
    let [plain, by_slice] = [BY_SLICE.with_slice_tolerance(OFF), BY_SLICE]
        .map(|options| solve(&mut setup.dirac(), &setup.spinor(2), options));
    assert_same_bits(&by_slice.x, &plain.x);
    assert_eq!(by_slice.report.sources, plain.report.sources);
}

#[test]
fn what_f64_cannot_resolve_is_no_failure() {
    let underflowing = Case { mu: 1e20, ..HEAVY };
    for setup in [underflowing.setup(), Case { kappa: 0.0, ..HEAVY }.setup()] {
        solve(&mut setup.dirac(), &setup.point_source(0), BY_SLICE).converged();
    }
    let setup = HEAVY.setup();
    let cancelling = setup.oracle.dirac().apply(&setup.point_source(0));
    solve(&mut setup.dirac(), &cancelling, BY_SLICE).converged();
}

#[test]
fn the_iteration_limit_and_a_cancellation_hold_for_all_corrections() {
    let setup = HEAVY.setup();
    let b = upload(&setup.lattice, Sites::All, &setup.point_source(0));
    let mut x = b.zeros_like().unwrap();
    let mut dirac = setup.dirac();
    let uncorrected =
        dirac.solve(&b, &mut x, &BY_SLICE.with_slice_tolerance(OFF)).unwrap().iterations;

    let limited = dirac.solve(&b, &mut x, &BY_SLICE.with_max_iterations(uncorrected + 2));
    let error = limited.unwrap_err();
    assert!(error.to_string().contains("on one time slice"), "{error}");
    assert_matches!(&error, Error::NotConverged { cause: StopCause::IterationLimit, report, .. }
        if report.iterations == uncorrected + 2 && report.residual <= 1e-10);

    for last in [uncorrected, uncorrected + 1] {
        let stop = |is_due| if is_due { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let outcome =
            dirac.solve_with_progress(&b, &mut x, &BY_SLICE, |now| stop(now.iterations >= last));
        assert_matches!(outcome, Err(Error::NotConverged { cause: StopCause::Cancelled, .. }));
    }
}

#[test]
fn a_bad_tolerance_leaves_x_as_it_was() {
    let setup = SMALL.setup();
    let b = SpinorField::random(&setup.lattice, Sites::All, 2).unwrap();
    let mut x = b.try_clone().unwrap();
    for bad in [0.0, -1.0, f64::NAN, f64::NEG_INFINITY] {
        let outcome = setup.dirac().solve(&b, &mut x, &BY_SLICE.with_slice_tolerance(Some(bad)));
        assert_matches!(outcome, Err(Error::InvalidParameter { .. }));
    }
    assert_eq!(x.to_vec(), b.to_vec());
}
