//! The ends of the spectrum, and the rational approximation between them.

use std::ops::ControlFlow;

use nalgebra::DMatrix;
use twisted_clover::{
    Complex, Error, InnerPrecision, Normalisation, Operator, Parity, Sites, SolveOptions,
    SpinorField, StopCause, Zolotarev,
};
use twisted_clover_oracle::{Boundary, reference::tmlqcd_hmc};
use twisted_clover_testkit::setup::{Case, SMALL, Setup};

use crate::{reference::TMLQCD, solver::each_precision};

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() <= tolerance, "{found} is not {expected}");
}

#[test]
fn tmlqcds_eigenvalues_of_the_doublet() {
    let dirac = &mut Case { epsilon: Some(tmlqcd_hmc::EPSILON), ..TMLQCD }.setup().dirac();
    let [lowest, highest] = tmlqcd_hmc::DOUBLET_SPECTRUM;
    for options in each_precision(1e-2) {
        let ends = dirac.spectrum(Parity::Odd, 0.0, &options).unwrap();
        assert_eq!(ends.inner_precision, options.inner_precision);
        assert_near(ends.lowest, lowest, 1e-2);
        assert_near(ends.highest, highest, 1e-2);
    }
    let ends = dirac.spectrum(Parity::Odd, 0.0, &SolveOptions::new(1e-12)).unwrap();
    assert_eq!(ends.inner_precision, InnerPrecision::F64);
    assert_near(ends.lowest, lowest, 1e-12);
    assert_near(ends.highest, highest, 1e-12);
}

/// On constant fields H is 8, so that S is `1 + i (a + r) γ5 - 1 / (1 + i a γ5)` at kappa = 1/8.
#[test]
fn free_quarks_have_their_lowest_eigenvalue_at_rest() {
    let free = Case {
        extents: [2, 2, 2, 4],
        roughness: 0.0,
        kappa: 0.125,
        boundary: Boundary::Periodic,
        ..SMALL
    };
    for (normalisation, factor) in [(Normalisation::Kappa, 1.0), (Normalisation::Mass, 4.0)] {
        for (mu, rho, parity) in [(0.1, 0.3, Parity::Even), (1e-4, 0.0, Parity::Odd)] {
            let dirac = &mut Case { mu, normalisation, ..free }.setup().dirac();
            let ends = dirac.spectrum(parity, rho, &SolveOptions::new(1e-4)).unwrap();
            let at_rest = Complex::new(1.0, (mu + rho) / 4.0) - Complex::new(1.0, mu / 4.0).inv();
            assert_near(ends.lowest, (factor * at_rest).norm_sqr(), 1e-4);
        }
    }
    let singular = Case { mu: 0.0, ..free }.setup().dirac().spectrum(
        Parity::Odd,
        0.0,
        &SolveOptions::new(1e-2),
    );
    assert_matches!(&singular, Ok(ends) if ends.lowest < 1e-13);
    let [_, highest] = dense_ends(&Case { mu: 0.0, ..free }.setup(), Parity::Odd);
    assert_near(singular.unwrap().highest, highest, 1e-2);
}

/// The ends of the spectrum of the whole matrix, whose columns the library gives in `f64`.
fn dense_ends(setup: &Setup, parity: Parity) -> [f64; 2] {
    let size = 12 * setup.lattice.local_sites(parity);
    let unit = DMatrix::<Complex<f64>>::identity(size, size);
    let shape = Sites::from(parity).batch(size);
    let unit = SpinorField::<f64>::import(&setup.lattice, shape, unit.as_slice()).unwrap();
    let mut columns = unit.zeros_like().unwrap();
    setup.dirac().apply(Operator::Schur { rho: 0.0 }, &unit, &mut columns).unwrap();
    let values = DMatrix::from_vec(size, size, columns.to_vec().unwrap()).singular_values();
    [values.min(), values.max()].map(|value| value * value)
}

/// A small field has few modes, so the noise often has little of the lowest.
#[test]
fn the_error_bounds_the_distance_from_the_dense_eigenvalues() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let case = Case {
            extents: [2; 4],
            roughness: 0.2 + 0.6 * random.f64(),
            kappa: 0.11 + 0.05 * random.f64(),
            mu: 0.05 * random.f64(),
            ..SMALL
        };
        let (setup, parity) = (case.setup(), Parity::BOTH[random.usize(0..2)]);
        let tolerance = [0.1, 0.01, 1e-4][random.usize(0..3)];
        let ends = setup.dirac().spectrum(parity, 0.0, &SolveOptions::new(tolerance)).unwrap();
        assert!(ends.error <= tolerance);
        for (found, expected) in
            [ends.lowest, ends.highest].into_iter().zip(dense_ends(&setup, parity))
        {
            assert_near(found, expected, ends.error + 1e-12);
        }
    }
}

#[test]
fn a_narrow_spectrum_keeps_its_bound_and_rounding_ends_the_search() {
    for mu in [0.5, 300.0, 3000.0] {
        let setup = Case { extents: [2, 2, 2, 4], kappa: 0.1, mu, ..SMALL }.setup();
        let [lowest, highest] = dense_ends(&setup, Parity::Odd);
        let ends = setup.dirac().spectrum(Parity::Odd, 0.0, &SolveOptions::new(1e-2)).unwrap();
        assert_near(ends.lowest, lowest, ends.error);
        assert_near(ends.highest, highest, ends.error);

        let iterations = match setup.dirac().spectrum(Parity::Odd, 0.0, &SolveOptions::new(1e-16)) {
            Ok(ends) => ends.iterations,
            Err(Error::NotConverged { cause: StopCause::Stagnation, report, .. }) => {
                report.iterations
            }
            Err(error) => panic!("{error}"),
        };
        assert!(iterations < 2000, "{iterations}");
    }
}

#[test]
fn mass_normalisation_scales_both_ends() {
    let [by_kappa, by_mass] = [Normalisation::Kappa, Normalisation::Mass].map(|normalisation| {
        let dirac = &mut Case { normalisation, ..SMALL }.setup().dirac();
        dirac.spectrum(Parity::Odd, 0.0, &SolveOptions::new(1e-2)).unwrap()
    });
    let factor = (2.0 * SMALL.kappa).powi(-2);
    assert_near(by_mass.lowest, factor * by_kappa.lowest, 2e-2);
    assert_near(by_mass.highest, factor * by_kappa.highest, 2e-2);
}

#[test]
fn it_stops_at_its_limit_and_when_it_is_told_to() {
    let dirac = &mut SMALL.setup().dirac();
    let options = SolveOptions::new(1e-9).with_inner_precision(InnerPrecision::F64);
    assert_matches!(
        &dirac.spectrum(Parity::Odd, 0.0, &options.with_max_iterations(13)),
        Err(Error::NotConverged { cause: StopCause::IterationLimit, report, .. }) if report.iterations == 13
    );
    assert_matches!(
        dirac.spectrum_with_progress(Parity::Odd, 0.0, &options, |_| ControlFlow::Break(())),
        Err(Error::NotConverged { cause: StopCause::Cancelled, .. })
    );
    assert_matches!(
        dirac.spectrum(Parity::Odd, f64::NAN, &options),
        Err(Error::InvalidParameter { .. })
    );
}

#[test]
fn tmlqcds_rational_approximation() {
    let fit = Zolotarev::new(3, 0.01..=4.5).unwrap();
    let shifts = [1.671429887833594, 0.1089017790008744, 0.004600815176024664];
    let residues = [6.442616444915196, 1.480549385550524, 0.5129165388020009];
    for k in 0..3 {
        assert_near(fit.rational.shifts()[k], shifts[k], 1e-13);
        assert_near(fit.rational.residues()[k], residues[k], 1e-13);
    }
    assert_near(fit.normalisation, 0.1904738755550468, 1e-13);
}

/// By Chebyshev's theorem that makes it the best of its degree.
#[test]
fn the_error_alternates_between_its_bounds() {
    for (degree, low, high) in [(1, 0.5, 0.6), (4, 1e-3, 7.0), (10, 3.76e-5, 4.7), (20, 1e-14, 1e3)]
    {
        let fit = Zolotarev::new(degree, low..=high).unwrap();
        let at = |step: i32| f64::powf(high / low, f64::from(step) / 2e4) * low;
        let errors =
            (0..=20_000).map(at).map(|x| fit.normalisation * fit.rational.at(x) * x.sqrt() - 1.0);
        let errors: Vec<_> = errors.map(|error| error / fit.error).collect();
        assert!(errors.iter().all(|error| error.abs() < 1.0 + 1e-7));
        let mut extremes: Vec<_> =
            errors.iter().filter(|it| it.abs() > 0.999).map(|it| it.signum()).collect();
        extremes.dedup();
        assert_eq!(extremes.len(), 2 * degree + 2);
    }
    assert!(Zolotarev::new(Zolotarev::MAX_DEGREE, 1e-14..=1.0).unwrap().error < 1e-13);
}

#[test]
fn any_run_of_factors_has_its_partial_fractions_and_its_heatbath() {
    let whole = Zolotarev::new(6, 1e-4..=4.0).unwrap().rational;
    let [upper, lower] = [0..2, 2..6].map(|run| whole.factors(run).unwrap());
    for q in [-1.3_f64, 0.02, 0.4] {
        let x = q * q;
        assert_near(upper.at(x) * lower.at(x), whole.at(x), 1e-14);
        for part in [&whole, &upper, &lower] {
            let fractions =
                part.residues().into_iter().zip(part.shifts()).map(|(r, s)| r / (x + s));
            assert_near(1.0 + fractions.sum::<f64>(), part.at(x), 1e-13);
            let terms = part.heatbath_residues().into_iter().zip(part.zeros());
            let phi: Complex<f64> =
                terms.map(|(t, z)| t * Complex::new(z.sqrt(), q) / (x + z)).sum();
            assert_near((1.0 + phi).norm_sqr() * part.at(x), 1.0, 1e-12);
        }
    }
    assert!(whole.factors(3..3).is_err() && whole.factors(0..7).is_err());
}

#[test]
fn a_bad_degree_or_range_is_refused() {
    let ranges =
        [(0.0, 1.0), (-1.0, 1.0), (2.0, 1.0), (1.0, 1.0), (f64::NAN, 1.0), (1.0, f64::INFINITY)];
    let fits = ranges.map(|(low, high)| Zolotarev::new(3, low..=high));
    for fit in fits.into_iter().chain([0, 65].map(|degree| Zolotarev::new(degree, 0.1..=1.0))) {
        assert_matches!(fit, Err(Error::InvalidParameter { .. }));
    }
}
