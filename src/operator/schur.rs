//! Even-odd preconditioning. With p the parity of the unknown and q the other:
//!
//! ```text
//! asymmetric   S = T_p - kappa² H T_q⁻¹ H
//! symmetric    Ŝ = T_p⁻¹ S
//! ```
//!
//! `between` is scratch on the parity q, with as many sources as the fields.

use crate::{
    base::error::Result,
    comm::exchange::Writer,
    field::view::{View, ViewMut},
    operator::{
        halo::Meanwhile, launch::PendingStencil, source_values::ActiveSources, stencil::Stencil,
        terms::DiracTerms,
    },
};

/// The asymmetric or the symmetric Schur operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SchurForm {
    /// [`Operator::Schur`](crate::Operator::Schur).
    Asymmetric,
    /// [`Operator::SymmetricSchur`](crate::Operator::SymmetricSchur).
    Symmetric,
}

/// The Schur operators of a stencil, or their adjoints.
#[derive(Clone, Copy)]
pub(crate) struct Schur<'a> {
    pub(crate) stencil: Stencil<'a>,
    /// What Hasenbusch's rho adds to the twist of `T_p`.
    pub(crate) extra_twist: f64,
}

impl<'a> Schur<'a> {
    /// The Schur operators of M itself, with rho = 0.
    pub(crate) fn new(terms: &'a DiracTerms) -> Self {
        Self { stencil: Stencil::new(terms), extra_twist: 0.0 }
    }

    pub(crate) fn adjoint(self) -> Self {
        Self { stencil: self.stencil.adjoint(), ..self }
    }

    pub(super) fn only_for(self, active: ActiveSources<'a>) -> Self {
        Self { stencil: self.stencil.only_for(active), ..self }
    }

    /// For an input whose edges this has written.
    pub(super) fn after(self, writer: Writer) -> Self {
        Self { stencil: self.stencil.after(writer), ..self }
    }

    /// With work to queue beside the first hop of S.
    pub(super) fn beside(self, meanwhile: Meanwhile<'a>) -> Self {
        Self { stencil: self.stencil.beside(Some(meanwhile)), ..self }
    }

    /// The Schur operators of the same M on the parity q, where rho is then in the inner block.
    pub(crate) fn of_other_parity(self) -> Self {
        Self { stencil: self.outer(), extra_twist: -self.extra_twist }
    }

    /// The stencil that ends on the parity p.
    pub(crate) fn outer(self) -> Stencil<'a> {
        self.stencil.with_extra_twist(self.extra_twist).beside(None).after(Writer::Any)
    }

    pub(super) fn weight(self) -> f64 {
        -self.stencil.kappa().powi(2)
    }

    /// `output = S input`, or `Ŝ input`.
    pub(super) fn apply(
        self,
        form: SchurForm,
        input: View<'_>,
        between: &mut ViewMut<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        match form {
            SchurForm::Asymmetric => self.asymmetric(1.0, input, between, output),
            SchurForm::Symmetric => self.symmetric(input, between, output),
        }
    }

    /// `output = factor S input`.
    pub(crate) fn asymmetric(
        self,
        factor: f64,
        input: View<'_>,
        between: &mut ViewMut<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let writer = self.stencil.first_hop(input, between)?;
        self.outer().after(writer).hop_plus_twist(
            [factor; 2],
            self.weight(),
            between.view(),
            input,
            output,
        )
    }

    /// Queues the first stencil of `output = S input`, and leaves the last to the caller.
    pub(super) fn all_but_last(
        self,
        input: View<'a>,
        between: &'a mut ViewMut<'_>,
        output: &'a mut ViewMut<'_>,
    ) -> Result<PendingStencil<'a>> {
        let writer = self.stencil.first_hop(input, between)?;
        self.outer().after(writer).pending(self.weight(), between.view(), Some(input), output)
    }

    /// `output = Ŝ input`. For the adjoint that is `input - kappa² H† T_q⁻† H† T_p⁻† input`.
    pub(crate) fn symmetric(
        self,
        input: View<'_>,
        between: &mut ViewMut<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let stencil = self.stencil;
        if stencil.is_adjoint() {
            stencil.check_regular(between.space().shape.sites)?;
            self.outer().invert(1.0, input, output)?;
            let writer = stencil.after(Writer::Any).first_hop(output.view(), between)?;
            stencil.after(writer).hop(self.weight(), between.view(), Some(input), output)
        } else {
            let writer = stencil.first_hop(input, between)?;
            self.outer().after(writer).hop_inverse(
                self.weight(),
                between.view(),
                Some(input),
                output,
            )
        }
    }

    /// The source of `S` for `M x = b`: `output = b_p + kappa H T_q⁻¹ b_q`.
    pub(crate) fn prepare(
        self,
        b: View<'_>,
        between: &mut ViewMut<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let parity = output.space().parity()?;
        let stencil = self.stencil;
        stencil.invert(1.0, b.on(parity.opposite())?, between)?;
        stencil.hop(stencil.kappa(), between.view(), Some(b.on(parity)?), output)
    }

    /// Completes the solution of `factor M x = b`: `x_q = T_q⁻¹ (b_q / factor + kappa H x_p)`.
    pub(crate) fn reconstruct(
        self,
        factor: f64,
        b: View<'_>,
        x_p: View<'_>,
        x_q: &mut ViewMut<'_>,
    ) -> Result<()> {
        let b_q = b.on(x_q.space().parity()?)?;
        self.stencil.hop(factor * self.stencil.kappa(), x_p, Some(b_q), x_q)?;
        self.stencil.invert_in_place(factor, x_q)
    }
}
