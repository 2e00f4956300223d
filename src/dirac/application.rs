//! Applying the operator to a caller's fields, and the steps around a caller's own Schur solver.

use std::mem;

use crate::{
    base::{error::Result, precision::LinkPrecision, sites::Sites},
    dirac::{
        handle::Dirac,
        operator::{Operator, apply},
    },
    field::{spinor::SpinorField, view::Space},
    operator::{
        schur::{Schur, SchurForm},
        stencil::Stencil,
    },
};

impl<P: LinkPrecision> Dirac<P> {
    /// `output = operator input`, for each source of a batch.
    ///
    /// # Errors
    /// A mismatch of device, lattice or shape; where T is inverted,
    /// [`Error::Singular`](crate::Error::Singular) with the first such site; for a doublet,
    /// [`Error::InvalidParameter`](crate::Error::InvalidParameter) with an odd number of spinors or
    /// a rho other than 0.
    pub fn apply(
        &mut self,
        operator: Operator,
        input: &SpinorField<P>,
        output: &mut SpinorField<P>,
    ) -> Result<()> {
        self.apply_or_adjoint(operator, false, input, output)
    }

    /// `output = operator† input`, otherwise as [`Self::apply`].
    pub fn apply_adjoint(
        &mut self,
        operator: Operator,
        input: &SpinorField<P>,
        output: &mut SpinorField<P>,
    ) -> Result<()> {
        self.apply_or_adjoint(operator, true, input, output)
    }

    fn apply_or_adjoint(
        &mut self,
        operator: Operator,
        is_adjoint: bool,
        input: &SpinorField<P>,
        output: &mut SpinorField<P>,
    ) -> Result<()> {
        self.arguments_of("Dirac::apply")
            .value("the operator that is applied", (mem::discriminant(&operator), is_adjoint))
            .reals("rho", operator.rho())
            .fields("the input and the output", [input.identity(), output.identity()])
            .compare()?;
        self.check_boundary()?;
        let stencil = Stencil::new(&self.terms);
        let stencil = if is_adjoint { stencil.adjoint() } else { stencil };
        apply(stencil, &mut self.scratch, operator, input.view(), &mut output.view_mut())?;
        output.confine(self.boundary())
    }

    /// Turns the source `b` of `M x = b`, on all sites, into the source of a Schur system (with
    /// rho = 0) on the parity p of `prepared`.
    ///
    /// With q the other parity, `prepared = b_p + kappa H T⁻¹ b_q`, times `T⁻¹` for the symmetric form.
    /// The residual of the asymmetric system is that of `M x = b`; the symmetric one's is `T⁻¹` times it.
    ///
    /// # Errors
    /// As [`Self::apply`], and [`Error::NeedsOneParity`](crate::Error::NeedsOneParity).
    pub fn prepare_source(
        &mut self,
        form: SchurForm,
        b: &SpinorField<P>,
        prepared: &mut SpinorField<P>,
    ) -> Result<()> {
        self.arguments_of("Dirac::prepare_source")
            .value("the form of a Schur system", form)
            .fields("the input and the output", [b.identity(), prepared.identity()])
            .compare()?;
        let mut prepared = prepared.view_mut();
        let half = prepared.space();
        self.check_whole_and_half(b.view().space(), half)?;
        let schur = Schur::new(&self.terms);
        let clover = &self.terms.clover;
        if form == SchurForm::Symmetric {
            self.terms.check_regular(Sites::All)?;
        }
        schur.prepare(b.view(), &mut self.scratch.reserve(half.opposite())?, &mut prepared)?;
        prepared.confine(self.boundary())?;
        match form {
            SchurForm::Asymmetric => Ok(()),
            SchurForm::Symmetric => schur.stencil.invert_in_place(clover.factor, &mut prepared),
        }
    }

    /// Completes `solution`, of either Schur system, to the solution `x` of `M x = b` on all sites:
    /// `x_p = solution`, and in kappa normalisation `x_q = T⁻¹ (b_q + kappa H x_p)`.
    ///
    /// # Errors
    /// As [`Self::prepare_source`].
    pub fn reconstruct(
        &mut self,
        b: &SpinorField<P>,
        solution: &SpinorField<P>,
        x: &mut SpinorField<P>,
    ) -> Result<()> {
        self.arguments_of("Dirac::reconstruct")
            .fields("the input and the output", [b.identity(), solution.identity(), x.identity()])
            .compare()?;
        let half = solution.view().space();
        self.check_whole_and_half(b.view().space(), half)?;
        x.view().space().check_is("x", b.view().space())?;
        let clover = &self.terms.clover;
        self.terms.check_regular(half.opposite().shape.sites)?;
        let [mut x_p, mut x_q] = x.view_mut().into_parities(half.parity()?)?;
        x_p.set(solution.view())?;
        Schur::new(&self.terms).reconstruct(clover.factor, b.view(), x_p.view(), &mut x_q)?;
        x.confine(self.boundary())
    }

    fn check_whole_and_half(&self, whole: Space<'_>, half: Space<'_>) -> Result<()> {
        self.check_boundary()?;
        whole.check_is("b", self.terms.space(Sites::All.batch(half.shape.sources)))?;
        self.lattice().check_same(half.lattice)?;
        half.parity()?;
        self.terms.sources(half).map(drop)
    }
}
