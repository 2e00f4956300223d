//! The actions and forces that tmLQCD computed.

use twisted_clover::{
    Basis, Boundary, Convention, Dirac, EvolvingGauge, FermionForce, GaugeAction, Lattice,
    MomentumField, MomentumFormat, Parameters, Result, Sites, SpinorField,
};
use twisted_clover_oracle::reference::{
    EXTENTS,
    tmlqcd_hmc::{EPSILON, RHO, doublet},
    tmlqcd_monomials::*,
};
use twisted_clover_testkit::{device::lattice_with, fields::upload};

use crate::{monomials::Quarks, setup::*};

const THETA: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

fn in_its_basis() -> Lattice {
    lattice_with(EXTENTS, Convention::default().with_basis(Basis::Tmlqcd))
}

/// The operator of its monomials, for its mu.
fn quarks(mu: f64, epsilon: Option<f64>, theta: [f64; 4]) -> Quarks {
    let mut dirac =
        Dirac::new(&rough(&in_its_basis()), Parameters { mu: -mu, ..PARAMETERS }).unwrap();
    dirac.set_epsilon(epsilon).unwrap();
    dirac.set_boundary(Boundary::theta(theta)).unwrap();
    Quarks(dirac)
}

/// The odd part of the reference doublet or of its up flavour, with a factor on its lower spins.
fn pseudofermion(flavours: usize, lower: f64) -> SpinorField<f64> {
    let lattice = in_its_basis();
    let mut values = doublet();
    values.truncate(12 * flavours * lattice.local_sites(Sites::All));
    values.chunks_mut(12).flat_map(|site| &mut site[6..]).for_each(|it| *it *= lower);
    upload(&lattice, Sites::Odd, &values)
}

#[track_caller]
fn compare(expected: Monomial, action: f64, force: &MomentumField) {
    let error = expected.error(action, &force.to_vec(MomentumFormat::TmlqcdForce).unwrap());
    assert!(error < TOLERANCE, "off by {error:e}, with an action of {action}");
}

/// `monomial` adds its force, and gives its action.
#[track_caller]
fn check(expected: Monomial, monomial: impl FnOnce(&mut FermionForce) -> Result<f64>) {
    let mut action = 0.0;
    let force = force_of(&in_its_basis(), |sum| {
        action = monomial(sum)?;
        Ok(())
    });
    compare(expected, action, &force);
}

#[test]
fn gauge() {
    let lattice = in_its_basis();
    let links = EvolvingGauge::new(&rough(&lattice)).unwrap();
    let action = GaugeAction::iwasaki(BETA);
    let mut force = MomentumField::zeros(&lattice).unwrap();
    force.add_gauge_force(1.0, &links, action).unwrap();
    compare(GAUGE, links.action(action).unwrap(), &force);
}

#[test]
fn determinants() {
    for (expected, mu, theta) in
        [(CLOVERDET, PARAMETERS.mu, THETA), (SECOND_CLOVERDET, SECOND_MU, SECOND_THETA)]
    {
        let mut quarks = quarks(mu, None, theta);
        check(expected, |force| {
            quarks.trace_log(force)?;
            quarks.determinant(-RHO, &pseudofermion(1, 1.0), force)
        });
    }
}

#[test]
fn ratio() {
    let mut quarks = quarks(PARAMETERS.mu, None, THETA);
    check(CLOVERDETRATIO, |force| quarks.ratio([-RHO, -HEAVY_RHO], &pseudofermion(1, -1.0), force));
}

#[test]
fn doublets() {
    let phi = pseudofermion(2, 1.0);
    let mut first = quarks(PARAMETERS.mu, Some(EPSILON), THETA);
    check(NDCLOVERRAT, |force| first.rational(&RESIDUES, &SHIFTS, &phi, force));
    check(DOUBLET_TRACE_LOG, |force| first.trace_log(force));

    let mut second = quarks(SECOND_MU, Some(SECOND_EPSILON), SECOND_THETA);
    check(SECOND_NDCLOVERRAT, |force| {
        second.trace_log(force)?;
        second.rational(&RESIDUES, &SHIFTS, &phi, force)
    });
}
