//! `M x = b`, as the Schur system of the even sites.

use crate::{
    base::{error::Result, sites::Parity},
    dirac::equations::{EquationMemory, schur::Asymmetric, sources::Sources},
    field::view::{View, ViewMut},
    krylov::equation::{Equation, ResidualNorms, SourceSize},
    operator::{schur::Schur, terms::DiracTerms},
};

/// Its unknown is the even half of x.
pub(in crate::dirac) struct DiracEquation<'a> {
    operator: Asymmetric<'a>,
    sources: Sources<'a>,
    /// The sources of the asymmetric Schur system.
    prepared: ViewMut<'a>,
    x_odd: ViewMut<'a>,
}

impl<'a> DiracEquation<'a> {
    pub(in crate::dirac) fn new(
        terms: &'a DiracTerms,
        b: View<'a>,
        x_odd: ViewMut<'a>,
        EquationMemory { prepared: [prepared, _], scratch }: &'a mut EquationMemory,
    ) -> Result<Self> {
        let prepared = prepared.reserve(b.space().on(Parity::Even))?;
        let between = scratch.between.reserve(x_odd.space().batch(terms.flavours()))?;
        let operator = Asymmetric::new(Schur::new(terms), between)?;
        Ok(Self { operator, sources: Sources::new(b, terms.flavours())?, prepared, x_odd })
    }
}

impl Equation for DiracEquation<'_> {
    fn prepare(&mut self, source: usize) -> Result<SourceSize> {
        let mut prepared = self.prepared.sources(self.sources.spinors(source))?;
        let Asymmetric { schur, between, .. } = &mut self.operator;
        schur.prepare(self.sources.get(source)?, between, &mut prepared)?;
        self.sources.size(source)
    }

    fn residual(
        &mut self,
        source: usize,
        x: Option<View<'_>>,
        residual: &mut ViewMut<'_>,
    ) -> Result<ResidualNorms> {
        let prepared = self.prepared.view().sources(self.sources.spinors(source))?;
        let mut residual = residual.unpaired(Parity::Even)?;
        self.operator.residual(prepared, x, &mut residual)?;
        // The residual of S is that of M, once the odd sites are reconstructed.
        let asked = self.sources.norm_squared(source, residual.view())?;
        self.operator.make_symmetric(&mut residual)?;
        Ok(ResidualNorms { asked, iterated: self.sources.norm_squared(source, residual.view())? })
    }

    fn normal_residual(&mut self, residual: View<'_>, r: &mut ViewMut<'_>) -> Result<()> {
        self.operator.normal_residual(residual, r)
    }

    fn is_hermitian(&self) -> bool {
        false
    }

    /// The odd sites are free until they are reconstructed.
    fn spare(&mut self, source: usize) -> Result<ViewMut<'_>> {
        let x_odd = self.x_odd.sources(self.sources.spinors(source))?;
        x_odd.into_opposite()?.into_paired(self.sources.flavours())
    }

    fn complete(&mut self, source: usize, x_even: View<'_>) -> Result<f64> {
        let Asymmetric { schur, factor, ref mut between, .. } = self.operator;
        let b = self.sources.get(source)?;
        let x_even = x_even.unpaired(Parity::Even)?;
        let mut x_odd = self.x_odd.sources(self.sources.spinors(source))?;
        schur.reconstruct(factor, b, x_even, &mut x_odd)?;

        let mut residual_on = |own: View<'_>, other: View<'_>| -> Result<f64> {
            let parity = own.space().parity()?;
            let mut residual = between.sources(0..self.sources.flavours())?;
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
