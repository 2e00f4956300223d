//! Spinor fields: their transfers, algebra and measurements.

use pyo3::prelude::*;
use twisted_clover::Complex;
use twisted_clover::dynamic::AnySpinorField;

use crate::choice;
use crate::error::Result;
use crate::exclusive::Exclusive;
use crate::lattice::Lattice;
use crate::tensor::{Tensor, with_values};

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Spinor(pub(crate) Exclusive<AnySpinorField>);

impl From<AnySpinorField> for Spinor {
    fn from(field: AnySpinorField) -> Self {
        Self(Exclusive::new("spinor", field))
    }
}

#[pymethods]
impl Spinor {
    #[new]
    fn new(
        py: Python<'_>,
        lattice: &Lattice,
        precision: &str,
        sites: &str,
        sources: usize,
    ) -> Result<Self> {
        let precision = choice::precision(precision)?;
        let shape = choice::sites(sites)?.batch(sources);
        Ok(py.detach(|| AnySpinorField::zeros(&lattice.0, precision, shape))?.into())
    }

    fn precision(&self) -> Result<&'static str> {
        Ok(self.0.read()?.precision().name())
    }

    fn overwrite(&self, py: Python<'_>, array: &Tensor) -> Result<()> {
        let field = &mut *self.0.write()?;
        py.detach(|| {
            with_values!(values = array.input::<Complex<f64>, Complex<f32>>() => field.overwrite(values))
        })
    }

    fn export(&self, py: Python<'_>, array: &mut Tensor) -> Result<()> {
        let field = &*self.0.read()?;
        py.detach(|| {
            with_values!(values = array.output::<Complex<f64>, Complex<f32>>() => field.export(values))
        })
    }

    fn convert(&self, py: Python<'_>, precision: &str) -> Result<Self> {
        let precision = choice::precision(precision)?;
        py.detach(|| Ok(self.0.read()?.convert(precision)?.into()))
    }

    fn copy_from(&self, py: Python<'_>, other: &Self) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.copy_from(&*other.0.read()?)?))
    }

    fn copy_parity_from(&self, py: Python<'_>, parity: &str, other: &Self) -> Result<()> {
        let parity = choice::parity(parity)?;
        py.detach(|| Ok(self.0.write()?.copy_parity_from(parity, &*other.0.read()?)?))
    }

    fn copy_source_from(
        &self,
        py: Python<'_>,
        to: usize,
        other: &Self,
        start: usize,
    ) -> Result<()> {
        py.detach(|| {
            Ok(self.0.write()?.copy_sources_from(to, &*other.0.read()?, start..start + 1)?)
        })
    }

    fn set_random(&self, py: Python<'_>, seed: u64) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_random(seed)?))
    }

    fn set_gaussian(&self, py: Python<'_>, seed: u64, draw: u32) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_gaussian(seed, draw)?))
    }

    fn set_point_source(
        &self,
        py: Python<'_>,
        source: usize,
        site: [usize; 4],
        spin: usize,
        colour: usize,
    ) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_point_source(source, site, spin, colour)?))
    }

    fn set_wall_source(
        &self,
        py: Python<'_>,
        source: usize,
        time: usize,
        spin: Option<usize>,
        seed: u64,
        draw: u32,
    ) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_wall_source(source, time, spin, seed, draw)?))
    }

    fn set_z4_noise(&self, py: Python<'_>, seed: u64, draw: u32) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_z4_noise(seed, draw)?))
    }

    fn keep_slices(&self, py: Python<'_>, times: Vec<usize>) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.keep_slices(&times)?))
    }

    fn set_combinations(&self, py: Python<'_>, matrix: Vec<Complex<f64>>, x: &Self) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_combinations(&matrix, &*x.0.read()?)?))
    }

    fn gram(&self, py: Python<'_>, other: &Self) -> Result<Vec<Vec<Complex<f64>>>> {
        py.detach(|| Ok(self.0.read()?.gram(&*other.0.read()?)?))
    }

    fn scale(&self, py: Python<'_>, alpha: Complex<f64>) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.scale(alpha)?))
    }

    fn axpby(
        &self,
        py: Python<'_>,
        alpha: Complex<f64>,
        x: &Self,
        beta: Complex<f64>,
    ) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.axpby(alpha, &*x.0.read()?, beta)?))
    }

    fn apply_gamma(&self, py: Python<'_>, gamma: &str) -> Result<()> {
        let gamma = choice::gamma(gamma)?;
        py.detach(|| Ok(self.0.write()?.apply_gamma(gamma)?))
    }

    fn norms_squared(&self, py: Python<'_>) -> Result<Vec<f64>> {
        py.detach(|| Ok(self.0.read()?.norms_squared()?))
    }

    fn inner_products(&self, py: Python<'_>, other: &Self) -> Result<Vec<Complex<f64>>> {
        py.detach(|| Ok(self.0.read()?.inner_products(&*other.0.read()?)?))
    }

    fn norms_squared_by_slice(&self, py: Python<'_>) -> Result<Vec<Vec<f64>>> {
        py.detach(|| Ok(self.0.read()?.norms_squared_by_slice()?))
    }

    fn inner_products_by_slice(
        &self,
        py: Python<'_>,
        gamma: &str,
        other: &Self,
    ) -> Result<Vec<Vec<Complex<f64>>>> {
        let gamma = choice::gamma(gamma)?;
        py.detach(|| Ok(self.0.read()?.inner_products_by_slice(gamma, &*other.0.read()?)?))
    }
}
