//! The reports of solves. Each becomes a dict with the fields of the package's class of its name.

use pyo3::prelude::*;
use twisted_clover::{self as tc, Error, Fallback, StopCause};

use crate::error::{Result, unknown};

#[derive(IntoPyObject)]
pub(crate) struct SourceReport {
    source: usize,
    iterations: u64,
    residual: f64,
    inner_precision: String,
    solver: String,
    is_setting_up: bool,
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
    setup_seconds: f64,
    batch: usize,
    fallback: Option<&'static str>,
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

/// One of the two is there.
pub(crate) type Outcome<T> = (Option<T>, Option<NotConverged>);

impl From<&tc::SourceReport> for SourceReport {
    fn from(report: &tc::SourceReport) -> Self {
        Self {
            source: report.source,
            iterations: report.iterations,
            residual: report.residual,
            inner_precision: report.inner_precision.to_string(),
            solver: report.solver.to_string(),
            is_setting_up: report.is_setting_up,
        }
    }
}

impl SolveReport {
    fn new(report: &tc::SolveReport) -> Result<Self> {
        let name_of = |fallback| match fallback {
            Fallback::SmallLattice => Ok("small-lattice"),
            Fallback::UnsupportedSystem => Ok("unsupported-system"),
            Fallback::LackOfMemory => Ok("lack-of-memory"),
            Fallback::Stagnation => Ok("stagnation"),
            other => Err(unknown(other)),
        };
        Ok(Self {
            iterations: report.iterations,
            residual: report.residual,
            slice_residual: report.slice_residual,
            inner_precision: report.inner_precision.to_string(),
            seconds: report.elapsed.as_secs_f64(),
            solver: report.solver.to_string(),
            refreshes: report.refreshes,
            setups: report.setups,
            sources: report.sources.iter().map(Into::into).collect(),
            setup_seconds: report.setup_time.as_secs_f64(),
            batch: report.batch,
            fallback: report.fallback.map(name_of).transpose()?,
        })
    }
}

pub(crate) fn of_solve(result: tc::Result<tc::SolveReport>) -> Result<Outcome<SolveReport>> {
    result.map_or_else(not_converged, |report| Ok((Some(SolveReport::new(&report)?), None)))
}

pub(crate) fn of_spectrum(result: tc::Result<tc::Spectrum>) -> Result<Outcome<Spectrum>> {
    result.map_or_else(
        not_converged,
        |tc::Spectrum { lowest, highest, error, iterations, .. }| {
            Ok((Some(Spectrum { lowest, highest, error, iterations }), None))
        },
    )
}

/// Any other error is raised as it is.
fn not_converged<T>(error: Error) -> Result<Outcome<T>> {
    let Some((report, cause)) = error.unconverged() else { return Err(error.into()) };
    let cause = match cause {
        StopCause::IterationLimit => "iteration-limit",
        StopCause::Stagnation => "stagnation",
        StopCause::NotFinite => "not-finite",
        StopCause::Cancelled => "cancelled",
        other => return Err(unknown(other)),
    };
    let mut missed_shifts = Vec::new();
    if let Error::ShiftsNotConverged { missed, .. } = &error {
        missed_shifts.extend(missed.iter().map(|(index, _)| index));
    }
    let report = SolveReport::new(report)?;
    Ok((None, Some(NotConverged { message: error.to_string(), cause, report, missed_shifts })))
}
