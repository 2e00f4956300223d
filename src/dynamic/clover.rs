//! Clover fields of any precision.

use crate::{
    base::{error::Result, precision::Real, sites::Sites},
    device::array::Array,
    dynamic::{
        dispatch::{any_precision, forward, with_type, with_typed},
        error::DynamicError,
        gauge::AnyGaugeField,
        precision::PrecisionTag,
        site_operator::AnySiteOperator,
    },
    field::{clover::CloverField, clover_term::CloverParameters},
    lattice::handle::Lattice,
};

any_precision! {
    Precision
    /// A [`CloverField`] of any precision.
    AnyCloverField = CloverField
}

impl AnyCloverField {
    /// As [`CloverField::from_gauge`].
    pub fn from_gauge(
        gauge: &AnyGaugeField,
        precision: PrecisionTag,
        parameters: CloverParameters,
    ) -> Result<Self, DynamicError> {
        with_typed!(LinkPrecision AnyGaugeField(gauge) = gauge => {
            with_type!(Precision P = precision => {
                Ok(CloverField::<P>::from_gauge(gauge, parameters)?.into())
            })
        })
    }

    /// As [`CloverField::import`].
    pub fn import<R: Real>(
        lattice: &Lattice,
        precision: PrecisionTag,
        kappa: f64,
        packed: &(impl Array<R> + ?Sized),
    ) -> Result<Self, DynamicError> {
        with_type!(Precision P = precision => {
            Ok(CloverField::<P>::import(lattice, kappa, packed)?.into())
        })
    }

    /// As [`CloverField::import_split`].
    pub fn import_split<R: Real, A: Array<R> + ?Sized>(
        lattice: &Lattice,
        precision: PrecisionTag,
        kappa: f64,
        diagonal: &A,
        triangle: &A,
    ) -> Result<Self, DynamicError> {
        with_type!(Precision P = precision => {
            Ok(CloverField::<P>::import_split(lattice, kappa, diagonal, triangle)?.into())
        })
    }

    /// As [`CloverField::export_split`].
    pub fn export_split<R: Real, A: Array<R> + ?Sized>(
        &self,
        diagonal: &mut A,
        triangle: &mut A,
    ) -> Result<()> {
        with_typed!(Precision Self(clover) = self => clover.export_split(diagonal, triangle))
    }

    /// As [`Self::export`], for the `(C² + a²)⁻¹` of [`CloverField::stored_inverse`].
    pub fn export_squared_inverse<R: Real>(
        &self,
        mu: f64,
        packed: &mut (impl Array<R> + ?Sized),
    ) -> Result<()> {
        with_typed!(Precision Self(clover) = self => clover.stored_inverse(mu)?.export(packed))
    }

    /// As [`Self::export_squared_inverse`], to Grid's two arrays.
    pub fn export_squared_inverse_split<R: Real, A: Array<R> + ?Sized>(
        &self,
        mu: f64,
        diagonal: &mut A,
        triangle: &mut A,
    ) -> Result<()> {
        with_typed!(Precision Self(clover) = self => {
            clover.stored_inverse(mu)?.export_split(diagonal, triangle)
        })
    }

    /// As [`CloverField::convert`].
    pub fn convert(&self, precision: PrecisionTag) -> Result<Self, DynamicError> {
        with_typed!(Precision Self(clover) = self => {
            with_type!(Precision P = precision => Ok(clover.convert::<P>()?.into()))
        })
    }

    /// The operator of [`CloverField::stored_inverse`].
    pub fn twist_stored_inverse(&self, mu: f64) -> Result<AnySiteOperator> {
        with_typed!(Precision Self(clover) = self => {
            Ok(clover.stored_inverse(mu)?.operator().clone().into())
        })
    }

    forward! {
        Precision CloverField:
        fn lattice(self: &Self) -> &Lattice;
        fn export<R: Real>(self: &Self, packed: &mut (impl Array<R> + ?Sized)) -> Result<()>;
        fn twist(self: &Self, mu: f64) -> Result<AnySiteOperator>;
        fn twist_inverse(self: &Self, mu: f64) -> Result<AnySiteOperator>;
        fn twist_product(self: &Self, mu: f64) -> Result<AnySiteOperator>;
        fn log_det(self: &Self, mu: f64, sites: Sites) -> Result<f64>;
    }
}
