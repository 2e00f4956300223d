//! `M x = b`, as the Schur system of the even sites.

use crate::{
    base::{error::Result, sites::Parity},
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    krylov::equation::{Equation, ResidualNorms, SourceSize},
    operator::schur::Schur,
    solver::equations::{Scratch, sources::Sources},
};

/// The equation's unknown is the even half of x.
pub(in crate::solver) struct DiracEquation<'a> {
    schur: Schur<'a>,
    between: ViewMut<'a>,
    sources: Sources<'a>,
    /// The sources of the asymmetric Schur system.
    prepared: ViewMut<'a>,
    x_odd: ViewMut<'a>,
}

impl<'a> DiracEquation<'a> {
    pub(in crate::solver) fn new(
        schur: Schur<'a>,
        b: View<'a>,
        x_odd: ViewMut<'a>,
        prepared: &'a mut Workspace,
        scratch: &'a mut Scratch,
    ) -> Result<Self> {
        let prepared = prepared.reserve(b.space().on(Parity::Even))?;
        let between = scratch.between.reserve(x_odd.space().batch(1))?;
        Ok(Self { schur, between, sources: Sources::new(b)?, prepared, x_odd })
    }
}

impl Equation for DiracEquation<'_> {
    fn prepare(&mut self, source: usize) -> Result<SourceSize> {
        let mut prepared = self.prepared.source(source)?;
        self.schur.prepare(self.sources.get(source)?, &mut self.between, &mut prepared)?;
        self.sources.size(source)
    }

    fn residual(
        &mut self,
        source: usize,
        x: Option<View<'_>>,
        residual: &mut ViewMut<'_>,
    ) -> Result<ResidualNorms> {
        let prepared = self.prepared.view().source(source)?;
        let factor = self.schur.stencil.terms.clover.factor;
        if let Some(x) = x {
            self.schur.asymmetric(factor, x, &mut self.between, residual)?;
        }
        residual.axpby(1.0, prepared, if x.is_some() { -1.0 } else { 0.0 })?;
        // The residual of S is that of M, once the odd sites are reconstructed.
        let asked = self.sources.norm_squared(source, residual.view())?;
        self.schur.outer().invert_in_place(factor, residual)?;
        Ok(ResidualNorms { asked, iterated: self.sources.norm_squared(source, residual.view())? })
    }

    fn normal_residual(&mut self, residual: View<'_>, r: &mut ViewMut<'_>) -> Result<()> {
        self.schur.adjoint().symmetric(residual, &mut self.between, r)
    }

    fn is_hermitian(&self) -> bool {
        false
    }

    /// The odd sites are free until they are reconstructed.
    fn spare(&mut self, source: usize) -> Result<ViewMut<'_>> {
        self.x_odd.source(source)?.into_opposite()
    }

    fn complete(&mut self, source: usize, x_even: View<'_>, _: Option<f64>) -> Result<f64> {
        let Self { schur, ref mut between, .. } = *self;
        let factor = schur.stencil.terms.clover.factor;
        let b = self.sources.get(source)?;
        let mut x_odd = self.x_odd.source(source)?;
        schur.reconstruct(factor, b, x_even, &mut x_odd)?;

        let mut residual_on = |own: View<'_>, other: View<'_>| -> Result<f64> {
            let parity = own.space().parity()?;
            let mut residual = between.reborrow();
            if parity == Parity::Even {
                residual = residual.into_opposite()?;
            }
            let weight = -schur.stencil.kappa();
            schur.stencil.hop_plus_twist([factor; 2], weight, other, own, &mut residual)?;
            residual.axpby(1.0, b.on(parity)?, -1.0)?;
            self.sources.norm_squared(source, residual.view())
        };
        let total = residual_on(x_even, x_odd.view())? + residual_on(x_odd.view(), x_even)?;
        Ok(total + self.sources.hidden_residual(source))
    }
}
