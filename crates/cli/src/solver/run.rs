//! A batch on its way through one method or several, each going on from the last one's solution.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use twisted_clover::dynamic::agree;
use twisted_clover::{
    Device, Dirac, Error, Multigrid, Result, SolveOptions, SolveReport, Solver, SourceReport,
    SpinorField,
};

use super::changeover::{Changeover, Point};
use super::solved::{Ending, Solved};
use crate::{console, ranks};

/// The length of the progress bar for each source.
const STEPS: u64 = 100;
const TOO_SMALL: &str = "the lattice is too small to coarsen, so the solver is CG";

pub(super) struct Run<'a> {
    dirac: &'a mut Dirac<f64>,
    b: &'a SpinorField<f64>,
    x: SpinorField<f64>,
    options: SolveOptions,
    bar: ProgressBar,
    /// Those of each source, in the methods that have ended.
    iterations: Vec<u64>,
    solve_time: Duration,
    setup_time: Option<Duration>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        dirac: &'a mut Dirac<f64>,
        b: &'a SpinorField<f64>,
        options: SolveOptions,
    ) -> Result<Self> {
        let sources = b.shape().sources;
        Ok(Self {
            dirac,
            b,
            x: b.zeros_like()?,
            options,
            bar: console::progress("solving", STEPS * sources as u64),
            iterations: vec![0; sources],
            solve_time: Duration::ZERO,
            setup_time: None,
        })
    }

    pub(super) fn by_cg(&mut self) -> Result<Ending> {
        self.iterate(None, |_| false)
    }

    pub(super) fn by_multigrid(&mut self) -> Result<Ending> {
        if !Multigrid::can_coarsen(self.b.lattice()) {
            self.note(TOO_SMALL);
            return self.by_cg();
        }
        let mut multigrid = self.set_up()?;
        let ending = self.iterate(Some(&mut multigrid), |_| false)?;
        if ending.report.solver == Solver::Cg {
            self.note("the multigrid could not finish, so the solve went on with CG");
        }
        Ok(ending)
    }

    /// By CG until a set-up pays, and then by the multigrid if there is room for one.
    pub(super) fn by_the_cheaper(&mut self) -> Result<Ending> {
        let SolveOptions { tolerance, max_iterations, .. } = self.options;
        let mut changeover = Changeover::new(self.iterations.len(), tolerance, max_iterations);
        let can_coarsen = Multigrid::can_coarsen(self.b.lattice());
        let mut pays = false;
        let ending =
            self.iterate(None, |&SourceReport { source, iterations, residual, .. }| {
                changeover.record(source, Point { iterations, residual });
                pays = pays || changeover.pays();
                pays && can_coarsen
            })?;
        if !ranks::any(pays) {
            return Ok(ending);
        }
        if !can_coarsen {
            self.note(TOO_SMALL);
        }
        if !can_coarsen || ending.failure.is_none() {
            return Ok(ending);
        }

        self.free_workspace()?;
        match self.by_multigrid() {
            // A failure on one rank is an error on all, but only that rank has its kind.
            Err(error) if ranks::any(matches!(error, Error::OutOfMemory { .. })) => {
                self.note(&format!("no room for a multigrid, so the solver stays CG: {error}"));
                self.free_workspace()?;
                self.by_cg()
            }
            ending => ending,
        }
    }

    pub(super) fn finish(self, ending: Ending) -> Solved {
        let (asked, used) = (self.options.inner_precision, ending.report.inner_precision);
        if ending.report.solver == Solver::Cg && used != asked {
            self.note(&format!("{asked} was not enough, so the solve went on in {used}"));
        }
        Solved { solution: self.x.into(), ending, setup_time: self.setup_time }
    }

    fn set_up(&mut self) -> Result<Multigrid> {
        self.bar.set_message("setting up the multigrid");
        let lattice = self.b.lattice();
        let stopwatch = Stopwatch::start(lattice.device());
        let multigrid = Multigrid::new(self.dirac)?;
        agree(lattice, lattice.device().synchronize())?;
        self.setup_time = Some(stopwatch.elapsed());
        Ok(multigrid)
    }

    /// Runs one method until it ends, or until `should_stop` says so on any rank.
    fn iterate(
        &mut self,
        multigrid: Option<&mut Multigrid>,
        mut should_stop: impl FnMut(&SourceReport) -> bool,
    ) -> Result<Ending> {
        let Self { dirac, b, x, options, bar, iterations, .. } = self;
        let spent = iterations.iter().copied().max().unwrap_or(0);
        let options = options
            .with_max_iterations(options.max_iterations.saturating_sub(spent))
            .with_initial_guess(spent > 0);
        let mut steps = vec![0; iterations.len()];
        let progress = |now: &SourceReport| {
            // The logarithm of the residual falls at a roughly steady rate.
            let share = now.residual.log(options.tolerance).clamp(0.0, 1.0);
            steps[now.source] = (share * STEPS as f64) as u64;
            bar.set_position(steps.iter().sum());
            let iteration = iterations[now.source] + now.iterations;
            bar.set_message(format!("iteration {iteration}, residual {:.1e}", now.residual));
            if should_stop(now) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let stopwatch = Stopwatch::start(b.lattice().device());
        let outcome = match multigrid {
            Some(multigrid) => multigrid.solve_with_progress(dirac, b, x, &options, progress),
            None => dirac.solve_with_progress(b, x, &options, progress),
        };
        self.solve_time += stopwatch.elapsed();

        match outcome {
            Ok(mut report) => {
                self.add_earlier_methods(&mut report);
                Ok(Ending { report, failure: None })
            }
            Err(mut failure) => {
                let Error::NotConverged { report, .. } = &mut failure else { return Err(failure) };
                self.add_earlier_methods(report);
                Ok(Ending { report: (**report).clone(), failure: Some(failure) })
            }
        }
    }

    /// Makes the report of the method that has just ended one of the whole run.
    fn add_earlier_methods(&mut self, report: &mut SolveReport) {
        for (source, total) in report.sources.iter_mut().zip(&mut self.iterations) {
            *total += source.iterations;
            source.iterations = *total;
        }
        report.iterations = self.iterations.iter().copied().max().unwrap_or(0);
        report.elapsed = self.solve_time;
    }

    /// An operator keeps the workspace of its last method, and the next one needs the room.
    fn free_workspace(&mut self) -> Result<()> {
        let dirac = &*self.dirac;
        *self.dirac = Dirac::with_clover(&dirac.gauge(), &dirac.clover(), dirac.mu())?;
        Ok(())
    }

    fn note(&self, message: &str) {
        self.bar.suspend(|| console::note(message));
    }
}

/// Measures time, less what the driver takes to compile kernels.
struct Stopwatch<'a> {
    device: &'a Device,
    start: Instant,
    earlier_compile_time: Duration,
}

impl<'a> Stopwatch<'a> {
    fn start(device: &'a Device) -> Self {
        Self { device, start: Instant::now(), earlier_compile_time: device.compile_time() }
    }

    fn elapsed(&self) -> Duration {
        self.start.elapsed().saturating_sub(self.device.compile_time() - self.earlier_compile_time)
    }
}
