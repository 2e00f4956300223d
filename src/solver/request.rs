//! What a caller can ask to be solved, and the checks of that.

use std::{mem, ops::Range};

use crate::{
    base::{
        error::{Result, require},
        sites::{Shape, Sites},
    },
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    krylov::options::SolveOptions,
    lattice::arguments::Arguments,
    operator::{schur::Schur, terms::DiracTerms},
};

/// The matrix of a solve. S is the asymmetric [`Operator::Schur`](crate::Operator::Schur), on the parity
/// of the source.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum System {
    /// M, on all sites.
    Dirac,
    /// S.
    Schur {
        /// Hasenbusch's rho, in the units of mu.
        rho: f64,
    },
    /// `S†`.
    SchurAdjoint {
        /// As in `Schur`.
        rho: f64,
    },
    /// `S† S`.
    Normal {
        /// As in `Schur`.
        rho: f64,
    },
}

impl System {
    fn rho(self) -> f64 {
        match self {
            Self::Dirac => 0.0,
            Self::Schur { rho } | Self::SchurAdjoint { rho } | Self::Normal { rho } => rho,
        }
    }

    /// The solves with S or `S†` that a multigrid makes of it.
    pub(super) fn factors(self) -> f64 {
        if let Self::Normal { .. } = self { 2.0 } else { 1.0 }
    }

    /// S with its rho.
    pub(super) fn schur(self, terms: &DiracTerms) -> Result<Schur<'_>> {
        Ok(Schur { extra_twist: terms.extra_twist(self.rho())?, ..Schur::new(terms) })
    }
}

/// One shift of [`Dirac::solve_shifted`](crate::Dirac::solve_shifted). A bare number serves too.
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

    /// The places of `shifts`, from the smallest up.
    pub(super) fn ascending(shifts: &[Self]) -> Vec<usize> {
        let mut places = Vec::from_iter(0..shifts.len());
        places.sort_by(|&i, &j| shifts[i].value.total_cmp(&shifts[j].value));
        places
    }

    pub(super) fn options(self, common: &SolveOptions) -> SolveOptions {
        common.with_tolerance(self.tolerance.unwrap_or(common.tolerance))
    }
}

impl From<f64> for Shift {
    fn from(value: f64) -> Self {
        Self { value, tolerance: None }
    }
}

/// What an [`Inverter`](crate::Inverter) solves for each source. A [`System`] alone serves too.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Equations<'a> {
    /// One system.
    Single(System),
    /// `S† S` plus each of some shifts, as in [`Dirac::solve_shifted`](crate::Dirac::solve_shifted).
    Shifted {
        /// As in [`System::Normal`].
        rho: f64,
        /// The shifts, in any order.
        shifts: &'a [Shift],
    },
}

impl From<System> for Equations<'_> {
    fn from(system: System) -> Self {
        Self::Single(system)
    }
}

impl Equations<'_> {
    /// The solutions that each source has.
    pub fn count(self) -> usize {
        match self {
            Self::Single(_) => 1,
            Self::Shifted { shifts, .. } => shifts.len(),
        }
    }

    /// The system without its shifts.
    pub(super) fn system(self) -> System {
        match self {
            Self::Single(system) => system,
            Self::Shifted { rho, .. } => System::Normal { rho },
        }
    }

    /// Adds them and the options to the arguments of a call.
    pub(super) fn add_to<'a>(
        self,
        arguments: Arguments<'a>,
        options: &SolveOptions,
    ) -> Arguments<'a> {
        let system = self.system();
        let shifts = match self {
            Self::Single(_) => &[],
            Self::Shifted { shifts, .. } => shifts,
        };
        let numbers = |shift: &Shift| [shift.value, shift.options(options).tolerance];
        arguments
            .value("the system of a solve", (mem::discriminant(&self), mem::discriminant(&system)))
            .reals("rho", [system.rho()])
            .value("the options of a solve", options.to_words())
            .value("the number of shifts", shifts.len())
            .reals("the shifts", shifts.iter().flat_map(numbers))
    }

    /// Fails unless they and the options are sound.
    pub(super) fn check(self, options: &SolveOptions) -> Result<()> {
        check_tolerance(options.tolerance)?;
        if let Some(bound) = options.slice_tolerance {
            require(bound > 0.0, "the slice tolerance", bound, "positive")?;
        }
        let batch = options.batch.unwrap_or(1);
        let is_valid = (1..=Shape::MAX_SOURCES).contains(&batch);
        require(is_valid, "the batch", batch as f64, "from 1 to 1024")?;

        let Self::Shifted { shifts, .. } = self else { return Ok(()) };
        require(!shifts.is_empty(), "the number of shifts", 0.0, "at least 1")?;
        for &shift in shifts {
            let (value, tolerance) = (shift.value, shift.options(options).tolerance);
            let is_valid = value >= 0.0 && value.is_finite();
            require(is_valid, "a shift", value, "finite and not negative")?;
            check_tolerance(tolerance)?;
        }
        Ok(())
    }

    /// Fails unless a caller's spinors can be their sources and solutions, and T has an inverse.
    pub(super) fn check_fields(self, terms: &DiracTerms, b: Space<'_>, x: Space<'_>) -> Result<()> {
        let mut expected = terms.space(b.shape);
        if self.system() == System::Dirac {
            expected = expected.on(Sites::All);
        } else {
            expected.parity()?;
        }
        b.check_is("b", expected)?;
        terms.sources(b)?;
        x.check_is("x", expected.batch(b.shape.sources.saturating_mul(self.count())))?;
        terms.check_regular(Sites::All)
    }
}

fn check_tolerance(tolerance: f64) -> Result<()> {
    let is_valid = tolerance > 0.0 && tolerance.is_finite();
    require(is_valid, "the tolerance", tolerance, "positive and finite")
}

/// One system for some sources, whose fields and options have been checked.
pub(super) struct Problem<'a> {
    pub(super) system: System,
    /// S, with the rho of the system.
    pub(super) schur: Schur<'a>,
    /// What is added to `S† S`, in the caller's normalisation.
    pub(super) shift: f64,
    pub(super) b: View<'a>,
    pub(super) x: ViewMut<'a>,
    pub(super) options: SolveOptions,
}

impl Problem<'_> {
    pub(super) fn sources(&self) -> Range<usize> {
        0..self.b.space().shape.sources
    }

    /// The problem of some of its sources.
    pub(super) fn part(&mut self, sources: Range<usize>) -> Result<Problem<'_>> {
        Ok(Problem { b: self.b.sources(sources.clone())?, x: self.x.sources(sources)?, ..*self })
    }

    /// `image = A x`, with A the matrix of the system and its shift. `scratch` is for one parity.
    pub(super) fn apply(
        &self,
        x: View<'_>,
        image: &mut ViewMut<'_>,
        [between, half]: &mut [Workspace; 2],
    ) -> Result<()> {
        let Self { schur, shift, .. } = *self;
        let factor = schur.stencil.terms.clover.factor;
        if self.system == System::Dirac {
            return schur.stencil.hop_plus_twist([factor; 2], -schur.stencil.kappa(), x, x, image);
        }
        let between = &mut between.reserve(x.space().opposite())?;
        match self.system {
            System::SchurAdjoint { .. } => schur.adjoint().asymmetric(factor, x, between, image),
            System::Normal { .. } => {
                let mut half = half.reserve(x.space())?;
                schur.asymmetric(factor, x, between, &mut half)?;
                schur.adjoint().asymmetric(factor, half.view(), between, image)?;
                image.axpby(shift, x, 1.0)
            }
            _ => schur.asymmetric(factor, x, between, image),
        }
    }

    pub(super) fn reborrow(&mut self) -> Problem<'_> {
        Problem { x: self.x.reborrow(), ..*self }
    }
}
