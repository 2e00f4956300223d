//! `M x = b` for a solver: the symmetric Schur system of the even sites, in `f64`.

use crate::{
    base::{error::Result, sites::Parity},
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    krylov::system::{ResidualNorms, SourceSize, System},
    operator::{
        linear::LinearOperator,
        schur::{Schur, SchurMemory, SymmetricSchur},
        terms::Terms,
    },
};

/// The error that rounding among subnormal numbers leaves in one real of a residual.
const UNDERFLOW: f64 = 4.0 * f64::from_bits(1);

/// The memory of a [`DiracSystem`], kept from one solve to the next.
#[derive(Default)]
pub(super) struct SystemMemory {
    prepared: Workspace,
    schur: SchurMemory,
}

/// `factor M x = b`, whose unknown is the even half of x.
pub(super) struct DiracSystem<'a> {
    /// On one source.
    operator: SymmetricSchur<'a>,
    factor: f64,
    b: View<'a>,
    /// The largest number in each source.
    peaks: Vec<f64>,
    /// The sources of the asymmetric Schur system.
    prepared: ViewMut<'a>,
    x_odd: ViewMut<'a>,
}

impl<'a> DiracSystem<'a> {
    pub(super) fn new(
        terms: &'a Terms,
        b: View<'a>,
        x_odd: ViewMut<'a>,
        SystemMemory { prepared, schur: memory }: &'a mut SystemMemory,
    ) -> Result<Self> {
        let prepared = prepared.reserve(b.space().on(Parity::Even))?;
        memory.between.reserve(x_odd.space().batch(1))?;
        let operator =
            SymmetricSchur { schur: Schur::new(terms), shape: Parity::Even.into(), memory };
        Ok(Self { operator, factor: terms.clover.factor, b, peaks: b.peaks()?, prepared, x_odd })
    }

    fn scale(&self, source: usize) -> f64 {
        self.peaks[source].max(f64::MIN_POSITIVE).recip()
    }
}

impl System for DiracSystem<'_> {
    fn prepare(&mut self, source: usize) -> Result<SourceSize> {
        let b = self.b.source(source)?;
        let scale = self.scale(source);
        let mut between = self.operator.memory.between.reserve(b.space().on(Parity::Odd))?;
        self.operator.schur.prepare(b, &mut between, &mut self.prepared.source(source)?)?;
        let norm_squared = b.norms_squared(scale)?[0];
        Ok(SourceSize { scale, norm_squared, is_zero: self.peaks[source] == 0.0 })
    }

    fn residual(
        &mut self,
        source: usize,
        x: Option<View<'_>>,
        residual: &mut ViewMut<'_>,
    ) -> Result<ResidualNorms> {
        let schur = self.operator.schur;
        let scale = self.scale(source);
        let prepared = self.prepared.view().source(source)?;
        if let Some(x) = x {
            let mut between = self.operator.memory.between.reserve(x.space().opposite())?;
            schur.asymmetric(self.factor, x, &mut between, residual)?;
            residual.axpby(1.0, prepared, -1.0)?;
        } else {
            residual.set(prepared)?;
        }
        // The residual of A is that of M, once the odd sites are reconstructed.
        let asked = residual.view().norms_squared(scale)?[0];
        schur.stencil.invert_in_place(self.factor, residual)?;
        Ok(ResidualNorms { asked, iterated: residual.view().norms_squared(scale)?[0] })
    }

    fn operator(&mut self) -> &mut dyn LinearOperator {
        &mut self.operator
    }

    /// The odd sites are free until they are reconstructed.
    fn spare(&mut self, source: usize) -> Result<ViewMut<'_>> {
        self.x_odd.source(source)?.into_opposite()
    }

    fn complete(&mut self, source: usize, x_even: View<'_>) -> Result<f64> {
        let schur = self.operator.schur;
        let b = self.b.source(source)?;
        let scale = self.scale(source);
        let mut x_odd = self.x_odd.source(source)?;
        schur.reconstruct(self.factor, b, x_even, &mut x_odd)?;

        let mut total = 0.0;
        for (own, other) in [(x_even, x_odd.view()), (x_odd.view(), x_even)] {
            let mut residual = self.operator.memory.between.reserve(own.space())?;
            let weight = -schur.stencil.kappa();
            schur.stencil.hop_plus_twist([self.factor; 2], weight, other, own, &mut residual)?;
            residual.axpby(1.0, b.on(own.space().parity()?)?, -1.0)?;
            total += residual.view().norms_squared(scale)?[0];
        }
        // What underflow can hide. It is zero unless the source is near the smallest `f64`.
        let reals = 24.0 * b.space().lattice.extents().volume().unwrap_or(usize::MAX) as f64;
        Ok(total + reals * (scale * UNDERFLOW).powi(2))
    }
}
