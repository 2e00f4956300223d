//! Setting a case up, timing it and judging its result.

use std::time::Duration;

use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{Device, Lattice};

use crate::dispatch;
use crate::forces::DIFFERENCE_TOLERANCE;
use crate::light_quarks::{self, LightQuarks, Thermalised};
use crate::list::{Case, Operation};
use crate::normal_solves::{DoubletSpectrum, NormalSolve, SPECTRUM_TOLERANCE};
use crate::sample::HostBuffer;
use crate::solve::SOLVE_TOLERANCE;
use crate::workload::Workload;

/// Calls run back to back for this long, so that the latency of the first launch does not count.
const SAMPLE_TIME: Duration = Duration::from_millis(5);
const MAX_SAMPLES: usize = 15;
/// A slow case takes no further sample after this.
const CASE_TIME: Duration = Duration::from_millis(1200);

/// Why a case gave no time.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The library refused.
    #[error(transparent)]
    Library(#[from] twisted_clover::Error),
    /// The oracle disagrees with what was timed.
    #[error("the result is wrong: its relative error is {error:.1e}, over {tolerance:.0e}")]
    Wrong {
        /// The relative error on the sampled sites.
        error: f64,
        /// What the precision allows.
        tolerance: f64,
    },
}

/// What a case achieved.
#[derive(Clone, Copy, Debug)]
pub struct Measurement {
    /// The median time of one call.
    pub microseconds: f64,
    /// The bytes that must move, over that time. The light-quark cases count none.
    pub gb_per_s: Option<f64>,
    /// The iterations of a solve.
    pub iterations: Option<u64>,
    /// The most device memory that a light-quark case held, with its links and spinors.
    pub peak_bytes: Option<usize>,
}

/// Runs cases on one device.
pub struct Workbench {
    device: Device,
    host: HostBuffer,
    /// Kept from one light-quark case to the next, as it takes longer to make than they do.
    thermalised: Option<Thermalised>,
    #[cfg(feature = "mpi")]
    mpi: crate::halo::Mpi,
}

/// A case whose fields exist, and which has been warmed up.
pub struct Prepared {
    case: Case,
    device: Device,
    workload: Box<dyn Workload>,
    /// The peak of device memory before the check, which allocates fields of its own.
    peak_bytes: usize,
}

impl Prepared {
    /// The device's time for `calls` calls in a row.
    pub fn time(&mut self, calls: u64) -> Result<Duration, Failure> {
        Ok(self.device.time(|| (0..calls).try_for_each(|_| self.workload.call()))?)
    }

    fn median_nanoseconds(&mut self) -> Result<f64, Failure> {
        let first = self.time(1)?;
        let calls = SAMPLE_TIME.as_nanos().div_ceil(first.as_nanos().max(1)) as u32;
        let mut samples = if calls == 1 { vec![first] } else { Vec::new() };
        while samples.len() < MAX_SAMPLES && samples.iter().sum::<Duration>() < CASE_TIME {
            samples.push(self.time(calls.into())?);
        }
        samples.sort();
        // A call that launches nothing can take the device less than the 1 ns that a `Duration` holds.
        Ok(samples[samples.len() / 2].as_nanos() as f64 / f64::from(calls))
    }
}

impl Workbench {
    /// A workbench that has allocated nothing yet.
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            host: HostBuffer::default(),
            thermalised: None,
            #[cfg(feature = "mpi")]
            mpi: Default::default(),
        }
    }

    fn lattice(&mut self, case: Case) -> twisted_clover::Result<Lattice> {
        #[cfg(feature = "mpi")]
        if case.operation.needs_mpi() {
            return self.mpi.lattice_with_halos(&self.device, case);
        }
        Lattice::new(&self.device, case.extents)
    }

    fn workload(&mut self, case: Case) -> twisted_clover::Result<Box<dyn Workload>> {
        let lattice = self.lattice(case)?;
        if !case.operation.has_light_quarks() {
            self.thermalised = None;
            return dispatch::prepare(case, &lattice, &mut self.host);
        }
        let field = match self.thermalised.take().filter(|field| field.extents() == case.extents) {
            Some(field) => field,
            None => Thermalised::new(&lattice)?,
        };
        let field = self.thermalised.insert(field);
        self.device.reset_peak_bytes();
        Ok(match case.operation {
            Operation::MultigridSolveNormal | Operation::Multishift => {
                Box::new(NormalSolve::new(case, field)?)
            }
            Operation::DoubletSpectrum => Box::new(DoubletSpectrum::new(case, field)?),
            _ => Box::new(LightQuarks::new(case, field)?),
        })
    }

    /// Makes the case's fields. A first call loads its kernels and allocates its workspace.
    pub fn prepare(&mut self, case: Case) -> Result<Prepared, Failure> {
        let mut workload = self.workload(case)?;
        workload.warm_up()?;
        Ok(Prepared { case, device: self.device.clone(), workload, peak_bytes: 0 })
    }

    /// Fails unless the last call gave what the oracle gives.
    pub fn check(&mut self, prepared: &mut Prepared) -> Result<(), Failure> {
        prepared.workload.conclude()?;
        prepared.peak_bytes = self.device.memory_use().peak_bytes;
        let error = prepared.workload.error(&mut self.host)?;
        let tolerance = tolerance(prepared.case);
        if error <= tolerance { Ok(()) } else { Err(Failure::Wrong { error, tolerance }) }
    }

    /// Prepares, times and checks a case.
    pub fn measure(&mut self, case: Case) -> Result<Measurement, Failure> {
        let mut prepared = self.prepare(case)?;
        let nanoseconds = prepared.median_nanoseconds()?;
        self.check(&mut prepared)?;
        let bytes = prepared.workload.bytes();
        Ok(Measurement {
            microseconds: nanoseconds / 1e3,
            gb_per_s: (bytes > 0).then(|| bytes as f64 / nanoseconds),
            iterations: prepared.workload.iterations(),
            peak_bytes: case.operation.has_light_quarks().then_some(prepared.peak_bytes),
        })
    }
}

fn tolerance(case: Case) -> f64 {
    match (case.operation, case.precision) {
        // The residual is not spread evenly, so that of a few sites may exceed that of all.
        (Operation::Solve, _) => 10.0 * SOLVE_TOLERANCE,
        (Operation::DoubletSpectrum, _) => SPECTRUM_TOLERANCE,
        // The check's residual and the solver's are rounded differently.
        (operation, _) if operation.has_light_quarks() => 1.001 * light_quarks::TOLERANCE,
        (Operation::ForceDeterminant | Operation::ForceDoublet, _) => DIFFERENCE_TOLERANCE,
        (Operation::CoordinatesMagic | Operation::CoordinatesHardware, _) => 0.0,
        (_, PrecisionTag::F32) => 2e-6,
        (_, PrecisionTag::Fixed16) => 3e-4,
        (_, PrecisionTag::F16) => 1e-3,
        _ => 1e-14,
    }
}
