//! Light quarks on thermalised fields.

use twisted_clover::{GaugeAction, Heatbath};
use twisted_clover_oracle::Boundary;
use twisted_clover_testkit::{
    device::device,
    fields::Values,
    setup::{Case, SMALL, Setup},
};

/// Near the critical kappa of [`thermalised`] links.
pub(crate) const LIGHT: Case = Case {
    extents: [4; 4],
    kappa: 0.142,
    mu: 0.001,
    csw: 1.769,
    boundary: Boundary::Antiperiodic,
    ..SMALL
};

/// The most that [`LIGHT`] may take for ten digits. It takes 6, and 20 with the levels of other links.
pub(crate) const ITERATIONS: u64 = 7;

pub(crate) const PAST_CRITICAL: Case = Case { kappa: 0.16, ..LIGHT };

/// The smallest lattice with two coarse levels. Its blocks are 3 and 4 sites long in time.
pub(crate) const THREE_LEVELS: Case = Case { extents: [4, 4, 4, 20], ..LIGHT };

/// Strong enough a coupling that even a small lattice has low modes.
const BETA: f64 = 5.6;

pub(crate) fn heatbath_links(case: Case, beta: f64, sweeps: u32, seed: u64) -> Values {
    let lattice = case.lattice(&device());
    let mut chain = Heatbath::cold(&lattice, GaugeAction::wilson(beta), seed).unwrap();
    chain.run(sweeps).unwrap();
    chain.gauge().unwrap().to_vec().unwrap()
}

pub(crate) fn thermalised_links(case: Case, seed: u64) -> Values {
    heatbath_links(case, BETA, 20, seed)
}

pub(crate) fn thermalised(case: Case) -> Setup {
    case.with_links(thermalised_links(case, 1))
}
