//! One run of multi-shift CG on `S† S`, for one source.

use crate::{
    base::{
        error::Result,
        report::{InnerPrecision, Solver},
    },
    krylov::{
        cg::{
            driver::Cg,
            shifts::{LargerShift, LargerShifts, ShiftMemory, ShiftProgress, first_precision},
        },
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
        multigrid_state::MultigridState,
        outcome::Outcome,
        request::{Problem, Shift},
        sloppy::CgOperators,
    },
};

/// The shift that CG iterates on, and those that follow it.
struct Run<'a> {
    source: usize,
    smallest: Shift,
    /// The place of the smallest shift's solution.
    solution: usize,
    larger: &'a [LargerShift],
}

impl Context<'_> {
    /// Solves one source for the first of `members`, which ascend, and leaves a guess for the others.
    pub(super) fn multi_shift_cg(
        &mut self,
        mut problem: Problem<'_>,
        source: usize,
        shifts: &[Shift],
        members: &[usize],
        progress: ShiftProgress<'_>,
    ) -> Result<Outcome> {
        let options = problem.options;
        let place = |shift: usize| shift * problem.sources().len() + source;
        let smallest = shifts[members[0]];
        let tolerance = smallest.options(&options).tolerance;
        let larger = |&k: &usize| LargerShift {
            shift: k,
            excess: (shifts[k].value - smallest.value) / self.terms.clover.factor.powi(2),
            relative_tolerance: shifts[k].options(&options).tolerance / tolerance,
            solution: place(k),
        };
        let larger: Vec<_> = members[1..].iter().map(larger).collect();
        let run = Run { source, smallest, solution: place(members[0]), larger: &larger };

        let b = problem.b.source(source)?;
        let norm = if options.is_absolute { b.norms_squared(1.0)?[0].sqrt() } else { 1.0 };
        let least = options.inner_precision.widest(InnerPrecision::F32);
        let first = first_precision(&larger, tolerance / norm).widest(least);
        if first == InnerPrecision::F64 {
            // The two methods take turns with the memory, of which each needs much.
            self.multigrid_and_memory().0.iter_mut().for_each(MultigridState::free_doublet_vectors);
        }
        match self.run_from(first, problem.reborrow(), &run, progress) {
            Err(error) if error.may_be_lack_of_memory() && first != least => {
                self.memory.shifts = ShiftMemory::default();
                self.memory.methods = MethodMemory::default();
                self.run_from(least, problem, &run, progress)
            }
            outcome => outcome,
        }
    }

    fn run_from(
        &mut self,
        precision: InnerPrecision,
        Problem { schur, b, mut x, options, .. }: Problem<'_>,
        run: &Run<'_>,
        progress: ShiftProgress<'_>,
    ) -> Result<Outcome> {
        let (b, shift) = (b.source(run.source)?, run.smallest.value);
        let MethodMemory { outer, sloppy, normal, cg } = &mut self.memory.methods;
        let EquationMemory { prepared: [own, _], scratch } = &mut self.memory.equation;
        let exact = NormalMatrix { schur, form: SchurForm::Asymmetric, shift };
        let mut operators = CgOperators { exact, space: b.space(), sloppy, memory: normal };
        let cg = Cg::new(&mut operators, cg, precision)?;
        let mut own = own.reserve(b.space())?;
        let mut equation = ParityEquation::new(schur, Form::Normal { shift }, b, scratch)?;
        let mut outer = Outer::new(&mut equation, own.reborrow(), outer)?;

        let (first, narrowest) = (cg.precision().storage(), options.inner_precision.storage());
        let mut larger =
            LargerShifts::new(run.larger, x.reborrow(), first, narrowest, &mut self.memory.shifts)?;
        let options = run.smallest.options(&options);
        let endings = cg.solve_with_shifts(&mut outer, &mut larger, &options, progress)?;
        x.source(run.solution)?.set(own.view())?;
        Ok(Outcome::new(Solver::Cg, endings))
    }
}
