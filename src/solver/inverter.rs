//! The one way into the solver.

use std::{fmt, ops::ControlFlow};

use crate::{
    base::{
        error::Result,
        report::{SolveReport, SourceReport},
    },
    dirac::handle::Dirac,
    field::{spinor::SpinorField, tiled::Workspace},
    krylov::{equation::Progress, options::SolveOptions},
    lattice::arguments::Arguments,
    solver::{
        context::Context,
        multigrid::Multigrid,
        outcome::Outcome,
        request::{Equations, Problem},
        stopwatch::Stopwatch,
    },
};

/// An operator with all that a solve of it can be given. The solving methods of [`Dirac`] and
/// [`Multigrid`] are short for its calls.
///
/// ```
/// use std::ops::ControlFlow;
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
/// let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
/// let b = SpinorField::random(&lattice, Sites::Odd, 2)?;
/// let mut x = b.zeros_like()?;
///
/// let mut residuals = Vec::new();
/// let report = Inverter::new(&mut dirac, &SolveOptions::new(1e-8).with_solver(Solver::Auto))
///     .with_progress(|now| {
///         residuals.push(now.residual);
///         ControlFlow::Continue(())
///     })
///     .solve(System::Schur { rho: 0.0 }, &b, &mut x)?;
/// assert_eq!(residuals.last(), Some(&report.residual));
/// # Ok::<(), Error>(())
/// ```
pub struct Inverter<'a> {
    pub(crate) dirac: &'a mut Dirac<f64>,
    pub(crate) options: SolveOptions,
    multigrid: Option<&'a mut Multigrid>,
    monitor: Monitor<'a>,
}

type Callback<'a> = dyn FnMut(&SourceReport) -> ControlFlow<()> + 'a;

/// The caller's callback, which is not called again once it has stopped a solve.
struct Monitor<'a> {
    callback: Box<Callback<'a>>,
    latest: Option<SourceReport>,
    answer: ControlFlow<()>,
}

impl<'a> Inverter<'a> {
    /// It keeps its memory in `dirac`, and so costs nothing to make.
    pub fn new(dirac: &'a mut Dirac<f64>, options: &SolveOptions) -> Self {
        let answer = ControlFlow::Continue(());
        let monitor = Monitor { callback: Box::new(move |_| answer), latest: None, answer };
        Self { dirac, options: *options, multigrid: None, monitor }
    }

    /// Uses this multigrid, if there is one, unless the options name CG, or name no method and CG is the
    /// cheaper for a heavy rho or a doublet.
    #[must_use]
    pub fn with_multigrid(self, multigrid: impl Into<Option<&'a mut Multigrid>>) -> Self {
        Self { multigrid: multigrid.into(), ..self }
    }

    /// Calls `progress` each time that a source's residual is recomputed: about once for each factor of
    /// thirty, and more often where convergence is slow. During a multigrid's set-up it gets the last
    /// report again a few times, with [`SourceReport::is_setting_up`].
    ///
    /// If it returns `Break`, on any rank, the sources that have not ended stop at their best solution
    /// so far, with [`StopCause::Cancelled`](crate::StopCause::Cancelled).
    #[must_use]
    pub fn with_progress(
        mut self,
        progress: impl FnMut(&SourceReport) -> ControlFlow<()> + 'a,
    ) -> Self {
        self.monitor.callback = Box::new(progress);
        self
    }

    /// Solves for each source of `b`, as [`Dirac::solve_system`] and [`Dirac::solve_shifted`] describe.
    ///
    /// # Errors
    /// The errors of those two calls, and a multigrid of another device or lattice.
    pub fn solve<'e>(
        mut self,
        equations: impl Into<Equations<'e>>,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
    ) -> Result<SolveReport> {
        let equations = equations.into();
        self.arguments_of("solve", equations)
            .fields("the source and the solution", [b.identity(), x.identity()])
            .compare()?;
        self.begin(equations)?;
        self.run(|context, options, progress| context.solve(equations, b, x, options, progress))?
            .into_result(equations)
    }

    /// The start of the comparison of a `call`, which comes before [`Self::begin`].
    pub(super) fn arguments_of(
        &self,
        call: &'static str,
        equations: Equations<'_>,
    ) -> Arguments<'_> {
        let arguments = equations.add_to(self.dirac.arguments_of(call), &self.options);
        Multigrid::add_to(self.multigrid.as_deref(), arguments)
    }

    /// Checks all that does not depend on the fields.
    pub(super) fn begin(&mut self, equations: Equations<'_>) -> Result<()> {
        let lattice = self.dirac.lattice();
        self.multigrid.as_ref().map_or(Ok(()), |it| it.lattice().check_same(lattice))?;
        self.dirac.check_boundary()?;
        equations.check(&self.options)?;
        let options = self.options;
        self.context().note_links(equations.system(), &options);
        Ok(())
    }

    pub(super) fn context(&mut self) -> Context<'_> {
        Context::new(self.dirac, self.multigrid.as_mut().map(|it| &mut it.state))
    }

    /// Lends its parts to `work`.
    pub(super) fn run<T>(
        &mut self,
        work: impl FnOnce(&mut Context<'_>, SolveOptions, Progress<'_>) -> T,
    ) -> T {
        let mut context = Context::new(self.dirac, self.multigrid.as_mut().map(|it| &mut it.state));
        work(&mut context, self.options, &mut |now| self.monitor.tell(now))
    }
}

impl Monitor<'_> {
    fn tell(&mut self, now: &SourceReport) -> ControlFlow<()> {
        self.answer?;
        let SourceReport { solver, is_setting_up, .. } = *now;
        let latest = self.latest.filter(|_| is_setting_up).unwrap_or(*now);
        let report = self.latest.insert(SourceReport { solver, is_setting_up, ..latest });
        self.answer = (self.callback)(report);
        self.answer
    }
}

impl Context<'_> {
    /// Solves for a caller's fields.
    ///
    /// No later stage knows of open boundaries: it is enough that the source and the guess vanish on the
    /// ends. A multigrid's coarse levels reach those too, so the solution is zeroed there afterwards.
    pub(super) fn solve(
        &mut self,
        equations: Equations<'_>,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: SolveOptions,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let terms = self.terms;
        let stopwatch = Stopwatch::start(terms.lattice().device());
        let system = equations.system();
        let schur = system.schur(terms)?;
        equations.check_fields(terms, b.view().space(), x.view().space())?;
        let mut b = b.view().with_flavours(terms.flavours())?;
        let mut x = x.view_mut().with_flavours(terms.flavours())?;

        let mut confined = Workspace::default();
        if terms.boundary.open.is_some() {
            let norms = b.slice_norms()?;
            if terms.boundary.empty_slices(terms.lattice().extents()).any(|t| norms[t] != 0.0) {
                let mut copy = confined.reserve(b.space())?;
                copy.set(b)?;
                copy.confine(terms.boundary)?;
                b = copy.into_view();
            }
        }
        if options.use_initial_guess {
            x.confine(terms.boundary)?;
        }
        let problem = Problem { system, schur, shift: 0.0, b, x: x.reborrow(), options };
        let outcome = match equations {
            Equations::Single(_) => self.solve_all(problem, progress),
            Equations::Shifted { shifts, .. } => self.solve_shifts(problem, shifts, progress),
        }?;
        x.confine(terms.boundary)?;
        Ok(Outcome { elapsed: stopwatch.elapsed(), ..outcome })
    }
}

impl fmt::Debug for Inverter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Inverter({:?}, {:?})", self.dirac, self.options)
    }
}
