//! What the tests of molecular dynamics share, on one rank and on several.

use twisted_clover::{
    Boundary, FermionForce, GaugeAction, GaugeField, Lattice, MomentumField, Parameters, Result,
    Zolotarev,
    hmc::{
        Determinant, DeterminantRatio, Hmc, Integrator, Quark, RationalCorrection,
        RationalDeterminant, TimeScale, Tolerances, TraceLog,
    },
};

pub const WILSON: GaugeAction = GaugeAction::wilson(6.0);
pub const SYMANZIK: GaugeAction = GaugeAction::symanzik(4.4);
pub const IWASAKI: GaugeAction = GaugeAction::iwasaki(2.6);

/// Both kinds of phase in every direction, and no two alike.
pub const PHASES: Boundary =
    Boundary::on_last_slice([0.25, 1.0, -0.6, 0.5]).with_theta([0.3, -0.7, 1.9, 1.0]);

pub fn gaussian(lattice: &Lattice, draw: u32) -> MomentumField {
    let mut momenta = MomentumField::zeros(lattice).unwrap();
    momenta.set_gaussian(1, draw).unwrap();
    momenta
}

/// The force of the terms that `add` names.
pub fn force_of(
    lattice: &Lattice,
    add: impl FnOnce(&mut FermionForce) -> Result<()>,
) -> MomentumField {
    let mut sum = FermionForce::new(lattice).unwrap();
    add(&mut sum).unwrap();
    let mut force = MomentumField::zeros(lattice).unwrap();
    force.add_fermion_force(1.0, &mut sum).unwrap();
    force
}

pub const LIGHT: Quark = Quark::new(Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 });
pub const HEAVY: Quark = LIGHT.with_rho(0.5);
pub const DOUBLET: Quark = Quark::doublet(Parameters { mu: 0.5, ..LIGHT.parameters }, 0.3);
pub const TO_ROUNDING: Tolerances = Tolerances { action: 1e-14, force: 1e-14, is_absolute: false };

/// A fit for [`DOUBLET`] whose error is large enough to see.
pub fn coarse_fit() -> Zolotarev {
    Zolotarev::new(3, 0.01..=4.5).unwrap()
}

/// A chain with every kind of monomial, on two time scales.
pub fn with_every_monomial(
    gauge: &GaugeField<f64>,
    length: f64,
    scales: [TimeScale; 2],
) -> Result<Hmc> {
    let lattice = gauge.lattice();
    let mut hmc = Hmc::new(gauge, Integrator::new(length, &scales)?)?;
    hmc.add(0, IWASAKI)?;
    hmc.add(1, Determinant::new(lattice, HEAVY, TO_ROUNDING)?)?;
    hmc.add(1, DeterminantRatio::new(lattice, LIGHT, HEAVY, TO_ROUNDING)?)?;
    hmc.add(1, RationalDeterminant::new(lattice, DOUBLET, coarse_fit().rational, TO_ROUNDING)?)?;
    hmc.add(1, RationalCorrection::new(lattice, DOUBLET, coarse_fit(), TO_ROUNDING)?)?;
    hmc.add(0, TraceLog(LIGHT))?;
    hmc.add(1, TraceLog(DOUBLET))?;
    Ok(hmc)
}
