//! Multi-shift CG.

use std::ops::ControlFlow;

use twisted_clover::{
    Error, InnerPrecision, Normalisation, Shift, Sites, SolveOptions, SolveReport, SpinorField,
    StopCause, System, Zolotarev,
};
use twisted_clover_oracle::{inner_product, norm_squared, reference::tmlqcd_hmc, relative_error};
use twisted_clover_testkit::{
    fields::{Values, assert_same_bits, download, scaled, upload},
    setup::{Case, Setup},
    systems::check_report,
};

use super::{
    each_precision,
    hard::ILL_CONDITIONED,
    systems::{DOUBLET, TINY},
};
use crate::reference::TMLQCD;

/// Out of order, and with the smallest and another one twice.
const SHIFTS: [f64; 7] = [0.3, 0.001, 8.0, 0.001, 0.02, 0.3, 1e4];

struct Problem<'a> {
    setup: &'a Setup,
    rho: f64,
    b: SpinorField<f64>,
    x: SpinorField<f64>,
    shifts: Vec<Shift>,
}

impl<'a> Problem<'a> {
    fn new(
        setup: &'a Setup,
        sites: Sites,
        b: &[twisted_clover::Complex<f64>],
        shifts: &[impl Into<Shift> + Copy],
    ) -> Self {
        let b = upload(&setup.lattice, sites, b);
        let shape = sites.batch(b.shape().sources * shifts.len().max(1));
        let x = SpinorField::random(&setup.lattice, shape, 99).unwrap();
        Self { setup, rho: 0.0, b, x, shifts: shifts.iter().map(|&it| it.into()).collect() }
    }

    fn solve(&mut self, options: SolveOptions) -> twisted_clover::Result<SolveReport> {
        self.setup.dirac().solve_shifted(self.rho, &self.shifts, &self.b, &mut self.x, &options)
    }

    fn solutions(&self) -> Vec<Values> {
        let length = self.b.shape().sources * self.setup.spinor_len();
        download(&self.x).chunks(length).map(<[_]>::to_vec).collect()
    }

    #[track_caller]
    fn check_shift(&self, k: usize, report: &SolveReport, options: SolveOptions) {
        let Shift { value, tolerance, .. } = self.shifts[k];
        let x = upload(&self.setup.lattice, self.b.shape().sites, &self.solutions()[k]);
        let sources = report.sources.len() / self.shifts.len();
        let options = options.with_tolerance(tolerance.unwrap_or(options.tolerance));
        let own = &report.sources[k * sources..][..sources];
        check_report(
            self.setup,
            System::Normal { rho: self.rho },
            value,
            &self.b,
            &x,
            own,
            &options,
        );
    }

    #[track_caller]
    fn solve_checked(&mut self, options: SolveOptions) -> SolveReport {
        let report = self.solve(options).unwrap();
        assert!(report.sources.iter().enumerate().all(|(place, it)| it.source == place));
        (0..self.shifts.len()).for_each(|k| self.check_shift(k, &report, options));
        report
    }
}

fn total_iterations(report: &SolveReport) -> u64 {
    report.sources.iter().map(|source| source.iterations).sum()
}

#[test]
fn each_shift_has_the_solution_of_a_solve_of_its_own() {
    let by_mass = Case { normalisation: Normalisation::Mass, ..TINY };
    for (case, sites, rho) in [(by_mass, Sites::Even, 0.43), (DOUBLET, Sites::Odd, 0.0)] {
        let setup = case.setup();
        let b = setup.batch(4);
        for options in each_precision(1e-12) {
            let mut together = Problem { rho, ..Problem::new(&setup, sites, &b, &SHIFTS) };
            together.solve_checked(options);
            for (shift, solution) in SHIFTS.into_iter().zip(together.solutions()) {
                let mut alone = Problem { rho, ..Problem::new(&setup, sites, &b, &[shift]) };
                alone.solve(options).unwrap();
                assert!(relative_error(&solution, &alone.solutions()[0]) < 1e-10);
            }
        }
    }
}

/// Were the recurrences wrong, each shift would still be mended by a solve of its own.
#[test]
fn the_larger_shifts_take_few_iterations_of_their_own() {
    let setup =
        Case { extents: [4; 4], normalisation: Normalisation::Mass, ..ILL_CONDITIONED }.setup();
    let b = setup.spinor(2);
    let shifts = [1e-3, 1e-2, 1e-1, 1.0, 10.0];
    let [exact, single, rounded] = each_precision(1e-10)
        .map(|options| Problem::new(&setup, Sites::Odd, &b, &shifts).solve_checked(options));
    assert!(exact.iterations > 150 && total_iterations(&exact) == exact.iterations, "{exact:?}");
    assert_eq!(rounded.inner_precision, InnerPrecision::Fixed16);

    let alone =
        |shift| Problem::new(&setup, Sites::Odd, &b, &[shift]).solve(SolveOptions::default());
    let apart: u64 = shifts[1..].iter().map(|&shift| alone(shift).unwrap().iterations).sum();
    for report in [single, rounded] {
        let own = total_iterations(&report) - report.iterations;
        assert!(2 * own < apart, "{report:?}, and {apart} apart");
        assert!(10 * report.iterations < 12 * exact.iterations, "{report:?}, {exact:?}");
    }
}

/// Iterations that began in `f32` would leave each of them the last five digits to find alone.
#[test]
fn many_shifts_reach_a_tight_tolerance_together_and_end_in_16_bits() {
    let setup = Case { extents: [4; 4], ..DOUBLET }.setup();
    let (b, shifts) = (setup.batch(2), [1e-4, 2e-4, 4e-4, 1e-3, 2e-3, 4e-3, 1e-2]);
    let large = Values::from_iter(b.iter().map(|value| 1e6 * value));
    let cases =
        [(b, SolveOptions::new(1e-12)), (large, SolveOptions::new(1e-4).with_absolute(true))];
    for (b, options) in cases {
        let report = Problem::new(&setup, Sites::Odd, &b, &shifts).solve_checked(options);
        let own = total_iterations(&report) - report.iterations;
        assert!(4 * own < report.iterations, "{report:?}");
        assert_eq!(report.sources[0].inner_precision, InnerPrecision::Fixed16);
    }
}

/// It keeps its search direction when the others have converged.
#[test]
fn the_smallest_shift_takes_the_iterations_that_it_takes_alone() {
    let setup = Case { extents: [4; 4], ..ILL_CONDITIONED }.setup();
    let options = SolveOptions::default().with_inner_precision(InnerPrecision::F64);
    let [alone, leading] = [&[1e-5][..], &[1e-5, 3e-2]].map(|shifts| {
        Problem::new(&setup, Sites::Odd, &setup.spinor(2), shifts).solve_checked(options).iterations
    });
    assert!(leading <= alone + 2, "{leading} against {alone}");
}

#[test]
fn a_shift_may_have_a_tolerance_of_its_own() {
    let setup = DOUBLET.setup();
    let shifts = [Shift::with_tolerance(0.01, 1e-3), Shift::with_tolerance(0.1, 1e-13), 1.0.into()];
    for is_absolute in [false, true] {
        let options = SolveOptions::new(1e-7).with_absolute(is_absolute);
        let b = scaled(1e-2, &setup.batch(2));
        let report = Problem::new(&setup, Sites::Odd, &b, &shifts).solve_checked(options);
        assert!(report.sources[0].residual > 1e-6, "{report:?}");
    }
}

#[test]
fn a_shift_that_misses_its_tolerance_is_named_and_the_others_are_kept() {
    let setup = DOUBLET.setup();
    let shifts = [0.01.into(), Shift::with_tolerance(0.25, 1e-30), 1.0.into()];
    let mut problem = Problem::new(&setup, Sites::Odd, &setup.batch(2), &shifts);
    let options = SolveOptions::default();
    let error = problem.solve(options).unwrap_err();
    assert!(error.to_string().contains("shift 1 (2.5e-1)"), "{error}");
    let Error::ShiftsNotConverged { missed, cause, report, .. } = error else { panic!("{error}") };
    assert_eq!((missed, cause), (vec![(1, 0.25)], StopCause::Stagnation));
    problem.shifts[1].tolerance = Some(1e-14);
    (0..3).for_each(|k| problem.check_shift(k, &report, options));
}

#[test]
fn a_cancelled_solve_reports_what_it_has_and_can_go_on() {
    let setup = TINY.setup();
    let mut problem = Problem::new(&setup, Sites::Odd, &setup.batch(2), &SHIFTS);
    let options = SolveOptions::default();
    let mut calls = 0;
    let Problem { b, x, .. } = &mut problem;
    let outcome = setup.dirac().solve_shifted_with_progress(0.0, &SHIFTS, b, x, &options, |_| {
        calls += 1;
        if calls < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let Err(Error::ShiftsNotConverged { cause: StopCause::Cancelled, report, .. }) = outcome else {
        panic!("{outcome:?}")
    };
    assert_eq!((calls, total_iterations(&report)), (2, report.iterations));
    (0..SHIFTS.len()).for_each(|k| problem.check_shift(k, &report, options.with_tolerance(1.0)));

    let options = options.with_initial_guess(true);
    problem.solve_checked(options);
    assert_eq!(problem.solve_checked(options).iterations, 0);
}

#[test]
fn sources_and_shifts_of_any_size() {
    let setup = TINY.setup();
    let shifts = [0.0, 1e-300, 1e45];
    let mut usual = Problem::new(&setup, Sites::Odd, &setup.spinor(2), &shifts);
    usual.solve_checked(SolveOptions::default());
    for size in [1e-200, 1e200] {
        let mut problem =
            Problem::new(&setup, Sites::Odd, &scaled(size, &setup.spinor(2)), &shifts);
        problem.solve(SolveOptions::default()).unwrap();
        for (found, expected) in problem.solutions().iter().zip(usual.solutions()) {
            assert!(relative_error(&scaled(size.recip(), found), &expected) < 1e-8);
        }
    }
    let mut zero = Problem::new(&setup, Sites::Odd, &scaled(0.0, &setup.spinor(2)), &shifts);
    assert_eq!(zero.solve(SolveOptions::default()).unwrap().iterations, 0);
    assert_eq!(zero.x.norm_squared().unwrap(), 0.0);
}

#[test]
fn bad_input_leaves_x_untouched() {
    let setup = DOUBLET.setup();
    let refusal = |mut problem: Problem<'_>| {
        let before = download(&problem.x);
        let error = problem.solve(SolveOptions::default()).unwrap_err();
        assert_same_bits(&download(&problem.x), &before);
        error
    };
    let with = |shifts: &[f64]| Problem::new(&setup, Sites::Odd, &setup.batch(2), shifts);
    for shifts in [&[][..], &[0.1, -1e-300], &[f64::NAN], &[0.1, f64::INFINITY]] {
        assert_matches!(refusal(with(shifts)), Error::InvalidParameter { .. });
    }
    let careless = vec![Shift::with_tolerance(0.1, 0.0)];
    assert_matches!(
        refusal(Problem { shifts: careless, ..with(&[0.1]) }),
        Error::InvalidParameter { .. }
    );
    assert_matches!(refusal(Problem { rho: 0.1, ..with(&SHIFTS) }), Error::InvalidParameter { .. });
    let too_few = with(&[0.1]).x;
    assert_matches!(
        refusal(Problem { x: too_few, ..with(&SHIFTS) }),
        Error::SourcesMismatch { .. }
    );
    let odd_number = Problem::new(&setup, Sites::Odd, &setup.batch(1), &[0.1, 0.2]);
    assert_matches!(refusal(odd_number), Error::InvalidParameter { .. });
    assert_matches!(
        refusal(Problem::new(&setup, Sites::All, &setup.batch(2), &SHIFTS)),
        Error::NeedsOneParity
    );
}

/// Its NDCLOVERRAT is `φ† R(Q²) φ` at the opposite mu.
#[test]
fn tmlqcds_rational_action() {
    let setup = Case { mu: -TMLQCD.mu, epsilon: Some(tmlqcd_hmc::EPSILON), ..TMLQCD }.setup();
    let rational = Zolotarev::new(3, 0.01..=4.5).unwrap().rational;
    for options in each_precision(1e-13) {
        let mut problem =
            Problem::new(&setup, Sites::Odd, &tmlqcd_hmc::doublet(), rational.shifts());
        problem.solve(options).unwrap();
        let phi = download(&problem.b);
        let terms = rational.residues().into_iter().zip(problem.solutions());
        let action =
            norm_squared(&phi) + terms.map(|(r, x)| r * inner_product(&phi, &x).re).sum::<f64>();
        assert!((action / tmlqcd_hmc::RATIONAL_ACTION - 1.0).abs() < 1e-12, "{action}");
    }
}
