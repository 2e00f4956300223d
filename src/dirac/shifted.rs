//! Solving `(S† S + shift) x = b` for many shifts at once.

use std::ops::ControlFlow;

use crate::{
    base::{
        error::{Error, Result, require},
        report::{InnerPrecision, SolveReport, SourceReport},
    },
    dirac::{
        equations::normal::NormalEquation,
        handle::Dirac,
        methods::{CgParts, Methods},
        request::{check_request, check_tolerance},
        schur_solve::{HalfSolver, schur_on},
    },
    field::{
        spinor::SpinorField,
        tiled::Field,
        view::{View, ViewMut},
    },
    krylov::{
        cg::{
            driver::Cg,
            shifts::{LargerShift, LargerShifts, ShiftMemory},
        },
        equation::Progress,
        options::SolveOptions,
        solution::{Outcome, Outer},
    },
};

/// One shift of [`Dirac::solve_shifted`]. A bare number serves too.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shift {
    /// What is added to `S† S`.
    pub value: f64,
    /// Its own tolerance, in place of that of the options.
    pub tolerance: Option<f64>,
}

impl Shift {
    /// A shift with a tolerance of its own.
    pub const fn with_tolerance(value: f64, tolerance: f64) -> Self {
        Self { value, tolerance: Some(tolerance) }
    }

    fn options(self, common: &SolveOptions) -> SolveOptions {
        common.with_tolerance(self.tolerance.unwrap_or(common.tolerance))
    }
}

impl From<f64> for Shift {
    fn from(value: f64) -> Self {
        Self { value, tolerance: None }
    }
}

impl Dirac<f64> {
    /// Solves `(S† S + shift) x = b` on the parity of `b`, for each shift and each source, with S as in
    /// [`System::Normal`](crate::System::Normal). The shifts may repeat, and come in any order.
    ///
    /// `x` holds all spinors of the first shift, then of the next, and so does the report. The shifts
    /// share the iterations of the smallest, which alone counts them. Each then has its true residual
    /// computed in `f64`, and goes on by itself if that misses its tolerance. With an initial guess they
    /// share nothing.
    ///
    /// ```
    /// # use twisted_clover::*;
    /// # let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
    /// # let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
    /// # let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
    /// let fit = Zolotarev::new(3, 0.01..=4.5)?;
    /// let b = SpinorField::random(&lattice, Sites::Odd, 2)?;
    /// let mut x = SpinorField::zeros(&lattice, Sites::Odd.batch(3))?;
    /// let options = SolveOptions::new(1e-10);
    /// let report = dirac.solve_shifted(0.0, fit.rational.shifts(), &b, &mut x, &options)?;
    /// assert!(report.sources.len() == 3 && report.residual <= 1e-10);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::ShiftsNotConverged`] names those that miss their tolerance; `x` then holds the best that
    /// was found for them, and the solutions of the others. No shifts, one that is negative or not finite,
    /// and all that [`Self::solve_system`] refuses, leave `x` untouched.
    pub fn solve_shifted(
        &mut self,
        rho: f64,
        shifts: &[impl Into<Shift> + Copy],
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        self.solve_shifted_with_progress(rho, shifts, b, x, options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::solve_shifted`], with a callback as in [`Self::solve_with_progress`].
    pub fn solve_shifted_with_progress(
        &mut self,
        rho: f64,
        shifts: &[impl Into<Shift> + Copy],
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        mut progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        let shifts: Vec<_> = shifts.iter().map(|&shift| shift.into()).collect();
        self.confining((b, x), options, |dirac, b, x| {
            solve_shifted(dirac, rho, &shifts, (b.view(), x.view_mut()), options, &mut progress)
        })
    }
}

fn solve_shifted(
    dirac: &mut Dirac<f64>,
    rho: f64,
    shifts: &[Shift],
    (b, mut x): (View<'_>, ViewMut<'_>),
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<SolveReport> {
    check_request(&dirac.terms, false, options)?;
    check_shifts(dirac, shifts, options)?;
    let schur = schur_on(&dirac.terms, rho, b)?;
    let spinors = b.space().shape.sources;
    x.space().check_is("x", b.space().batch(spinors.saturating_mul(shifts.len())))?;
    let sources = spinors / dirac.terms.flavours();
    let (mut methods, memory) = Methods::new(&mut dirac.solver, None);
    let mut solver = HalfSolver { methods: &mut methods, scratch: &mut memory.scratch, schur };

    let smallest = (0..shifts.len()).min_by(|&i, &j| shifts[i].value.total_cmp(&shifts[j].value));
    let leader = smallest.filter(|_| shifts.len() > 1 && !options.use_initial_guess);
    let mut led = match leader {
        Some(leader) => {
            Some(lead(&mut solver, (shifts, leader), (b, x.reborrow()), options, progress)?)
        }
        None => None,
    };
    let mut is_cancelled = led.as_ref().is_some_and(Outcome::is_cancelled);

    let mut whole = Outcome::empty(options.inner_precision);
    let mut missed = Vec::new();
    for (k, shift) in shifts.iter().enumerate() {
        let outcome = if let Some(outcome) = led.take_if(|_| leader == Some(k)) {
            outcome
        } else {
            let has_guess = options.use_initial_guess || leader.is_some();
            let options = shift.options(options).with_initial_guess(has_guess);
            let own = x.sources(k * spinors..(k + 1) * spinors)?;
            let mut progress = |report: &SourceReport| {
                if is_cancelled {
                    ControlFlow::Break(())
                } else {
                    progress(&report.moved_by(k * sources))
                }
            };
            solver.solve_normal(shift.value, b, own, &options, &mut progress)?
        };
        is_cancelled |= outcome.is_cancelled();
        missed.extend(outcome.cause.map(|_| (k, shift.value)));
        whole.append(outcome);
    }
    methods.report(whole).map_err(|error| match error {
        Error::NotConverged { cause, report } => {
            Error::ShiftsNotConverged { missed, cause, report }
        }
        other => other,
    })
}

fn check_shifts(dirac: &Dirac<f64>, shifts: &[Shift], options: &SolveOptions) -> Result<()> {
    let ranks = dirac.lattice().ranks();
    ranks.compare("the number of shifts", [shifts.len() as u64])?;
    require(!shifts.is_empty(), "the number of shifts", 0.0, "at least 1")?;
    for &shift in shifts {
        let Shift { value, .. } = shift;
        let tolerance = shift.options(options).tolerance;
        ranks.compare_reals("the shifts", [value, tolerance])?;
        require(value >= 0.0 && value.is_finite(), "a shift", value, "finite and not negative")?;
        check_tolerance(tolerance)?;
    }
    Ok(())
}

/// Solves each source for the shift at the place `leader`, and leaves a guess for the others.
fn lead(
    solver: &mut HalfSolver<'_, '_>,
    (shifts, leader): (&[Shift], usize),
    (b, x): (View<'_>, ViewMut<'_>),
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<Outcome> {
    let schur = solver.schur;
    let flavours = schur.stencil.terms.flavours();
    let sources = b.space().shape.sources / flavours;
    let one = b.space().batch(flavours);
    let smallest = shifts[leader];
    let own_options = smallest.options(options);
    // In 16 bits the first steps would leave the larger shifts little to keep.
    let precision = match options.inner_precision {
        InnerPrecision::Fixed16 => InnerPrecision::F32,
        wider => wider,
    };

    let mut x = x.into_paired(flavours)?;
    let mut own = Field::zeros(one.paired(flavours)?)?;
    let mut memory = None;
    let mut whole = Outcome::empty(options.inner_precision);
    for source in 0..sources {
        let b = b.sources(source * flavours..(source + 1) * flavours)?;
        let CgParts { mut operators, memory: cg, outer } =
            solver.methods.cg((schur, Some(smallest.value)), one.shape, true);
        let cg = Cg::new(&mut operators, cg, precision)?;
        let inner = one.paired(flavours)?.stored_as(cg.precision().storage());
        let memory = match &mut memory {
            Some(memory) => memory,
            empty => empty.insert(ShiftMemory::new(inner, shifts.len() - 1)?),
        };
        let mut equation = NormalEquation::new(schur, smallest.value, b, solver.scratch)?;
        let mut outer = Outer::new(&mut equation, own.view_mut(), outer)?;
        if source == 0 {
            x.set_zero()?;
        }

        let larger = |k: usize| LargerShift {
            excess: (shifts[k].value - smallest.value) / schur.stencil.terms.clover.factor.powi(2),
            relative_tolerance: shifts[k].options(options).tolerance / own_options.tolerance,
            solution: k * sources + source,
        };
        let larger: Vec<_> = (0..shifts.len()).filter(|&k| k != leader).map(larger).collect();
        let mut larger = LargerShifts::new(&larger, x.reborrow(), memory)?;
        let place = leader * sources + source;
        let is_cancelled = whole.is_cancelled();
        let mut progress = |report: &SourceReport| {
            if is_cancelled { ControlFlow::Break(()) } else { progress(&report.moved_by(place)) }
        };
        whole.append(cg.solve_with_shifts(&mut outer, &mut larger, &own_options, &mut progress)?);
        x.source(place)?.set(own.view())?;
    }
    Ok(whole)
}
