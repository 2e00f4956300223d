//! The systems that a caller can solve.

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
