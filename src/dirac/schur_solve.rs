//! Solving the systems of one parity.

use std::ops::ControlFlow;

use crate::{
    base::{
        error::Result,
        report::{SolveReport, SourceReport},
        sites::Sites,
    },
    dirac::{
        equations::{EquationMemory, Scratch, normal::NormalEquation, schur::SchurEquation},
        handle::Dirac,
        methods::{Methods, Task},
        request::check_request,
        slices::solve,
        system::System,
        upkeep::Upkeep,
    },
    field::{
        spinor::SpinorField,
        view::{View, ViewMut},
    },
    krylov::{equation::Progress, options::SolveOptions, solution::Outcome},
    operator::{schur::Schur, terms::DiracTerms},
};

/// The part of the tolerance of `S† S x = b` that `S† y = b` may use up.
const FIRST_FACTOR: f64 = 0.4;

impl Dirac<f64> {
    /// As [`Self::solve`], for any `system`. A Schur system is solved on the parity of `b`, and its
    /// tolerance is on its own true residual.
    ///
    /// ```
    /// # use twisted_clover::*;
    /// # let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
    /// # let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
    /// let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.01, csw: 1.5 })?;
    /// let phi = SpinorField::random(&lattice, Sites::Odd, 2)?;
    /// let mut x = phi.zeros_like()?;
    /// let options = SolveOptions::new(1e-9).with_absolute(true);
    /// let report = dirac.solve_system(System::Normal { rho: 0.1 }, &phi, &mut x, &options)?;
    /// assert!(report.residual <= 1e-9);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::solve`], where T must have an inverse with rho too;
    /// [`Error::NeedsOneParity`](crate::Error::NeedsOneParity); and a rho for a doublet.
    pub fn solve_system(
        &mut self,
        system: System,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        self.solve_system_with_progress(system, b, x, options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::solve_with_progress`], for any `system`.
    pub fn solve_system_with_progress(
        &mut self,
        system: System,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        mut progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        solve_system(self, None, system, (b, x), options, &mut progress)
    }
}

pub(super) fn solve_system(
    dirac: &mut Dirac<f64>,
    multigrid: Option<&mut Upkeep>,
    system: System,
    (b, x): (&SpinorField<f64>, &mut SpinorField<f64>),
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<SolveReport> {
    let (kind, rho) = match system {
        System::Dirac => (0, 0.0),
        System::Schur { rho } => (1, rho),
        System::SchurAdjoint { rho } => (2, rho),
        System::Normal { rho } => (3, rho),
    };
    dirac.lattice().ranks().compare("the system of a solve", [kind])?;
    if system == System::Dirac {
        return solve(dirac, multigrid, b, x, options, progress);
    }
    dirac.confining((b, x), options, |dirac, b, x| {
        solve_on_parity(dirac, multigrid, (system, rho), (b, x), options, progress)
    })
}

fn solve_on_parity(
    dirac: &mut Dirac<f64>,
    multigrid: Option<&mut Upkeep>,
    (system, rho): (System, f64),
    (b, x): (&SpinorField<f64>, &mut SpinorField<f64>),
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<SolveReport> {
    let terms = &dirac.terms;
    check_request(terms, multigrid.is_some(), options)?;
    let schur = schur_on(terms, rho, b.view())?;
    let b = b.view();
    let mut x = x.view_mut();
    x.space().check_is("x", b.space())?;

    let (mut methods, EquationMemory { prepared, scratch }) =
        Methods::new(&mut dirac.solver, multigrid);
    let has_factors = methods.has_multigrid_for(schur, b.space().shape)?;
    let mut solver = HalfSolver { methods: &mut methods, scratch, schur };
    let outcome = match system {
        System::SchurAdjoint { .. } => {
            let mut copy = prepared[0].reserve(b.space())?;
            copy.set(b)?;
            solver.solve_adjoint(&mut copy, &mut x, options, progress)?
        }
        System::Normal { .. } if has_factors => {
            let [copy, y] = prepared;
            let fields = [copy.reserve(b.space())?, y.reserve(b.space())?];
            solver.solve_in_factors(b, fields, x, options, progress)?
        }
        System::Normal { .. } => solver.solve_normal(0.0, b, x, options, progress)?,
        _ => solver.solve(b, x, options, progress)?,
    };
    methods.report(outcome)
}

/// The Schur operator with this rho, if it can act on `b`.
pub(super) fn schur_on<'a>(terms: &'a DiracTerms, rho: f64, b: View<'_>) -> Result<Schur<'a>> {
    let extra_twist = terms.extra_twist(rho)?;
    let space = terms.space(b.space().shape);
    b.space().check_is("b", space)?;
    space.parity()?;
    terms.check_batch(space.shape.sources)?;
    terms.check_regular(Sites::All)?;
    Ok(Schur { extra_twist, ..Schur::new(terms) })
}

/// Solves with one Schur operator, whose fields have been checked.
pub(super) struct HalfSolver<'a, 'm> {
    pub(super) methods: &'a mut Methods<'m>,
    pub(super) scratch: &'a mut Scratch,
    pub(super) schur: Schur<'a>,
}

impl HalfSolver<'_, '_> {
    /// `S x = b`.
    fn solve(
        &mut self,
        b: View<'_>,
        x: ViewMut<'_>,
        options: &SolveOptions,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let equation = &mut SchurEquation::new(self.schur, b, self.scratch)?;
        let task = Task { equation, schur: self.schur, shift: None, x, spent: &[] };
        self.methods.solve(task, options, progress)
    }

    /// `S† x = b`, by `S† = γ5 S(-mu, -rho) γ5`. It overwrites `b`.
    fn solve_adjoint(
        &mut self,
        b: &mut ViewMut<'_>,
        x: &mut ViewMut<'_>,
        options: &SolveOptions,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let terms = self.schur.stencil.terms;
        let mirrored = DiracTerms { a: -terms.a, ..terms.clone() };
        let schur = Schur { extra_twist: -self.schur.extra_twist, ..Schur::new(&mirrored) };
        let mut solver = HalfSolver { methods: self.methods, scratch: self.scratch, schur };
        b.set_gamma5(1.0, None)?;
        x.set_gamma5(1.0, None)?;
        let outcome = solver.solve(b.view(), x.reborrow(), options, progress);
        // This also restores an x that was refused.
        x.set_gamma5(1.0, None)?;
        outcome
    }

    /// `(S† S + shift) x = b`, by CG.
    pub(super) fn solve_normal(
        &mut self,
        shift: f64,
        b: View<'_>,
        x: ViewMut<'_>,
        options: &SolveOptions,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let equation = &mut NormalEquation::new(self.schur, shift, b, self.scratch)?;
        let task = Task { equation, schur: self.schur, shift: Some(shift), x, spent: &[] };
        self.methods.solve(task, options, progress)
    }

    /// `S† S x = b` as `S† y = b` and `S x = y`, which a multigrid can precondition.
    fn solve_in_factors(
        &mut self,
        b: View<'_>,
        [mut copy, mut y]: [ViewMut<'_>; 2],
        x: ViewMut<'_>,
        options: &SolveOptions,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        if options.use_initial_guess {
            let factor = self.schur.stencil.terms.clover.factor;
            self.schur.asymmetric(
                factor,
                x.view(),
                &mut copy.reborrow().into_opposite()?,
                &mut y,
            )?;
        }
        copy.set(b)?;
        let tighter = options.with_tolerance(FIRST_FACTOR * options.tolerance);
        let first = self.solve_adjoint(&mut copy, &mut y, &tighter, progress)?;

        // If the first fell short, the second still finds the best x that there is.
        let is_cancelled = first.is_cancelled();
        let progress: Progress<'_> =
            if is_cancelled { &mut |_| ControlFlow::Break(()) } else { progress };
        let spent: Vec<_> = first.sources.iter().map(|source| source.iterations).collect();
        let equation = &mut SchurEquation::after_adjoint(self.schur, [b, y.view()], self.scratch)?;
        let task = Task { equation, schur: self.schur, shift: None, x, spent: &spent };
        self.methods.solve(task, options, progress)
    }
}
