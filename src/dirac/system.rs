//! The systems that a caller can solve.

use crate::{
    base::{
        error::{Result, require},
        precision::representable,
    },
    operator::terms::Terms,
};

/// The matrix of a solve. S is the asymmetric [`Operator::Schur`](crate::Operator::Schur), on the parity
/// of the source.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum System {
    /// M, on all sites.
    Dirac,
    /// S.
    Schur {
        /// Hasenbusch's shift, in the units of mu.
        rho: f64,
    },
    /// `S†`.
    SchurAdjoint {
        /// As in `Schur`.
        rho: f64,
    },
    /// `S† S`.
    Normal {
        /// As in `Schur`.
        rho: f64,
    },
}

/// What `rho` adds to the twist of the outer block.
pub(super) fn extra_twist(terms: &Terms, rho: f64) -> Result<f64> {
    let extra_twist = terms.clover.twist("rho", rho)?;
    require(rho == 0.0 || terms.flavours() == 1, "rho", rho, "0 for a doublet")?;
    representable(terms.links.storage(), "2 kappa (mu + rho)", terms.a + extra_twist)?;
    Ok(extra_twist)
}
