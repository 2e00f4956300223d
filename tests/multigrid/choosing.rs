//! Solves that are given no multigrid, and choose their method.

use std::ops::ControlFlow;

use twisted_clover::{
    Device, Dirac, Error, Fallback, GaugeField, Inverter, Multigrid, Result, Sites, SolveOptions,
    SolveReport, Solver, SpinorField, StopCause, System,
};
use twisted_clover_testkit::{
    device::{device, open_device},
    fields::download,
    setup::SMALL,
};

use crate::{
    light::{PAST_CRITICAL, thermalised},
    memory::with_largest_allocation,
};

/// CG takes some 230 iterations for a source, so a set-up pays for this many.
const PAYING: usize = 5;
const MANY: usize = 6 * PAYING;
const HEAVY_MU: f64 = 1.0;
const DEFAULT: SolveOptions = SolveOptions::new(1e-10);

fn light(device: &Device) -> Dirac<f64> {
    thermalised(PAST_CRITICAL).on_device(device).dirac()
}

fn solve(dirac: &mut Dirac<f64>, sources: usize, options: SolveOptions) -> Result<SolveReport> {
    let b = SpinorField::random(dirac.lattice(), Sites::All.batch(sources), 2)?;
    dirac.solve(&b, &mut b.zeros_like()?, &options)
}

/// How many of [`MANY`] solves of one source end with CG. None may follow one that does not.
fn ending_with_cg(mut solve: impl FnMut() -> Result<SolveReport>) -> Result<usize> {
    let is_cg: Vec<_> =
        (0..MANY).map(|_| Ok(solve()?.solver == Solver::Cg)).collect::<Result<_>>()?;
    assert!(is_cg.iter().rev().is_sorted(), "{is_cg:?}");
    Ok(is_cg.into_iter().filter(|&is_cg| is_cg).count())
}

#[test]
fn a_light_batch_tries_cg_on_one_source_and_then_sets_up() -> Result<()> {
    let setup = thermalised(PAST_CRITICAL);
    let mut dirac = setup.dirac();
    let b = SpinorField::random(&setup.lattice, Sites::All.batch(MANY), 2)?;
    let mut x = b.zeros_like()?;
    let mut iterations = [0; MANY];
    let report = dirac.solve_with_progress(&b, &mut x, &DEFAULT, |now| {
        assert!(now.iterations >= iterations[now.source], "{now:?}");
        iterations[now.source] = now.iterations;
        ControlFlow::Continue(())
    })?;
    assert_eq!((report.solver, report.setups, report.batch), (Solver::Multigrid, 1, MANY - 1));
    assert!(report.sources.iter().map(|source| source.iterations).eq(iterations));
    assert!(
        iterations[1..].iter().all(|&count| count < 32 && 32 < iterations[0]),
        "{iterations:?}"
    );
    let (b, x, length) = (download(&b), download(&x), setup.spinor_len());
    for (b, x) in b.chunks(length).zip(x.chunks(length)) {
        assert!(setup.residual(b, x) < 1.01e-10);
    }
    assert_eq!(solve(&mut dirac, 2, DEFAULT)?.setups, 0);
    Ok(())
}

#[test]
fn a_loop_over_single_sources_gets_a_multigrid_too() -> Result<()> {
    let mut dirac = light(&device());
    let by_cg = ending_with_cg(|| solve(&mut dirac, 1, DEFAULT))?;
    assert!((1..=PAYING).contains(&by_cg), "{by_cg}");
    Ok(())
}

#[test]
fn a_named_method_is_kept() -> Result<()> {
    let mut dirac = light(&device());
    let by_cg = DEFAULT.with_solver(Solver::Cg);
    assert_eq!(solve(&mut dirac, MANY, by_cg)?.solver, Solver::Cg);
    let report = solve(&mut dirac, 1, DEFAULT.with_solver(Solver::Multigrid))?;
    assert_eq!((report.solver, report.setups), (Solver::Multigrid, 1));
    assert!(report.iterations < 32);

    let mut multigrid = Multigrid::new(&mut dirac)?;
    let b = SpinorField::random(dirac.lattice(), Sites::All, 2)?;
    assert_eq!(multigrid.solve(&mut dirac, &b, &mut b.zeros_like()?, &by_cg)?.solver, Solver::Cg);
    Ok(())
}

#[test]
fn a_heavy_quark_allocates_no_more_than_cg_does() -> Result<()> {
    let peak = |options: SolveOptions| -> Result<usize> {
        let mut dirac = light(&open_device());
        dirac.set_mu(HEAVY_MU)?;
        for _ in 0..4 {
            let report = solve(&mut dirac, 12, options.with_slice_tolerance(Some(1e-12)))?;
            assert_eq!((report.solver, report.fallback), (Solver::Cg, None));
        }
        Ok(dirac.lattice().device().memory_use().peak_bytes)
    };
    assert!(peak(DEFAULT)? <= peak(DEFAULT.with_solver(Solver::Cg))?);
    Ok(())
}

#[test]
fn a_heavier_quark_keeps_cg_beside_the_multigrid_of_a_light_one() -> Result<()> {
    let mut dirac = light(&device());
    let mut at = |mu: f64, sources| {
        dirac.set_mu(mu)?;
        solve(&mut dirac, sources, DEFAULT).map(|report| (report.solver, report.setups))
    };
    assert_eq!(at(PAST_CRITICAL.mu, MANY)?, (Solver::Multigrid, 1));
    assert_eq!(at(HEAVY_MU, 1)?, (Solver::Cg, 0));
    assert_eq!(at(-PAST_CRITICAL.mu, 1)?, (Solver::Multigrid, 0));
    assert_eq!(at(2.0 * PAST_CRITICAL.mu, 1)?, (Solver::Multigrid, 0));
    Ok(())
}

#[test]
fn other_links_and_a_freed_workspace_start_afresh() -> Result<()> {
    let mut dirac = light(&device());
    let first = solve(&mut dirac, 1, DEFAULT)?;
    assert_eq!(solve(&mut dirac, 1, DEFAULT.with_solver(Solver::Multigrid))?.setups, 1);
    dirac.set_gauge(&thermalised(PAST_CRITICAL).gauge())?;
    assert_eq!(solve(&mut dirac, 1, DEFAULT)?.sources, first.sources);
    assert_eq!(solve(&mut dirac, 1, DEFAULT.with_solver(Solver::Multigrid))?.setups, 1);
    dirac.free_workspace();
    assert_eq!(solve(&mut dirac, 1, DEFAULT)?.sources, first.sources);
    Ok(())
}

#[test]
fn one_parity_chooses_only_when_asked_and_then_follows_the_links() -> Result<()> {
    let mut dirac = light(&device());
    let b = SpinorField::random(dirac.lattice(), Sites::Odd, 2)?;
    let mut x = b.zeros_like()?;
    let links = dirac.gauge().to_vec()?;
    let mut on_new_links = |options: SolveOptions| {
        dirac.set_gauge(&GaugeField::import(dirac.lattice(), &links)?)?;
        dirac.solve_system(System::Schur { rho: 0.0 }, &b, &mut x, &options)
    };
    assert_eq!(ending_with_cg(|| on_new_links(DEFAULT))?, MANY);
    let asked = DEFAULT.with_solver(Solver::Auto);
    let by_cg = ending_with_cg(|| on_new_links(asked))?;
    assert!((1..=PAYING).contains(&by_cg), "{by_cg}");
    assert_eq!(on_new_links(asked)?.setups, 0);
    assert_eq!(on_new_links(DEFAULT)?.solver, Solver::Cg);
    Ok(())
}

#[test]
fn a_set_up_can_be_cancelled() -> Result<()> {
    let mut dirac = light(&device());
    let b = SpinorField::random(dirac.lattice(), Sites::All.batch(MANY), 2)?;
    let mut x = b.zeros_like()?;
    let mut heard = 0;
    let outcome = dirac.solve_with_progress(&b, &mut x, &DEFAULT, |now| {
        heard += u32::from(now.is_setting_up);
        if heard == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let Err(Error::NotConverged { cause: StopCause::Cancelled, report, .. }) = outcome else {
        panic!("{outcome:?}")
    };
    assert_eq!((heard, report.setups), (3, 0));
    assert!(report.sources[0].residual < 1.0 && report.residual.is_finite(), "{report:?}");
    assert_eq!(solve(&mut dirac, 1, DEFAULT)?.setups, 1);
    Ok(())
}

#[test]
fn too_little_memory_gives_smaller_batches_and_cg() -> Result<()> {
    let mut dirac = light(&Device::cpu());
    let b = SpinorField::random(dirac.lattice(), Sites::All.batch(MANY), 2)?;
    let mut x = b.zeros_like()?;
    let (report, named) = with_largest_allocation(b.bytes() / 8, || {
        let named = dirac.solve(&b, &mut x, &DEFAULT.with_solver(Solver::Multigrid));
        (dirac.solve(&b, &mut x, &DEFAULT), named)
    });
    assert!(matches!(named, Err(Error::OutOfMemory { .. })), "{named:?}");
    let SolveReport { solver, fallback, batch, .. } = report?;
    assert_eq!((solver, fallback), (Solver::Cg, Some(Fallback::LackOfMemory)));
    assert!((2..=7).contains(&batch), "{batch}");
    Ok(())
}

#[test]
fn batches_that_are_not_reached_count_as_cancelled() -> Result<()> {
    let mut dirac = SMALL.setup().dirac();
    let inverter = Inverter::new(&mut dirac, &DEFAULT.with_batch(Some(2)));
    let mut batches = inverter.batches(System::Dirac, Sites::All.batch(3))?;
    let first = batches.solve_next(|_, b| b.set_random(2))?;
    assert_eq!(first.map(|x| x.shape().sources), Some(2));
    let error = batches.finish().unwrap_err();
    let Some((report, StopCause::Cancelled)) = error.unconverged() else { panic!("{error}") };
    assert!(report.sources[1].residual <= 1e-10 && report.sources[2].residual.is_infinite());
    Ok(())
}
