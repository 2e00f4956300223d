//! What every kind of solve does with a caller's options, callback and report.

use std::{ops::ControlFlow, time::Instant};

use twisted_clover::{Dirac, Error, Inverter, SolveOptions, SolveReport, SourceReport, StopCause};

use crate::{
    callback::flow,
    choice::Choice,
    sized::{self, OutStruct},
    solver::{twc_solve_options, twc_solve_report},
    status::Outcome,
};

/// One call of a solver, from its start.
pub(crate) struct SolveCall<'a> {
    pub(crate) settings: SolveOptions,
    options: twc_solve_options,
    report: Option<OutStruct<'a, twc_solve_report>>,
    start: Instant,
}

impl SolveCall<'_> {
    /// The pointers, and the callback in `options`, must follow the header's rules.
    pub(crate) unsafe fn new(
        options: *const twc_solve_options,
        report: *mut twc_solve_report,
    ) -> Outcome<Self> {
        // SAFETY: the function's contract.
        let options = unsafe { sized::read(options, twc_solve_options::defaults()?, "options") }?;
        // SAFETY: the function's contract.
        let report = unsafe { OutStruct::optional(report, "report") }?;
        Ok(Self { settings: options.settings()?, options, report, start: Instant::now() })
    }

    /// An inverter with the caller's options and callback.
    pub(crate) fn inverter<'a>(&'a self, dirac: &'a mut Dirac<f64>) -> Inverter<'a> {
        Inverter::new(dirac, &self.settings)
            .with_progress(|now| self.progress(self.settings.tolerance, now))
    }

    /// Tells the callback, if there is one, of a source that has this tolerance.
    pub(crate) fn progress(&self, tolerance: f64, now: &SourceReport) -> ControlFlow<()> {
        let Some(callback) = self.options.progress else { return ControlFlow::Continue(()) };
        let (Ok(inner_precision), Ok(solver)) =
            (Choice::naming(&now.inner_precision.into()), Choice::naming(&now.solver))
        else {
            // `finish` reports the value that has no C name.
            return ControlFlow::Break(());
        };
        let report = twc_solve_report {
            size: self.options.report_size(),
            iterations: now.iterations,
            residual: now.residual,
            seconds: self.start.elapsed().as_secs_f64(),
            inner_precision,
            converged: (now.residual <= tolerance).into(),
            solver,
            is_setting_up: now.is_setting_up.into(),
            ..twc_solve_report::blank()
        };
        // SAFETY: the contract of `new`.
        flow(unsafe { callback(now.source, &report, self.options.user_data) })
    }

    /// Fills in the caller's report, if the solve has one, and passes on its error.
    pub(crate) fn finish(self, outcome: Result<SolveReport, Error>) -> Outcome {
        if let Some((report, (last, cause))) = self.report.zip(report_and_cause(&outcome)) {
            report.fill(twc_solve_report {
                iterations: last.iterations,
                residual: last.residual,
                seconds: self.start.elapsed().as_secs_f64(),
                inner_precision: Choice::naming(&last.inner_precision.into())?,
                converged: cause.is_none().into(),
                stop_cause: Choice::naming(&cause)?,
                solver: Choice::naming(&last.solver)?,
                refreshes: last.refreshes,
                setups: last.setups,
                slice_residual: last.slice_residual.unwrap_or(f64::INFINITY),
                setup_seconds: last.setup_time.as_secs_f64(),
                batch: last.batch,
                fallback: Choice::naming(&last.fallback)?,
                ..twc_solve_report::blank()
            });
        }
        outcome?;
        Ok(())
    }
}

/// The report of a solve that ran, and why it stopped short if it did.
pub(crate) fn report_and_cause(
    outcome: &Result<SolveReport, Error>,
) -> Option<(&SolveReport, Option<StopCause>)> {
    match outcome {
        Ok(report) => Some((report, None)),
        Err(error) => error.unconverged().map(|(report, cause)| (report, Some(cause))),
    }
}
