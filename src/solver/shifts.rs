//! Solving `(S† S + shift) x = b` for many shifts at once: by multi-shift CG, but for a doublet's low
//! shifts, which go through the multigrid as one batch.

use std::ops::ControlFlow;

use crate::{
    base::{
        error::Result,
        report::{Fallback, Solver},
    },
    krylov::{cg::shifts::ShiftMemory, equation::Progress},
    operator::mixing::MAX_DOUBLETS,
    solver::{
        context::Context,
        cost::DoubletCosts,
        outcome::Outcome,
        paying_doublets::DoubletSolve,
        request::{Problem, Shift},
        shift_changeover::ShiftChangeover,
        slice_bounds::has_empty_slice,
        systems,
    },
};

/// A solve of many shifts. A shift is known by its place, and its sources lie together in x.
struct ShiftedSolve<'a> {
    problem: Problem<'a>,
    shifts: &'a [Shift],
    outcome: Outcome,
    /// The method that each shift must still go through by itself, if any.
    last_stages: Vec<Option<Solver>>,
    /// The method that the caller has asked for, unless that has turned out to be impossible.
    method: Solver,
    has_used_multigrid: bool,
}

impl Context<'_> {
    /// The x of `problem` has all sources of the first shift, then of the next.
    pub(super) fn solve_shifts(
        &mut self,
        problem: Problem<'_>,
        shifts: &[Shift],
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let Problem { system, schur, options, .. } = problem;
        let method = self.asked_for_doublet(system, &options);
        let share_iterations = shifts.len() > 1 && !options.use_initial_guess;
        let mut solve = ShiftedSolve {
            outcome: Outcome::unsolved(problem.sources().len() * shifts.len()),
            last_stages: vec![(!share_iterations).then_some(method); shifts.len()],
            has_used_multigrid: false,
            problem,
            shifts,
            method,
        };
        if share_iterations {
            for source in solve.problem.sources() {
                solve.solve_together(self, source, progress)?;
            }
        } else if shifts.len() > 1 {
            solve.improve_low_shifts(self, progress)?;
        }
        solve.solve_apart(self, share_iterations || options.use_initial_guess, progress)?;

        let mut outcome = solve.outcome;
        if solve.has_used_multigrid {
            outcome.solver = Solver::Multigrid;
        }
        if self.terms.flavours() == 1 && self.plan(system, schur, &options) == Solver::Multigrid {
            outcome.fallback = Some(Fallback::UnsupportedSystem);
        }
        Ok(outcome)
    }
}

impl ShiftedSolve<'_> {
    /// The place in x and in the outcome of one source of a shift.
    fn place(&self, shift: usize, source: usize) -> usize {
        shift * self.problem.sources().len() + source
    }

    /// Takes all shifts of one source as far as they get together.
    fn solve_together(
        &mut self,
        context: &mut Context<'_>,
        source: usize,
        progress: Progress<'_>,
    ) -> Result<()> {
        let all = Shift::ascending(self.shifts);
        let Some(doublet) = self.for_multigrid(context)? else {
            return self.by_cg(context, source, &all, None, progress).map(drop);
        };
        if let Some(low) = self.known_low_shifts(context, &doublet) {
            let high: Vec<_> = all.into_iter().filter(|k| !low.contains(k)).collect();
            self.by_cg(context, source, &high, None, progress)?;
            return self.by_multigrid(context, source, &low, false, progress);
        }
        let costs = DoubletCosts::new(context.terms.lattice());
        let sources_left = self.problem.sources().len() - source + context.waiting;
        let price = context.set_up_price() / sources_left as f64;
        let (largest, options) = (context.largest_shift(), self.problem.options);
        let changeover = ShiftChangeover::new(costs, price, self.shifts, largest, &options);
        let Some(low) = self.by_cg(context, source, &all, Some(changeover), progress)? else {
            return Ok(());
        };
        context.history.paying_doublets.note(doublet, low.clone());
        self.by_multigrid(context, source, &low, true, progress)
    }

    /// Guesses rule out multi-shift CG, but the shifts that the multigrid would take are still one batch.
    fn improve_low_shifts(
        &mut self,
        context: &mut Context<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let doublet = self.for_multigrid(context)?;
        let Some(low) = doublet.and_then(|it| self.known_low_shifts(context, &it)) else {
            return Ok(());
        };
        low.iter().for_each(|&shift| self.last_stages[shift] = None);
        let mut sources = self.problem.sources();
        sources.try_for_each(|source| self.by_multigrid(context, source, &low, true, progress))
    }

    /// This solve without any guesses, unless the multigrid can have no part in it.
    fn for_multigrid(&mut self, context: &mut Context<'_>) -> Result<Option<DoubletSolve>> {
        let Problem { system, schur, options, .. } = self.problem;
        if self.method != Solver::Cg
            && let obstacle @ Some(_) = context.obstacle(schur, &options)?
        {
            self.outcome.fallback = obstacle.filter(|_| self.method == Solver::Multigrid);
            self.method = Solver::Cg;
        }
        let options = options.with_initial_guess(false);
        Ok(DoubletSolve::new(system, schur, self.shifts, &options)
            .filter(|_| self.method != Solver::Cg))
    }

    /// The shifts that the multigrid takes, from the smallest up, unless CG is yet to show that.
    fn known_low_shifts(
        &self,
        context: &Context<'_>,
        doublet: &DoubletSolve,
    ) -> Option<Vec<usize>> {
        if self.method == Solver::Auto {
            return context.history.paying_doublets.low_shifts(doublet);
        }
        let is_low = |&k: &usize| self.shifts[k].value <= context.largest_shift();
        Some(Shift::ascending(self.shifts).into_iter().filter(is_low).collect())
    }

    /// Multi-shift CG on these shifts, which ascend. Gives those that it has left to the multigrid.
    fn by_cg(
        &mut self,
        context: &mut Context<'_>,
        source: usize,
        members: &[usize],
        mut changeover: Option<ShiftChangeover>,
        progress: Progress<'_>,
    ) -> Result<Option<Vec<usize>>> {
        let Some((&leader, followers)) = members.split_first() else { return Ok(None) };
        let place = self.place(leader, source);
        let Self { problem, shifts, outcome, .. } = self;
        let mut low = None;
        outcome.run_stage([place], progress, |progress| {
            context.multi_shift_cg(
                problem.reborrow(),
                source,
                shifts,
                members,
                &mut |now, larger| {
                    if let Some(changeover) = changeover.as_mut().filter(|_| low.is_none()) {
                        changeover.record(now, larger);
                        low = changeover.low_shifts();
                    }
                    progress(now)?;
                    if low.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                },
            )
        })?;
        let is_low = |shift: &usize| low.as_ref().is_some_and(|low| low.contains(shift));
        let check = if self.method == Solver::Cg { Solver::Cg } else { Solver::Auto };
        let unmeasured = if low.is_some() { members } else { followers };
        for &shift in unmeasured.iter().filter(|shift| !is_low(shift)) {
            self.last_stages[shift].get_or_insert(check);
        }
        if low.is_none() {
            self.note_ending(context, leader, source, check)?;
        }
        Ok(low)
    }

    /// The multigrid on these shifts, as many at a time as fit. CG gets those that it fails on.
    fn by_multigrid(
        &mut self,
        context: &mut Context<'_>,
        source: usize,
        low: &[usize],
        has_guess: bool,
        progress: Progress<'_>,
    ) -> Result<()> {
        let (mut left, mut limit) =
            (low, self.problem.options.batch.unwrap_or(usize::MAX).min(MAX_DOUBLETS));
        while !left.is_empty() {
            let batch = &left[..left.len().div_ceil(left.len().div_ceil(limit))];
            let fits = self.run_batch(context, source, batch, has_guess, progress)?;
            if !fits && batch.len() > 1 {
                limit = batch.len().div_ceil(2);
                continue;
            }
            if !fits {
                self.outcome.fallback = Some(Fallback::LackOfMemory);
            }
            if self.outcome.fallback.is_some() {
                self.method = Solver::Cg;
                self.problem.options = self.problem.options.for_fallback();
                if self.problem.options.use_initial_guess {
                    left.iter().for_each(|&shift| self.last_stages[shift] = Some(Solver::Cg));
                    return Ok(());
                }
                return self.by_cg(context, source, left, None, progress).map(drop);
            }
            self.has_used_multigrid = true;
            for &shift in batch {
                self.note_ending(context, shift, source, Solver::Multigrid)?;
            }
            left = &left[batch.len()..];
        }
        Ok(())
    }

    /// Says whether the batch has fitted into the memory.
    fn run_batch(
        &mut self,
        context: &mut Context<'_>,
        source: usize,
        batch: &[usize],
        has_guess: bool,
        progress: Progress<'_>,
    ) -> Result<bool> {
        let places: Vec<_> = batch.iter().map(|&shift| self.place(shift, source)).collect();
        let shifts: Vec<_> = batch.iter().map(|&shift| self.shifts[shift]).collect();
        let Self { problem, outcome, .. } = self;
        let options = outcome.remaining(places.iter().copied(), problem.options);
        let options = options.with_initial_guess(has_guess);
        let b = problem.b.source(source)?.repeated(batch.len());
        let mut fits = true;
        outcome.run_stage(places.iter().copied(), progress, |progress| {
            let solved = context.with_multigrid_if_it_fits(|memory, multigrid| {
                // The two methods take turns with the memory, of which each needs much.
                memory.shifts = ShiftMemory::default();
                let mut solutions = std::mem::take(&mut memory.low_shifts);
                let mut x = solutions.reserve(b.space())?;
                for (k, &place) in places.iter().enumerate().filter(|_| has_guess) {
                    x.source(k)?.set(problem.x.view().source(place)?)?;
                }
                let own = Problem { b, x: x.reborrow(), options, ..*problem };
                let outcome = systems::solve_by_factors(own, &shifts, memory, multigrid, progress)?;
                for (k, &place) in places.iter().enumerate() {
                    problem.x.source(place)?.set(x.view().source(k)?)?;
                }
                memory.low_shifts = solutions;
                Ok(outcome)
            })?;
            fits = solved.is_some();
            Ok(solved.unwrap_or_else(|| Outcome::unsolved(places.len())))
        })?;
        Ok(fits)
    }

    /// A shift whose true residual is known needs another stage only for its time slices.
    fn note_ending(
        &mut self,
        context: &Context<'_>,
        shift: usize,
        source: usize,
        method: Solver,
    ) -> Result<()> {
        let has_slices_to_check = self.problem.options.slice_tolerance.is_some()
            || has_empty_slice(context.terms, self.problem.b.source(source)?)?;
        if has_slices_to_check && self.outcome.endings[self.place(shift, source)].cause.is_none() {
            self.last_stages[shift] = Some(method);
        }
        Ok(())
    }

    /// Takes each shift that needs it to its tolerance, by itself.
    fn solve_apart(
        &mut self,
        context: &mut Context<'_>,
        has_guess: bool,
        progress: Progress<'_>,
    ) -> Result<()> {
        for (k, shift) in self.shifts.iter().enumerate() {
            let Some(method) = self.last_stages[k] else { continue };
            let places = self.place(k, 0)..self.place(k + 1, 0);
            let Self { problem, outcome, .. } = self;
            let options = outcome.remaining(places.clone(), shift.options(&problem.options));
            let is_for_cg = self.method == Solver::Cg || shift.value > context.largest_shift();
            let method = if is_for_cg { Solver::Cg } else { method };
            let own = Problem {
                shift: shift.value,
                x: problem.x.sources(places.clone())?,
                options: options.with_initial_guess(has_guess).with_solver(method),
                ..*problem
            };
            outcome.run_stage(places, progress, |progress| context.solve_all(own, progress))?;
            self.has_used_multigrid |= outcome.solver == Solver::Multigrid;
        }
        Ok(())
    }
}
