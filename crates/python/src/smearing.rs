//! Smearing of links and quarks, and the gradient flow.

use pyo3::prelude::*;
use twisted_clover::dynamic::agree;
use twisted_clover::{
    self as tc, Directions, Error, Flow, FlowScale, GaugeField, GaussianSmearing, Projection, Steps,
};

use crate::choice::choose;
use crate::error::Result;
use crate::gauge::Gauge;
use crate::progress::ProgressCallback;
use crate::spinor::Spinor;

/// The fields of the package's class of this name, for one flow time.
#[derive(IntoPyObject)]
pub(crate) struct FlowHistory {
    times: f64,
    plaquette_energy: f64,
    clover_energy: f64,
    charge: f64,
    plaquette_energy_by_slice: Vec<f64>,
    clover_energy_by_slice: Vec<f64>,
    charge_by_slice: Vec<f64>,
}

/// Runs `work` without the GIL, on steps that stop on Ctrl-C or when `progress` raises.
fn stepping<T: Send>(
    py: Python<'_>,
    gauge: &Gauge,
    count: u32,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&GaugeField<f64>, Steps<'_>) -> tc::Result<T> + Send,
) -> Result<T> {
    let gauge = gauge.0.typed()?;
    let mut callback = ProgressCallback::new(progress);
    let mut report = |part: f64| callback.call((part * f64::from(count)).round() as u32);
    let outcome = py.detach(|| work(gauge, Steps::with_progress(count, &mut report)));
    if matches!(outcome, Err(Error::Interrupted)) {
        // The other ranks learn why.
        py.detach(|| agree(gauge.lattice(), callback.finish()))?;
    }
    Ok(outcome?)
}

fn directions_named(name: &str) -> Result<Directions> {
    choose("directions", name, [("space", Directions::Space), ("spacetime", Directions::Spacetime)])
}

#[pyfunction]
pub(crate) fn ape(
    py: Python<'_>,
    gauge: &Gauge,
    alpha: f64,
    steps: u32,
    directions: &str,
    projection: &str,
) -> Result<Gauge> {
    let directions = directions_named(directions)?;
    let choices = [("polar", Projection::Polar), ("largest-trace", Projection::LargestTrace)];
    let projection = choose("the projection", projection, choices)?;
    stepping(py, gauge, steps, None, |gauge, steps| {
        Ok(Gauge(gauge.ape(alpha, directions, projection, steps)?.into()))
    })
}

#[pyfunction]
pub(crate) fn stout(
    py: Python<'_>,
    gauge: &Gauge,
    rho: f64,
    steps: u32,
    directions: &str,
) -> Result<Gauge> {
    let directions = directions_named(directions)?;
    stepping(py, gauge, steps, None, |gauge, steps| {
        Ok(Gauge(gauge.stout(rho, directions, steps)?.into()))
    })
}

#[pyfunction]
pub(crate) fn smear(
    py: Python<'_>,
    gauge: &Gauge,
    psi: &Spinor,
    alpha: f64,
    steps: u32,
    momentum: [f64; 3],
    slices: Option<(usize, usize)>,
) -> Result<()> {
    let mut smearing = GaussianSmearing::new(alpha).with_momentum(momentum);
    smearing.slices = slices.map(|(start, end)| start..end);
    let mut psi = psi.0.write()?;
    let psi = psi.typed_mut()?;
    stepping(py, gauge, steps, None, |gauge, steps| gauge.smear(psi, &smearing, steps))
}

#[pyfunction]
pub(crate) fn shift(
    py: Python<'_>,
    gauge: &Gauge,
    direction: usize,
    sign: i32,
    psi: &Spinor,
    output: &Spinor,
) -> Result<()> {
    py.detach(|| {
        let (psi, mut output) = (psi.0.read()?, output.0.write()?);
        Ok(gauge.0.typed::<f64>()?.shift(direction, sign, psi.typed()?, output.typed_mut()?)?)
    })
}

#[pyfunction]
pub(crate) fn flow(
    py: Python<'_>,
    gauge: &Gauge,
    step: f64,
    steps: u32,
    c1: f64,
    progress: Option<Py<PyAny>>,
) -> Result<(Gauge, Vec<FlowHistory>)> {
    stepping(py, gauge, steps, progress, |gauge, steps| {
        let mut flow = Flow::new(gauge, step, c1)?;
        let rows = flow.record(steps)?.into_iter().map(|it| FlowHistory {
            times: it.time,
            plaquette_energy: it.plaquette_energy,
            clover_energy: it.clover_energy,
            charge: it.charge,
            plaquette_energy_by_slice: it.plaquette_energy_by_slice,
            clover_energy_by_slice: it.clover_energy_by_slice,
            charge_by_slice: it.charge_by_slice,
        });
        Ok((Gauge(flow.into_gauge().into()), rows.collect()))
    })
}

#[pyfunction]
pub(crate) fn flow_scale(scale: &str, times: Vec<f64>, energies: Vec<f64>) -> Result<f64> {
    let scale =
        choose("the scale", scale, [FlowScale::T0, FlowScale::W0].map(|it| (it.name(), it)))?;
    Ok(scale.find(&times, &energies)?)
}
