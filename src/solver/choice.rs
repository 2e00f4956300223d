//! CG or the multigrid.
//!
//! `Auto` begins with CG, and counts what that costs beyond a multigrid: in the solves so far, and by
//! CG's rate in those that are in hand or waiting. Once the sum exceeds a set-up, the multigrid goes on
//! from CG's solution. So no sequence of calls loses much more than one set-up to the best choice.

use std::{ops::ControlFlow, time::Duration};

use crate::{
    base::{
        error::Result,
        report::{Fallback, Solver},
    },
    krylov::{equation::Progress, options::SolveOptions},
    multigrid::hierarchy::Hierarchy,
    operator::schur::Schur,
    solver::{
        changeover::Changeover,
        context::{Context, History},
        cost::{self, DoubletCosts},
        memory::SolverMemory,
        multigrid_state::MultigridState,
        outcome::Outcome,
        paying_doublets::DoubletSolve,
        request::{Problem, System},
        stopwatch::Stopwatch,
        systems,
    },
};

/// How heavy the quark is, as far as the choice can tell.
fn twist(schur: Schur<'_>) -> f64 {
    schur.outer().a.abs()
}

impl Context<'_> {
    pub(super) fn asked(&self, system: System, options: &SolveOptions) -> Solver {
        let chooses = system == System::Dirac || self.given.is_some();
        options.solver.unwrap_or(if chooses { Solver::Auto } else { Solver::Cg })
    }

    /// Forgets what other links have shown. Solves of M are measurements, whose next configuration is
    /// unrelated, so they start afresh. On one parity the multigrid follows the links of an HMC.
    pub(super) fn note_links(&mut self, system: System, options: &SolveOptions) {
        let links = Some(self.terms.links.version());
        let uses_history = self.given.is_none() && self.asked(system, options) != Solver::Cg;
        if uses_history && self.history.links != links {
            if system == System::Dirac {
                *self.history = History::default();
            }
            self.history.links = links;
            self.history.obstacle = None;
        }
    }

    /// The method that a solve sets out with; `Auto` for CG that may change over.
    pub(super) fn plan(&self, system: System, schur: Schur<'_>, options: &SolveOptions) -> Solver {
        let is_known_to_pay = self.history.paying_twist.is_some_and(|it| twist(schur) <= it);
        let is_heavy =
            schur.extra_twist != 0.0 && twist(schur) * system.factors() >= 2.0 * cost::TWIST_FOR_CG;
        match self.asked(system, options) {
            Solver::Auto if self.terms.flavours() > 1 => Solver::Auto,
            Solver::Auto if is_heavy => Solver::Cg,
            Solver::Auto if self.given.is_some() => Solver::Multigrid,
            Solver::Auto if is_known_to_pay && self.history.obstacle.is_none() => Solver::Multigrid,
            asked => asked,
        }
    }

    /// Whether the next source should go alone. It tells as much about CG's rate as a batch would, whose
    /// iterations a multigrid would make worthless.
    pub(super) fn needs_trial(
        &self,
        system: System,
        schur: Schur<'_>,
        options: &SolveOptions,
    ) -> bool {
        self.plan(system, schur, options) == Solver::Auto
            && self.history.tried_twist != Some(twist(schur))
            && self.given.is_none()
            && self.history.obstacle.is_none()
            && self.can_coarsen()
    }

    fn can_coarsen(&self) -> bool {
        !Hierarchy::extents(self.terms.lattice()).is_empty()
    }

    /// Why a solve with these options can have no multigrid.
    pub(super) fn obstacle(
        &mut self,
        schur: Schur<'_>,
        options: &SolveOptions,
    ) -> Result<Option<Fallback>> {
        let is_own_choice = self.given.is_none() && options.solver != Some(Solver::Multigrid);
        if !self.can_coarsen() {
            Ok(Some(Fallback::SmallLattice))
        } else if is_own_choice && self.history.obstacle.is_some() {
            Ok(self.history.obstacle)
        } else if self.terms.flavours() > 1 {
            self.doublet_obstacle(schur)
        } else {
            Ok(None)
        }
    }

    /// What a multigrid must save for its set-up to pay, in stencils on all flavours of a source.
    pub(super) fn set_up_price(&self) -> f64 {
        if self.given.is_some() || self.history.multigrid.is_some() {
            return 0.0;
        }
        (cost::SET_UP - self.history.excess).max(0.0) / self.terms.flavours() as f64
    }

    /// Gives up the multigrid that `Auto` has chosen, if it has, and says so.
    pub(super) fn give_up_multigrid(&mut self, options: &SolveOptions, reason: Fallback) -> bool {
        let was_chosen = self.given.is_none()
            && options.solver != Some(Solver::Multigrid)
            && (self.history.paying_twist.is_some() || self.history.multigrid.is_some());
        if was_chosen {
            let links = self.history.links;
            *self.history = History { links, obstacle: Some(reason), ..History::default() };
        }
        was_chosen
    }

    /// Solves to the tolerance on the whole residual.
    pub(super) fn solve_whole(
        &mut self,
        problem: Problem<'_>,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        match self.plan(problem.system, problem.schur, &problem.options) {
            Solver::Cg => systems::solve(problem, self.memory, None, progress),
            Solver::Multigrid => self.by_multigrid(problem, progress),
            Solver::Auto => self.by_the_cheaper(problem, progress),
        }
    }

    /// Lends `work` the multigrid, which it allocates unless there is one.
    pub(super) fn with_multigrid(
        &mut self,
        work: impl FnOnce(&mut SolverMemory, Option<&mut MultigridState>) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let terms = self.terms;
        let (multigrid, memory) = self.multigrid_and_memory();
        let mut allocation_time = Duration::ZERO;
        if multigrid.is_none() {
            let stopwatch = Stopwatch::start(terms.lattice().device());
            // A set-up needs more memory than a solve, and none of CG's.
            *memory = SolverMemory::default();
            *multigrid = MultigridState::new(terms, &mut memory.methods.sloppy)?;
            allocation_time = stopwatch.elapsed();
        }
        let mut outcome = work(memory, multigrid.as_mut())?;
        outcome.rebuilds.setup_time += allocation_time;
        Ok(outcome)
    }

    /// As [`Self::with_multigrid`]. A doublet that lacks the memory is no error, since CG needs less.
    pub(super) fn with_multigrid_if_it_fits(
        &mut self,
        work: impl FnOnce(&mut SolverMemory, Option<&mut MultigridState>) -> Result<Outcome>,
    ) -> Result<Option<Outcome>> {
        match self.with_multigrid(work) {
            Err(error) if self.terms.flavours() > 1 && error.may_be_lack_of_memory() => {
                self.free_workspace();
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    fn by_multigrid(
        &mut self,
        mut problem: Problem<'_>,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let options = problem.options;
        let obstacle = self.obstacle(problem.schur, &options)?;
        let is_in_batch = self.all_sources > 1 && options.batch != Some(1);
        if obstacle.is_none()
            && let Some(outcome) = self.with_multigrid_if_it_fits(|memory, mut multigrid| {
                if let Some(multigrid) = &mut multigrid {
                    multigrid.set_in_batch(is_in_batch);
                }
                systems::solve(problem.reborrow(), memory, multigrid, progress)
            })?
        {
            // Otherwise each later solve would pay for the same remedies. A doublet's failure says
            // nothing of one flavour, and the multigrid remembers it.
            let has_failed = outcome.fallback == Some(Fallback::Stagnation);
            if has_failed && outcome.rebuilds.refreshes > 0 && self.terms.flavours() == 1 {
                self.give_up_multigrid(&options, Fallback::Stagnation);
            }
            return Ok(outcome);
        }
        let problem = Problem { options: options.for_fallback(), ..problem };
        let fallback = obstacle.or(Some(Fallback::LackOfMemory));
        Ok(Outcome { fallback, ..systems::solve(problem, self.memory, None, progress)? })
    }

    fn by_the_cheaper(
        &mut self,
        mut problem: Problem<'_>,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let Problem { system, schur, shift, options, .. } = problem;
        let doublet = DoubletSolve::new(system, schur, &[shift.into()], &options);
        if doublet.as_ref().is_some_and(|it| self.history.paying_doublets.low_shifts(it).is_some())
        {
            return self.by_multigrid(problem, progress);
        }
        let obstacle = self.obstacle(schur, &options)?;
        let sources = problem.sources();
        let (mut price, mut decade) = (self.set_up_price(), cost::MULTIGRID_DECADE);
        if doublet.is_some() {
            let costs = DoubletCosts::new(self.terms.lattice());
            let doublets = sources.len() + self.waiting;
            price += costs.inversion;
            decade = costs.decade(doublets) / doublets as f64;
        }
        let mut changeover = Changeover::new(system.factors() * decade, sources.len(), &options);
        let mut pays = false;
        let mut outcome = systems::solve(problem.reborrow(), self.memory, None, &mut |now| {
            changeover.record(now);
            pays |= changeover.saving(self.waiting) > price;
            progress(now)?;
            if pays && obstacle.is_none() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        self.history.excess += changeover.excess() * self.terms.flavours() as f64;
        self.history.tried_twist = Some(twist(schur));
        if !pays || obstacle.is_some() {
            return Ok(Outcome { fallback: obstacle.filter(|_| pays), ..outcome });
        }

        match doublet {
            Some(doublet) => self.history.paying_doublets.note(doublet, vec![0]),
            None => self.history.paying_twist = self.history.tried_twist,
        }
        if outcome.cause().is_some() {
            problem.options = outcome.remaining(sources.clone(), options);
            problem.options.use_initial_guess = true;
            outcome
                .run_stage(sources, progress, |progress| self.by_multigrid(problem, progress))?;
        }
        Ok(outcome)
    }
}
