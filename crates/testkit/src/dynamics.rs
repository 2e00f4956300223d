//! What the tests of molecular dynamics share, on one rank and on several.

use twisted_clover::{Boundary, FermionForce, GaugeAction, Lattice, MomentumField, Result};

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
