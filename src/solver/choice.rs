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
        cost,
        memory::SolverMemory,
        multigrid_state::MultigridState,
        outcome::Outcome,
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
    fn asked(&self, system: System, options: &SolveOptions) -> Solver {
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
        match self.asked(system, options) {
            Solver::Auto if self.given.is_some() => Solver::Multigrid,
            Solver::Auto if self.terms.flavours() > 1 => Solver::Cg,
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
            && self.obstacle().or(self.history.obstacle).is_none()
    }

    /// Why there can be no multigrid for this operator.
    fn obstacle(&self) -> Option<Fallback> {
        if self.terms.flavours() > 1 {
            return Some(Fallback::UnsupportedSystem);
        }
        Hierarchy::extents(self.terms.lattice()).is_empty().then_some(Fallback::SmallLattice)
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

    fn by_multigrid(&mut self, problem: Problem<'_>, progress: Progress<'_>) -> Result<Outcome> {
        if let fallback @ Some(_) = self.obstacle() {
            let problem = Problem { options: problem.options.for_fallback(), ..problem };
            return Ok(Outcome {
                fallback,
                ..systems::solve(problem, self.memory, None, progress)?
            });
        }
        let multigrid = self.given.as_deref_mut().unwrap_or(&mut self.history.multigrid);
        let mut allocation_time = Duration::ZERO;
        if multigrid.is_none() {
            let stopwatch = Stopwatch::start(self.terms.lattice().device());
            // A set-up needs more memory than a solve, and none of CG's.
            *self.memory = SolverMemory::default();
            *multigrid = MultigridState::new(self.terms, &mut self.memory.methods.sloppy)?;
            allocation_time = stopwatch.elapsed();
        }
        let options = problem.options;
        if let Some(multigrid) = multigrid {
            multigrid.set_in_batch(self.all_sources > 1 && options.batch != Some(1));
        }
        let mut outcome = systems::solve(problem, self.memory, multigrid.as_mut(), progress)?;
        outcome.rebuilds.setup_time += allocation_time;
        // Otherwise each later solve would pay for the same remedies.
        if outcome.fallback == Some(Fallback::Stagnation) && outcome.rebuilds.refreshes > 0 {
            self.give_up_multigrid(&options, Fallback::Stagnation);
        }
        Ok(outcome)
    }

    fn by_the_cheaper(
        &mut self,
        mut problem: Problem<'_>,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let obstacle = self.obstacle().or(self.history.obstacle);
        let price = match self.history.multigrid {
            Some(_) => 0.0,
            None => (cost::SET_UP - self.history.excess).max(0.0),
        };
        let sources = problem.sources();
        let mut changeover = Changeover::new(problem.system, sources.len(), &problem.options);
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
        self.history.excess += changeover.excess();
        self.history.tried_twist = Some(twist(problem.schur));
        if !pays || obstacle.is_some() {
            return Ok(Outcome { fallback: obstacle.filter(|_| pays), ..outcome });
        }

        self.history.paying_twist = self.history.tried_twist;
        if outcome.cause().is_some() {
            problem.options = outcome.remaining(sources.clone(), problem.options);
            problem.options.use_initial_guess = true;
            outcome
                .run_stage(sources, progress, |progress| self.by_multigrid(problem, progress))?;
        }
        Ok(outcome)
    }
}
