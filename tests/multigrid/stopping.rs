//! Solves that start late or end early. None of them is a reason to rebuild anything.

use std::ops::ControlFlow;

use twisted_clover::{Complex, SolveOptions, Solver, SourceReport, StopCause};
use twisted_clover_testkit::fields::assert_same_bits;

use crate::{
    light::{ITERATIONS, LIGHT, thermalised},
    solving::{Solved, Solving},
};

#[test]
fn a_solve_stops_at_its_limit_and_goes_on_from_a_guess() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let b = solving.setup.spinor(2);
    let options = SolveOptions::default();
    let whole = solving.solve(&b, options).within(ITERATIONS);
    let needed = whole.report.iterations;
    assert_same_bits(&solving.solve(&b, options.with_max_iterations(needed)).x, &whole.x);

    let mut last = f64::INFINITY;
    for limit in [0, 1, needed / 2, needed - 1] {
        let part = solving.solve(&b, options.with_max_iterations(limit));
        let part = part.stopped_by(StopCause::IterationLimit).rebuilt(0, 0);
        assert_eq!((part.report.iterations, part.report.solver), (limit, Solver::Multigrid));
        assert!(part.report.residual < last);
        last = part.report.residual;

        let rest = from_guess(&mut solving, &b, &part.x);
        rest.within(needed - limit + 1);
    }
    assert_same_bits(&from_guess(&mut solving, &b, &whole.x).within(0).x, &whole.x);
}

fn from_guess(solving: &mut Solving, b: &[Complex<f64>], guess: &[Complex<f64>]) -> Solved {
    let options = SolveOptions::default().with_initial_guess(true);
    let [source, guess] = [b, guess].map(|values| solving.upload(values));
    let solved = solving.solve_fields(&source, guess, options, |_| ControlFlow::Continue(()));
    solving.check(b, &solved);
    solved
}

/// The last of thirteen sources has not started by then.
#[test]
fn a_cancelled_solve_leaves_whole_solutions_and_their_residuals() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let b = solving.setup.batch(13);
    let [source, x] = [(); 2].map(|()| solving.upload(&b));
    let cancel = |now: &SourceReport| match now.iterations {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    };
    let solved = solving.solve_fields(&source, x, SolveOptions::new(1e-13), cancel);
    let solved = solved.stopped_by(StopCause::Cancelled).rebuilt(0, 0);
    solving.check(&b, &solved);
    let report = solved.report;
    assert_eq!((report.solver, report.sources[12].iterations), (Solver::Multigrid, 0));
    assert!(report.sources[..12].iter().all(|source| source.residual < 1e-3), "{report:?}");
    solving.solve_noise().within(ITERATIONS);
}

#[test]
fn a_tolerance_below_rounding_ends_early_and_wastes_no_set_up() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let b = solving.setup.spinor(2);
    solving.solve(&b, SolveOptions::new(1e-14)).within(2 * ITERATIONS);
    for tolerance in [1e-17, 1e-30, f64::MIN_POSITIVE] {
        let solved = solving.solve(&b, SolveOptions::new(tolerance));
        let report = solved.stopped_by(StopCause::Stagnation).rebuilt(0, 0).report;
        assert!(report.residual < 1e-14 && report.iterations < 10 * ITERATIONS, "{report:?}");
    }
    solving.solve_noise().within(ITERATIONS);
}
