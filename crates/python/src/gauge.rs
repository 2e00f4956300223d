//! Gauge fields, and the heatbath that makes them.

use pyo3::prelude::*;
use twisted_clover::dynamic::AnyGaugeField;
use twisted_clover::{self as tc, Complex, GaugeAction};

use crate::choice::link_precision;
use crate::error::Result;
use crate::exclusive::Exclusive;
use crate::lattice::Lattice;
use crate::progress::ProgressCallback;
use crate::tensor::{Tensor, with_values};

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Gauge(pub(crate) AnyGaugeField);

#[pymethods]
impl Gauge {
    #[new]
    fn new(py: Python<'_>, lattice: &Lattice, precision: &str, links: &Tensor) -> Result<Self> {
        let precision = link_precision(precision)?;
        py.detach(|| {
            with_values!(values = links.input::<Complex<f64>, Complex<f32>>() => {
                AnyGaugeField::import(&lattice.0, precision, values).map(Self)
            })
        })
    }

    #[staticmethod]
    fn random(
        py: Python<'_>,
        lattice: &Lattice,
        precision: &str,
        seed: u64,
        roughness: f64,
    ) -> Result<Self> {
        let precision = link_precision(precision)?;
        Ok(Self(py.detach(|| AnyGaugeField::random(&lattice.0, precision, seed, roughness))?))
    }

    fn export(&self, py: Python<'_>, links: &mut Tensor) -> Result<()> {
        py.detach(|| {
            with_values!(values = links.output::<Complex<f64>, Complex<f32>>() => self.0.export(values))
        })
    }

    fn convert(&self, py: Python<'_>, precision: &str) -> Result<Self> {
        let precision = link_precision(precision)?;
        Ok(Self(py.detach(|| self.0.convert(precision))?))
    }

    fn precision(&self) -> &'static str {
        self.0.precision().name()
    }

    fn plaquette(&self, py: Python<'_>) -> Result<f64> {
        Ok(py.detach(|| self.0.plaquette())?)
    }

    fn had_boundary_sign(&self) -> bool {
        self.0.had_boundary_sign()
    }

    fn provenance(&self) -> Vec<(String, String)> {
        self.0.provenance().to_vec()
    }
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Heatbath(Exclusive<tc::Heatbath>);

#[pymethods]
impl Heatbath {
    /// Without `start`, from the unit field.
    #[new]
    fn new(
        py: Python<'_>,
        lattice: &Lattice,
        start: Option<&Gauge>,
        beta: f64,
        c1: f64,
        seed: u64,
        sweeps_done: Option<u32>,
    ) -> Result<Self> {
        let action = GaugeAction::with_rectangles(beta, c1);
        py.detach(|| {
            let mut chain = match start {
                Some(gauge) => tc::Heatbath::new(gauge.0.typed()?, action, seed)?,
                None => tc::Heatbath::cold(&lattice.0, action, seed)?,
            };
            if let Some(sweeps_done) = sweeps_done {
                chain.set_sweeps_done(sweeps_done);
            }
            Ok(Self(Exclusive::new("heatbath", chain)))
        })
    }

    fn run(&self, py: Python<'_>, sweeps: u32, progress: Option<Py<PyAny>>) -> Result<()> {
        let chain = &mut *self.0.write()?;
        let mut callback = ProgressCallback::new(progress);
        let outcome =
            py.detach(|| chain.run_with_progress(sweeps, |it| callback.call(it.sweeps_done())));
        callback.finish()?;
        Ok(outcome?)
    }

    fn gauge(&self, py: Python<'_>) -> Result<Gauge> {
        py.detach(|| Ok(Gauge(self.0.read()?.gauge()?.into())))
    }

    fn plaquette(&self, py: Python<'_>) -> Result<f64> {
        py.detach(|| Ok(self.0.read()?.plaquette()?))
    }

    fn sweeps_done(&self) -> Result<u32> {
        Ok(self.0.read()?.sweeps_done())
    }
}
