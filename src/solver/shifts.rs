//! Solving `(S† S + shift) x = b` for many shifts at once.

use crate::{
    base::{
        error::Result,
        report::{Fallback, InnerPrecision, Solver},
    },
    krylov::{
        cg::{
            driver::Cg,
            shifts::{LargerShift, LargerShifts},
        },
        equation::Progress,
        solution::Outer,
    },
    operator::{normal::NormalMatrix, schur::SchurForm},
    solver::{
        context::Context,
        equations::{
            EquationMemory,
            parity::{Form, ParityEquation},
        },
        memory::MethodMemory,
        outcome::Outcome,
        request::{Problem, Shift},
        slice_bounds::has_empty_slice,
        sloppy::CgOperators,
    },
};

impl Context<'_> {
    /// The x of `problem` has all sources of the first shift, then of the next.
    pub(super) fn solve_shifts(
        &mut self,
        mut problem: Problem<'_>,
        shifts: &[Shift],
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let Problem { system, schur, options, .. } = problem;
        let sources = problem.sources().len();
        let mut outcome = Outcome::unsolved(sources * shifts.len());
        let smallest =
            (0..shifts.len()).min_by(|&i, &j| shifts[i].value.total_cmp(&shifts[j].value));
        let leader = smallest.filter(|_| shifts.len() > 1 && !options.use_initial_guess);
        let mut is_leader_done = true;
        if let Some(leader) = leader {
            for source in 0..sources {
                let place = leader * sources + source;
                outcome.run_stage([place], progress, |progress| {
                    self.lead(problem.reborrow(), source, shifts, leader, progress)
                })?;
                let has_slices_to_check = options.slice_tolerance.is_some()
                    || has_empty_slice(self.terms, problem.b.source(source)?)?;
                is_leader_done &= outcome.endings[place].cause.is_some() || !has_slices_to_check;
            }
        }

        let has_guess = options.use_initial_guess || leader.is_some();
        for (k, shift) in shifts.iter().enumerate() {
            if leader == Some(k) && is_leader_done {
                continue;
            }
            let places = k * sources..(k + 1) * sources;
            let options = outcome.remaining(places.clone(), shift.options(&options));
            let own = Problem {
                shift: shift.value,
                x: problem.x.sources(places.clone())?,
                options: options.with_initial_guess(has_guess).with_solver(Solver::Cg),
                ..problem
            };
            outcome.run_stage(places, progress, |progress| self.solve_all(own, progress))?;
        }
        let wanted_multigrid = self.plan(system, schur, &options) == Solver::Multigrid;
        Ok(Outcome { fallback: wanted_multigrid.then_some(Fallback::UnsupportedSystem), ..outcome })
    }

    /// Solves one source for the shift at the place `leader`, and leaves a guess for the others.
    fn lead(
        &mut self,
        problem: Problem<'_>,
        source: usize,
        shifts: &[Shift],
        leader: usize,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let sources = problem.sources().len();
        let Problem { schur, b, mut x, options, .. } = problem;
        let b = b.source(source)?;
        let smallest = shifts[leader];
        let own_options = smallest.options(&options);
        // In 16 bits the first steps would leave the larger shifts little to keep.
        let precision = options.inner_precision.widest(InnerPrecision::F32);

        let MethodMemory { outer, sloppy, normal, cg } = &mut self.memory.methods;
        let EquationMemory { prepared: [own, _], scratch } = &mut self.memory.equation;
        let exact = NormalMatrix { schur, form: SchurForm::Asymmetric, shift: smallest.value };
        let mut operators = CgOperators { exact, space: b.space(), sloppy, memory: normal };
        let cg = Cg::new(&mut operators, cg, precision)?;
        let mut own = own.reserve(b.space())?;
        let mut equation =
            ParityEquation::new(schur, Form::Normal { shift: smallest.value }, b, scratch)?;
        let mut outer = Outer::new(&mut equation, own.reborrow(), outer)?;

        let larger = |k: usize| LargerShift {
            excess: (shifts[k].value - smallest.value) / self.terms.clover.factor.powi(2),
            relative_tolerance: shifts[k].options(&options).tolerance / own_options.tolerance,
            solution: k * sources + source,
        };
        let larger: Vec<_> = (0..shifts.len()).filter(|&k| k != leader).map(larger).collect();
        let storage = cg.precision().storage();
        let mut larger =
            LargerShifts::new(&larger, x.reborrow(), storage, &mut self.memory.shifts)?;
        let endings = cg.solve_with_shifts(&mut outer, &mut larger, &own_options, progress)?;
        x.source(leader * sources + source)?.set(own.view())?;
        Ok(Outcome::new(Solver::Cg, endings))
    }
}
