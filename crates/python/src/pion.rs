//! The pion's sources and correlators.

use pyo3::prelude::*;
use twisted_clover as tc;
use twisted_clover::dynamic::AnySpinorField;

use crate::dirac::Dirac;
use crate::error::Result;
use crate::gauge::Gauge;
use crate::lattice::Lattice;
use crate::report::{self, Outcome, SolveReport};
use crate::solver::Options;
use crate::spinor::Spinor;

/// The fields of the package's class of this name.
#[derive(FromPyObject, IntoPyObject)]
pub(crate) struct Pion {
    correlator: Vec<f64>,
    axial_correlator: Vec<f64>,
    source_time: usize,
    kappa: f64,
    mu: f64,
    is_open: bool,
    smearing_steps: (u32, u32),
}

impl From<Pion> for tc::SmearedPion {
    fn from(pion: Pion) -> Self {
        let Pion { correlator, axial_correlator, source_time, kappa, mu, is_open, smearing_steps } =
            pion;
        let correlators =
            tc::Pion { correlator, axial_correlator, source_time, kappa, mu, is_open };
        Self { correlators, smearing_steps: smearing_steps.into() }
    }
}

impl From<tc::SmearedPion> for Pion {
    fn from(pion: tc::SmearedPion) -> Self {
        let tc::Pion { correlator, axial_correlator, source_time, kappa, mu, is_open } =
            pion.correlators;
        let smearing_steps = pion.smearing_steps.into();
        Self { correlator, axial_correlator, source_time, kappa, mu, is_open, smearing_steps }
    }
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct PionSmearing(tc::PionSmearing);

#[pymethods]
impl PionSmearing {
    #[new]
    fn new(links: &Gauge, alpha: f64, source_steps: u32, sink_steps: u32) -> Result<Self> {
        let mut smearing = tc::PionSmearing::new(links.0.typed()?.clone(), alpha, source_steps);
        smearing.sink_steps = sink_steps;
        Ok(Self(smearing))
    }
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct PionSource(tc::PionSource);

#[pymethods]
impl PionSource {
    #[staticmethod]
    fn point(site: [usize; 4]) -> Self {
        Self(tc::PionSource::Point(site))
    }

    #[staticmethod]
    fn wall(time: usize, seed: u64, draw: u32) -> Self {
        Self(tc::PionSource::Wall { time, seed, draw })
    }

    fn count(&self) -> usize {
        self.0.count()
    }

    fn spinors(&self, py: Python<'_>, lattice: &Lattice) -> Result<Spinor> {
        let all = 0..self.0.count();
        Ok(AnySpinorField::from(py.detach(|| self.0.spinors(&lattice.0, all))?).into())
    }

    fn measure(
        &self,
        py: Python<'_>,
        dirac: &Dirac,
        smearing: Option<&PionSmearing>,
        options: Options,
    ) -> Result<(Pion, Outcome<SolveReport>)> {
        let mut pion = tc::SmearedPion::from(tc::Pion::new(dirac.0.read()?.typed()?, self.0)?);
        let smearing = smearing.map(|it| &it.0);
        let outcome = options.run(py, dirac, |inverter| {
            report::of_solve(pion.measure(self.0, smearing, inverter))
        })?;
        Ok((pion.into(), outcome))
    }

    /// The pion of solutions for all its spinors.
    fn contract(&self, py: Python<'_>, dirac: &Dirac, solutions: &Spinor) -> Result<Pion> {
        let mut pion = tc::Pion::new(dirac.0.read()?.typed()?, self.0)?;
        py.detach(|| {
            pion.add(self.0, solutions.0.read()?.typed()?)?;
            Ok(tc::SmearedPion::from(pion).into())
        })
    }
}

#[pyfunction]
pub(crate) fn effective_mass(pion: Pion) -> Vec<Option<f64>> {
    tc::SmearedPion::from(pion).effective_mass()
}

#[pyfunction]
pub(crate) fn pcac_mass(pion: Pion, ca: f64) -> Vec<Option<f64>> {
    tc::SmearedPion::from(pion).pcac_mass(ca)
}

#[pyfunction]
pub(crate) fn decay_constant(pion: Pion) -> Vec<Option<f64>> {
    tc::SmearedPion::from(pion).decay_constant()
}
