//! The doublet, on the levels of a light quark.

use std::ops::ControlFlow;

use twisted_clover::{
    Device, Dirac, Equations, Error, Fallback, GaugeField, Inverter, Multigrid, Normalisation,
    Parity, Result, Shift, Sites, SolveOptions, SolveReport, Solver, SpinorField, StopCause,
    System,
};
use twisted_clover_oracle::{Boundary, relative_error};
use twisted_clover_testkit::{
    fields::{Values, assert_same_bits, download, upload},
    setup::{Case, THETA},
    systems::{check_report, on_one_parity},
};

use crate::{
    light::{LIGHT, PAST_CRITICAL, THREE_LEVELS, heatbath_links, thermalised, thermalised_links},
    memory::with_largest_allocation,
    solving::Solving,
};

const MU: f64 = 0.12;
const EPSILON: f64 = 0.13;
/// Out of order. The multigrid takes those under 0.015.
const SHIFTS: [f64; 5] = [4e-3, 0.3, 5e-6, 8.0, 3e-4];
const NORMAL: System = System::Normal { rho: 0.0 };
const NAMED: SolveOptions = SolveOptions::new(1e-10).with_solver(Solver::Multigrid);

/// The most that one factor may take for ten digits. It takes 9 to 13.
const ITERATIONS: u64 = 14;

/// A doublet, with the multigrid of the light quark of `case`.
fn doublet(case: Case, epsilon: f64) -> Solving {
    let mut solving = Solving::new(thermalised(case));
    set_doublet(&mut solving, epsilon);
    solving
}

fn set_doublet(solving: &mut Solving, epsilon: f64) {
    solving.setup.case.epsilon = Some(epsilon);
    solving.set_mu(MU);
    solving.dirac.set_epsilon(Some(epsilon)).unwrap();
}

/// Solves of many shifts into noise, which must not matter.
struct Shifted {
    shifts: Vec<Shift>,
    b: SpinorField<f64>,
    x: SpinorField<f64>,
}

impl Shifted {
    fn new(solving: &Solving, sites: Sites, shifts: &[impl Into<Shift> + Copy]) -> Self {
        Self::of(upload(&solving.setup.lattice, sites, &solving.setup.batch(2)), shifts)
    }

    fn of(b: SpinorField<f64>, shifts: &[impl Into<Shift> + Copy]) -> Self {
        let shape = b.shape().sites.batch(b.shape().sources * shifts.len());
        let x = SpinorField::random(b.lattice(), shape, 99).unwrap();
        Self { shifts: shifts.iter().map(|&it| it.into()).collect(), b, x }
    }

    fn try_solve(&mut self, solving: &mut Solving, options: SolveOptions) -> Result<SolveReport> {
        let Solving { dirac, multigrid, .. } = solving;
        multigrid.solve_shifted(dirac, 0.0, &self.shifts, &self.b, &mut self.x, &options)
    }

    /// Fails unless the oracle finds the residual that is reported for each shift.
    #[track_caller]
    fn solve(&mut self, solving: &mut Solving, options: SolveOptions) -> SolveReport {
        let report = self.try_solve(solving, options).unwrap();
        (0..self.shifts.len()).for_each(|k| self.check(solving, k, &report, options));
        report
    }

    #[track_caller]
    fn check(&self, solving: &Solving, k: usize, report: &SolveReport, options: SolveOptions) {
        let Shift { value, tolerance, .. } = self.shifts[k];
        let x = upload(self.b.lattice(), self.b.shape().sites, &self.solutions()[k]);
        let sources = self.b.shape().sources / 2;
        let options = options.with_tolerance(tolerance.unwrap_or(options.tolerance));
        let own = &report.sources[k * sources..][..sources];
        check_report(&solving.setup, NORMAL, value, &self.b, &x, own, &options);
    }

    fn solutions(&self) -> Vec<Values> {
        let all = download(&self.x);
        all.chunks(all.len() / self.shifts.len()).map(<[_]>::to_vec).collect()
    }
}

/// Fails unless just the shifts at the places `low` have gone through the multigrid, in few iterations.
#[track_caller]
fn assert_low(report: &SolveReport, low: &[usize], iterations: u64) {
    assert_eq!((report.solver, report.fallback), (Solver::Multigrid, None), "{report:?}");
    for source in &report.sources {
        let is_low = low.contains(&source.source);
        assert_eq!(source.solver == Solver::Multigrid, is_low, "{report:?}");
        assert!(!is_low || source.iterations <= 2 * iterations, "{report:?}");
    }
}

#[test]
fn each_shift_has_the_solution_of_cg_for_epsilon_above_at_and_below_mu() {
    let mut solving = Solving::new(thermalised(LIGHT));
    for (epsilon, sites) in [(EPSILON, Sites::Odd), (MU, Sites::Even), (-0.05, Sites::Odd)] {
        set_doublet(&mut solving, epsilon);
        let mut shifted = Shifted::new(&solving, sites, &SHIFTS);
        let report = shifted.solve(&mut solving, NAMED);
        assert_low(&report, &[0, 2, 4], ITERATIONS);
        assert_eq!((report.refreshes, report.setups), (0, 0));
        let solutions = shifted.solutions();
        let by_cg = shifted.solve(&mut solving, NAMED.with_solver(Solver::Cg));
        assert!(by_cg.iterations > 4 * report.iterations, "{by_cg:?}");
        for (found, expected) in solutions.iter().zip(shifted.solutions()) {
            assert!(relative_error(found, &expected) < 1e-8);
        }
    }
}

#[test]
fn guesses_leave_the_low_shifts_one_batch_unless_the_options_limit_that() {
    let mut solving = doublet(LIGHT, EPSILON);
    for (batch, together) in [(None, 3), (Some(2), 2)] {
        let mut shifted = Shifted::new(&solving, Sites::Odd, &SHIFTS);
        shifted.solve(&mut solving, NAMED.with_tolerance(1e-5));
        let mut seen = Vec::new();
        let options = NAMED.with_initial_guess(true).with_batch(batch);
        let Solving { dirac, multigrid, .. } = &mut solving;
        let inverter =
            Inverter::new(dirac, &options).with_multigrid(multigrid).with_progress(|now| {
                seen.push((now.source, now.iterations));
                ControlFlow::Continue(())
            });
        let equations = Equations::Shifted { rho: 0.0, shifts: &shifted.shifts };
        let report = inverter.solve(equations, &shifted.b, &mut shifted.x).unwrap();
        assert_low(&report, &[0, 2, 4], ITERATIONS / 2 + 2);
        (0..SHIFTS.len()).for_each(|k| shifted.check(&solving, k, &report, options));
        let begun = seen.iter().take_while(|&&(_, iterations)| iterations == 0).count();
        assert_eq!(begun, together, "{seen:?}");
    }
}

#[test]
fn shifts_go_through_three_levels_in_any_normalisation() {
    let case = Case { normalisation: Normalisation::Mass, boundary: THETA, ..THREE_LEVELS };
    let mut solving = doublet(case, EPSILON);
    let shifts = [Shift::from(0.0), Shift::with_tolerance(0.1, 1e-4), Shift::from(2.0)];
    let report = Shifted::new(&solving, Sites::Odd, &shifts).solve(&mut solving, NAMED);
    assert_low(&report, &[0, 1], ITERATIONS);
    assert!(3 * report.sources[1].iterations < 2 * report.sources[0].iterations, "{report:?}");
}

#[test]
fn every_system_takes_few_iterations_and_the_light_quark_is_left_as_it_was() -> Result<()> {
    let mut solving = Solving::new(thermalised(LIGHT));
    let light = solving.solve_noise();
    set_doublet(&mut solving, EPSILON);
    for (system, sites) in on_one_parity(0.0).chain([(System::Dirac, Sites::All)]) {
        let Solving { setup, dirac, multigrid } = &mut solving;
        let b = upload(&setup.lattice, sites, &setup.batch(4));
        let mut x = SpinorField::random(&setup.lattice, b.shape(), 99)?;
        let report = multigrid.solve_system(dirac, system, &b, &mut x, &NAMED)?;
        check_report(setup, system, 0.0, &b, &x, &report.sources, &NAMED);
        let factors = if system == NORMAL { 2 } else { 1 };
        assert_eq!(report.solver, Solver::Multigrid);
        assert!(report.iterations <= factors * ITERATIONS, "{system:?}: {report:?}");
        let again =
            multigrid.solve_system(dirac, system, &b, &mut x, &NAMED.with_initial_guess(true))?;
        assert!(again.iterations <= 1, "{again:?}");
    }
    solving.setup.case.epsilon = None;
    solving.dirac.set_epsilon(None)?;
    solving.set_mu(LIGHT.mu);
    assert_same_bits(&solving.solve_noise().x, &light.x);
    Ok(())
}

#[test]
fn a_doublet_sets_up_for_itself_and_takes_a_guess_and_several_sources() -> Result<()> {
    let setup = thermalised(Case { mu: MU, epsilon: Some(EPSILON), ..LIGHT });
    let mut dirac = setup.dirac();
    let b = upload(&setup.lattice, Sites::Odd, &setup.batch(4));
    let mut shifted = Shifted::of(b, &[1e-3, 1.0]);
    let Shifted { shifts, b, x } = &mut shifted;
    let rough = dirac.solve_shifted(0.0, shifts, b, x, &NAMED.with_tolerance(1e-5))?;
    assert_low(&rough, &[0, 1], ITERATIONS / 2 + 1);
    assert_eq!(rough.setups, 1);

    let multigrid = Multigrid::new(&mut dirac)?;
    let mut solving = Solving { setup, dirac, multigrid };
    let rest = shifted.solve(&mut solving, NAMED.with_initial_guess(true));
    assert_low(&rest, &[0, 1], ITERATIONS / 2 + 2);
    assert_eq!(rest.setups, 0);
    Ok(())
}

/// The smallest lattice on which the multigrid pays, with a doublet for which CG is slow.
fn slow_doublet(device: &Device) -> Result<(Dirac<f64>, Multigrid, SpinorField<f64>)> {
    let case = Case { extents: [8; 4], kappa: 0.149, csw: 1.0, ..LIGHT };
    let lattice = case.lattice(device);
    let gauge = GaugeField::import(&lattice, &heatbath_links(case, 5.7, 20, 1))?;
    let mut dirac = Dirac::new(&gauge, case.parameters())?;
    let multigrid = Multigrid::new(&mut dirac)?;
    dirac.set_mu(0.02)?;
    dirac.set_epsilon(Some(0.022))?;
    Ok((dirac, multigrid, SpinorField::random(&lattice, Sites::Odd.batch(2), 2)?))
}

/// A GPU's launches would outweigh the work on this lattice, so the CPU solves.
#[test]
fn cg_hands_over_where_it_is_slow_and_the_next_solve_knows() -> Result<()> {
    let (mut dirac, mut multigrid, b) = slow_doublet(&Device::cpu())?;
    let mut shifted = Shifted::of(b, &[0.5, 1e-6, 0.03]);
    let Shifted { shifts, b, x } = &mut shifted;
    let mut solve = |options| multigrid.solve_shifted(&mut dirac, 0.0, shifts, b, x, &options);
    let options = SolveOptions::default();
    let [by_cg, first, second] =
        [options.with_solver(Solver::Cg), options, options].map(&mut solve);
    let [by_cg, first, second] = [by_cg?, first?, second?];
    assert_low(&first, &[1], by_cg.iterations / 4);
    assert_low(&second, &[1], ITERATIONS);

    let mut x = b.zeros_like()?;
    let mut solve = || multigrid.solve_system(&mut dirac, NORMAL, b, &mut x, &options);
    let [first, second] = [solve()?, solve()?];
    assert_low(&first, &[0], by_cg.iterations / 4);
    assert_low(&second, &[0], ITERATIONS);
    Ok(())
}

#[test]
fn too_little_memory_gives_fewer_shifts_at_a_time() -> Result<()> {
    let (mut dirac, mut multigrid, b) = slow_doublet(&Device::cpu())?;
    let Shifted { shifts, b, x } = &mut Shifted::of(b, &[1e-3; 6]);
    // Enough for the coarsest level's matrix, but not for GCR on six doublets.
    let report = with_largest_allocation(9 << 20, || {
        multigrid.solve_shifted(&mut dirac, 0.0, shifts, b, x, &NAMED.with_tolerance(1e-3))
    })?;
    assert_low(&report, &[0, 1, 2, 3, 4, 5], 8);
    Ok(())
}

/// Here the coarsest level's inverse would cost more than all of CG.
#[test]
fn on_a_small_lattice_it_chooses_cg_and_gives_its_bits() {
    let mut solving = doublet(LIGHT, EPSILON);
    let mut shifted = Shifted::new(&solving, Sites::Odd, &SHIFTS);
    let chosen = shifted.solve(&mut solving, SolveOptions::default());
    let solutions = download(&shifted.x);
    let by_cg = shifted.solve(&mut solving, NAMED.with_solver(Solver::Cg));
    assert_eq!((chosen.solver, chosen.fallback, chosen.sources), (Solver::Cg, None, by_cg.sources));
    assert_same_bits(&solutions, &download(&shifted.x));
}

#[test]
fn a_point_source_is_good_on_every_time_slice() -> Result<()> {
    let mut solving = doublet(Case { extents: [4, 4, 4, 8], ..LIGHT }, EPSILON);
    let mut values = vec![Default::default(); 2 * solving.setup.spinor_len()];
    values[0] = 1.0.into();
    let mut shifted =
        Shifted::of(upload(&solving.setup.lattice, Sites::Even, &values), &[1e-3, 2.0]);
    let report = shifted.solve(&mut solving, NAMED.with_slice_tolerance(Some(1e-11)));
    assert_low(&report, &[0], 2 * ITERATIONS);
    assert!(report.slice_residual.is_some_and(|it| it <= 1e-11), "{report:?}");
    Ok(())
}

#[test]
fn a_shift_that_misses_its_tolerance_is_named_and_the_others_are_kept() {
    let mut solving = doublet(LIGHT, EPSILON);
    let shifts = [Shift::from(0.3), Shift::with_tolerance(1e-3, 1e-30), Shift::from(0.0)];
    let mut shifted = Shifted::new(&solving, Sites::Odd, &shifts);
    let outcome = shifted.try_solve(&mut solving, NAMED);
    let Err(Error::ShiftsNotConverged { missed, cause: StopCause::Stagnation, report, .. }) =
        outcome
    else {
        panic!("{outcome:?}")
    };
    assert_eq!((missed, report.refreshes, report.setups), (vec![(1, 1e-3)], 0, 0));
    for k in 0..3 {
        shifted.shifts[k].tolerance = None;
        shifted.check(&solving, k, &report, NAMED);
    }
    assert_low(&shifted.solve(&mut solving, NAMED), &[1, 2], ITERATIONS);
}

#[test]
fn the_batch_can_be_limited_and_cancelled() {
    let mut solving = doublet(LIGHT, EPSILON);
    let mut shifted = Shifted::new(&solving, Sites::Odd, &[1e-4, 1e-3]);
    let limited = shifted.try_solve(&mut solving, NAMED.with_max_iterations(3)).unwrap_err();
    let Some((report, StopCause::IterationLimit)) = limited.unconverged() else {
        panic!("{limited}")
    };
    assert_eq!(report.iterations, 3);

    let Shifted { shifts, b, x } = &mut shifted;
    let cancelled = Inverter::new(&mut solving.dirac, &NAMED)
        .with_multigrid(&mut solving.multigrid)
        .with_progress(|_| ControlFlow::Break(()))
        .solve(Equations::Shifted { rho: 0.0, shifts }, b, x);
    assert!(matches!(
        cancelled,
        Err(Error::ShiftsNotConverged { cause: StopCause::Cancelled, .. })
    ));
}

#[test]
fn too_little_memory_gives_cg() {
    let mut solving = Solving::new(thermalised(LIGHT).on_device(&Device::cpu()));
    set_doublet(&mut solving, EPSILON);
    let mut shifted = Shifted::new(&solving, Sites::Odd, &[1e-4, 1e-3]);
    let report = with_largest_allocation(1 << 20, || shifted.solve(&mut solving, NAMED));
    assert_eq!((report.solver, report.fallback), (Solver::Cg, Some(Fallback::LackOfMemory)));
    assert_low(&shifted.solve(&mut solving, NAMED), &[0, 1], ITERATIONS);
}

#[test]
fn links_outside_su3_are_left_to_cg() {
    let mut solving = doublet(LIGHT, EPSILON);
    solving.set_links(solving.setup.links.iter().map(|it| it * 0.9).collect());
    for shifts in [&[1e-3][..], &[1e-3, 0.1]] {
        let report = Shifted::new(&solving, Sites::Odd, shifts).solve(&mut solving, NAMED);
        assert_eq!(
            (report.solver, report.fallback),
            (Solver::Cg, Some(Fallback::UnsupportedSystem))
        );
    }
}

/// With so large an epsilon T is nearly singular, and the smoother's is far from it.
#[test]
fn a_doublet_that_stalls_goes_to_cg_and_stays_there() {
    let mut solving = doublet(LIGHT, 1.0);
    let mut shifted = Shifted::new(&solving, Sites::Odd, &[5e-3, 1e-2]);
    let options = NAMED.with_tolerance(1e-4);
    let [first, second] = [0, 1].map(|_| shifted.solve(&mut solving, options));
    for report in [&first, &second] {
        assert_eq!((report.solver, report.fallback), (Solver::Cg, Some(Fallback::Stagnation)));
        assert_eq!((report.refreshes, report.setups), (0, 0));
    }
    assert!(second.iterations < first.iterations);
}

#[test]
fn the_iterations_that_a_doublet_loses_on_other_links_bring_a_refresh() {
    let mut solving = doublet(PAST_CRITICAL, EPSILON);
    let mut shifted = Shifted::new(&solving, Sites::Odd, &[1e-4, 1e-3]);
    let fresh = shifted.solve(&mut solving, NAMED);
    solving.set_links(thermalised_links(PAST_CRITICAL, 2));
    let mended = (0..6).map(|_| shifted.solve(&mut solving, NAMED)).position(|it| it.refreshes > 0);
    assert!(mended.is_some(), "it never refreshes");
    assert_low(&shifted.solve(&mut solving, NAMED), &[0, 1], fresh.iterations);
}

#[test]
fn the_lowest_eigenvalue_is_within_its_error_of_that_from_cg() -> Result<()> {
    let mut solving =
        Solving::new(thermalised(Case { normalisation: Normalisation::Mass, ..PAST_CRITICAL }));
    for (epsilon, parity, tolerance) in [(EPSILON, Parity::Odd, 1e-2), (MU, Parity::Even, 1e-4)] {
        set_doublet(&mut solving, epsilon);
        let Solving { dirac, multigrid, .. } = &mut solving;
        let exact = dirac.spectrum(parity, 0.0, &SolveOptions::new(1e-8))?;
        let mut has_solved = false;
        let ends = Inverter::new(dirac, &NAMED.with_tolerance(tolerance))
            .with_multigrid(multigrid)
            .with_progress(|now| {
                has_solved |= now.solver == Solver::Multigrid;
                ControlFlow::Continue(())
            })
            .spectrum(parity, 0.0)?;
        assert!(has_solved && ends.error <= tolerance && ends.iterations < 1000, "{ends:?}");
        assert!(
            (0.0..=ends.error).contains(&(ends.lowest / exact.lowest - 1.0)),
            "{ends:?} for {exact:?}"
        );
        assert!((ends.highest / exact.highest - 1.0).abs() <= ends.error, "{ends:?} for {exact:?}");
    }
    Ok(())
}

/// Free fields at the critical kappa have a constant mode, which has no mass if epsilon is mu.
#[test]
fn a_zero_mode_ends_in_a_solution_or_an_honest_error() -> Result<()> {
    let free = Case { kappa: 0.125, roughness: 0.0, boundary: Boundary::Periodic, ..LIGHT };
    let mut solving = Solving::new(free.setup());
    set_doublet(&mut solving, MU);
    let options = NAMED.with_tolerance(1e-6);
    Shifted::new(&solving, Sites::Odd, &[1e-3, 1e-5]).solve(&mut solving, options);
    let mut singular = Shifted::new(&solving, Sites::Odd, &[1e-3, 0.0]);
    let outcome = singular.try_solve(&mut solving, options);
    let Err(Error::ShiftsNotConverged { missed, report, .. }) = outcome else {
        panic!("{outcome:?}")
    };
    assert_eq!(missed, [(1, 0.0)]);
    singular.check(&solving, 0, &report, options);

    let Solving { dirac, multigrid, .. } = &mut solving;
    multigrid.set_up(dirac)?;
    let ends = multigrid.spectrum(dirac, Parity::Odd, 0.0, &NAMED.with_tolerance(0.01))?;
    assert!(ends.lowest < 1e-13 * ends.highest, "{ends:?}");
    Ok(())
}
