//! Even-odd preconditioning. With p the parity of the unknown and q the other:
//!
//! ```text
//! asymmetric   A = T_p - kappa² H T_q⁻¹ H
//! symmetric    S = T_p⁻¹ A
//! ```
//!
//! `scratch` is a workspace of one parity, with as many sources as the fields.

use super::Stencil;
use crate::{Error, Parity, Result, field::View};

pub(super) fn parity_of(field: View<'_>) -> Result<Parity> {
    field.shape.sites.parity().ok_or(Error::NeedsOneParity)
}

impl Stencil<'_> {
    /// `output = factor A input`, with `extra` added to the twist of `T_p`.
    pub(crate) fn asymmetric_schur(
        self,
        factor: f64,
        extra: f64,
        input: View<'_>,
        scratch: View<'_>,
        output: View<'_>,
    ) -> Result<()> {
        let between = scratch.on(parity_of(input)?.opposite());
        self.hop_inverse(1.0, input, None, between)?;
        self.with_extra_twist(extra).hop_plus_twist(
            [factor; 2],
            -self.kappa().powi(2),
            between,
            input,
            output,
        )
    }

    /// `output = S input`, with `extra` added to the twist of `T_p`.
    pub(super) fn symmetric_schur(
        self,
        extra: f64,
        input: View<'_>,
        scratch: View<'_>,
        output: View<'_>,
    ) -> Result<()> {
        let between = scratch.on(parity_of(input)?.opposite());
        self.hop_inverse(1.0, input, None, between)?;
        self.with_extra_twist(extra).hop_inverse(
            -self.kappa().powi(2),
            between,
            Some(input),
            output,
        )
    }

    /// `output = S† input = input - kappa² H† T_q⁻† H† T_p⁻† input`, where `self` is the adjoint.
    pub(crate) fn symmetric_schur_adjoint(
        self,
        extra: f64,
        input: View<'_>,
        scratch: View<'_>,
        output: View<'_>,
    ) -> Result<()> {
        let between = scratch.on(parity_of(input)?.opposite());
        self.terms.clover.check_regular(self.a, between.shape.sites)?;
        self.with_extra_twist(extra).invert(1.0, input, output)?;
        self.hop_inverse(1.0, output, None, between)?;
        self.hop(-self.kappa().powi(2), between, Some(input), output)
    }

    /// The source of `A` for `M x = b`: `output = b_p + kappa H T_q⁻¹ b_q`.
    pub(crate) fn prepare(self, b: View<'_>, scratch: View<'_>, output: View<'_>) -> Result<()> {
        let parity = parity_of(output)?;
        let between = scratch.on(parity.opposite());
        self.invert(1.0, b.on(parity.opposite()), between)?;
        self.hop(self.kappa(), between, Some(b.on(parity)), output)
    }

    /// Completes the solution of `factor M x = b`: `x_q = T_q⁻¹ (b_q / factor + kappa H x_p)`.
    pub(crate) fn reconstruct(
        self,
        factor: f64,
        b: View<'_>,
        known: Parity,
        x: View<'_>,
    ) -> Result<()> {
        let other = known.opposite();
        self.hop(factor * self.kappa(), x.on(known), Some(b.on(other)), x.on(other))?;
        self.invert(factor, x.on(other), x.on(other))
    }
}
