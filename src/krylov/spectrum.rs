//! The ends of the spectrum of `S† S`, from the steps of CG on noise. No basis is stored.
//!
//! A Ritz value can rest on the second eigenvalue for long, with a small residual, while the noise has
//! little of the first. So the error is a bound that excludes any mode beyond it, unless the noise holds
//! almost none of that: see van Dorsselaer, Hochstenbach and van der Vorst, SIAM J. Matrix Anal. Appl.
//! 22, 837 (2001). It shrinks with the residual of the Ritz pair.

use std::ops::ControlFlow;

use twisted_clover_kernels::vector::cg::CgStep;

use crate::{
    base::{
        error::Result,
        report::{InnerPrecision, Solver, SourceReport, StopCause},
    },
    field::view::View,
    krylov::{
        cg::{driver::Cg, iteration::Iteration},
        equation::Progress,
        options::SolveOptions,
        tridiagonal::Tridiagonal,
    },
};

/// The ends are first looked at after this many steps, and then each time that those have grown by a
/// part in this many.
const FIRST_LOOK: usize = 32;
/// The chance that the noise holds too little of a given mode to show it.
pub(super) const MISS_PROBABILITY: f64 = 1e-4;
/// The operator must have this shift. At a zero mode CG's directions would otherwise grow without bound,
/// and their rounding would spoil the highest eigenvalue.
pub(crate) const REGULARISATION: f64 = 1e-10;
/// The tridiagonal matrix tells no eigenvalue from zero that is below this part of the highest.
const RESOLUTION: f64 = 1e-14;

/// An error under this part of the highest that has stopped falling is the rounding of `f64`.
const NEAR_ROUNDING: f64 = 1e-11;

/// The lowest and the highest eigenvalue of `S† S`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spectrum {
    /// The lowest, approached from above: leave a margin below it.
    pub lowest: f64,
    /// The highest, approached from below.
    pub highest: f64,
    /// A bound on the relative errors of both, which fails for about one operator in ten thousand.
    pub error: f64,
    /// The applications of `S† S`, and the iterations of any multigrid.
    pub iterations: u64,
    /// The precision of the last of them.
    pub inner_precision: InnerPrecision,
}

impl Spectrum {
    /// As the report of a solve, with the error for a residual.
    pub(crate) fn report(&self) -> SourceReport {
        let Self { iterations, error: residual, inner_precision, .. } = *self;
        SourceReport { iterations, residual, inner_precision, ..SourceReport::blank(0, Solver::Cg) }
    }

    /// The part by which the inner precision may move either end.
    fn rounding(&self) -> f64 {
        self.rounding_at(self.lowest)
    }

    /// The part by which it may move this eigenvalue.
    fn rounding_at(&self, eigenvalue: f64) -> f64 {
        let rounding = match self.inner_precision {
            InnerPrecision::F64 => return 0.0,
            InnerPrecision::F32 => 2.4e-7,
            InnerPrecision::Fixed16 => 6e-5,
        };
        // It moves a singular value of S by at most half that part of the largest. The rounding of CG's
        // vectors adds a few times that part, however narrow the spectrum.
        rounding * (self.highest / eigenvalue).sqrt().max(8.0)
    }
}

/// Why the steps in one precision ended.
enum End {
    Settled,
    HighestSettled,
    NeedsWider,
    Stopped(StopCause),
}

/// How [`find_ends`] has ended.
#[derive(Clone, Copy)]
pub(crate) enum Found {
    Both,
    /// The error is that of the highest alone.
    Highest,
    Neither(StopCause),
}

/// The ends as far as they have settled. Once their ratio is over `widest_ratio`, the highest is enough.
pub(crate) fn find_ends(
    mut cg: Cg<'_>,
    noise: View<'_>,
    widest_ratio: Option<f64>,
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<(Spectrum, Found)> {
    let mut spectrum = Spectrum {
        lowest: f64::NAN,
        highest: f64::NAN,
        error: f64::INFINITY,
        iterations: 0,
        inner_precision: cg.precision(),
    };
    loop {
        let mut iteration = cg.iteration()?;
        iteration.start_without_solution(noise)?;
        let end = settle(&mut iteration, &mut spectrum, widest_ratio, options, progress)?;
        drop(iteration);
        match (end, spectrum.inner_precision.wider()) {
            (End::Settled, _) => return Ok((spectrum, Found::Both)),
            (End::HighestSettled, _) => return Ok((spectrum, Found::Highest)),
            (End::Stopped(cause), _) => return Ok((spectrum, Found::Neither(cause))),
            (End::NeedsWider, None) => return Ok((spectrum, Found::Neither(StopCause::NotFinite))),
            (End::NeedsWider, Some(wider)) => cg.change_to(wider)?,
        }
        spectrum.inner_precision = cg.precision();
    }
}

fn settle(
    iteration: &mut Iteration<'_>,
    spectrum: &mut Spectrum,
    widest_ratio: Option<f64>,
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<End> {
    let weight = MISS_PROBABILITY / iteration.space().dimension();
    let mut matrix = Tridiagonal::default();
    let mut next_look = FIRST_LOOK;
    let (mut least_error, mut steps_at_least) = (f64::INFINITY, 0);
    loop {
        let left = options.max_iterations.saturating_sub(spectrum.iterations);
        let mut steps = iteration.run_logged(None)?;
        steps.truncate(usize::try_from(left).unwrap_or(usize::MAX));
        if !steps.iter().all(CgStep::is_sound) {
            return Ok(End::NeedsWider);
        }
        let Some(last) = steps.last() else { return Ok(End::Stopped(StopCause::IterationLimit)) };
        steps.iter().for_each(|&step| matrix.push(step));
        spectrum.iterations += steps.len() as u64;

        // With no residual left, the matrix has the very eigenvalues.
        let is_exact = last.r_squared == 0.0;
        if is_exact || matrix.len() >= next_look || spectrum.iterations >= options.max_iterations {
            next_look = matrix.len() + (matrix.len() / FIRST_LOOK).max(FIRST_LOOK / 4);
            let error_of_highest = measure(&matrix, weight, spectrum);
            let is_highest_enough = spectrum.error > options.tolerance
                && widest_ratio.is_some_and(|it| spectrum.highest > it * spectrum.lowest);
            let rounding = spectrum.rounding_at(spectrum.highest);
            let is_cancelled = progress(&spectrum.report()) == ControlFlow::Break(());
            if iteration.lattice().ranks().any(is_cancelled)? {
                return Ok(End::Stopped(StopCause::Cancelled));
            } else if is_highest_enough && rounding <= options.tolerance / 2.0 {
                if error_of_highest <= options.tolerance {
                    spectrum.error = error_of_highest;
                    return Ok(End::HighestSettled);
                }
            } else if spectrum.rounding() > options.tolerance / 2.0 {
                return Ok(End::NeedsWider);
            } else if spectrum.error <= options.tolerance {
                return Ok(End::Settled);
            } else if spectrum.error < least_error / 2.0 {
                (least_error, steps_at_least) = (spectrum.error, matrix.len());
            } else if least_error * spectrum.lowest < NEAR_ROUNDING * spectrum.highest
                && matrix.len() > 2 * steps_at_least
            {
                return Ok(End::Stopped(StopCause::Stagnation));
            }
        }
        if iteration.has_paused(0) {
            iteration.resume_without_solution()?;
        }
    }
}

/// A mode that has less than the part `weight` of the noise may be missed. Gives the error of the highest
/// alone.
fn measure(matrix: &Tridiagonal, weight: f64, spectrum: &mut Spectrum) -> f64 {
    let [lowest, highest] = matrix.ends();
    let floor = matrix.bound(lowest, lowest.min(REGULARISATION), weight);
    let ceiling = matrix.bound(highest, 1e3 * highest, weight);
    let [lowest, highest, floor, ceiling] =
        [lowest, highest, floor, ceiling].map(|it| (it - REGULARISATION).max(0.0));
    let error = |low: f64, high: f64| {
        let gap = high - low - RESOLUTION * highest;
        if gap > 0.0 { gap / low } else { 0.0 }
    };
    spectrum.lowest = lowest;
    spectrum.highest = highest;
    spectrum.error = error(floor, lowest).max(error(highest, ceiling)) + spectrum.rounding();
    error(highest, ceiling) + spectrum.rounding_at(highest)
}
