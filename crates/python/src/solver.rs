//! Solves, the multigrid, and what a rational approximation needs.

use pyo3::prelude::*;
use twisted_clover::{self as tc, Error, Shift, SolveOptions, StopCause};

use crate::choice;
use crate::dirac::Dirac;
use crate::error::{Exception, Result, unknown};
use crate::exclusive::Exclusive;
use crate::progress::ProgressCallback;
use crate::spinor::Spinor;

/// The fields of the package's class `SolveOptions`.
#[derive(FromPyObject)]
pub(crate) struct Options {
    tolerance: f64,
    is_absolute: bool,
    max_iterations: u64,
    inner_precision: String,
    use_initial_guess: bool,
    slice_tolerance: Option<f64>,
    progress: Option<Py<PyAny>>,
}

impl Options {
    fn into_parts(self) -> Result<(SolveOptions, ProgressCallback)> {
        let options = SolveOptions::new(self.tolerance)
            .with_absolute(self.is_absolute)
            .with_max_iterations(self.max_iterations)
            .with_inner_precision(choice::inner_precision(&self.inner_precision)?)
            .with_initial_guess(self.use_initial_guess)
            .with_slice_tolerance(self.slice_tolerance);
        Ok((options, ProgressCallback::new(self.progress)))
    }
}

/// Each of these becomes a dict with the fields of the package's class of its name.
#[derive(IntoPyObject)]
struct SourceReport {
    source: usize,
    iterations: u64,
    residual: f64,
    inner_precision: String,
}

#[derive(IntoPyObject)]
pub(crate) struct SolveReport {
    iterations: u64,
    residual: f64,
    slice_residual: Option<f64>,
    inner_precision: String,
    seconds: f64,
    solver: String,
    refreshes: u32,
    setups: u32,
    sources: Vec<SourceReport>,
}

#[derive(IntoPyObject)]
pub(crate) struct Spectrum {
    lowest: f64,
    highest: f64,
    error: f64,
    iterations: u64,
}

/// The package raises it, with the best solution.
#[derive(IntoPyObject)]
pub(crate) struct NotConverged {
    message: String,
    cause: &'static str,
    report: SolveReport,
    missed_shifts: Vec<usize>,
}

impl From<&tc::SourceReport> for SourceReport {
    fn from(report: &tc::SourceReport) -> Self {
        Self {
            source: report.source,
            iterations: report.iterations,
            residual: report.residual,
            inner_precision: report.inner_precision.to_string(),
        }
    }
}

impl From<tc::SolveReport> for SolveReport {
    fn from(report: tc::SolveReport) -> Self {
        Self {
            iterations: report.iterations,
            residual: report.residual,
            slice_residual: report.slice_residual,
            inner_precision: report.inner_precision.to_string(),
            seconds: report.elapsed.as_secs_f64(),
            solver: report.solver.to_string(),
            refreshes: report.refreshes,
            setups: report.setups,
            sources: report.sources.iter().map(Into::into).collect(),
        }
    }
}

impl From<tc::Spectrum> for Spectrum {
    fn from(tc::Spectrum { lowest, highest, error, iterations, .. }: tc::Spectrum) -> Self {
        Self { lowest, highest, error, iterations }
    }
}

/// One of the two is there.
type Ending<T> = (Option<T>, Option<NotConverged>);

fn ending<T>(callback: ProgressCallback, outcome: tc::Result<impl Into<T>>) -> Result<Ending<T>> {
    callback.finish()?;
    let error = match outcome {
        Ok(result) => return Ok((Some(result.into()), None)),
        Err(error) => error,
    };
    let message = error.to_string();
    #[expect(clippy::wildcard_enum_match_arm, reason = "every other error is raised as it is")]
    let (cause, report, missed) = match error {
        Error::NotConverged { cause, report, .. } => (cause, report, Vec::new()),
        Error::ShiftsNotConverged { cause, report, missed, .. } => (cause, report, missed),
        other => return Err(other.into()),
    };
    let cause = match cause {
        StopCause::IterationLimit => "iteration-limit",
        StopCause::Stagnation => "stagnation",
        StopCause::NotFinite => "not-finite",
        StopCause::Cancelled => "cancelled",
        other => return Err(unknown(other)),
    };
    let missed_shifts = missed.into_iter().map(|(place, _)| place).collect();
    Ok((None, Some(NotConverged { message, cause, report: (*report).into(), missed_shifts })))
}

/// The system is a name and a rho.
#[pyfunction]
pub(crate) fn solve(
    py: Python<'_>,
    dirac: &Dirac,
    multigrid: Option<&Multigrid>,
    system: (String, f64),
    b: &Spinor,
    x: &Spinor,
    options: Options,
) -> Result<Ending<SolveReport>> {
    let system = choice::system(&system.0, system.1)?;
    let (options, mut callback) = options.into_parts()?;
    let outcome = py.detach(|| {
        let (mut dirac, b, mut x) = (dirac.0.write()?, b.0.read()?, x.0.write()?);
        let (dirac, b, x) = (dirac.typed_mut()?, b.typed()?, x.typed_mut()?);
        let progress = |now: &tc::SourceReport| callback.call(SourceReport::from(now));
        Ok::<_, Exception>(match multigrid {
            Some(Multigrid(multigrid)) => multigrid
                .write()?
                .solve_system_with_progress(dirac, system, b, x, &options, progress),
            None => dirac.solve_system_with_progress(system, b, x, &options, progress),
        })
    })?;
    ending(callback, outcome)
}

/// Each shift comes with its tolerance.
#[pyfunction]
pub(crate) fn solve_shifted(
    py: Python<'_>,
    dirac: &Dirac,
    rho: f64,
    shifts: Vec<(f64, f64)>,
    b: &Spinor,
    x: &Spinor,
    options: Options,
) -> Result<Ending<SolveReport>> {
    let shifts: Vec<_> =
        shifts.iter().map(|&(value, tolerance)| Shift::with_tolerance(value, tolerance)).collect();
    let (options, mut callback) = options.into_parts()?;
    let outcome = py.detach(|| {
        let (mut dirac, b, mut x) = (dirac.0.write()?, b.0.read()?, x.0.write()?);
        let (dirac, b, x) = (dirac.typed_mut()?, b.typed()?, x.typed_mut()?);
        let progress = |now: &tc::SourceReport| callback.call(SourceReport::from(now));
        Ok::<_, Exception>(
            dirac.solve_shifted_with_progress(rho, &shifts, b, x, &options, progress),
        )
    })?;
    ending(callback, outcome)
}

#[pyfunction]
pub(crate) fn spectrum(
    py: Python<'_>,
    dirac: &Dirac,
    parity: &str,
    rho: f64,
    options: Options,
) -> Result<Ending<Spectrum>> {
    let parity = choice::parity(parity)?;
    let (options, mut callback) = options.into_parts()?;
    let outcome = py.detach(|| {
        let mut dirac = dirac.0.write()?;
        let progress = |now: &tc::SourceReport| callback.call(SourceReport::from(now));
        Ok::<_, Exception>(
            dirac.typed_mut()?.spectrum_with_progress(parity, rho, &options, progress),
        )
    })?;
    ending(callback, outcome)
}

#[derive(IntoPyObject)]
pub(crate) struct Zolotarev {
    normalisation: f64,
    error: f64,
    zeros: Vec<f64>,
    shifts: Vec<f64>,
    residues: Vec<f64>,
    heatbath_residues: Vec<f64>,
}

#[pyfunction]
pub(crate) fn zolotarev(degree: usize, lowest: f64, highest: f64) -> Result<Zolotarev> {
    let tc::Zolotarev { normalisation, rational, error, .. } =
        tc::Zolotarev::new(degree, lowest..=highest)?;
    Ok(Zolotarev {
        normalisation,
        error,
        zeros: rational.zeros().to_vec(),
        shifts: rational.shifts().to_vec(),
        residues: rational.residues(),
        heatbath_residues: rational.heatbath_residues(),
    })
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Multigrid(Exclusive<tc::Multigrid>);

#[pymethods]
impl Multigrid {
    #[new]
    fn new(py: Python<'_>, dirac: &Dirac, progress: Option<Py<PyAny>>) -> Result<Self> {
        let mut callback = ProgressCallback::new(progress);
        let outcome = py.detach(|| -> Result<_> {
            let progress = |passes| callback.call(passes);
            Ok(tc::Multigrid::new_with_progress(dirac.0.write()?.typed_mut()?, progress)?)
        });
        callback.finish()?;
        Ok(Self(Exclusive::new("multigrid", outcome?)))
    }

    fn set_up(&self, py: Python<'_>, dirac: &Dirac, progress: Option<Py<PyAny>>) -> Result<()> {
        let mut callback = ProgressCallback::new(progress);
        let outcome = py.detach(|| {
            let progress = |passes| callback.call(passes);
            Ok(self.0.write()?.set_up_with_progress(dirac.0.write()?.typed_mut()?, progress)?)
        });
        callback.finish().and(outcome)
    }

    fn refresh(&self, py: Python<'_>, dirac: &Dirac) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.refresh(dirac.0.write()?.typed_mut()?)?))
    }

    fn levels(&self) -> Result<Vec<[usize; 4]>> {
        Ok(self.0.read()?.levels().into_iter().map(tc::Extents::to_array).collect())
    }
}
