//! All sources on their way, batch by batch. Within a batch, each method goes on from the last one's
//! solution.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use twisted_clover::dynamic::{AnySpinorField, agree};
use twisted_clover::{
    Device, Dirac, Error, Multigrid, SolveOptions, SolveReport, Solver, SourceReport, SpinorField,
    System,
};

use super::Method;
use super::batch_size::BatchSize;
use super::changeover::{Changeover, Point};
use super::equations::Equations;
use super::solved::{Ending, Solved};
use crate::{console, memory, ranks};

/// The length of the progress bar for each source.
const STEPS: u64 = 100;
const TOO_SMALL: &str = "the lattice is too small to coarsen, so the solver is CG";

pub(crate) struct Run<'a> {
    dirac: &'a mut Dirac<f64>,
    equations: Equations,
    asked: Method,
    /// What `auto` has come to: itself, until it has chosen for good.
    method: Method,
    multigrid: Option<Multigrid>,
    options: SolveOptions,
    /// The sources that have no solution yet.
    left: Range<usize>,
    size: BatchSize,
    largest_batch: usize,
    /// That of the batches so far.
    ending: Option<Ending>,
    bar: ProgressBar,
    solve_time: Duration,
    setup_time: Option<Duration>,
}

struct Batch<'a> {
    b: &'a SpinorField<f64>,
    x: SpinorField<f64>,
    /// Those of each solution, in the methods that have ended.
    iterations: Vec<u64>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        dirac: &'a mut Dirac<f64>,
        method: Method,
        options: SolveOptions,
        sources: usize,
        size: BatchSize,
    ) -> Self {
        Self {
            dirac,
            equations: Equations::Single(System::Dirac),
            asked: method,
            method,
            multigrid: None,
            options,
            left: 0..sources,
            size,
            largest_batch: 0,
            ending: None,
            bar: console::progress("solving", STEPS * sources as u64),
            solve_time: Duration::ZERO,
            setup_time: None,
        }
    }

    /// Solves these in place of M.
    pub(crate) fn with_equations(mut self, equations: Equations) -> Self {
        if self.dirac.epsilon().is_some() || matches!(equations, Equations::Shifted { .. }) {
            if self.asked == Method::Multigrid {
                self.note("the multigrid takes no doublet and no shifts, so the solver is CG");
            }
            self.method = Method::Cg;
        }
        self.size.hold(self.flavours(), equations.count());
        Self { equations, ..self }
    }

    /// The best solutions of the next sources, whose spinors `load` gives in f64; none after the last.
    pub(crate) fn next_batch(
        &mut self,
        mut load: impl FnMut(Range<usize>) -> Result<AnySpinorField>,
    ) -> Result<Option<AnySpinorField>> {
        while !self.left.is_empty() {
            match self.try_batch(&mut load) {
                // A failure on one rank is an error on all, but only that rank has its kind.
                Err(error) if ranks::any(memory::is_lacking(&error)) => self.make_room(error)?,
                outcome => return outcome.map(Some),
            }
        }
        Ok(None)
    }

    /// Starts from the first source at this mu, with the method and the multigrid that it has come to.
    pub(crate) fn restart(&mut self, mu: f64) -> Result<&Dirac<f64>> {
        self.dirac.set_mu(mu)?;
        self.left.start = 0;
        self.largest_batch = 0;
        self.solve_time = Duration::ZERO;
        self.setup_time = None;
        self.bar.reset();
        Ok(self.dirac)
    }

    pub(crate) fn finish(&mut self) -> Result<Solved> {
        let ending = self.ending.take().context("there are no sources")?;
        let (asked, used) = (self.options.inner_precision, ending.report.inner_precision);
        if ending.report.solver == Solver::Cg && self.multigrid.is_some() {
            self.note("the multigrid could not finish, so the solve went on with CG");
        }
        if ending.report.solver == Solver::Cg && used != asked {
            self.note(&format!("{asked} was not enough, so the solve went on in {used}"));
        }
        self.bar.finish_and_clear();
        Ok(Solved { ending, setup_time: self.setup_time, batch: self.largest_batch })
    }

    fn flavours(&self) -> usize {
        if self.dirac.epsilon().is_some() { 2 } else { 1 }
    }

    /// Whether the next source should go alone. It tells as much about CG's rate as a batch would, whose
    /// iterations a multigrid would make worthless.
    fn is_trial(&self) -> bool {
        self.method == Method::Auto
            && self.left.start == 0
            && !self.size.is_fixed()
            && Multigrid::can_coarsen(self.dirac.lattice())
    }

    fn try_batch(
        &mut self,
        load: &mut impl FnMut(Range<usize>) -> Result<AnySpinorField>,
    ) -> Result<AnySpinorField> {
        if self.method == Method::Multigrid && self.multigrid.is_none() {
            // A set-up needs more memory than a solve, so it comes before the sources.
            self.size.forget();
            self.set_up()?;
        }
        let has_multigrid = self.multigrid.is_some();
        let offered = if self.is_trial() { 1 } else { self.left.len() };
        let count = self.size.next(self.dirac.lattice(), &self.options, has_multigrid, offered)?;
        let flavours = self.flavours();
        let b = load(flavours * self.left.start..flavours * (self.left.start + count))?;
        let b = b.typed()?;
        let solutions = count * self.equations.count();
        let x = SpinorField::zeros(b.lattice(), b.shape().sites.batch(flavours * solutions))?;
        let mut batch = Batch { b, x, iterations: vec![0; solutions] };
        let ending = match self.method {
            Method::Auto => self.by_the_cheaper(&mut batch)?,
            Method::Cg | Method::Multigrid => self.iterate(&mut batch, |_| false)?,
        };

        self.left.start += count;
        self.largest_batch = self.largest_batch.max(count);
        self.ending = Some(match self.ending.take() {
            Some(earlier) => earlier.followed_by(ending, self.equations.count()),
            None => ending,
        });
        Ok(batch.x.into())
    }

    /// Finds a way to try again after a lack of memory, or else gives that error back.
    fn make_room(&mut self, error: anyhow::Error) -> Result<()> {
        self.dirac.free_workspace();
        let was_setting_up = self.method == Method::Multigrid && self.multigrid.is_none();
        if (was_setting_up && self.size.is_in_use()) || self.size.halve() {
            return Ok(());
        }
        if self.asked != Method::Auto || self.method != Method::Multigrid {
            return Err(error);
        }
        self.note(&format!("no room for a multigrid, so the solver stays CG: {error}"));
        self.method = Method::Cg;
        self.multigrid = None;
        self.size.forget();
        Ok(())
    }

    /// By CG until a set-up pays, and then by the multigrid.
    fn by_the_cheaper(&mut self, batch: &mut Batch<'_>) -> Result<Ending> {
        let SolveOptions { tolerance, max_iterations, .. } = self.options;
        let count = batch.iterations.len();
        let mut changeover =
            Changeover::new(count, tolerance, max_iterations).with_waiting(self.left.len() - count);
        let can_coarsen = Multigrid::can_coarsen(self.dirac.lattice());
        let mut pays = false;
        let ending =
            self.iterate(batch, |&SourceReport { source, iterations, residual, .. }| {
                changeover.record(source, Point { iterations, residual });
                pays = pays || changeover.pays();
                pays && can_coarsen
            })?;
        if !ranks::any(pays) || (can_coarsen && ending.failure.is_none()) {
            return Ok(ending);
        }
        self.method = Method::Multigrid;
        self.size.forget_limit();
        self.set_up()?;
        if can_coarsen { self.iterate(batch, |_| false) } else { Ok(ending) }
    }

    fn set_up(&mut self) -> Result<()> {
        let lattice = self.dirac.lattice().clone();
        if !Multigrid::can_coarsen(&lattice) {
            self.note(TOO_SMALL);
            self.method = Method::Cg;
            return Ok(());
        }
        self.bar.set_message("setting up the multigrid");
        self.dirac.free_workspace();
        let stopwatch = Stopwatch::start(lattice.device());
        let multigrid = Multigrid::new(self.dirac)?;
        agree(&lattice, lattice.device().synchronize())?;
        self.setup_time = Some(stopwatch.elapsed());
        self.multigrid = Some(multigrid);
        Ok(())
    }

    /// Runs the multigrid, or CG if there is none, until it ends or `should_stop` says so on any rank.
    fn iterate(
        &mut self,
        batch: &mut Batch<'_>,
        mut should_stop: impl FnMut(&SourceReport) -> bool,
    ) -> Result<Ending> {
        let Self { dirac, equations, multigrid, options, left, bar, .. } = self;
        let Batch { b, x, iterations } = batch;
        let spent = iterations.iter().copied().max().unwrap_or(0);
        let options = options
            .with_max_iterations(options.max_iterations.saturating_sub(spent))
            .with_initial_guess(spent > 0);
        let mut steps = vec![0; iterations.len()];
        let progress = |now: &SourceReport| {
            // The logarithm of the residual falls at a roughly steady rate.
            let share = now.residual.log(options.tolerance).clamp(0.0, 1.0);
            steps[now.source] = (share * STEPS as f64) as u64;
            let of_batch = steps.iter().sum::<u64>() / equations.count() as u64;
            bar.set_position(STEPS * left.start as u64 + of_batch);
            let iteration = iterations[now.source] + now.iterations;
            bar.set_message(format!("iteration {iteration}, residual {:.1e}", now.residual));
            if should_stop(now) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let stopwatch = Stopwatch::start(b.lattice().device());
        let outcome = equations.solve((dirac, multigrid.as_mut()), (b, x), &options, progress);
        self.solve_time += stopwatch.elapsed();

        match outcome {
            Ok(mut report) => {
                self.add_earlier_methods(iterations, &mut report);
                Ok(Ending { report, failure: None })
            }
            Err(mut failure) => {
                let (Error::NotConverged { report, .. } | Error::ShiftsNotConverged { report, .. }) =
                    &mut failure
                else {
                    return Err(failure.into());
                };
                self.add_earlier_methods(iterations, report);
                Ok(Ending { report: (**report).clone(), failure: Some(failure) })
            }
        }
    }

    /// Adds the `iterations` of a batch so far, and the time of all, to the report of its last method.
    fn add_earlier_methods(&self, iterations: &mut [u64], report: &mut SolveReport) {
        for (source, total) in report.sources.iter_mut().zip(&mut *iterations) {
            *total += source.iterations;
            source.iterations = *total;
        }
        report.iterations = iterations.iter().copied().max().unwrap_or(0);
        report.elapsed = self.solve_time;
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
