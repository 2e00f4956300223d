//! Each monomial's heatbath, action and force against one another, and the doublet's against its weight.

use twisted_clover::{
    Error, EvolvingGauge, Lattice, MomentumField, Parameters, Result, Zolotarev,
    hmc::{
        Configuration, Determinant, DeterminantRatio, Force, Monomial, Quark, RationalCorrection,
        RationalDeterminant, TraceLog,
    },
};

use crate::setup::*;

fn without_clover(kappa: f64, mu: f64) -> Quark {
    Quark::new(Parameters { kappa, mu, csw: 0.0 })
}

fn with_forces(lattice: &Lattice) -> Result<Vec<Box<dyn Monomial>>> {
    let ratio = |light, heavy| DeterminantRatio::new(lattice, light, heavy, TO_ROUNDING);
    let rational = |factors| {
        RationalDeterminant::new(
            lattice,
            DOUBLET,
            coarse_fit().rational.factors(factors)?,
            TO_ROUNDING,
        )
    };
    Ok(vec![
        Box::new(IWASAKI),
        Box::new(TraceLog(LIGHT)),
        Box::new(TraceLog(DOUBLET)),
        Box::new(Determinant::new(lattice, HEAVY, TO_ROUNDING)?),
        Box::new(Determinant::new(lattice, without_clover(0.13, 0.2), TO_ROUNDING)?),
        Box::new(ratio(LIGHT, HEAVY)?),
        Box::new(ratio(without_clover(0.13, 0.2), without_clover(0.12, 0.7))?),
        Box::new(rational(0..3)?),
        Box::new(rational(1..2)?),
    ])
}

#[test]
fn pseudofermions_are_drawn_with_their_action() -> Result<()> {
    let lattice = phased_lattice();
    let configuration = &mut Configuration::new(&rough(&lattice))?;
    let mut monomials = with_forces(&lattice)?;
    monomials.push(Box::new(RationalCorrection::new(
        &lattice,
        DOUBLET,
        coarse_fit(),
        TO_ROUNDING,
    )?));
    for (place, monomial) in monomials.iter_mut().enumerate() {
        let (drawn, action) =
            (monomial.heatbath(configuration, 7)?, monomial.action(configuration)?);
        assert!((action / drawn - 1.0).abs() < 1e-12, "{place}: {action} after {drawn}");
    }
    Ok(())
}

#[test]
fn each_force_is_the_derivative_of_its_action() -> Result<()> {
    const STEP: f64 = 1e-5;
    let lattice = phased_lattice();
    let (gauge, direction) = (rough(&lattice), gaussian(&lattice, 0));
    let moved = |step| {
        let mut links = EvolvingGauge::new(&gauge)?;
        links.update(step, &direction)?;
        Configuration::new(&links.gauge())
    };
    // The kinetic energy is quadratic, so this is -Σ tr(Ω F).
    let overlap = |force: &MomentumField| -> Result<f64> {
        let mut sum = gaussian(&lattice, 0);
        sum.axpy(1.0, force)?;
        Ok(sum.kinetic_energy()? - direction.kinetic_energy()? - force.kinetic_energy()?)
    };
    for (place, mut monomial) in with_forces(&lattice)?.into_iter().enumerate() {
        let (configuration, mut force) = (&mut moved(0.0)?, Force::new(&lattice)?);
        monomial.heatbath(configuration, 7)?;
        monomial.add_force(configuration, &mut force)?;
        let change = monomial.action(&mut moved(STEP)?)? - monomial.action(&mut moved(-STEP)?)?;
        let (found, expected) = (overlap(force.total()?)?, change / (2.0 * STEP));
        assert!((found / expected - 1.0).abs() < 1e-6, "{place}: {found} for {expected}");
    }
    Ok(())
}

/// The correction's action is `<φ, (A |Q| R)⁻¹ φ>`, and a far better fit gives `|Q|⁻¹`.
#[test]
fn the_correction_makes_up_for_a_coarse_fit() -> Result<()> {
    let lattice = phased_lattice();
    let configuration = &mut Configuration::new(&rough(&lattice))?;
    let (coarse, fine) = (coarse_fit(), Zolotarev::new(24, 0.005..=6.0)?);
    let mut exact = RationalDeterminant::new(&lattice, DOUBLET, fine.rational, TO_ROUNDING)?;
    let mut correction = RationalCorrection::new(&lattice, DOUBLET, coarse.clone(), TO_ROUNDING)?;

    // A heatbath makes φ = B η, where B commutes with Q and B†B = 1 / R.
    let mut inverse = RationalDeterminant::new(&lattice, DOUBLET, coarse.rational, TO_ROUNDING)?;
    let norm_squared = inverse.heatbath(configuration, 7)?;
    exact.pseudofermion = inverse.pseudofermion;
    correction.pseudofermion.set_gaussian(7, 0)?;

    let expected = exact.action(configuration)? * fine.normalisation / coarse.normalisation;
    let found = correction.action(configuration)?;
    assert!((found / norm_squared - 1.0).abs() > 1e-4, "the fit is too good to test");
    assert!((found / expected - 1.0).abs() < 1e-12, "{found} for {expected}");
    Ok(())
}

#[test]
fn a_correction_far_outside_its_range_is_an_error() -> Result<()> {
    let lattice = phased_lattice();
    let configuration = &mut Configuration::new(&rough(&lattice))?;
    let fit = Zolotarev::new(2, 100.0..=200.0)?;
    let mut correction = RationalCorrection::new(&lattice, DOUBLET, fit.clone(), TO_ROUNDING)?;
    assert_error!(correction.heatbath(configuration, 7), Error::OutsideRationalRange);
    assert_error!(correction.action(configuration), Error::OutsideRationalRange);
    assert_error!(
        RationalCorrection::new(&lattice, LIGHT, fit, TO_ROUNDING),
        Error::Unsupported(_)
    );
    Ok(())
}
