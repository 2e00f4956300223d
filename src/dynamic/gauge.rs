//! Gauge fields of any precision.

use num_complex::Complex;

use crate::{
    base::{error::Result, precision::Real},
    device::array::Array,
    dynamic::{
        dispatch::{any_precision, forward, with_type, with_typed},
        error::DynamicError,
        precision::PrecisionTag,
    },
    field::gauge::GaugeField,
    lattice::handle::Lattice,
};

any_precision! {
    LinkPrecision
    /// A [`GaugeField`] in one of [`PrecisionTag::OF_LINKS`].
    AnyGaugeField = GaugeField
}

impl AnyGaugeField {
    /// As [`GaugeField::random`].
    pub fn random(
        lattice: &Lattice,
        precision: PrecisionTag,
        seed: u64,
        roughness: f64,
    ) -> Result<Self, DynamicError> {
        with_type!(LinkPrecision P = precision => {
            Ok(GaugeField::<P>::random(lattice, seed, roughness)?.into())
        })
    }

    /// As [`GaugeField::import`].
    pub fn import<R: Real>(
        lattice: &Lattice,
        precision: PrecisionTag,
        links: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<Self, DynamicError> {
        with_type!(LinkPrecision P = precision => {
            Ok(GaugeField::<P>::import(lattice, links)?.into())
        })
    }

    /// As [`GaugeField::import_directions`].
    pub fn import_directions<R: Real>(
        lattice: &Lattice,
        precision: PrecisionTag,
        links: [&(impl Array<Complex<R>> + ?Sized); 4],
    ) -> Result<Self, DynamicError> {
        with_type!(LinkPrecision P = precision => {
            Ok(GaugeField::<P>::import_directions(lattice, links)?.into())
        })
    }

    /// As [`GaugeField::convert`].
    pub fn convert(&self, precision: PrecisionTag) -> Result<Self, DynamicError> {
        with_typed!(LinkPrecision Self(gauge) = self => {
            with_type!(LinkPrecision P = precision => Ok(gauge.convert::<P>()?.into()))
        })
    }

    forward! {
        LinkPrecision GaugeField:
        fn lattice(self: &Self) -> &Lattice;
        fn reals_per_link(self: &Self) -> usize;
        fn had_boundary_sign(self: &Self) -> bool;
        fn has_open_boundary(self: &Self) -> bool;
        fn provenance(self: &Self) -> &[(String, String)];
        fn plaquette(self: &Self) -> Result<f64>;
        fn export<R: Real>(
            self: &Self, links: &mut (impl Array<Complex<R>> + ?Sized),
        ) -> Result<()>;
        fn export_directions<R: Real>(
            self: &Self, links: [&mut (impl Array<Complex<R>> + ?Sized); 4],
        ) -> Result<()>;
    }
}
