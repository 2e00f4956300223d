//! The systems of one parity, with S the asymmetric Schur operator.

use crate::{
    base::error::Result,
    field::view::{View, ViewMut},
    krylov::equation::{Equation, ResidualNorms, SourceSize},
    operator::schur::Schur,
    solver::{
        equations::{Scratch, sources::Sources},
        methods::SourceSettings,
    },
};

/// Which system it is.
#[derive(Clone, Copy)]
pub(in crate::solver) enum Form<'a> {
    /// `S x = b`, iterated as `Ŝ x = T⁻¹ b`.
    Schur,
    /// `S x = c` likewise, where `S† c = b` has been solved. The tolerance is on `S† S x = b`.
    SecondFactor { c: View<'a> },
    /// `(S† S + shift) x = b`, iterated in kappa normalisation whatever the caller's.
    Normal { shift: f64 },
}

pub(in crate::solver) struct ParityEquation<'a> {
    schur: Schur<'a>,
    form: Form<'a>,
    sources: Sources<'a>,
    /// The flavour twist that is part of S, for as many sources as have one.
    twists: Vec<f64>,
    between: ViewMut<'a>,
    spare: ViewMut<'a>,
    images: [ViewMut<'a>; 2],
}

impl<'a> ParityEquation<'a> {
    pub(in crate::solver) fn new(
        schur: Schur<'a>,
        form: Form<'a>,
        b: View<'a>,
        Scratch { spare, between, images: [first, second] }: &'a mut Scratch,
    ) -> Result<Self> {
        let one = b.space().batch(1);
        Ok(Self {
            schur,
            form,
            sources: Sources::new(b)?,
            twists: Vec::new(),
            between: between.reserve(one.opposite())?,
            spare: spare.reserve(b.space())?,
            images: [first.reserve(one)?, second.reserve(one)?],
        })
    }

    /// With the flavour twists of these sources in S.
    pub(in crate::solver) fn twisted(self, sources: &[SourceSettings]) -> Self {
        Self { twists: sources.iter().map(|source| source.twist).collect(), ..self }
    }

    /// The squared residual that the tolerance is on. The iterated system's residual, before any `T⁻¹`, is
    /// left in the first image, or for `S† S` in the second.
    fn measure(&mut self, source: usize, x: Option<View<'_>>) -> Result<f64> {
        let Self { schur, form, between, images: [first, second], .. } = self;
        let factor = schur.stencil.terms.clover.factor;
        let b = self.sources.get(source)?;
        let twist = self.twists.get(source).map_or(0.0, |twist| factor * twist);
        match x {
            Some(x) => {
                schur.asymmetric(factor, x, between, first)?;
                first.add_flavour_twist(twist, x)?;
            }
            None => first.set_zero()?,
        }
        if let Form::Schur = form {
            first.axpby(1.0, b, -1.0)?;
            return self.sources.norm_squared(source, first.view());
        }
        match x {
            Some(_) => {
                schur.adjoint().asymmetric(factor, first.view(), between, second)?;
                second.add_flavour_twist(-twist, first.view())?;
            }
            None => second.set_zero()?,
        }
        match (*form, x) {
            (Form::SecondFactor { c }, _) => first.axpby(1.0, c.source(source)?, -1.0)?,
            (Form::Normal { shift }, Some(x)) if shift != 0.0 => second.axpby(shift, x, 1.0)?,
            _ => {}
        }
        second.axpby(1.0, b, -1.0)?;
        self.sources.norm_squared(source, second.view())
    }
}

impl Equation for ParityEquation<'_> {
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
        let factor = self.schur.stencil.terms.clover.factor;
        if self.is_hermitian() {
            residual.set_scaled(factor.powi(-2), self.images[1].view())?;
            return Ok(ResidualNorms { asked, iterated: asked * factor.powi(-2).powi(2) });
        }
        self.schur.outer().invert(factor, self.images[0].view(), residual)?;
        Ok(ResidualNorms { asked, iterated: self.sources.norm_squared(source, residual.view())? })
    }

    fn normal_residual(&mut self, residual: View<'_>, r: &mut ViewMut<'_>) -> Result<()> {
        self.schur.adjoint().symmetric(residual, &mut self.between, r)
    }

    fn is_hermitian(&self) -> bool {
        matches!(self.form, Form::Normal { .. })
    }

    fn spare(&mut self, source: usize) -> Result<ViewMut<'_>> {
        self.spare.source(source)
    }

    fn complete(&mut self, source: usize, x: View<'_>, asked: Option<f64>) -> Result<f64> {
        let asked = asked.map_or_else(|| self.measure(source, Some(x)), Ok)?;
        Ok(asked + self.sources.hidden_residual(source))
    }
}
