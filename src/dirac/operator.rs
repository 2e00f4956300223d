//! The operators that a caller can apply, from the pieces of the stencil.

use crate::{
    base::{error::Result, sites::Sites},
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    operator::{schur::Schur, stencil::Stencil},
};

/// What a [`Dirac`](crate::Dirac) can apply, with `T = C + 2 i kappa mu γ5`, or for a
/// [doublet](crate::Dirac::set_epsilon) `T = C + 2 i kappa mu γ5 τ3 - 2 kappa epsilon τ1`.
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
        /// Hasenbusch's rho, in the units of mu. It acts on the outer block only, and must be 0
        /// for a doublet.
        rho: f64,
    },
    /// The inverse of the outer block times `Schur`: `1 - kappa² T⁻¹ H T⁻¹ H` if rho is 0.
    SymmetricSchur {
        /// As in `Schur`.
        rho: f64,
    },
    /// T, on one parity or on all sites.
    Twist,
    /// `T⁻¹`, on the same sites as `Twist`.
    TwistInverse,
}

impl Operator {
    pub(super) fn rho(self) -> Option<f64> {
        match self {
            Self::Schur { rho } | Self::SymmetricSchur { rho } => Some(rho),
            _ => None,
        }
    }
}

pub(super) fn apply(
    stencil: Stencil<'_>,
    scratch: &mut Workspace,
    operator: Operator,
    input: View<'_>,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let given = stencil.terms.space(input.space().shape);
    let (from, to) = match operator {
        Operator::Hop | Operator::HopInverse => (given, given.opposite()),
        Operator::Twist | Operator::TwistInverse => (given, given),
        Operator::Dirac | Operator::Gamma5Dirac => (given.on(Sites::All), given.on(Sites::All)),
        Operator::Schur { .. } | Operator::SymmetricSchur { .. } => {
            given.parity()?;
            (given, given)
        }
    };
    input.space().check_is("input", from)?;
    output.space().check_is("output", to)?;
    stencil.terms.sources(from)?;

    let factor = stencil.terms.clover.factor;
    let kappa = stencil.kappa();
    let schur = |rho: f64| -> Result<_> {
        Ok(Schur { stencil, extra_twist: stencil.terms.extra_twist(rho)? })
    };
    match operator {
        Operator::Twist => stencil.multiply_scaled(factor, input, output),
        Operator::TwistInverse => stencil.invert(factor, input, output),
        Operator::Hop => stencil.hop(1.0, input, None, output),
        Operator::HopInverse if stencil.is_adjoint() => {
            stencil.check_regular(from.shape.sites)?;
            for &parity in from.shape.sites.parities() {
                let mut inverted = scratch.reserve(from.on(parity))?;
                stencil.invert(factor, input.on(parity)?, &mut inverted)?;
                stencil.hop(1.0, inverted.view(), None, &mut output.on(parity.opposite())?)?;
            }
            Ok(())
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
            let scale = factor * from.lattice.convention().gamma5_sign();
            stencil.hop_plus_twist([scale, -scale], -kappa, input, input, output)
        }
        Operator::Schur { rho } => {
            schur(rho)?.asymmetric(factor, input, &mut scratch.reserve(from.opposite())?, output)
        }
        Operator::SymmetricSchur { rho } => {
            schur(rho)?.symmetric(input, &mut scratch.reserve(from.opposite())?, output)
        }
    }
}
