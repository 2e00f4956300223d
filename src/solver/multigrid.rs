//! The multigrid preconditioner, as a caller sees it.

use std::{fmt, mem, ops::ControlFlow};

use twisted_clover_site::Extents;

use crate::{
    base::{error::Result, sites::Sites},
    dirac::handle::Dirac,
    lattice::{
        arguments::{Arguments, Identity},
        handle::Lattice,
    },
    multigrid::hierarchy::Hierarchy,
    operator::schur::Schur,
    solver::{context::Context, multigrid_state::MultigridState, refresh::Rebuild},
};

/// A preconditioner for light quarks, with nothing to tune. A solve of M sets one up by itself where
/// that pays; one of the caller's own serves several operators, and is set up when the caller says.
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
    serial: u64,
    /// A rank that has freed its workspace allocates again, which the others must do with it.
    times_freed: u64,
    /// None on a lattice that is too small.
    pub(super) state: Option<MultigridState>,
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
        dirac.arguments_of("Multigrid::new").compare()?;
        let Context { terms, memory, .. } = Context::new(dirac, None);
        let state = MultigridState::new(terms, &mut memory.methods.sloppy)?;
        let lattice = terms.lattice().clone();
        let mut multigrid = Self { serial: lattice.next_serial(), times_freed: 0, lattice, state };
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

    /// As [`Self::set_up`]. Before each of its three to five iterations, `progress` gets the number of those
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
        let arguments = dirac.add_to(self.lattice.arguments_of("Multigrid::set_up"));
        Self::add_to(Some(self), arguments)
            .value("the choice of a set-up or a refresh", mem::discriminant(&rebuild))
            .compare()?;
        self.lattice.check_same(dirac.lattice())?;
        let Context { terms, memory, .. } = Context::new(dirac, None);
        terms.check_regular(Sites::All)?;
        let operator = memory.methods.sloppy.fine_operator(Schur::new(terms), Sites::Even)?;
        let Some((state, operator)) = self.state.as_mut().zip(operator) else { return Ok(()) };
        if !state.holds(operator)? {
            return Ok(());
        }
        let mut should_stop = |done| self.lattice.ranks().any(progress(done).is_break());
        state.rebuild(rebuild, terms, operator, &mut should_stop).map(drop)
    }

    /// Frees the workspace that it keeps from one solve to the next. The levels stay.
    pub fn free_workspace(&mut self) {
        self.times_freed += 1;
        self.state.iter_mut().for_each(MultigridState::free_workspace);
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

    /// Adds a multigrid, or the lack of one, to the arguments of a call.
    pub(super) fn add_to<'a>(given: Option<&Self>, arguments: Arguments<'a>) -> Arguments<'a> {
        let identity = given.map(|it| Identity { lattice: &it.lattice, serial: it.serial });
        arguments
            .fields("the choice of solver", identity)
            .value("the freeing of a workspace", given.map(|it| it.times_freed))
    }
}

impl fmt::Debug for Multigrid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Multigrid({:?}, {} coarse levels)", self.lattice, self.levels().len())
    }
}
