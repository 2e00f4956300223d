//! The multigrid preconditioner, as a caller sees it.

use std::{fmt, ops::ControlFlow};

use twisted_clover_site::Extents;

use crate::{
    base::{
        error::Result,
        report::{SolveReport, SourceReport},
        sites::Sites,
    },
    dirac::{
        handle::Dirac,
        ledger::Rebuild,
        memory::SolverMemory,
        schur_solve::solve_system,
        slices::solve,
        system::System,
        upkeep::{Upkeep, fine_operator},
    },
    field::spinor::SpinorField,
    krylov::options::SolveOptions,
    lattice::handle::Lattice,
    multigrid::hierarchy::Hierarchy,
    operator::schur::Schur,
};

/// A preconditioner for light quarks, with nothing to tune.
///
/// One set-up serves every mu, of either sign, and any [`Dirac`] of its lattice. When the links move
/// it goes on with what it has, and refreshes itself once the extra iterations have cost as much as
/// that does; a new kappa, csw or boundary refreshes it at once. If a solve stops converging it
/// refreshes, then sets up afresh, and then hands over to CG, and the report says so. The same calls
/// give the same bits on every run.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
/// let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.13, mu: 0.01, csw: 1.5 })?;
/// let mut multigrid = Multigrid::new(&mut dirac)?;
///
/// let b = SpinorField::random(&lattice, Sites::All, 2)?;
/// let mut x = b.zeros_like()?;
/// let report = multigrid.solve(&mut dirac, &b, &mut x, &SolveOptions::new(1e-10))?;
/// assert!(report.solver == Solver::Multigrid && report.residual <= 1e-10);
/// # Ok::<(), Error>(())
/// ```
pub struct Multigrid {
    lattice: Lattice,
    /// None on a lattice that is too small.
    upkeep: Option<Upkeep>,
}

impl Multigrid {
    /// Sets up a preconditioner for `dirac`, which is best at the smallest mu that it will serve.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), before the work starts, with the bytes that
    /// the set-up needs; [`Error::Singular`](crate::Error::Singular) if T has no inverse.
    pub fn new(dirac: &mut Dirac<f64>) -> Result<Self> {
        Self::new_with_progress(dirac, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::new`], with the `progress` of [`Self::set_up_with_progress`].
    pub fn new_with_progress(
        dirac: &mut Dirac<f64>,
        progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<Self> {
        // The operator's rounded copies count towards the memory that must be there.
        let SolverMemory { single, rounded, .. } = &mut dirac.solver;
        fine_operator(Schur::new(&dirac.terms), Sites::Even, single, rounded)?;
        let lattice = dirac.lattice().clone();
        let mut multigrid = Self { upkeep: Hierarchy::new(&lattice)?.map(Upkeep::new), lattice };
        multigrid.set_up_with_progress(dirac, progress)?;
        Ok(multigrid)
    }

    /// Sets it up afresh, from noise.
    ///
    /// # Errors
    /// A mismatch of device or lattice, or [`Error::Singular`](crate::Error::Singular). If it runs out of
    /// memory halfway, the next solve sets up afresh.
    pub fn set_up(&mut self, dirac: &mut Dirac<f64>) -> Result<()> {
        self.set_up_with_progress(dirac, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::set_up`]. Before each of its three to five passes, `progress` gets the number of those
    /// that are done. If it breaks, on any rank, the set-up stops and the next solve sets up afresh.
    pub fn set_up_with_progress(
        &mut self,
        dirac: &mut Dirac<f64>,
        mut progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<()> {
        self.rebuild(dirac, Rebuild::SetUp, &mut progress)
    }

    /// Adapts it to `dirac` from what it has, at a fraction of the cost of a set-up.
    ///
    /// # Errors
    /// As [`Self::set_up`].
    pub fn refresh(&mut self, dirac: &mut Dirac<f64>) -> Result<()> {
        self.rebuild(dirac, Rebuild::Refresh, &mut |_| ControlFlow::Continue(()))
    }

    fn rebuild(
        &mut self,
        dirac: &mut Dirac<f64>,
        rebuild: Rebuild,
        progress: &mut dyn FnMut(usize) -> ControlFlow<()>,
    ) -> Result<()> {
        self.lattice.check_same(dirac.lattice())?;
        let terms = &dirac.terms;
        terms.clover.check_regular(terms.a, Sites::All)?;
        let SolverMemory { single, rounded, .. } = &mut dirac.solver;
        let mut should_stop = |passes| self.lattice.ranks().any(progress(passes).is_break());
        match (&mut self.upkeep, fine_operator(Schur::new(terms), Sites::Even, single, rounded)?) {
            (Some(upkeep), Some(operator)) => {
                upkeep.rebuild(rebuild, terms, operator, &mut should_stop)
            }
            _ => Ok(()),
        }
    }

    /// The extents of its coarse levels. There are none on a lattice that is too small to coarsen,
    /// whose solves use CG.
    pub fn levels(&self) -> Vec<Extents> {
        Hierarchy::extents(&self.lattice)
    }

    /// Whether a multigrid of `lattice` would have any coarse level.
    pub fn can_coarsen(lattice: &Lattice) -> bool {
        !Hierarchy::extents(lattice).is_empty()
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    /// As [`Dirac::solve`], by GCR with this preconditioner. The inner precision of `options` is that
    /// of CG, should it come to that.
    ///
    /// # Errors
    /// As [`Dirac::solve`], and a mismatch of device or lattice with `dirac`.
    pub fn solve(
        &mut self,
        dirac: &mut Dirac<f64>,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        self.solve_with_progress(dirac, b, x, options, |_| ControlFlow::Continue(()))
    }

    /// As [`Dirac::solve_with_progress`], with this preconditioner.
    pub fn solve_with_progress(
        &mut self,
        dirac: &mut Dirac<f64>,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        mut progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        self.lattice.check_same(dirac.lattice())?;
        solve(dirac, self.upkeep.as_mut(), b, x, options, &mut progress)
    }

    /// As [`Dirac::solve_system`], with this preconditioner. `S† S` takes two solves, at opposite signs of
    /// mu. A doublet is left to CG.
    ///
    /// # Errors
    /// As [`Dirac::solve_system`], and a mismatch of device or lattice with `dirac`.
    pub fn solve_system(
        &mut self,
        dirac: &mut Dirac<f64>,
        system: System,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        self.solve_system_with_progress(dirac, system, b, x, options, |_| ControlFlow::Continue(()))
    }

    /// As [`Dirac::solve_system_with_progress`], with this preconditioner.
    pub fn solve_system_with_progress(
        &mut self,
        dirac: &mut Dirac<f64>,
        system: System,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        mut progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        self.lattice.check_same(dirac.lattice())?;
        solve_system(dirac, self.upkeep.as_mut(), system, (b, x), options, &mut progress)
    }
}

impl fmt::Debug for Multigrid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Multigrid({:?}, {} coarse levels)", self.lattice, self.levels().len())
    }
}
