//! A trajectory whose light quark takes the multigrid.

use std::time::Duration;

use twisted_clover::{
    GaugeAction, GaugeField, Parameters, Result,
    hmc::{
        Determinant, Hmc, Integrator, Quark, TimeScale, Tolerances, Trajectory, TrajectoryReport,
    },
};

use crate::light::{PAST_CRITICAL, thermalised};

fn chain(gauge: &GaugeField<f64>, force: f64) -> Result<Hmc> {
    let case = PAST_CRITICAL;
    let quark = Quark::new(Parameters { kappa: case.kappa, mu: case.mu, csw: case.csw });
    let mut hmc = Hmc::new(gauge, Integrator::new(0.02, &[TimeScale::force_gradient(2)])?)?;
    hmc.add(0, GaugeAction::wilson(5.7))?;
    let tolerances = Tolerances { force, ..Tolerances::default() };
    hmc.add(0, Determinant::new(gauge.lattice(), quark, tolerances)?)?;
    Ok(hmc)
}

/// Runs the first trajectory there and back, with a multigrid.
#[track_caller]
fn assert_reverses(hmc: &mut Hmc, within: f64) -> Result<()> {
    let TrajectoryReport { setup_time, reversal, .. } =
        hmc.run(Trajectory::new(1, 0).with_reversibility_check(true))?;
    assert!(setup_time > Duration::ZERO);
    assert!(reversal.is_some_and(|it| it.link_distance < within), "{reversal:?}");
    Ok(())
}

#[test]
fn it_reverses_and_has_the_same_bits_after_a_restart() -> Result<()> {
    let mut unbroken = chain(&thermalised(PAST_CRITICAL).dirac::<f64>().gauge(), 1e-11)?;
    assert_reverses(&mut unbroken, 1e-11)?;

    let stored = unbroken.gauge();
    let mut restarted = chain(&GaugeField::import(stored.lattice(), &stored.to_vec()?)?, 1e-11)?;
    let [expected, found] =
        [&mut unbroken, &mut restarted].map(|hmc| hmc.run(Trajectory::new(1, 1)));
    assert_eq!(found?.delta_h, expected?.delta_h);
    assert!(restarted.gauge().to_vec()? == unbroken.gauge().to_vec()?);
    Ok(())
}

/// The way back has another multigrid than the way there, so its forces differ by their tolerance.
#[test]
fn it_reverses_though_a_rough_force_is_asked_for() -> Result<()> {
    let mut hmc = chain(&thermalised(PAST_CRITICAL).dirac::<f64>().gauge(), 3e-4)?;
    assert_reverses(&mut hmc, 1e-8)
}
