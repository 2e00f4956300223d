//! Taking an equation to its tolerance: by the multigrid, if there is one and as far as it gets, and
//! then by CG.

use crate::{
    base::{
        error::Result,
        report::{Fallback, Solver},
    },
    field::view::ViewMut,
    krylov::{
        cg::driver::Cg,
        equation::{Equation, Progress},
        options::SolveOptions,
        restarted::RestartedGcr,
        solution::Outer,
    },
    operator::{normal::NormalMatrix, schur::SchurForm},
    solver::{
        memory::MethodMemory,
        multigrid_state::MultigridState,
        outcome::{Outcome, Rebuilds},
        sloppy::{CgOperators, with_terms},
    },
};

pub(super) struct Methods<'a> {
    pub(super) memory: &'a mut MethodMemory,
    pub(super) multigrid: Option<&'a mut MultigridState>,
}

impl Methods<'_> {
    /// `matrix` is the one that CG would iterate for the equation. A multigrid solves with its Ŝ, and
    /// so cannot take the asymmetric form. Whatever can be refused is refused before x changes.
    pub(super) fn solve(
        &mut self,
        equation: &mut dyn Equation,
        matrix: NormalMatrix<'_>,
        x: ViewMut<'_>,
        options: &SolveOptions,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let MethodMemory { outer, sloppy, normal, cg } = self.memory;
        let terms = matrix.schur.stencil.terms;
        let space = x.space();
        with_terms(matrix.schur, terms, space.shape.sites)?;
        let mut outer = Outer::new(equation, x, outer)?;

        let mut fallback = self.multigrid.is_some().then_some(Fallback::UnsupportedSystem);
        let mut rebuilds = Rebuilds::default();
        let mut stalled = None;
        if let Some(multigrid) = &mut self.multigrid
            && matrix.form == SchurForm::Symmetric
            && let Some(operator) = sloppy.fine_operator(matrix.schur, space.shape.sites)?
        {
            rebuilds = multigrid.follow(terms, operator, space, progress)?;
            let mut gcr = RestartedGcr::new(outer.start(options)?);
            rebuilds += multigrid.iterate(terms, operator, &mut gcr, &mut outer, progress)?;
            if !gcr.has_stalled() {
                return Ok(Outcome { rebuilds, ..Outcome::new(Solver::Multigrid, gcr.endings()) });
            }
            fallback = Some(Fallback::Stagnation);
            stalled = Some(gcr.into_solutions(options.for_fallback().max_iterations));
        }

        let options = &if fallback.is_some() { options.for_fallback() } else { *options };
        let mut operators = CgOperators { exact: matrix, space, sloppy, memory: normal };
        let cg = Cg::new(&mut operators, cg, options.inner_precision)?;
        let solutions = stalled.map_or_else(|| outer.start(options), Ok)?;
        let endings = cg.solve(&mut outer, solutions, options, progress)?;
        Ok(Outcome { fallback, rebuilds, ..Outcome::new(Solver::Cg, endings) })
    }
}
