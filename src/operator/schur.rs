//! Even-odd preconditioning. With p the parity of the unknown and q the other:
//!
//! ```text
//! asymmetric   S = T_p - kappa² H T_q⁻¹ H
//! symmetric    Ŝ = T_p⁻¹ S
//! ```
//!
//! `between` is scratch on the parity q, with as many sources as the fields.

use num_complex::Complex;
use twisted_clover_kernels::layout::per_source::{ActiveMask, PerSource};

use crate::{
    base::{error::Result, sites::Shape},
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    lattice::reduction::Sums,
    operator::{
        launch::PendingStencil, linear::LinearOperator, stencil::Stencil, terms::DiracTerms,
    },
};

/// The Schur operators of a stencil, or their adjoints.
#[derive(Clone, Copy)]
pub(crate) struct Schur<'a> {
    pub(crate) stencil: Stencil<'a>,
    /// What Hasenbusch's rho adds to the twist of `T_p`.
    pub(crate) extra_twist: f64,
}

impl<'a> Schur<'a> {
    /// Those of M itself, with rho = 0.
    pub(crate) fn new(terms: &'a DiracTerms) -> Self {
        Self { stencil: Stencil::new(terms), extra_twist: 0.0 }
    }

    pub(crate) fn adjoint(self) -> Self {
        Self { stencil: self.stencil.adjoint(), ..self }
    }

    pub(super) fn only_for(self, active: ActiveMask) -> Self {
        Self { stencil: self.stencil.only_for(active), ..self }
    }

    /// Those of the same M on the parity q, where rho is then in the inner block.
    pub(crate) fn of_other_parity(self) -> Self {
        Self { stencil: self.outer(), extra_twist: -self.extra_twist }
    }

    /// The stencil that ends on the parity p.
    pub(crate) fn outer(self) -> Stencil<'a> {
        self.stencil.with_extra_twist(self.extra_twist)
    }

    fn weight(self) -> f64 {
        -self.stencil.kappa().powi(2)
    }

    /// `output = factor S input`.
    pub(crate) fn asymmetric(
        self,
        factor: f64,
        input: View<'_>,
        between: &mut ViewMut<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.stencil.hop_inverse(1.0, input, None, between)?;
        self.outer().hop_plus_twist([factor; 2], self.weight(), between.view(), input, output)
    }

    /// Queues the first stencil of `output = S input`, and leaves the last to the caller.
    pub(super) fn all_but_last(
        self,
        input: View<'_>,
        between: &mut ViewMut<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<PendingStencil<'a>> {
        self.stencil.hop_inverse(1.0, input, None, between)?;
        self.outer().pending(self.weight(), between.view(), Some(input), output)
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
            stencil.hop_inverse(1.0, output.view(), None, between)?;
            stencil.hop(self.weight(), between.view(), Some(input), output)
        } else {
            stencil.hop_inverse(1.0, input, None, between)?;
            self.outer().hop_inverse(self.weight(), between.view(), Some(input), output)
        }
    }

    /// `z += omega (r - Ŝ z)`, in 16 bits.
    pub(crate) fn relax(
        self,
        omega: Complex<f64>,
        r: View<'_>,
        z: &mut ViewMut<'_>,
        memory: &mut SchurMemory,
    ) -> Result<()> {
        let mut between = memory.between.reserve(r.space().opposite())?;
        self.stencil.hop_inverse(1.0, z.view(), None, &mut between)?;
        self.outer().relax(omega, -self.weight(), [between.view(), r], z, &mut memory.product)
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

/// The memory of a [`SymmetricSchur`], kept from one solve to the next.
#[derive(Default)]
pub(crate) struct SchurMemory {
    pub(crate) between: Workspace,
    /// `Ŝ p`, between the halves of a normal step.
    product: Workspace,
    /// `T_p⁻† Ŝ p`.
    inverted: Workspace,
}

/// Ŝ for a solver.
pub(crate) struct SymmetricSchur<'a> {
    pub(crate) schur: Schur<'a>,
    pub(crate) shape: Shape,
    pub(crate) memory: &'a mut SchurMemory,
}

impl SymmetricSchur<'_> {
    /// `between`, `product` and `inverted`, allocated if need be.
    pub(crate) fn reserve_normal_step(&mut self) -> Result<[ViewMut<'_>; 3]> {
        let space = self.schur.stencil.terms.space(self.shape);
        let SchurMemory { between, product, inverted } = self.memory;
        Ok([between.reserve(space.opposite())?, product.reserve(space)?, inverted.reserve(space)?])
    }
}

impl LinearOperator for SymmetricSchur<'_> {
    fn space(&self) -> Space<'_> {
        self.schur.stencil.terms.space(self.shape)
    }

    fn start_normal_step(
        &mut self,
        p: View<'_>,
        active: ActiveMask,
        sums: &mut Sums,
    ) -> Result<()> {
        let schur = self.schur.only_for(active);
        let [between, product, inverted] = &mut self.reserve_normal_step()?;
        schur.stencil.hop_inverse(1.0, p, None, between)?;
        schur.outer().cg_forward(schur.weight(), between.view(), p, [product, inverted], sums)
    }

    fn finish_normal_step(
        &mut self,
        _: Option<View<'_>>,
        steps: PerSource<f64>,
        r: &mut ViewMut<'_>,
        active: ActiveMask,
        sums: &mut Sums,
    ) -> Result<()> {
        let schur = self.schur.adjoint().only_for(active);
        let [between, product, inverted] = &mut self.reserve_normal_step()?;
        schur.stencil.hop_inverse(1.0, inverted.view(), None, between)?;
        schur.stencil.cg_backward(schur.weight(), between.view(), product.view(), steps, r, sums)
    }
}
