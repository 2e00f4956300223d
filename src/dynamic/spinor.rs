//! Spinor fields of any precision.

use std::ops::Range;

use num_complex::Complex;

use crate::{
    base::{
        convention::boundary::Boundary,
        error::Result,
        precision::Real,
        sites::{Parity, Shape},
    },
    device::array::Array,
    dynamic::{
        dispatch::{any_precision, with_type, with_typed},
        error::DynamicError,
        precision::PrecisionTag,
    },
    field::spinor::SpinorField,
    lattice::handle::Lattice,
};

any_precision! {
    Precision
    /// A [`SpinorField`] of any precision.
    AnySpinorField = SpinorField
}

impl AnySpinorField {
    /// As [`SpinorField::zeros`].
    pub fn zeros(
        lattice: &Lattice,
        precision: PrecisionTag,
        shape: Shape,
    ) -> Result<Self, DynamicError> {
        with_type!(Precision P = precision => Ok(SpinorField::<P>::zeros(lattice, shape)?.into()))
    }

    /// As [`SpinorField::zeros_like`].
    pub fn zeros_like(&self) -> Result<Self> {
        with_typed!(Precision Self(field) = self => field.zeros_like().map(Self::from))
    }

    /// As [`SpinorField::lattice`].
    pub fn lattice(&self) -> &Lattice {
        with_typed!(Precision Self(field) = self => field.lattice())
    }

    /// As [`SpinorField::shape`].
    pub fn shape(&self) -> Shape {
        with_typed!(Precision Self(field) = self => field.shape())
    }

    /// As [`SpinorField::set_zero`].
    pub fn set_zero(&mut self) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.set_zero())
    }

    /// As [`SpinorField::set_random`].
    pub fn set_random(&mut self, seed: u64) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.set_random(seed))
    }

    /// As [`SpinorField::set_gaussian`].
    pub fn set_gaussian(&mut self, seed: u64, draw: u32) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.set_gaussian(seed, draw))
    }

    /// As [`SpinorField::overwrite`].
    pub fn overwrite<R: Real>(&mut self, values: &(impl Array<Complex<R>> + ?Sized)) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.overwrite(values))
    }

    /// As [`SpinorField::overwrite_source`].
    pub fn overwrite_source<R: Real>(
        &mut self,
        source: usize,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.overwrite_source(source, values))
    }

    /// As [`SpinorField::overwrite_parity`].
    pub fn overwrite_parity<R: Real>(
        &mut self,
        parity: Parity,
        sources: Range<usize>,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.overwrite_parity(parity, sources, values))
    }

    /// As [`SpinorField::export_parity`].
    pub fn export_parity<R: Real>(
        &self,
        parity: Parity,
        sources: Range<usize>,
        values: &mut (impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.export_parity(parity, sources, values))
    }

    /// As [`SpinorField::export`].
    pub fn export<R: Real>(&self, values: &mut (impl Array<Complex<R>> + ?Sized)) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.export(values))
    }

    /// As [`SpinorField::export_source`].
    pub fn export_source<R: Real>(
        &self,
        source: usize,
        values: &mut (impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.export_source(source, values))
    }

    /// As [`SpinorField::copy_from`], between any two precisions.
    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        with_typed!(Precision Self(field) = self => {
            with_typed!(Precision Self(other) = other => field.copy_from(other))
        })
    }

    /// As [`SpinorField::copy_parity_from`], between any two precisions.
    pub fn copy_parity_from(&mut self, parity: Parity, other: &Self) -> Result<()> {
        with_typed!(Precision Self(field) = self => {
            with_typed!(Precision Self(other) = other => field.copy_parity_from(parity, other))
        })
    }

    /// As [`SpinorField::copy_sources_from`], between any two precisions.
    pub fn copy_sources_from(
        &mut self,
        first: usize,
        other: &Self,
        sources: Range<usize>,
    ) -> Result<()> {
        with_typed!(Precision Self(field) = self => {
            with_typed!(Precision Self(other) = other => field.copy_sources_from(first, other, sources))
        })
    }

    /// As [`SpinorField::confine`].
    pub fn confine(&mut self, boundary: Boundary) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.confine(boundary))
    }

    /// As [`SpinorField::scale`].
    pub fn scale(&mut self, alpha: Complex<f64>) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.scale(alpha))
    }

    /// As [`SpinorField::scale_each`].
    pub fn scale_each(&mut self, alphas: &[Complex<f64>]) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.scale_each(alphas))
    }

    /// As [`SpinorField::axpby_each`], between any two precisions.
    pub fn axpby_each(
        &mut self,
        alphas: &[Complex<f64>],
        x: &Self,
        betas: &[Complex<f64>],
    ) -> Result<()> {
        with_typed!(Precision Self(field) = self => {
            with_typed!(Precision Self(x) = x => field.axpby_each(alphas, x, betas))
        })
    }

    /// As [`SpinorField::apply_gamma5`].
    pub fn apply_gamma5(&mut self) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.apply_gamma5())
    }

    /// As [`SpinorField::axpby`], between any two precisions.
    pub fn axpby(&mut self, alpha: Complex<f64>, x: &Self, beta: Complex<f64>) -> Result<()> {
        with_typed!(Precision Self(field) = self => {
            with_typed!(Precision Self(x) = x => field.axpby(alpha, x, beta))
        })
    }

    /// As [`SpinorField::norms_squared`].
    pub fn norms_squared(&self) -> Result<Vec<f64>> {
        with_typed!(Precision Self(field) = self => field.norms_squared())
    }

    /// As [`SpinorField::inner_products`], for fields of one precision.
    pub fn inner_products(&self, other: &Self) -> Result<Vec<Complex<f64>>, DynamicError> {
        with_typed!(Precision Self(field) = self => Ok(field.inner_products(other.typed()?)?))
    }
}
