//! A solve that is accurate on every time slice.
//!
//! A heavy quark's solution falls by many orders of magnitude along time, and a bound on the whole
//! residual says nothing of its tail. So the true residual is taken slice by slice, and then
//!
//! ```text
//! r = b - M x      r(t) = 0 on the slices that are good      M d = r      x += d
//! ```
//!
//! until all are good. Each pass works on a source that is as small as the first bad slice, and so
//! reaches up to ten orders further.

use std::{cell::Cell, ops::Range, time::Instant};

use crate::{
    base::{
        error::{Error, Result, require},
        report::{SolveReport, SourceReport, StopCause},
        sites::Sites,
    },
    dirac::{
        handle::Dirac,
        operator::Operator,
        slice_passes::{Source, State},
        upkeep::Upkeep,
        whole,
    },
    field::spinor::SpinorField,
    krylov::{equation::Progress, options::SolveOptions},
};

/// The rounding error of a residual, over the size of its terms.
const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// Under this, the terms of a residual lose digits to underflow.
const UNDERFLOW: f64 = f64::MIN_POSITIVE / f64::EPSILON;

/// [`whole::solve`], with all that concerns single slices: open ends, and the slice tolerance.
pub(super) fn solve(
    dirac: &mut Dirac<f64>,
    multigrid: Option<&mut Upkeep>,
    b: &SpinorField<f64>,
    x: &mut SpinorField<f64>,
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<SolveReport> {
    dirac.lattice().ranks().compare("the options of a solve", options.to_words())?;
    dirac.confining((b, x), options, |dirac, b, x| match options.slice_tolerance {
        Some(tolerance) => solve_to(tolerance, dirac, multigrid, (b, x), options, progress),
        None => whole::solve(dirac, multigrid, b, x, options, progress),
    })
}

fn solve_to(
    slice_tolerance: f64,
    dirac: &mut Dirac<f64>,
    mut multigrid: Option<&mut Upkeep>,
    (b, x): (&SpinorField<f64>, &mut SpinorField<f64>),
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<SolveReport> {
    let start = Instant::now();
    let is_valid = slice_tolerance > 0.0 && slice_tolerance.is_finite();
    require(is_valid, "the slice tolerance", slice_tolerance, "positive and finite")?;
    let was_cancelled = Cell::new(false);
    let mut progress = |report: &SourceReport| {
        let answer = progress(report);
        was_cancelled.set(was_cancelled.get() || answer.is_break());
        answer
    };
    // This much is allocated before x changes, and before a workspace can take all that is free.
    let mut spare = Room::new(dirac, 1)?;
    let first = options.with_slice_tolerance(None);
    let report = whole::solve(dirac, multigrid.as_deref_mut(), b, x, &first, &mut progress)?;
    x.confine(dirac.boundary())?;

    let sources =
        report.sources.iter().map(|it| Source::new(options.tolerance.max(it.residual))).collect();
    let mut refinement =
        Refinement { dirac, multigrid, b, x, options, slice_tolerance, sources, report };
    let cause = refinement.run(&mut spare, &mut progress, &was_cancelled)?;
    let report = refinement.into_report(start);
    match cause {
        None => Ok(report),
        Some(cause) => Err(Error::NotConverged { cause, report: Box::new(report) }),
    }
}

/// A batch that meets its tolerance as a whole, on its way to meeting that of the slices.
struct Refinement<'a> {
    dirac: &'a mut Dirac<f64>,
    multigrid: Option<&'a mut Upkeep>,
    b: &'a SpinorField<f64>,
    x: &'a mut SpinorField<f64>,
    options: &'a SolveOptions,
    slice_tolerance: f64,
    sources: Vec<Source>,
    report: SolveReport,
}

/// Room for some sources of the batch.
struct Room {
    residuals: SpinorField<f64>,
    solutions: SpinorField<f64>,
}

impl Room {
    fn new(dirac: &Dirac<f64>, sources: usize) -> Result<Self> {
        let shape = Sites::All.batch(dirac.terms.flavours() * sources);
        let residuals = SpinorField::zeros(dirac.lattice(), shape)?;
        Ok(Self { solutions: residuals.zeros_like()?, residuals })
    }
}

/// `spare` is room for one source.
impl Refinement<'_> {
    /// Makes passes until no source needs one, and gives why the first that is not good stopped.
    fn run(
        &mut self,
        spare: &mut Room,
        progress: Progress<'_>,
        was_cancelled: &Cell<bool>,
    ) -> Result<Option<StopCause>> {
        loop {
            self.measure(spare)?;
            let needs_pass = |&source: &usize| self.sources[source].pass().is_some();
            let group: Vec<_> = (0..self.sources.len()).filter(needs_pass).collect();
            if group.is_empty() {
                break;
            }
            if self.b.lattice().ranks().any(was_cancelled.get())? {
                return Ok(Some(StopCause::Cancelled));
            }
            self.correct(&group, spare, progress)?;
        }
        Ok(self.sources.iter().find_map(|source| match source.state {
            State::Stopped(cause) => Some(cause),
            _ => None,
        }))
    }

    /// Judges every source that has changed since it last was.
    fn measure(&mut self, spare: &mut Room) -> Result<()> {
        for index in 0..self.sources.len() {
            if !matches!(self.sources[index].state, State::Unmeasured) {
                continue;
            }
            self.take_residuals(&[index], spare)?;
            let residuals = spare.residuals.view().slice_norms()?;
            let solution = spare.solutions.view().slice_norms()?;
            let bounds = self.bounds(&solution);
            if self.sources[index].has_changed {
                let b = self.b.view().sources(self.spinors(index))?;
                let unit = if self.options.is_absolute { 1.0 } else { norm(&b.slice_norms()?) };
                self.report.sources[index].residual = norm(&residuals) / unit;
            }

            let SourceReport { residual: whole, iterations, .. } = self.report.sources[index];
            let source = &mut self.sources[index];
            let ratios = residuals.iter().zip(&solution).filter(|(r, _)| **r > UNDERFLOW);
            source.slice_residual = ratios.map(|(r, x)| r / x).fold(0.0, f64::max);
            source.state = source.judge(whole, &residuals, &bounds);
            if iterations >= self.options.max_iterations && source.pass().is_some() {
                source.state = State::Stopped(StopCause::IterationLimit);
            }
        }
        Ok(())
    }

    /// The largest good residual of each slice: the one asked for, unless `f64` cannot resolve that.
    fn bounds(&self, solution: &[f64]) -> Vec<f64> {
        let terms = &self.dirac.terms;
        let hop = 2.0 * terms.clover.kappa.abs();
        let within = 1.0 + terms.a.abs() + terms.e.unwrap_or(0.0).abs() + 6.0 * hop;
        let slices = solution.len();
        let bound = |t: usize| {
            let beside = solution[(t + 1) % slices] + solution[(t + slices - 1) % slices];
            let rounding = ROUNDING * terms.clover.factor.abs();
            let floor = rounding * within * solution[t] + rounding * hop * beside + UNDERFLOW;
            floor.max(self.slice_tolerance * solution[t])
        };
        (0..slices).map(bound).collect()
    }

    /// One pass for these sources: together, or in halves if they do not fit.
    fn correct(&mut self, group: &[usize], spare: &mut Room, progress: Progress<'_>) -> Result<()> {
        let mut larger = match (group.len() > 1).then(|| Room::new(self.dirac, group.len())) {
            Some(Err(error)) if error.may_be_lack_of_memory() => {
                let mut halves = group.chunks(group.len().div_ceil(2));
                return halves.try_for_each(|half| self.correct(half, spare, progress));
            }
            larger => larger.transpose()?,
        };
        let room = larger.as_mut().unwrap_or(spare);
        self.take_residuals(group, room)?;
        for (place, &source) in group.iter().enumerate() {
            let mut residual = room.residuals.view_mut().into_sources(self.spinors(place))?;
            if let Some(pass) = self.sources[source].pass() {
                pass.make_source(&mut residual)?;
            }
        }

        let pass = self.solve_for_corrections(group, room, progress)?;
        room.solutions.confine(self.dirac.boundary())?;
        for (place, &source) in group.iter().enumerate() {
            let correction = room.solutions.view().sources(self.spinors(place))?;
            let spinors = self.spinors(source);
            let unit = self.sources[source].pass().map_or(0.0, |pass| pass.target);
            self.x.view_mut().into_sources(spinors)?.axpby(unit, correction, 1.0)?;
            self.sources[source].has_changed = true;
            self.sources[source].state = State::Unmeasured;
        }
        self.report.add_pass(group, &pass);
        Ok(())
    }

    /// A pass that falls short of its aim still counts: the next measurement judges it.
    fn solve_for_corrections(
        &mut self,
        group: &[usize],
        Room { residuals, solutions }: &mut Room,
        progress: Progress<'_>,
    ) -> Result<SolveReport> {
        let so_far = &self.report.sources;
        let spent = group.iter().map(|&source| so_far[source].iterations).max().unwrap_or(0);
        let options = SolveOptions::new(1.0)
            .with_absolute(true)
            .with_max_iterations(self.options.max_iterations - spent)
            .with_inner_precision(self.options.inner_precision);
        let mut progress = |now: &SourceReport| {
            let before = so_far[group[now.source]];
            progress(&before.followed_by(now))
        };
        let multigrid = self.multigrid.as_deref_mut();
        match whole::solve(self.dirac, multigrid, residuals, solutions, &options, &mut progress) {
            Err(Error::NotConverged { report, .. }) => Ok(*report),
            outcome => outcome,
        }
    }

    /// Fills `room` with the solutions of these sources, and their `b - M x`.
    fn take_residuals(&mut self, group: &[usize], room: &mut Room) -> Result<()> {
        for (place, &source) in group.iter().enumerate() {
            let mut copy = room.solutions.view_mut().into_sources(self.spinors(place))?;
            copy.set(self.x.view().sources(self.spinors(source))?)?;
        }
        self.dirac.apply(Operator::Dirac, &room.solutions, &mut room.residuals)?;
        for (place, &source) in group.iter().enumerate() {
            let mut residual = room.residuals.view_mut().into_sources(self.spinors(place))?;
            residual.axpby(1.0, self.b.view().sources(self.spinors(source))?, -1.0)?;
        }
        Ok(())
    }

    /// Where a source lies in its batch.
    fn spinors(&self, source: usize) -> Range<usize> {
        let flavours = self.dirac.terms.flavours();
        flavours * source..flavours * (source + 1)
    }

    fn into_report(self, start: Instant) -> SolveReport {
        let worst = self.sources.iter().map(|source| source.slice_residual).fold(0.0, f64::max);
        let SolveReport { sources, inner_precision, solver, refreshes, setups, .. } = self.report;
        let totals = SolveReport::new(sources, inner_precision, start.elapsed());
        SolveReport { solver, refreshes, setups, slice_residual: Some(worst), ..totals }
    }
}

fn norm(slices: &[f64]) -> f64 {
    slices.iter().copied().fold(0.0, f64::hypot)
}

impl SourceReport {
    /// With the iterations of a pass added. The residual stays that of the whole equation.
    fn followed_by(self, pass: &Self) -> Self {
        Self {
            iterations: self.iterations + pass.iterations,
            inner_precision: pass.inner_precision,
            ..self
        }
    }
}

impl SolveReport {
    /// Adds the work of a pass for these sources.
    fn add_pass(&mut self, group: &[usize], pass: &Self) {
        for (&source, own) in group.iter().zip(&pass.sources) {
            self.sources[source] = self.sources[source].followed_by(own);
        }
        let bytes = |report: &Self| report.inner_precision.storage().spinor_bytes();
        if bytes(pass) > bytes(self) {
            self.inner_precision = pass.inner_precision;
        }
        self.solver = pass.solver;
        self.refreshes += pass.refreshes;
        self.setups += pass.setups;
    }
}
