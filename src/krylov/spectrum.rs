//! The ends of the spectrum of `S† S`, from the steps of CG on noise. No basis is stored.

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
/// At the edge of a dense spectrum the error falls as 1 / steps², and elsewhere faster. So it is at most
/// the change since this part of the steps.
const EARLIER: f64 = 0.7;
/// The tridiagonal matrix tells no eigenvalue from zero that is below this part of the highest.
const RESOLUTION: f64 = 1e-14;

/// The lowest and the highest eigenvalue of `S† S`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spectrum {
    /// The lowest, approached from above: leave a margin below it.
    pub lowest: f64,
    /// The highest, approached from below.
    pub highest: f64,
    /// An estimate of the larger of their relative errors.
    pub error: f64,
    /// The applications of `S† S`.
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

    /// Whether rounding may move the lowest eigenvalue by as much as the tolerance.
    fn needs_wider(&self, tolerance: f64) -> bool {
        let rounding = match self.inner_precision {
            InnerPrecision::F64 => return false,
            InnerPrecision::F32 => 2.4e-7,
            InnerPrecision::Fixed16 => 6e-5,
        };
        // It moves a singular value of S by at most half that part of the largest.
        let is_resolved = rounding * (self.highest / self.lowest).sqrt() <= tolerance;
        !is_resolved
    }
}

/// Why the steps in one precision ended.
enum End {
    Settled,
    NeedsWider,
    Stopped(StopCause),
}

/// The ends as far as they have settled, and why they have not if that is so.
pub(crate) fn find_ends(
    mut cg: Cg<'_>,
    noise: View<'_>,
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<(Spectrum, Option<StopCause>)> {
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
        let end = settle(&mut iteration, &mut spectrum, options, progress)?;
        drop(iteration);
        match (end, spectrum.inner_precision.wider()) {
            (End::Settled, _) => return Ok((spectrum, None)),
            (End::Stopped(cause), _) => return Ok((spectrum, Some(cause))),
            (End::NeedsWider, None) => return Ok((spectrum, Some(StopCause::NotFinite))),
            (End::NeedsWider, Some(wider)) => cg.change_to(wider)?,
        }
        spectrum.inner_precision = cg.precision();
    }
}

fn settle(
    iteration: &mut Iteration<'_>,
    spectrum: &mut Spectrum,
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<End> {
    let mut matrix = Tridiagonal::default();
    let mut next_look = FIRST_LOOK;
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
            measure(&matrix, is_exact, spectrum);
            let is_cancelled = progress(&spectrum.report()) == ControlFlow::Break(());
            if iteration.lattice().ranks().any(is_cancelled)? {
                return Ok(End::Stopped(StopCause::Cancelled));
            } else if spectrum.needs_wider(options.tolerance) {
                return Ok(End::NeedsWider);
            } else if spectrum.error <= options.tolerance {
                return Ok(End::Settled);
            }
        }
        if iteration.has_paused(0) {
            iteration.resume_without_solution()?;
        }
    }
}

fn measure(matrix: &Tridiagonal, is_exact: bool, spectrum: &mut Spectrum) {
    let rows = matrix.len();
    let [lowest, highest] = matrix.ends(rows);
    let earlier_rows = if is_exact { rows } else { (EARLIER * rows as f64).ceil() as usize };
    let [earlier_lowest, earlier_highest] = matrix.ends(earlier_rows);
    let change = |from: f64, to: f64| ((to - from).abs() - RESOLUTION * highest).max(0.0) / to;
    spectrum.lowest = lowest;
    spectrum.highest = highest;
    spectrum.error = if is_exact || rows >= FIRST_LOOK {
        change(earlier_lowest, lowest).max(change(earlier_highest, highest))
    } else {
        f64::INFINITY
    };
}
