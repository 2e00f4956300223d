//! Setting a case up, timing it and judging its result.

use std::time::Duration;

use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{Device, Lattice};

use crate::dispatch;
use crate::forces::DIFFERENCE_TOLERANCE;
use crate::light_quarks::{self, LightQuarks, Thermalised, largest};
use crate::list::{Case, Operation};
use crate::measurement::Measurement;
use crate::normal_solves::{DoubletSpectrum, NormalSolve, SPECTRUM_TOLERANCE};
use crate::repeated::{agree, of_each_process};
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

/// Runs cases on one device.
pub struct Workbench {
    device: Device,
    host: HostBuffer,
    /// Kept from one light-quark case to the next, as it takes longer to make than they do.
    thermalised: Option<Thermalised>,
    #[cfg(feature = "mpi")]
    mirror: crate::mirror::Mirror,
}

/// A case whose fields exist, and which has been warmed up.
pub struct Prepared {
    case: Case,
    pub(crate) lattice: Lattice,
    pub(crate) workload: Box<dyn Workload>,
    /// The peak of device memory before the check, which allocates fields of its own.
    peak_bytes: usize,
}

impl Prepared {
    /// The device's time for `calls` calls in a row, or for one iteration of each.
    pub fn time(&mut self, calls: u64) -> Result<Duration, Failure> {
        Ok(self.time_whole_calls(calls)? / self.steps())
    }

    /// All ranks get the time of the slowest, so that they take the same number of samples.
    fn time_whole_calls(&mut self, calls: u64) -> Result<Duration, Failure> {
        let own =
            self.lattice.device().time(|| (0..calls).try_for_each(|_| self.workload.call()))?;
        Ok(Duration::from_secs_f64(largest(of_each_process(&self.lattice, own.as_secs_f64())?)))
    }

    /// What the time of the last call is divided by.
    pub(crate) fn steps(&self) -> u32 {
        let iterations =
            self.workload.iterations().filter(|_| self.case.operation.is_per_iteration());
        iterations.map_or(1, |count| count.max(1) as u32)
    }

    fn median_nanoseconds(&mut self) -> Result<f64, Failure> {
        let first = self.time_whole_calls(1)?;
        let calls = SAMPLE_TIME.as_nanos().div_ceil(first.as_nanos().max(1)) as u32;
        let mut samples = if calls == 1 { vec![first] } else { Vec::new() };
        while samples.len() < MAX_SAMPLES && samples.iter().sum::<Duration>() < CASE_TIME {
            samples.push(self.time_whole_calls(calls.into())?);
        }
        samples.sort();
        // A call that launches nothing can take the device less than the 1 ns that a `Duration` holds.
        Ok(samples[samples.len() / 2].as_nanos() as f64
            / f64::from(calls)
            / f64::from(self.steps()))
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
            mirror: Default::default(),
        }
    }

    /// The same with these options for the split cases.
    #[cfg(feature = "mpi")]
    #[must_use]
    pub fn with_mirror(mut self, options: crate::mirror::MirrorOptions) -> Self {
        self.mirror.options = options;
        self
    }

    fn lattice(&mut self, case: Case) -> twisted_clover::Result<Lattice> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = case.operation.ranks(self.device.is_gpu()) {
            return self.mirror.lattice(&self.device, case, ranks);
        }
        Lattice::new(&self.device, case.extents)
    }

    fn workload(
        &mut self,
        case: Case,
        lattice: &Lattice,
    ) -> twisted_clover::Result<Box<dyn Workload>> {
        if !case.operation.has_light_quarks() {
            self.thermalised = None;
            return dispatch::prepare(case, lattice, &mut self.host);
        }
        let kept = self.thermalised.take().filter(|field| field.extents() == case.extents);
        let thermalise = || Thermalised::new(&Lattice::new(&self.device, case.extents)?);
        let field = agree(lattice, || kept.map_or_else(thermalise, Ok))?;
        let field = self.thermalised.insert(field);
        self.device.reset_peak_bytes();
        Ok(match case.operation {
            Operation::MultigridSolveNormal | Operation::Multishift => {
                Box::new(NormalSolve::new(case, field)?)
            }
            Operation::DoubletSpectrum => Box::new(DoubletSpectrum::new(case, field)?),
            operation if operation.is_split() => {
                Box::new(LightQuarks::new(case, &field.copied_to(lattice)?)?)
            }
            _ => Box::new(LightQuarks::new(case, field)?),
        })
    }

    /// Makes the case's fields. A first call loads its kernels and allocates its workspace.
    pub fn prepare(&mut self, case: Case) -> Result<Prepared, Failure> {
        let lattice = self.lattice(case)?;
        self.prepare_on(case, &lattice)
    }

    pub(crate) fn prepare_on(
        &mut self,
        case: Case,
        lattice: &Lattice,
    ) -> Result<Prepared, Failure> {
        let mut workload = self.workload(case, lattice)?;
        workload.warm_up()?;
        Ok(Prepared { case, lattice: lattice.clone(), workload, peak_bytes: 0 })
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
        let lattice = self.lattice(case)?;
        #[cfg(feature = "mpi")]
        if case.operation.is_split() {
            let unsplit_microseconds = self.unsplit_microseconds(case, &lattice)?;
            return self.measure_split(case, &lattice, unsplit_microseconds);
        }
        let mut prepared = self.prepare_on(case, &lattice)?;
        self.time_and_check(&mut prepared)
    }

    pub(crate) fn time_and_check(
        &mut self,
        prepared: &mut Prepared,
    ) -> Result<Measurement, Failure> {
        let nanoseconds = prepared.median_nanoseconds()?;
        self.check(prepared)?;
        let operation = prepared.case.operation;
        // The peak of a split case would count the unsplit links too.
        let has_peak = operation.has_light_quarks() && !operation.is_split();
        let bytes = prepared.workload.bytes();
        Ok(Measurement {
            microseconds: nanoseconds / 1e3,
            gb_per_s: (bytes > 0).then(|| bytes as f64 / nanoseconds),
            iterations: prepared.workload.iterations(),
            peak_bytes: has_peak.then_some(prepared.peak_bytes),
            #[cfg(feature = "mpi")]
            splitting: None,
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
        // These checks compare sums over a time slice, whose terms cancel.
        (Operation::FlowMeasured | Operation::Meson, _) => 1e-12,
        (_, PrecisionTag::F32) => 2e-6,
        (_, PrecisionTag::Fixed16) => 3e-4,
        (_, PrecisionTag::F16) => 1e-3,
        _ => 1e-14,
    }
}
