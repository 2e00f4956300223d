//! The random links and spinors of most cases, which the oracle can compute at any site.

use twisted_clover::{
    CloverParameters, GaugeField, Lattice, LinkPrecision, Parameters, Precision, Result, Sites,
    SpinorField,
};
use twisted_clover_oracle::{self as dense, Basis, Boundary, Links};

use crate::repeated::{random_spinors, repeated_links};

pub(crate) const DIRAC: Parameters = Parameters { kappa: 0.134, mu: 0.003, csw: 1.69 };
pub(crate) const CLOVER: CloverParameters = CloverParameters { kappa: DIRAC.kappa, csw: DIRAC.csw };
pub(crate) const ROUGHNESS: f64 = 0.35;
pub(crate) const LINK_SEED: u64 = 1;
pub(crate) const SPINOR_SEED: u64 = 2;

pub(crate) fn gauge<P: LinkPrecision>(lattice: &Lattice) -> Result<GaugeField<P>> {
    repeated_links(lattice, |lattice| GaugeField::random(lattice, LINK_SEED, ROUGHNESS))
}

pub(crate) fn oracle_links(lattice: &Lattice) -> Links {
    Links::formula(lattice.local_extents().to_array(), LINK_SEED, ROUGHNESS)
}

pub(crate) fn oracle(lattice: &Lattice) -> dense::Operator {
    oracle_on(lattice, oracle_links(lattice), DIRAC)
}

/// The oracle's operator in the default convention, with the boundary of `lattice`.
pub(crate) fn oracle_on(
    lattice: &Lattice,
    links: Links,
    Parameters { kappa, mu, csw }: Parameters,
) -> dense::Operator {
    let is_periodic = lattice.convention().boundary == twisted_clover::Boundary::PERIODIC;
    let boundary = if is_periodic { Boundary::Periodic } else { Boundary::Antiperiodic };
    let basis = Basis::DeGrandRossi;
    dense::Operator::new(links, dense::Parameters { kappa, mu, csw, boundary, basis })
}

pub(crate) fn random_and_zeros<P: Precision>(
    lattice: &Lattice,
    from: Sites,
    to: Sites,
    sources: usize,
) -> Result<(SpinorField<P>, SpinorField<P>)> {
    let input = random_spinors(lattice, from.batch(sources), SPINOR_SEED)?;
    Ok((input, SpinorField::zeros(lattice, to.batch(sources))?))
}
