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
        multigrid_state::{FineSystem, MultigridState},
        outcome::Outcome,
        sloppy::{CgOperators, with_terms},
    },
};

pub(super) struct Methods<'a> {
    pub(super) memory: &'a mut MethodMemory,
    pub(super) multigrid: Option<&'a mut MultigridState>,
}

/// What differs between the sources of one equation.
#[derive(Clone, Copy)]
pub(super) struct SourceSettings {
    pub(super) tolerance: f64,
    /// The [flavour twist](crate::operator::mixing) of a doublet's S, in kappa normalisation.
    pub(super) twist: f64,
}

impl Methods<'_> {
    /// `matrix` is the one that CG would iterate for the equation. A multigrid solves with its Ŝ, and
    /// so cannot take the asymmetric form. CG cannot take a flavour twist: with one, the outcome has a
    /// fallback that is still to be made. Whatever can be refused is refused before x changes.
    pub(super) fn solve(
        &mut self,
        equation: &mut dyn Equation,
        matrix: NormalMatrix<'_>,
        x: ViewMut<'_>,
        options: &SolveOptions,
        sources: &[SourceSettings],
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let MethodMemory { outer, sloppy, normal, cg } = self.memory;
        let exact = matrix.schur.stencil.terms;
        let space = x.space();
        with_terms(matrix.schur, exact, space.shape.sites)?;
        let mut outer = Outer::new(equation, x, outer)?;
        let tolerances = sources.iter().map(|source| source.tolerance);
        let twists = &Vec::from_iter(sources.iter().map(|source| source.twist));

        let mut outcome = Outcome::unsolved(sources.len());
        let mut stalled = None;
        if let Some(multigrid) = &mut self.multigrid {
            let operator = match matrix.form {
                SchurForm::Symmetric => {
                    multigrid.operator_for(sloppy, matrix.schur, space.shape.sites)?
                }
                SchurForm::Asymmetric => Err(Fallback::UnsupportedSystem),
            };
            outcome.fallback = operator.err();
            if let Ok(operator) = operator {
                let system = FineSystem { exact, operator, space, twists };
                let mut rebuilds = multigrid.follow(system, progress)?;
                let mut gcr = RestartedGcr::new(outer.start(options, tolerances.clone())?);
                rebuilds += multigrid.iterate(system, &mut gcr, &mut outer, progress)?;
                outcome = Outcome { rebuilds, ..Outcome::new(Solver::Multigrid, gcr.endings()) };
                if !gcr.has_stalled() {
                    return Ok(outcome);
                }
                outcome.fallback = Some(Fallback::Stagnation);
                stalled = Some(gcr.into_solutions(options.for_fallback().max_iterations));
            }
        }
        if twists.iter().any(|&twist| twist != 0.0) {
            return Ok(outcome);
        }

        let Outcome { fallback, rebuilds, .. } = outcome;
        let options = &if fallback.is_some() { options.for_fallback() } else { *options };
        let mut operators = CgOperators { exact: matrix, space, sloppy, memory: normal };
        let cg = Cg::new(&mut operators, cg, options.inner_precision)?;
        let solutions = stalled.map_or_else(|| outer.start(options, tolerances), Ok)?;
        let endings = cg.solve(&mut outer, solutions, options, progress)?;
        Ok(Outcome { fallback, rebuilds, ..Outcome::new(Solver::Cg, endings) })
    }
}
