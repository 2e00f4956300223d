//! What every kind of solve does with a caller's options, callback and report.

use std::{mem::MaybeUninit, ops::ControlFlow, time::Instant};

use twisted_clover::{
    Error, InnerPrecision, Multigrid, SolveOptions, SolveReport, Solver, SourceReport, StopCause,
};

use crate::{
    callback::flow,
    choice::Choice,
    sized::{self, OutStruct},
    solver::{twc_solve_options, twc_solve_report, twc_solver},
    status::Outcome,
};

/// One call of a solver, from its start.
pub(crate) struct SolveCall<'a> {
    pub(crate) settings: SolveOptions,
    options: twc_solve_options,
    form: Option<OutStruct<'a, twc_solve_report>>,
    first_solver: MaybeUninit<twc_solver>,
    start: Instant,
}

impl SolveCall<'_> {
    /// The pointers, and the callback in `options`, must follow the header's rules.
    pub(crate) unsafe fn new(
        multigrid: Option<&Multigrid>,
        options: *const twc_solve_options,
        report: *mut twc_solve_report,
    ) -> Outcome<Self> {
        // SAFETY: the function's contract.
        let options = unsafe { sized::read(options, twc_solve_options::defaults()?, "options") }?;
        // SAFETY: the function's contract.
        let form = unsafe { OutStruct::optional(report, "report") }?;
        let has_levels = multigrid.is_some_and(|it| !it.levels().is_empty());
        let first_solver = if has_levels { Solver::Multigrid } else { Solver::Cg };
        Ok(Self {
            settings: options.settings()?,
            options,
            form,
            first_solver: Choice::naming(&first_solver)?,
            start: Instant::now(),
        })
    }

    /// Tells the callback, if there is one, of a source that has the tolerance of the options.
    pub(crate) fn progress(&self) -> impl Fn(&SourceReport) -> ControlFlow<()> {
        |now| self.progress_towards(self.settings.tolerance, now)
    }

    /// The same for a source with a tolerance of its own.
    pub(crate) fn progress_towards(&self, tolerance: f64, now: &SourceReport) -> ControlFlow<()> {
        let Some(callback) = self.options.progress else { return ControlFlow::Continue(()) };
        // A precision without a C name stops the solve, and `finish` reports it.
        let Ok(report) = self.describe(now.iterations, now.residual, now.inner_precision) else {
            return ControlFlow::Break(());
        };
        let report = twc_solve_report {
            size: self.options.report_size(),
            converged: (now.residual <= tolerance).into(),
            ..report
        };
        // SAFETY: the contract of `new`.
        flow(unsafe { callback(now.source, &report, self.options.user_data) })
    }

    /// Fills in the caller's report, if the solve has one, and passes on its error.
    pub(crate) fn finish(mut self, outcome: Result<SolveReport, Error>) -> Outcome {
        if let Some((form, (last, cause))) = self.form.take().zip(report_and_cause(&outcome)) {
            form.fill(twc_solve_report {
                stop_cause: Choice::naming(&cause)?,
                solver: Choice::naming(&last.solver)?,
                refreshes: last.refreshes,
                setups: last.setups,
                converged: cause.is_none().into(),
                slice_residual: last.slice_residual.unwrap_or(f64::INFINITY),
                ..self.describe(last.iterations, last.residual, last.inner_precision)?
            });
        }
        outcome?;
        Ok(())
    }

    fn describe(
        &self,
        iterations: u64,
        residual: f64,
        inner: InnerPrecision,
    ) -> Outcome<twc_solve_report> {
        Ok(twc_solve_report {
            iterations,
            residual,
            seconds: self.start.elapsed().as_secs_f64(),
            inner_precision: Choice::naming(&inner.into())?,
            solver: self.first_solver,
            ..twc_solve_report::blank()
        })
    }
}

/// The report of a solve that ran, and why it stopped short if it did.
pub(crate) fn report_and_cause(
    outcome: &Result<SolveReport, Error>,
) -> Option<(&SolveReport, Option<StopCause>)> {
    match outcome {
        Ok(report) => Some((report, None)),
        Err(
            Error::NotConverged { report, cause, .. }
            | Error::ShiftsNotConverged { report, cause, .. },
        ) => Some((report, Some(*cause))),
        Err(_) => None,
    }
}
