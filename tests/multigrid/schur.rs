//! The systems of one parity.

use std::ops::ControlFlow;

use twisted_clover::{
    Error, Normalisation, Sites, SolveOptions, SolveReport, Solver, SpinorField, StopCause, System,
};
use twisted_clover_testkit::{
    fields::{assert_same_bits, download, upload},
    setup::Case,
    systems::{check_report, on_one_parity},
};

use crate::{
    light::{ITERATIONS, LIGHT, thermalised},
    solving::Solving,
};

/// Solves into noise, and then again from the solution.
#[track_caller]
fn solve(
    solving: &mut Solving,
    (system, sites): (System, Sites),
    options: SolveOptions,
) -> SolveReport {
    let Solving { setup, dirac, multigrid } = solving;
    let b = upload(&setup.lattice, sites, &setup.batch(2));
    let mut x = SpinorField::random(&setup.lattice, b.shape(), 99).unwrap();
    let report = multigrid.solve_system(dirac, system, &b, &mut x, &options).unwrap();
    check_report(setup, system, 0.0, &b, &x, &report.sources, &options);
    let solution = download(&x);
    let again =
        multigrid.solve_system(dirac, system, &b, &mut x, &options.with_initial_guess(true));
    assert!(again.as_ref().is_ok_and(|it| it.iterations <= 1), "{again:?}");
    assert_same_bits(&download(&x), &solution);
    report
}

#[test]
fn every_system_takes_few_iterations_on_either_parity() {
    let mut solving =
        Solving::new(thermalised(Case { normalisation: Normalisation::Mass, ..LIGHT }));
    for (rho, is_absolute) in [(0.0, false), (0.2, true)] {
        for system in on_one_parity(rho) {
            let report =
                solve(&mut solving, system, SolveOptions::new(1e-9).with_absolute(is_absolute));
            let factors = if system.0 == (System::Normal { rho }) { 2 } else { 1 };
            assert!(report.iterations <= factors * (ITERATIONS + 1), "{system:?}: {report:?}");
            assert_eq!((report.solver, report.refreshes, report.setups), (Solver::Multigrid, 0, 0));
        }
    }
}

#[test]
fn a_heavy_rho_is_left_to_cg_unless_the_multigrid_is_named() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let options = SolveOptions::new(1e-6);
    let normal = (System::Normal { rho: 0.7 }, Sites::Odd);
    let chosen = solve(&mut solving, normal, options);
    assert_eq!((chosen.solver, chosen.fallback), (Solver::Cg, None));
    let named = solve(&mut solving, normal, options.with_solver(Solver::Multigrid));
    assert_eq!(named.solver, Solver::Multigrid);
}

#[test]
fn both_halves_of_a_normal_solve_share_its_limit_and_its_end() {
    let Solving { setup, mut dirac, mut multigrid } = Solving::new(thermalised(LIGHT));
    let system = System::Normal { rho: 0.0 };
    let b = upload(&setup.lattice, Sites::Odd, &setup.spinor(2));
    let mut x = b.zeros_like().unwrap();
    let options = SolveOptions::default();
    let limited =
        multigrid.solve_system(&mut dirac, system, &b, &mut x, &options.with_max_iterations(3));
    let Err(Error::NotConverged { cause: StopCause::IterationLimit, report, .. }) = limited else {
        panic!("{limited:?}")
    };
    assert_eq!(report.iterations, 3);
    check_report(&setup, system, 0.0, &b, &x, &report.sources, &options.with_tolerance(1.0));

    let mut calls = 0;
    let cancelled =
        multigrid.solve_system_with_progress(&mut dirac, system, &b, &mut x, &options, |_| {
            calls += 1;
            ControlFlow::Break(())
        });
    assert!(matches!(cancelled, Err(Error::NotConverged { cause: StopCause::Cancelled, .. })));
    assert_eq!(calls, 1);
}
