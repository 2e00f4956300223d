//! Spinor fields of any precision.

use std::ops::Range;

use num_complex::Complex;

use crate::{
    base::{
        convention::boundary::Boundary,
        error::Result,
        gamma::Gamma,
        precision::{Precision, Real},
        sites::{Parity, Shape},
    },
    device::array::Array,
    dynamic::{
        dispatch::{any_precision, forward, with_type, with_typed},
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

impl<P: Precision> SpinorField<P> {
    fn refuse_call(&self) {
        self.lattice().refuse_comparison();
    }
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

    /// As [`SpinorField::convert`].
    pub fn convert(&self, precision: PrecisionTag) -> Result<Self, DynamicError> {
        with_typed!(Precision Self(field) = self => {
            with_type!(Precision P = precision => Ok(field.convert::<P>()?.into()))
        })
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

    /// As [`SpinorField::axpby`], between any two precisions.
    pub fn axpby(&mut self, alpha: Complex<f64>, x: &Self, beta: Complex<f64>) -> Result<()> {
        with_typed!(Precision Self(field) = self => {
            with_typed!(Precision Self(x) = x => field.axpby(alpha, x, beta))
        })
    }

    forward! {
        Precision SpinorField:
        fn zeros_like(self: &Self) -> Result<Self>;
        fn lattice(self: &Self) -> &Lattice;
        fn shape(self: &Self) -> Shape;
        fn set_zero(self: &mut Self) -> Result<()>;
        fn set_random(self: &mut Self, seed: u64) -> Result<()>;
        fn set_gaussian(self: &mut Self, seed: u64, draw: u32) -> Result<()>;
        fn set_point_source(
            self: &mut Self, source: usize, site: [usize; 4], spin: usize, colour: usize,
        ) -> Result<()>;
        fn set_wall_source(
            self: &mut Self, source: usize, time: usize, spin: Option<usize>, seed: u64, draw: u32,
        ) -> Result<()>;
        fn set_z4_noise(self: &mut Self, seed: u64, draw: u32) -> Result<()>;
        fn keep_slices(self: &mut Self, times: &[usize]) -> Result<()>;
        fn set_combinations(
            self: &mut Self, matrix: &[Complex<f64>], x: &Self => typed,
        ) -> Result<(), DynamicError>;
        fn gram(self: &Self, other: &Self => typed) -> Result<Vec<Vec<Complex<f64>>>, DynamicError>;
        fn overwrite<R: Real>(
            self: &mut Self, values: &(impl Array<Complex<R>> + ?Sized),
        ) -> Result<()>;
        fn overwrite_source<R: Real>(
            self: &mut Self, source: usize, values: &(impl Array<Complex<R>> + ?Sized),
        ) -> Result<()>;
        fn overwrite_parity<R: Real>(
            self: &mut Self, parity: Parity, sources: Range<usize>,
            values: &(impl Array<Complex<R>> + ?Sized),
        ) -> Result<()>;
        fn export<R: Real>(
            self: &Self, values: &mut (impl Array<Complex<R>> + ?Sized),
        ) -> Result<()>;
        fn export_source<R: Real>(
            self: &Self, source: usize, values: &mut (impl Array<Complex<R>> + ?Sized),
        ) -> Result<()>;
        fn export_parity<R: Real>(
            self: &Self, parity: Parity, sources: Range<usize>,
            values: &mut (impl Array<Complex<R>> + ?Sized),
        ) -> Result<()>;
        fn confine(self: &mut Self, boundary: Boundary) -> Result<()>;
        fn scale(self: &mut Self, alpha: Complex<f64>) -> Result<()>;
        fn scale_each(self: &mut Self, alphas: &[Complex<f64>]) -> Result<()>;
        fn apply_gamma(self: &mut Self, gamma: Gamma) -> Result<()>;
        fn apply_gamma5(self: &mut Self) -> Result<()>;
        fn norms_squared(self: &Self) -> Result<Vec<f64>>;
        fn norms_squared_by_slice(self: &Self) -> Result<Vec<Vec<f64>>>;
        fn inner_products(
            self: &Self, other: &Self => typed,
        ) -> Result<Vec<Complex<f64>>, DynamicError>;
        fn inner_products_by_slice(
            self: &Self, gamma: Gamma, other: &Self => typed,
        ) -> Result<Vec<Vec<Complex<f64>>>, DynamicError>;
    }
}
