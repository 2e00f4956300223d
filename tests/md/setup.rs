//! The actions and lattices that the tests share, and their counterparts in the oracle.

use twisted_clover::{
    Boundary, Dirac, FermionForce, GaugeAction, GaugeField, Heatbath, Lattice, MomentumField,
    MomentumFormat, Parameters, Result,
};
use twisted_clover_oracle::{self as oracle, ColourMatrix, Complex64, Links};
use twisted_clover_testkit::device::device;

pub(crate) const WILSON: GaugeAction = GaugeAction::wilson(6.0);
pub(crate) const SYMANZIK: GaugeAction = GaugeAction::symanzik(4.4);
pub(crate) const IWASAKI: GaugeAction = GaugeAction::iwasaki(2.6);

pub(crate) fn lattice(extents: [usize; 4]) -> Lattice {
    Lattice::new(&device(), extents.into()).unwrap()
}

pub(crate) const PARAMETERS: Parameters = Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 };

pub(crate) fn rough(lattice: &Lattice) -> GaugeField<f64> {
    GaugeField::random(lattice, 1, 0.35).unwrap()
}

/// An operator with both kinds of phase in every direction, and no two alike.
pub(crate) fn phased(gauge: &GaugeField<f64>, parameters: Parameters) -> Dirac<f64> {
    let boundary = Boundary::on_last_slice([0.25, 1.0, -0.6, 0.5]);
    let mut dirac = Dirac::new(gauge, parameters).unwrap();
    dirac.set_boundary(boundary.with_theta([0.3, -0.7, 1.9, 1.0])).unwrap();
    dirac
}

pub(crate) fn gaussian(lattice: &Lattice, draw: u32) -> MomentumField {
    let mut momenta = MomentumField::zeros(lattice).unwrap();
    momenta.set_gaussian(1, draw).unwrap();
    momenta
}

/// The force of the terms that `add` names.
pub(crate) fn force_of(
    lattice: &Lattice,
    add: impl FnOnce(&mut FermionForce) -> Result<()>,
) -> MomentumField {
    let mut sum = FermionForce::new(lattice).unwrap();
    add(&mut sum).unwrap();
    let mut force = MomentumField::zeros(lattice).unwrap();
    force.add_fermion_force(1.0, &mut sum).unwrap();
    force
}

pub(crate) fn entries(momenta: &MomentumField) -> Vec<Complex64> {
    bytemuck::pod_collect_to_vec(&momenta.to_vec(MomentumFormat::Matrix).unwrap())
}

pub(crate) fn matrices(entries: &[Complex64]) -> impl Iterator<Item = ColourMatrix> {
    entries.chunks(9).map(|it| ColourMatrix::from_fn(|row, column| it[3 * row + column]))
}

/// A chain that has made some sweeps from a cold start.
pub(crate) fn after(sweeps: u32, lattice: &Lattice, action: GaugeAction) -> Heatbath {
    let mut chain = Heatbath::cold(lattice, action, 1).unwrap();
    chain.run(sweeps).unwrap();
    chain
}

pub(crate) fn bits(chain: &Heatbath) -> Vec<u64> {
    bytemuck::pod_collect_to_vec(&chain.gauge().unwrap().to_vec().unwrap())
}

pub(crate) fn oracle_links(chain: &Heatbath) -> Links {
    Links::stored(chain.lattice().extents().to_array(), chain.gauge().unwrap().to_vec().unwrap())
}

pub(crate) fn oracle_action(action: GaugeAction) -> oracle::GaugeAction {
    oracle::GaugeAction { beta: action.beta, c1: action.c1 }
}

/// The mean plaquette of the next sweeps.
pub(crate) fn mean_plaquette(chain: &mut Heatbath, sweeps: u32) -> f64 {
    let mut sum = 0.0;
    for _ in 0..sweeps {
        chain.run(1).unwrap();
        sum += chain.plaquette().unwrap();
    }
    sum / f64::from(sweeps)
}
