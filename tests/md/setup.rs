//! The actions and lattices that the tests share, and their counterparts in the oracle.

use twisted_clover::{GaugeAction, Heatbath, Lattice};
use twisted_clover_testkit::{self as oracle, Links};

use crate::common::device;

pub(crate) const WILSON: GaugeAction = GaugeAction::wilson(6.0);
pub(crate) const SYMANZIK: GaugeAction = GaugeAction::symanzik(4.4);
pub(crate) const IWASAKI: GaugeAction = GaugeAction::iwasaki(2.6);

pub(crate) fn lattice(extents: [usize; 4]) -> Lattice {
    Lattice::new(&device(), extents.into()).unwrap()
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
