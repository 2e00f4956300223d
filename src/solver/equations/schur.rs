//! `S x = c` on one parity, with S the asymmetric Schur operator, iterated as `Ŝ x = T⁻¹ c`.

use crate::{
    base::error::Result,
    field::view::{Space, View, ViewMut},
    krylov::equation::{Equation, ResidualNorms, SourceSize},
    operator::schur::Schur,
    solver::equations::{Scratch, sources::Sources},
};

/// S, in the caller's normalisation, on one source.
pub(super) struct Asymmetric<'a> {
    pub(super) schur: Schur<'a>,
    pub(super) factor: f64,
    pub(super) between: ViewMut<'a>,
}

impl<'a> Asymmetric<'a> {
    /// `between` is scratch on the other parity.
    pub(super) fn new(schur: Schur<'a>, between: ViewMut<'a>) -> Self {
        Self { schur, factor: schur.stencil.terms.clover.factor, between }
    }

    pub(super) fn apply(&mut self, x: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.schur.asymmetric(self.factor, x, &mut self.between, output)
    }

    pub(super) fn apply_adjoint(&mut self, x: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.schur.adjoint().asymmetric(self.factor, x, &mut self.between, output)
    }

    /// `residual = c - S x`, where an x that is not given is zero.
    pub(super) fn residual(
        &mut self,
        c: View<'_>,
        x: Option<View<'_>>,
        residual: &mut ViewMut<'_>,
    ) -> Result<()> {
        let Some(x) = x else { return residual.set(c) };
        self.apply(x, residual)?;
        residual.axpby(1.0, c, -1.0)
    }

    /// Turns a residual of S into that of Ŝ.
    pub(super) fn make_symmetric(&self, residual: &mut ViewMut<'_>) -> Result<()> {
        self.schur.outer().invert_in_place(self.factor, residual)
    }

    /// `r = Ŝ† residual`.
    pub(super) fn normal_residual(
        &mut self,
        residual: View<'_>,
        r: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.schur.adjoint().symmetric(residual, &mut self.between, r)
    }
}

/// The fields of [`Scratch`] for sources of this space.
pub(super) struct HalfFields<'a> {
    pub(super) operator: Asymmetric<'a>,
    pub(super) spare: ViewMut<'a>,
    pub(super) images: [ViewMut<'a>; 2],
}

impl<'a> HalfFields<'a> {
    pub(super) fn new(
        schur: Schur<'a>,
        space: Space<'_>,
        Scratch { spare, between, images: [first, second] }: &'a mut Scratch,
    ) -> Result<Self> {
        let one = space.batch(1);
        Ok(Self {
            operator: Asymmetric::new(schur, between.reserve(one.opposite())?),
            spare: spare.reserve(space)?,
            images: [first.reserve(one)?, second.reserve(one)?],
        })
    }
}

/// `S x = c`, with its tolerance on that or, if `S† c = b` has been solved first, on `S† S x = b`.
pub(in crate::solver) struct SchurEquation<'a> {
    fields: HalfFields<'a>,
    /// The right-hand sides that the tolerance refers to.
    sources: Sources<'a>,
    /// c, if it is not those sources.
    intermediate: Option<View<'a>>,
}

impl<'a> SchurEquation<'a> {
    pub(in crate::solver) fn new(
        schur: Schur<'a>,
        c: View<'a>,
        scratch: &'a mut Scratch,
    ) -> Result<Self> {
        Ok(Self {
            fields: HalfFields::new(schur, c.space(), scratch)?,
            sources: Sources::new(c)?,
            intermediate: None,
        })
    }

    /// The second half of `S† S x = b`.
    pub(in crate::solver) fn after_adjoint(
        schur: Schur<'a>,
        b: View<'a>,
        c: View<'a>,
        scratch: &'a mut Scratch,
    ) -> Result<Self> {
        Ok(Self { intermediate: Some(c), ..Self::new(schur, b, scratch)? })
    }

    /// Leaves `c - S x` in the first image, and gives the squared residual that the tolerance is on.
    fn measure(&mut self, source: usize, x: Option<View<'_>>) -> Result<f64> {
        let HalfFields { operator, images: [first, second], .. } = &mut self.fields;
        let b = self.sources.get(source)?;
        let Some(intermediate) = self.intermediate else {
            operator.residual(b, x, first)?;
            return self.sources.norm_squared(source, first.view());
        };
        match x {
            Some(x) => operator.apply(x, first)?,
            None => first.set_zero()?,
        }
        operator.apply_adjoint(first.view(), second)?;
        second.axpby(1.0, b, -1.0)?;
        first.axpby(1.0, intermediate.source(source)?, -1.0)?;
        self.sources.norm_squared(source, second.view())
    }
}

impl Equation for SchurEquation<'_> {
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
        let HalfFields { operator, images: [first, _], .. } = &self.fields;
        operator.schur.outer().invert(operator.factor, first.view(), residual)?;
        Ok(ResidualNorms { asked, iterated: self.sources.norm_squared(source, residual.view())? })
    }

    fn normal_residual(&mut self, residual: View<'_>, r: &mut ViewMut<'_>) -> Result<()> {
        self.fields.operator.normal_residual(residual, r)
    }

    fn is_hermitian(&self) -> bool {
        false
    }

    fn spare(&mut self, source: usize) -> Result<ViewMut<'_>> {
        self.fields.spare.source(source)
    }

    fn complete(&mut self, source: usize, x: View<'_>) -> Result<f64> {
        Ok(self.measure(source, Some(x))? + self.sources.hidden_residual(source))
    }
}
