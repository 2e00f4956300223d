//! The actions and forces that tmLQCD computed.

use twisted_clover::{
    Basis, Boundary, Convention, GaugeAction, Lattice, MomentumFormat, Parameters, Result, Sites,
    SpinorField,
    hmc::{
        self, Configuration, Determinant, DeterminantRatio, Force, Quark, RationalDeterminant,
        TraceLog,
    },
};
use twisted_clover_oracle::reference::{
    EXTENTS,
    tmlqcd_hmc::{EPSILON, RHO, doublet},
    tmlqcd_monomials::*,
};
use twisted_clover_testkit::{device::lattice_with, fields::upload};

use crate::setup::*;

const THETA: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

fn in_its_basis(theta: [f64; 4]) -> Lattice {
    let convention = Convention::default().with_basis(Basis::Tmlqcd);
    lattice_with(EXTENTS, convention.with_boundary(Boundary::theta(theta)))
}

/// The couplings of its monomials, for its mu.
fn parameters(mu: f64) -> Parameters {
    Parameters { mu: -mu, ..PARAMETERS }
}

/// The odd part of the reference doublet or of its up flavour, with a factor on its lower spins.
fn pseudofermion(lattice: &Lattice, flavours: usize, lower: f64) -> SpinorField<f64> {
    let mut values = doublet();
    values.truncate(12 * flavours * lattice.local_sites(Sites::All));
    values.chunks_mut(12).flat_map(|site| &mut site[6..]).for_each(|it| *it *= lower);
    upload(lattice, Sites::Odd, &values)
}

/// Compares the action of the first monomial, and the force of all.
#[track_caller]
fn check(
    lattice: &Lattice,
    expected: Monomial,
    monomials: &mut [&mut dyn hmc::Monomial],
) -> Result<()> {
    let (configuration, mut force) =
        (&mut Configuration::new(&rough(lattice))?, Force::new(lattice)?);
    monomials.iter_mut().try_for_each(|monomial| monomial.add_force(configuration, &mut force))?;
    let action = monomials[0].action(configuration)?;
    let error = expected.error(action, &force.total()?.to_vec(MomentumFormat::TmlqcdForce)?);
    assert!(error < TOLERANCE, "off by {error:e}, with an action of {action}");
    Ok(())
}

#[test]
fn gauge() -> Result<()> {
    check(&in_its_basis(THETA), GAUGE, &mut [&mut GaugeAction::iwasaki(BETA)])
}

#[test]
fn determinants() -> Result<()> {
    for (expected, mu, theta) in
        [(CLOVERDET, PARAMETERS.mu, THETA), (SECOND_CLOVERDET, SECOND_MU, SECOND_THETA)]
    {
        let (lattice, quark) = (&in_its_basis(theta), Quark::new(parameters(mu)).with_rho(-RHO));
        let mut determinant = Determinant::new(lattice, quark, TO_ROUNDING)?;
        determinant.pseudofermion = pseudofermion(lattice, 1, 1.0);
        check(lattice, expected, &mut [&mut determinant, &mut TraceLog(quark)])?;
    }
    Ok(())
}

#[test]
fn ratio() -> Result<()> {
    let lattice = &in_its_basis(THETA);
    let [light, heavy] =
        [RHO, HEAVY_RHO].map(|rho| Quark::new(parameters(PARAMETERS.mu)).with_rho(-rho));
    let mut ratio = DeterminantRatio::new(lattice, light, heavy, TO_ROUNDING)?;
    ratio.pseudofermion = pseudofermion(lattice, 1, -1.0);
    check(lattice, CLOVERDETRATIO, &mut [&mut ratio])
}

#[test]
fn doublets() -> Result<()> {
    let rational = |lattice, quark| -> Result<_> {
        let mut monomial =
            RationalDeterminant::new(lattice, quark, coarse_fit().rational, TO_ROUNDING)?;
        monomial.pseudofermion = pseudofermion(lattice, 2, 1.0);
        Ok(monomial)
    };
    let [first, second] = &[THETA, SECOND_THETA].map(in_its_basis);
    let quark = Quark::doublet(parameters(PARAMETERS.mu), EPSILON);
    check(first, NDCLOVERRAT, &mut [&mut rational(first, quark)?])?;
    check(first, DOUBLET_TRACE_LOG, &mut [&mut TraceLog(quark)])?;

    let quark = Quark::doublet(parameters(SECOND_MU), SECOND_EPSILON);
    check(second, SECOND_NDCLOVERRAT, &mut [&mut rational(second, quark)?, &mut TraceLog(quark)])
}
