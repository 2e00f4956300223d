//! The actions and lattices that the tests share, and their counterparts in the oracle.

use twisted_clover::{
    Convention, Dirac, GaugeAction, GaugeField, Heatbath, Lattice, MomentumField, MomentumFormat,
    Parameters,
};
use twisted_clover_oracle::{self as oracle, ColourMatrix, Complex64, Links};
use twisted_clover_testkit::device::lattice_with;
pub(crate) use twisted_clover_testkit::{device::lattice, dynamics::*, fields::rough};

pub(crate) const PARAMETERS: Parameters = Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 };

pub(crate) fn phased(gauge: &GaugeField<f64>, parameters: Parameters) -> Dirac<f64> {
    let mut dirac = Dirac::new(gauge, parameters).unwrap();
    dirac.set_boundary(PHASES).unwrap();
    dirac
}

/// A small lattice whose operators have [`PHASES`].
pub(crate) fn phased_lattice() -> Lattice {
    lattice_with([4, 2, 2, 4], Convention::default().with_boundary(PHASES))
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
