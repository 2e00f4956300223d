//! Measurements on spinor fields of any precision.

use num_complex::Complex;

use crate::{
    base::{error::Result, gamma::Gamma},
    dynamic::{dispatch::with_typed, error::DynamicError, spinor::AnySpinorField},
};

impl AnySpinorField {
    /// As [`SpinorField::set_point_source`](crate::SpinorField::set_point_source).
    pub fn set_point_source(
        &mut self,
        source: usize,
        site: [usize; 4],
        spin: usize,
        colour: usize,
    ) -> Result<()> {
        with_typed!(Precision Self(field) = self => {
            field.set_point_source(source, site, spin, colour)
        })
    }

    /// As [`SpinorField::set_wall_source`](crate::SpinorField::set_wall_source).
    pub fn set_wall_source(
        &mut self,
        source: usize,
        time: usize,
        spin: Option<usize>,
        seed: u64,
        draw: u32,
    ) -> Result<()> {
        with_typed!(Precision Self(field) = self => {
            field.set_wall_source(source, time, spin, seed, draw)
        })
    }

    /// As [`SpinorField::apply_gamma`](crate::SpinorField::apply_gamma).
    pub fn apply_gamma(&mut self, gamma: Gamma) -> Result<()> {
        with_typed!(Precision Self(field) = self => field.apply_gamma(gamma))
    }

    /// As [`SpinorField::norms_squared_by_slice`](crate::SpinorField::norms_squared_by_slice).
    pub fn norms_squared_by_slice(&self) -> Result<Vec<Vec<f64>>> {
        with_typed!(Precision Self(field) = self => field.norms_squared_by_slice())
    }

    /// As [`SpinorField::inner_products_by_slice`](crate::SpinorField::inner_products_by_slice), for
    /// fields of one precision.
    pub fn inner_products_by_slice(
        &self,
        gamma: Gamma,
        other: &Self,
    ) -> Result<Vec<Vec<Complex<f64>>>, DynamicError> {
        with_typed!(Precision Self(field) = self => {
            Ok(field.inner_products_by_slice(gamma, other.typed()?)?)
        })
    }
}
