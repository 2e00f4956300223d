//! Whole trajectories with every kind of monomial, for two light flavours and a doublet.

use std::{ops::ControlFlow, sync::mpsc};

use twisted_clover::{
    Error, EvolvingGauge, FermionForce, Lattice, MomentumField, MomentumFormat, Parity, Result,
    Sites, SolveOptions, SpinorField, System,
    hmc::{
        Configuration, Force, Hmc, Integrator, Monomial, TimeScale, Tolerances, Trajectory,
        mean_and_error,
    },
};
use twisted_clover_oracle::{reference::tmlqcd_monomials::SHIFTS, relative_error};
use twisted_clover_testkit::device::open_device;

use crate::setup::*;

fn minimal_norm(steps: u32) -> TimeScale {
    TimeScale::minimal_norm(steps, TimeScale::OMELYAN_LAMBDA)
}

fn chain(length: f64, scheme: fn(u32) -> TimeScale, steps: u32) -> Result<Hmc> {
    with_every_monomial(&rough(&phased_lattice()), length, [scheme(1), scheme(steps)])
}

#[test]
fn a_trajectory_reverses_and_the_check_changes_nothing() -> Result<()> {
    for scheme in [minimal_norm, TimeScale::force_gradient] {
        let [mut plain, mut checked] = [chain(0.2, scheme, 2)?, chain(0.2, scheme, 2)?];
        let start = plain.gauge().to_vec()?;
        let trajectory = || Trajectory::new(1, 0).with_accept_step(false);
        let expected = plain.run(trajectory())?;
        let report = checked.run(trajectory().with_reversibility_check(true))?;

        let reversal = report.reversal.unwrap();
        assert!(reversal.delta_h.abs() < 1e-9 && reversal.link_distance < 1e-12, "{reversal:?}");
        assert_eq!((report.delta_h, expected.reversal), (expected.delta_h, None));
        assert!(checked.gauge().to_vec()? == plain.gauge().to_vec()?);
        assert!(relative_error(&plain.gauge().to_vec()?, &start) > 0.1);
    }
    Ok(())
}

#[test]
fn delta_h_falls_with_the_order_of_the_scheme() -> Result<()> {
    for (scheme, ratio) in [(minimal_norm as fn(_) -> _, 4.0), (TimeScale::force_gradient, 16.0)] {
        // The correction has no force, so its change stays however small the step.
        let error = |steps| -> Result<f64> {
            let report = chain(0.1, scheme, steps)?.run(Trajectory::new(1, 0))?;
            Ok(report.delta_h - report.monomials[4].delta_action)
        };
        let (coarse, fine) = (error(3)?, error(6)?);
        assert!((coarse / fine / ratio - 1.0).abs() < 0.05, "{coarse} and {fine}");
    }
    Ok(())
}

/// A step of 2MNFG takes its middle force twice, and a trajectory of one step has two other forces.
#[test]
fn the_first_force_of_a_gradient_stops_early_and_the_second_starts_from_it() -> Result<()> {
    let iterations = |scheme| -> Result<f64> {
        let report = chain(0.02, scheme, 1)?.run(Trajectory::new(1, 0))?;
        Ok(report.monomials.iter().map(|it| it.force_iterations as f64).sum())
    };
    let (plain, with_gradient) =
        (iterations(minimal_norm)?, iterations(TimeScale::force_gradient)?);
    assert!((1.0..1.2).contains(&(with_gradient / plain)), "{with_gradient} for {plain}");
    Ok(())
}

/// A monomial without a force, which reports the residual of a solve that asks for very few digits.
struct RoughSolve(mpsc::Sender<f64>);

impl Monomial for RoughSolve {
    fn action(&mut self, _: &mut Configuration) -> Result<f64> {
        Ok(0.0)
    }

    fn add_force(&mut self, configuration: &mut Configuration, _: &mut Force) -> Result<()> {
        let b = SpinorField::random(configuration.links().lattice(), Sites::Odd, 2)?;
        let options = Tolerances { force: 0.1, ..Tolerances::default() }.for_force();
        let x = configuration.solve_adjoint(LIGHT, &b, options)?;
        let mut residual = configuration.apply_adjoint(LIGHT, &x)?;
        residual.axpy(-1.0, &b)?;
        self.0.send((residual.norm_squared()? / b.norm_squared()?).sqrt()).unwrap();
        Ok(())
    }
}

#[test]
fn no_force_is_rougher_than_1e_7_but_for_one_that_barely_displaces_the_links() -> Result<()> {
    for (length, displacing) in [(2.0, 1e-7), (0.5, 1e-6), (0.01, 1e-4)] {
        let integrator = Integrator::new(length, &[TimeScale::force_gradient(1)])?;
        let mut hmc = Hmc::new(&rough(&phased_lattice()), integrator)?;
        let (sender, residuals) = mpsc::channel();
        hmc.add(0, RoughSolve(sender))?;
        hmc.run(Trajectory::new(1, 0))?;
        let residuals = Vec::from_iter(residuals.try_iter());
        assert_eq!(residuals.len(), 4);
        for (residual, bound) in residuals.iter().zip([1e-7, displacing, 1e-7, 1e-7]) {
            assert!((0.1 * bound..=bound).contains(residual), "{residuals:?} at {length}");
        }
    }
    Ok(())
}

#[test]
fn the_reported_force_is_the_mean_square_on_the_first_links() -> Result<()> {
    let gauge = rough(&phased_lattice());
    let mut force = MomentumField::zeros(gauge.lattice())?;
    force.add_gauge_force(1.0, &EvolvingGauge::new(&gauge)?, IWASAKI)?;
    let entries = force.to_vec(MomentumFormat::Matrix)?;
    let expected =
        18.0 * entries.iter().map(|real| real * real).sum::<f64>() / entries.len() as f64;

    let found =
        chain(0.02, minimal_norm, 1)?.run(Trajectory::new(1, 0))?.monomials[0].force_squared;
    assert!((found / expected - 1.0).abs() < 1e-12, "{found} for {expected}");
    Ok(())
}

#[test]
fn a_rejection_or_an_interruption_restores_the_links_and_the_operators() -> Result<()> {
    let mut hmc = chain(1.0, minimal_norm, 1)?;
    let state = |hmc: &mut Hmc| -> Result<_> {
        Ok((hmc.gauge().to_vec()?, hmc.configuration().dirac(LIGHT)?.log_det(Sites::Even)?))
    };
    let before = state(&mut hmc)?;
    let report = hmc.run(Trajectory::new(1, 0))?;
    assert!(report.delta_h > 20.0 && !report.is_accepted, "{report:?}");
    assert!(state(&mut hmc)? == before);

    let halfway =
        |done| if done < 0.5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    assert_error!(hmc.run(Trajectory::new(1, 1).with_progress(halfway)), Error::Interrupted);
    assert!(state(&mut hmc)? == before);
    assert_eq!(hmc.run(Trajectory::new(1, 0))?.delta_h, report.delta_h);
    assert_ne!(hmc.run(Trajectory::new(1, 1))?.delta_h, report.delta_h);
    Ok(())
}

/// The steps are so coarse that the plaquette is wrong without the accept step.
#[test]
fn the_accept_step_gives_the_distribution_of_a_heatbath() -> Result<()> {
    let (lattice, action) = (lattice([2; 4]), twisted_clover::GaugeAction::wilson(4.0));
    let mut heatbath = after(20, &lattice, action);
    let expected = mean_plaquette(&mut heatbath, 4000);
    let measure = |has_accept_step| -> Result<_> {
        let integrator = Integrator::new(1.4, &[TimeScale::minimal_norm(3, 0.3)])?;
        let mut hmc = Hmc::new(&heatbath.gauge()?, integrator)?;
        hmc.add(0, action)?;
        let (mut plaquettes, mut weights) = (Vec::new(), Vec::new());
        for number in 0..6000 {
            let report = hmc.run(Trajectory::new(1, number).with_accept_step(has_accept_step))?;
            plaquettes.push(hmc.gauge().plaquette()?);
            weights.push((-report.delta_h).exp());
        }
        Ok([plaquettes, weights].map(|series| mean_and_error(&series)))
    };
    let [(plaquette, error), (weight, weight_error)] = measure(true)?;
    assert!((plaquette - expected).abs() < 3.5 * error, "{plaquette}({error}) for {expected}");
    assert!((weight - 1.0).abs() < 3.5 * weight_error, "{weight}({weight_error})");
    let [(biased, _), _] = measure(false)?;
    assert!((biased - expected).abs() > 5.0 * error, "{biased}({error}) for {expected}");
    Ok(())
}

#[test]
fn a_callers_own_trajectories_allocate_nothing_once_they_have_their_memory() -> Result<()> {
    let lattice = Lattice::new(&open_device(), [4, 2, 2, 4].into())?;
    let mut links = EvolvingGauge::new(&rough(&lattice))?;
    let (mut momenta, mut force) = (gaussian(&lattice, 0), FermionForce::new(&lattice)?);
    let mut operators = [LIGHT, DOUBLET].map(|quark| phased(&links.gauge(), quark.parameters));
    operators[1].set_epsilon(DOUBLET.epsilon)?;
    let pseudofermions = [1, 1, 2]
        .map(|flavours| SpinorField::random(&lattice, Sites::Odd.batch(flavours), 3).unwrap());
    let b = SpinorField::random(&lattice, Sites::All, 2)?;
    let mut x = b.zeros_like()?;
    let mut x_odd = pseudofermions[0].zeros_like()?;
    let mut x_doublet = pseudofermions[2].zeros_like()?;
    let mut x_shifted = SpinorField::zeros(&lattice, Sites::Odd.batch(2 * SHIFTS.len()))?;
    let options = SolveOptions::new(1e-6);
    let mut counts = Vec::new();
    for trajectory in 0..4 {
        let start = links.gauge();
        momenta.set_gaussian(1, trajectory)?;
        for _ in 0..3 {
            for _ in 0..2 {
                links.update(0.01, &momenta)?;
                momenta.add_gauge_force(-0.01, &links, IWASAKI)?;
            }
            for (dirac, phi) in operators.iter_mut().zip(&pseudofermions[1..]) {
                dirac.set_gauge(&links.gauge())?;
                force.add_norm(dirac, 0.0, &[-1.0], phi)?;
                force.add_log_det(dirac, -1.0, Sites::Even)?;
            }
            let [light, heavy] = &mut operators;
            let normal = System::Normal { rho: HEAVY.rho };
            light.solve(&b, &mut x, &options)?;
            light.solve_system(normal, &pseudofermions[0], &mut x_odd, &options)?;
            heavy.solve_shifted(0.0, &SHIFTS, &pseudofermions[2], &mut x_shifted, &options)?;
            momenta.add_fermion_force(-0.02, &mut force)?;
        }
        let heavy = &mut operators[1];
        let exact = SolveOptions::new(1e-12);
        heavy.solve_shifted(0.0, &SHIFTS, &pseudofermions[2], &mut x_shifted, &exact)?;
        let schur = System::Schur { rho: 0.0 };
        heavy.solve_system(schur, &pseudofermions[2], &mut x_doublet, &exact)?;
        heavy.spectrum(Parity::Odd, 0.0, &SolveOptions::new(0.01))?;
        momenta.kinetic_energy()?;
        links.action(IWASAKI)?;
        if trajectory % 2 == 1 {
            links.set_gauge(&start)?;
            operators.iter_mut().try_for_each(|dirac| dirac.set_gauge(&links.gauge()))?;
        }
        counts.push(lattice.device().memory_use().allocations);
    }
    assert_eq!(counts, [counts[0]; 4]);
    Ok(())
}
