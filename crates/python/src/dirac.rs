//! The Dirac operator.

use pyo3::prelude::*;
use twisted_clover::Parameters;
use twisted_clover::dynamic::AnyDirac;

use crate::choice;
use crate::clover::Clover;
use crate::convention::Boundary;
use crate::error::Result;
use crate::exclusive::Exclusive;
use crate::gauge::Gauge;
use crate::spinor::Spinor;

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Dirac(pub(crate) Exclusive<AnyDirac>);

impl From<AnyDirac> for Dirac {
    fn from(dirac: AnyDirac) -> Self {
        Self(Exclusive::new("Dirac operator", dirac))
    }
}

#[pymethods]
impl Dirac {
    #[new]
    fn new(py: Python<'_>, gauge: &Gauge, kappa: f64, mu: f64, csw: f64) -> Result<Self> {
        Ok(py.detach(|| AnyDirac::new(&gauge.0, Parameters { kappa, mu, csw }))?.into())
    }

    #[staticmethod]
    fn with_clover(py: Python<'_>, gauge: &Gauge, clover: &Clover, mu: f64) -> Result<Self> {
        Ok(py.detach(|| AnyDirac::with_clover(&gauge.0, &clover.0, mu))?.into())
    }

    fn copy(&self) -> Result<Self> {
        Ok(self.0.read()?.clone().into())
    }

    fn precision(&self) -> Result<&'static str> {
        Ok(self.0.read()?.precision().name())
    }

    fn kappa_and_csw(&self) -> Result<(f64, Option<f64>)> {
        let dirac = self.0.read()?;
        Ok((dirac.kappa(), dirac.csw()))
    }

    fn set_kappa(&self, py: Python<'_>, kappa: f64) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_kappa(kappa)?))
    }

    fn set_csw(&self, py: Python<'_>, csw: f64) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_csw(csw)?))
    }

    fn set_mu(&self, py: Python<'_>, mu: f64) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_mu(mu)?))
    }

    fn set_epsilon(&self, py: Python<'_>, epsilon: Option<f64>) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_epsilon(epsilon)?))
    }

    fn set_boundary(&self, py: Python<'_>, boundary: Boundary) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_boundary(boundary.into())?))
    }

    fn check_boundary(&self) -> Result<()> {
        Ok(self.0.read()?.check_boundary()?)
    }

    fn set_gauge(&self, py: Python<'_>, gauge: &Gauge) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_gauge(&gauge.0)?))
    }

    fn free_workspace(&self, py: Python<'_>) -> Result<()> {
        py.detach(|| {
            self.0.write()?.free_workspace();
            Ok(())
        })
    }

    fn clover(&self) -> Result<Clover> {
        Ok(Clover(self.0.read()?.clover()))
    }

    fn log_det(&self, py: Python<'_>, sites: &str) -> Result<f64> {
        let sites = choice::sites(sites)?;
        py.detach(|| Ok(self.0.read()?.log_det(sites)?))
    }

    fn apply(
        &self,
        py: Python<'_>,
        operator: &str,
        rho: f64,
        is_adjoint: bool,
        input: &Spinor,
        output: &Spinor,
    ) -> Result<()> {
        let operator = choice::operator(operator, rho)?;
        let apply = if is_adjoint { AnyDirac::apply_adjoint } else { AnyDirac::apply };
        py.detach(|| {
            Ok(apply(&mut *self.0.write()?, operator, &*input.0.read()?, &mut *output.0.write()?)?)
        })
    }

    fn prepare_source(
        &self,
        py: Python<'_>,
        form: &str,
        b: &Spinor,
        prepared: &Spinor,
    ) -> Result<()> {
        let form = choice::schur_form(form)?;
        py.detach(|| {
            Ok(self.0.write()?.prepare_source(form, &*b.0.read()?, &mut *prepared.0.write()?)?)
        })
    }

    fn reconstruct(&self, py: Python<'_>, b: &Spinor, solution: &Spinor, x: &Spinor) -> Result<()> {
        py.detach(|| {
            let dirac = &mut *self.0.write()?;
            Ok(dirac.reconstruct(&*b.0.read()?, &*solution.0.read()?, &mut *x.0.write()?)?)
        })
    }
}
