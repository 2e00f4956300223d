//! The operators that a caller can apply, from the pieces of the stencil.

use super::{Stencil, schur};
use crate::{
    Result, Sites,
    field::{Tiled, View},
    precision::representable,
};

/// What a [`Dirac`](crate::Dirac) can apply, with `T = C + 2 i kappa mu γ5`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operator {
    /// `H ψ(x) = Σ_m (1 - γ_m) U_m(x) ψ(x + m) + (1 + γ_m) U_m(x - m)† ψ(x - m)`, without kappa.
    /// From all sites to all, or from one parity to the other.
    Hop,
    /// `T⁻¹ H`, on the same sites as `Hop`.
    HopInverse,
    /// `M = T - kappa H`, on all sites.
    Dirac,
    /// `γ5 M`, on all sites.
    Gamma5Dirac,
    /// `T + 2 i kappa rho γ5 - kappa² H T⁻¹ H`, on one parity.
    Schur {
        /// Hasenbusch's shift, in the units of mu. It acts on the outer block only.
        rho: f64,
    },
    /// The inverse of the outer block times `Schur`: `1 - kappa² T⁻¹ H T⁻¹ H` if rho is 0.
    SymmetricSchur {
        /// As in `Schur`.
        rho: f64,
    },
}

pub(super) fn apply(
    stencil: Stencil<'_>,
    scratch: &mut Option<Tiled>,
    operator: Operator,
    input: View<'_>,
    output: View<'_>,
) -> Result<()> {
    let (lattice, clover, sources) =
        (stencil.terms.lattice(), &stencil.terms.clover, input.shape.sources);
    let (from, to) = match operator {
        Operator::Hop | Operator::HopInverse => (input.shape.sites, input.shape.sites.opposite()),
        Operator::Dirac | Operator::Gamma5Dirac => (Sites::All, Sites::All),
        Operator::Schur { .. } | Operator::SymmetricSchur { .. } => {
            (schur::parity_of(input)?.into(), input.shape.sites)
        }
    };
    input.check_is("input", lattice, from.batch(sources))?;
    output.check_is("output", lattice, to.batch(sources))?;

    let (factor, kappa, storage) = (clover.factor, stencil.kappa(), input.storage);
    let extra_twist = |rho: f64| {
        let extra = clover.twist("rho", rho)?;
        representable(storage, "2 kappa (mu + rho)", stencil.terms.a + extra).map(|_| extra)
    };
    match operator {
        Operator::Hop => stencil.hop(1.0, input, None, output),
        Operator::HopInverse if stencil.is_adjoint() => {
            clover.check_regular(stencil.a, from)?;
            let scratch = Tiled::workspace(scratch, lattice, storage, sources)?;
            from.parities().iter().try_for_each(|&parity| {
                stencil.invert(factor, input.on(parity), scratch.on(parity))?;
                stencil.hop(1.0, scratch.on(parity), None, output.on(parity.opposite()))
            })
        }
        Operator::HopInverse => stencil.hop_inverse(factor.recip(), input, None, output),
        Operator::Dirac => stencil.hop_plus_twist([factor; 2], -kappa, input, input, output),
        Operator::Gamma5Dirac => {
            // (γ5 M)† = γ5 M(-mu).
            let stencil = if stencil.is_adjoint() {
                stencil.adjoint().with_opposite_twist()
            } else {
                stencil
            };
            let scale = factor * lattice.convention().gamma5_sign();
            stencil.hop_plus_twist([scale, -scale], -kappa, input, input, output)
        }
        Operator::Schur { rho } => {
            let (extra, scratch) =
                (extra_twist(rho)?, Tiled::workspace(scratch, lattice, storage, sources)?);
            stencil.asymmetric_schur(factor, extra, input, scratch, output)
        }
        Operator::SymmetricSchur { rho } => {
            let (extra, scratch) =
                (extra_twist(rho)?, Tiled::workspace(scratch, lattice, storage, sources)?);
            if stencil.is_adjoint() {
                stencil.symmetric_schur_adjoint(extra, input, scratch, output)
            } else {
                stencil.symmetric_schur(extra, input, scratch, output)
            }
        }
    }
}
