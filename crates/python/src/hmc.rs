//! Momenta, forces and links that evolve.

use pyo3::prelude::*;
use twisted_clover::{self as tc, GaugeAction, MomentumField};

use crate::choice::{self, momentum_format};
use crate::dirac::Dirac;
use crate::error::Result;
use crate::exclusive::Exclusive;
use crate::gauge::Gauge;
use crate::lattice::Lattice;
use crate::spinor::Spinor;
use crate::tensor::{Tensor, with_values};

#[pyfunction]
pub(crate) fn reals_per_link(format: &str) -> Result<usize> {
    Ok(momentum_format(format)?.reals_per_link())
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Momentum(Exclusive<MomentumField>);

#[pymethods]
impl Momentum {
    #[new]
    fn new(py: Python<'_>, lattice: &Lattice) -> Result<Self> {
        Ok(Self(Exclusive::new("momentum", py.detach(|| MomentumField::zeros(&lattice.0))?)))
    }

    fn overwrite(&self, py: Python<'_>, format: &str, array: &Tensor) -> Result<()> {
        let format = momentum_format(format)?;
        let field = &mut *self.0.write()?;
        py.detach(
            || with_values!(values = array.input::<f64, f32>() => field.overwrite(format, values)),
        )
    }

    #[pyo3(signature = (array, format="matrix"))]
    fn export(&self, py: Python<'_>, array: &mut Tensor, format: &str) -> Result<()> {
        let format = momentum_format(format)?;
        let field = &*self.0.read()?;
        py.detach(
            || with_values!(values = array.output::<f64, f32>() => field.export(format, values)),
        )
    }

    fn set_gaussian(&self, py: Python<'_>, seed: u64, draw: u32) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_gaussian(seed, draw)?))
    }

    fn kinetic_energy(&self, py: Python<'_>) -> Result<f64> {
        py.detach(|| Ok(self.0.read()?.kinetic_energy()?))
    }

    fn scale(&self, py: Python<'_>, alpha: f64) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.scale(alpha)?))
    }

    fn axpy(&self, py: Python<'_>, alpha: f64, x: &Self) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.axpy(alpha, &*x.0.read()?)?))
    }

    fn add_gauge_force(
        &self,
        py: Python<'_>,
        weight: f64,
        links: &EvolvingGauge,
        beta: f64,
        c1: f64,
    ) -> Result<()> {
        let action = GaugeAction::with_rectangles(beta, c1);
        py.detach(|| Ok(self.0.write()?.add_gauge_force(weight, &*links.0.read()?, action)?))
    }

    fn add_fermion_force(&self, py: Python<'_>, weight: f64, force: &FermionForce) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.add_fermion_force(weight, &mut *force.0.write()?)?))
    }
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct FermionForce(Exclusive<tc::FermionForce>);

#[pymethods]
impl FermionForce {
    #[new]
    fn new(py: Python<'_>, lattice: &Lattice) -> Result<Self> {
        Ok(Self(Exclusive::new("force", py.detach(|| tc::FermionForce::new(&lattice.0))?)))
    }

    fn add_bilinear(
        &self,
        py: Python<'_>,
        dirac: &Dirac,
        weights: Vec<f64>,
        y: &Spinor,
        x: &Spinor,
    ) -> Result<()> {
        py.detach(|| {
            let (dirac, y, x) = (dirac.0.read()?, y.0.read()?, x.0.read()?);
            Ok(self.0.write()?.add_bilinear(dirac.typed()?, &weights, y.typed()?, x.typed()?)?)
        })
    }

    fn add_norm(
        &self,
        py: Python<'_>,
        dirac: &Dirac,
        rho: f64,
        weights: Vec<f64>,
        x: &Spinor,
    ) -> Result<()> {
        py.detach(|| {
            let (dirac, x) = (dirac.0.read()?, x.0.read()?);
            Ok(self.0.write()?.add_norm(dirac.typed()?, rho, &weights, x.typed()?)?)
        })
    }

    fn add_log_det(&self, py: Python<'_>, dirac: &Dirac, weight: f64, sites: &str) -> Result<()> {
        let sites = choice::sites(sites)?;
        py.detach(|| Ok(self.0.write()?.add_log_det(dirac.0.read()?.typed()?, weight, sites)?))
    }

    fn clear(&self) -> Result<()> {
        self.0.write()?.clear();
        Ok(())
    }
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct EvolvingGauge(Exclusive<tc::EvolvingGauge>);

#[pymethods]
impl EvolvingGauge {
    #[new]
    fn new(py: Python<'_>, gauge: &Gauge) -> Result<Self> {
        py.detach(|| Ok(Self(Exclusive::new("gauge", tc::EvolvingGauge::new(gauge.0.typed()?)?))))
    }

    fn gauge(&self) -> Result<Gauge> {
        Ok(Gauge(self.0.read()?.gauge().into()))
    }

    fn set_gauge(&self, py: Python<'_>, gauge: &Gauge) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.set_gauge(gauge.0.typed()?)?))
    }

    fn update(&self, py: Python<'_>, step: f64, momentum: &Momentum) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.update(step, &*momentum.0.read()?)?))
    }

    fn reunitarise(&self, py: Python<'_>) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.reunitarise()?))
    }

    fn action(&self, py: Python<'_>, beta: f64, c1: f64) -> Result<f64> {
        py.detach(|| Ok(self.0.read()?.action(GaugeAction::with_rectangles(beta, c1))?))
    }
}
