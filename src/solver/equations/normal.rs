//! `(S† S + shift) x = b` on one parity, with S the asymmetric Schur operator.

use crate::{
    base::error::Result,
    field::view::{View, ViewMut},
    krylov::equation::{Equation, ResidualNorms, SourceSize},
    operator::schur::Schur,
    solver::equations::{Scratch, schur::HalfFields, sources::Sources},
};

/// The equation is iterated in kappa normalisation, whatever the caller's.
pub(in crate::solver) struct NormalEquation<'a> {
    fields: HalfFields<'a>,
    shift: f64,
    sources: Sources<'a>,
}

impl<'a> NormalEquation<'a> {
    pub(in crate::solver) fn new(
        schur: Schur<'a>,
        shift: f64,
        b: View<'a>,
        scratch: &'a mut Scratch,
    ) -> Result<Self> {
        let sources = Sources::new(b)?;
        Ok(Self { fields: HalfFields::new(schur, b.space(), scratch)?, shift, sources })
    }

    /// What the caller's matrix and residual are multiplied by, to give those that are iterated.
    fn to_iterated(&self) -> f64 {
        self.fields.operator.factor.powi(-2)
    }

    /// Leaves the residual in the second image, and gives its squared norm.
    fn measure(&mut self, source: usize, x: Option<View<'_>>) -> Result<f64> {
        let HalfFields { operator, images: [first, residual], .. } = &mut self.fields;
        let b = self.sources.get(source)?;
        if let Some(x) = x {
            operator.apply(x, first)?;
            operator.apply_adjoint(first.view(), residual)?;
            if self.shift != 0.0 {
                residual.axpby(self.shift, x, 1.0)?;
            }
            residual.axpby(1.0, b, -1.0)?;
        } else {
            residual.set(b)?;
        }
        self.sources.norm_squared(source, residual.view())
    }
}

impl Equation for NormalEquation<'_> {
    fn prepare(&mut self, source: usize) -> Result<SourceSize> {
        self.sources.size(source)
    }

    fn residual(
        &mut self,
        source: usize,
        x: Option<View<'_>>,
        residual: &mut ViewMut<'_>,
    ) -> Result<ResidualNorms> {
        let asked = self.measure(source, x)?;
        residual.set_scaled(self.to_iterated(), self.fields.images[1].view())?;
        Ok(ResidualNorms { asked, iterated: asked * self.to_iterated().powi(2) })
    }

    fn normal_residual(&mut self, residual: View<'_>, r: &mut ViewMut<'_>) -> Result<()> {
        r.set(residual)
    }

    fn is_hermitian(&self) -> bool {
        true
    }

    fn spare(&mut self, source: usize) -> Result<ViewMut<'_>> {
        self.fields.spare.source(source)
    }

    fn complete(&mut self, source: usize, x: View<'_>) -> Result<f64> {
        Ok(self.measure(source, Some(x))? + self.sources.hidden_residual(source))
    }
}
