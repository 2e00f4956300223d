//! Clover terms and their site operators.

use pyo3::prelude::*;
use twisted_clover::CloverParameters;
use twisted_clover::dynamic::{AnyCloverField, AnySiteOperator};

use crate::choice;
use crate::error::{Result, value_error};
use crate::gauge::Gauge;
use crate::lattice::Lattice;
use crate::spinor::Spinor;
use crate::tensor::{Tensor, Values, with_values};

const NOT_ON_HOST: &str = "Grid's two arrays must be float64, on the host";

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Clover(pub(crate) AnyCloverField);

#[pymethods]
impl Clover {
    #[new]
    fn new(py: Python<'_>, gauge: &Gauge, precision: &str, kappa: f64, csw: f64) -> Result<Self> {
        let precision = choice::precision(precision)?;
        let parameters = CloverParameters { kappa, csw };
        Ok(Self(py.detach(|| AnyCloverField::from_gauge(&gauge.0, precision, parameters))?))
    }

    #[staticmethod]
    fn from_packed(
        py: Python<'_>,
        lattice: &Lattice,
        precision: &str,
        kappa: f64,
        packed: &Tensor,
    ) -> Result<Self> {
        let precision = choice::precision(precision)?;
        py.detach(|| {
            with_values!(values = packed.input::<f64, f32>() => {
                AnyCloverField::import(&lattice.0, precision, kappa, values).map(Self)
            })
        })
    }

    #[staticmethod]
    fn from_split(
        py: Python<'_>,
        lattice: &Lattice,
        precision: &str,
        kappa: f64,
        diagonal: &Tensor,
        triangle: &Tensor,
    ) -> Result<Self> {
        let precision = choice::precision(precision)?;
        py.detach(|| match (diagonal.input::<f64>()?, triangle.input()?) {
            (Values::Host(diagonal), Values::Host(triangle)) => Ok(Self(
                AnyCloverField::import_split(&lattice.0, precision, kappa, diagonal, triangle)?,
            )),
            _ => value_error(NOT_ON_HOST),
        })
    }

    fn export(&self, py: Python<'_>, packed: &mut Tensor) -> Result<()> {
        py.detach(|| with_values!(values = packed.output::<f64, f32>() => self.0.export(values)))
    }

    fn export_split(
        &self,
        py: Python<'_>,
        diagonal: &mut Tensor,
        triangle: &mut Tensor,
    ) -> Result<()> {
        py.detach(|| match (diagonal.output::<f64>()?, triangle.output()?) {
            (Values::Host(diagonal), Values::Host(triangle)) => {
                Ok(self.0.export_split(diagonal, triangle)?)
            }
            _ => value_error(NOT_ON_HOST),
        })
    }

    fn precision(&self) -> &'static str {
        self.0.precision().name()
    }

    fn site_operator(&self, py: Python<'_>, name: &str, mu: f64) -> Result<SiteOperator> {
        let choices: [(_, fn(&_, _) -> _); _] = [
            ("twist", AnyCloverField::twist),
            ("twist-inverse", AnyCloverField::twist_inverse),
            ("twist-product", AnyCloverField::twist_product),
            ("stored-inverse", AnyCloverField::twist_stored_inverse),
        ];
        let make = choice::choose("the site operator", name, choices)?;
        Ok(SiteOperator(py.detach(|| make(&self.0, mu))?))
    }

    fn log_det(&self, py: Python<'_>, mu: f64, sites: &str) -> Result<f64> {
        let sites = choice::sites(sites)?;
        Ok(py.detach(|| self.0.log_det(mu, sites))?)
    }
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct SiteOperator(AnySiteOperator);

#[pymethods]
impl SiteOperator {
    fn adjoint(&self) -> Self {
        Self(self.0.adjoint())
    }

    fn apply(&self, py: Python<'_>, input: &Spinor, output: &Spinor) -> Result<()> {
        py.detach(|| {
            let written = &mut *output.0.write()?;
            if std::ptr::eq(input, output) {
                Ok(self.0.apply_in_place(written)?)
            } else {
                Ok(self.0.apply(&*input.0.read()?, written)?)
            }
        })
    }
}
