//! From each of a caller's systems to the equations on one parity that the methods take.

use crate::{
    base::{error::Result, sites::Parity},
    field::{tiled::Workspace, view::ViewMut},
    krylov::equation::Progress,
    operator::{
        normal::NormalMatrix,
        schur::{Schur, SchurForm},
        terms::DiracTerms,
    },
    solver::{
        equations::{
            EquationMemory, Scratch,
            dirac::DiracEquation,
            parity::{Form, ParityEquation},
        },
        memory::SolverMemory,
        methods::Methods,
        multigrid_state::MultigridState,
        outcome::Outcome,
        request::{Problem, System},
    },
};

/// The part of the tolerance of `S† S x = b` that `S† y = b` may use up.
const FIRST_FACTOR: f64 = 0.4;

/// Solves to the tolerance on the whole residual: by `multigrid` if it is given, and otherwise by CG.
pub(super) fn solve(
    problem: Problem<'_>,
    memory: &mut SolverMemory,
    multigrid: Option<&mut MultigridState>,
    progress: Progress<'_>,
) -> Result<Outcome> {
    let Problem { system, schur, shift, b, options, .. } = problem;
    let sloppy = &mut memory.methods.sloppy;
    let has_multigrid =
        multigrid.is_some() && sloppy.fine_operator(schur, b.space().shape.sites)?.is_some();
    let mut methods = Methods { memory: &mut memory.methods, multigrid };
    let EquationMemory { prepared, scratch } = &mut memory.equation;
    match system {
        System::Dirac => {
            let [x_even, x_odd] = problem.x.into_parities(Parity::Even)?;
            let equation = &mut DiracEquation::new(schur, b, x_odd, &mut prepared[0], scratch)?;
            methods.solve(equation, NormalMatrix::symmetric(schur), x_even, &options, progress)
        }
        System::Schur { .. } => {
            let equation = &mut ParityEquation::new(schur, Form::Schur, b, scratch)?;
            methods.solve(equation, NormalMatrix::symmetric(schur), problem.x, &options, progress)
        }
        System::SchurAdjoint { .. } => {
            let copy = prepared[0].reserve(b.space())?;
            solve_adjoint(problem, copy, &mut methods, scratch, progress)
        }
        System::Normal { .. } if has_multigrid => {
            solve_in_factors(problem, prepared, &mut methods, scratch, progress)
        }
        System::Normal { .. } => {
            let equation = &mut ParityEquation::new(schur, Form::Normal { shift }, b, scratch)?;
            let matrix = NormalMatrix { schur, form: SchurForm::Asymmetric, shift };
            methods.solve(equation, matrix, problem.x, &options, progress)
        }
    }
}

/// `S† x = b`, by `S† = γ5 S(-mu, -rho) γ5`. `copy` is memory for `γ5 b`.
fn solve_adjoint(
    Problem { schur, b, mut x, options, .. }: Problem<'_>,
    mut copy: ViewMut<'_>,
    methods: &mut Methods<'_>,
    scratch: &mut Scratch,
    progress: Progress<'_>,
) -> Result<Outcome> {
    let terms = schur.stencil.terms;
    let mirrored = DiracTerms { a: -terms.a, ..terms.clone() };
    let schur = Schur { extra_twist: -schur.extra_twist, ..Schur::new(&mirrored) };
    copy.set_gamma5(1.0, Some(b))?;
    let equation = &mut ParityEquation::new(schur, Form::Schur, copy.view(), scratch)?;
    x.set_gamma5(1.0, None)?;
    let matrix = NormalMatrix::symmetric(schur);
    let outcome = methods.solve(equation, matrix, x.reborrow(), &options, progress);
    // This also restores an x that was refused.
    x.set_gamma5(1.0, None)?;
    outcome
}

/// `S† S x = b` as `S† y = b` and `S x = y`, which a multigrid can precondition.
fn solve_in_factors(
    problem: Problem<'_>,
    [copy, y]: &mut [Workspace; 2],
    methods: &mut Methods<'_>,
    scratch: &mut Scratch,
    progress: Progress<'_>,
) -> Result<Outcome> {
    let Problem { schur, b, options, .. } = problem;
    let (mut copy, mut y) = (copy.reserve(b.space())?, y.reserve(b.space())?);
    if options.use_initial_guess {
        let factor = schur.stencil.terms.clover.factor;
        schur.asymmetric(
            factor,
            problem.x.view(),
            &mut copy.reborrow().into_opposite()?,
            &mut y,
        )?;
    }
    let tighter = options.with_tolerance(FIRST_FACTOR * options.tolerance);
    let first = Problem { x: y.reborrow(), options: tighter, ..problem };
    let mut outcome = solve_adjoint(first, copy, methods, scratch, progress)?;

    // If the first fell short, the second does what it can with the iterations that are left.
    let options = outcome.remaining(problem.sources(), options);
    let equation = &mut ParityEquation::new(schur, Form::SecondFactor { c: y.view() }, b, scratch)?;
    outcome.run_stage(problem.sources(), progress, |progress| {
        methods.solve(equation, NormalMatrix::symmetric(schur), problem.x, &options, progress)
    })?;
    Ok(outcome)
}
