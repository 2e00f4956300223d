//! From each of a caller's systems to the equations on one parity that the methods take.

use crate::{
    base::{error::Result, sites::Parity},
    field::view::ViewMut,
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
        methods::{Methods, SourceSettings},
        multigrid_state::MultigridState,
        outcome::Outcome,
        request::{Problem, Shift, System},
    },
};

/// The part of the tolerance of `S† S x = b` that `S† y = b` may use up.
const FIRST_FACTOR: f64 = 0.4;

/// Solves to the tolerance on the whole residual: by `multigrid` if it is given, and otherwise by CG.
pub(super) fn solve(
    mut problem: Problem<'_>,
    memory: &mut SolverMemory,
    mut multigrid: Option<&mut MultigridState>,
    progress: Progress<'_>,
) -> Result<Outcome> {
    let Problem { system, schur, shift, b, options, .. } = problem;
    if let (System::Normal { .. }, Some(state)) = (system, &mut multigrid)
        && state.operator_for(&mut memory.methods.sloppy, schur, b.space().shape.sites)?.is_ok()
    {
        let shifts = vec![shift.into(); problem.sources().len()];
        let mut outcome =
            solve_by_factors(problem.reborrow(), &shifts, memory, multigrid, progress)?;
        if shift != 0.0 && outcome.fallback.is_some() {
            problem.options = options.for_fallback().with_initial_guess(true);
            outcome
                .run_stage(problem.sources(), progress, |it| solve(problem, memory, None, it))?;
        }
        return Ok(outcome);
    }

    let settings = SourceSettings { tolerance: options.tolerance, twist: 0.0 };
    let sources = &vec![settings; problem.sources().len()];
    let mut methods = Methods { memory: &mut memory.methods, multigrid };
    let EquationMemory { prepared, scratch } = &mut memory.equation;
    let symmetric = NormalMatrix::symmetric(schur);
    match system {
        System::Dirac => {
            let [x_even, x_odd] = problem.x.into_parities(Parity::Even)?;
            let equation = &mut DiracEquation::new(schur, b, x_odd, &mut prepared[0], scratch)?;
            methods.solve(equation, symmetric, x_even, &options, sources, progress)
        }
        System::Schur { .. } => {
            let equation = &mut ParityEquation::new(schur, Form::Schur, b, scratch)?;
            methods.solve(equation, symmetric, problem.x, &options, sources, progress)
        }
        System::SchurAdjoint { .. } => {
            let copy = prepared[0].reserve(b.space())?;
            solve_adjoint(problem, sources, copy, &mut methods, scratch, progress)
        }
        System::Normal { .. } => {
            let equation = &mut ParityEquation::new(schur, Form::Normal { shift }, b, scratch)?;
            let matrix = NormalMatrix { schur, form: SchurForm::Asymmetric, shift };
            methods.solve(equation, matrix, problem.x, &options, sources, progress)
        }
    }
}

/// `S† x = b`, by `S† = γ5 S(-mu, -rho) γ5`. A doublet has `S_m† = γ5 τ1 S_-m γ5 τ1`, and so keeps its
/// couplings. `copy` is memory for the reflected b.
fn solve_adjoint(
    Problem { schur, b, mut x, options, .. }: Problem<'_>,
    sources: &[SourceSettings],
    mut copy: ViewMut<'_>,
    methods: &mut Methods<'_>,
    scratch: &mut Scratch,
    progress: Progress<'_>,
) -> Result<Outcome> {
    let terms = schur.stencil.terms;
    let is_doublet = terms.flavours() > 1;
    let mirrored = DiracTerms { a: if is_doublet { terms.a } else { -terms.a }, ..terms.clone() };
    let schur = Schur { extra_twist: -schur.extra_twist, ..Schur::new(&mirrored) };
    let sources =
        &Vec::from_iter(sources.iter().map(|&it| SourceSettings { twist: -it.twist, ..it }));
    let reflect = |x: &mut ViewMut<'_>, copy: &mut ViewMut<'_>| {
        if !is_doublet {
            return x.set_gamma5(1.0, None);
        }
        copy.set(x.view())?;
        x.set_gamma5_tau1(copy.view())
    };
    reflect(&mut x, &mut copy)?;
    let mut solve_reflected = || {
        if is_doublet { copy.set_gamma5_tau1(b) } else { copy.set_gamma5(1.0, Some(b)) }?;
        let equation = ParityEquation::new(schur, Form::Schur, copy.view(), scratch)?;
        let (equation, matrix) = (&mut equation.twisted(sources), NormalMatrix::symmetric(schur));
        methods.solve(equation, matrix, x.reborrow(), &options, sources, progress)
    };
    let outcome = solve_reflected();
    // This also restores an x that was refused.
    reflect(&mut x, &mut copy)?;
    outcome
}

/// `(S† S + shift) x = b` as `S_m† y = b` and `S_m x = y`, which a multigrid can precondition. Each source
/// has its own shift, which is m², and must be zero but for a doublet. Where one is not zero, a fallback
/// is left to the caller.
pub(super) fn solve_by_factors(
    problem: Problem<'_>,
    shifts: &[Shift],
    memory: &mut SolverMemory,
    multigrid: Option<&mut MultigridState>,
    progress: Progress<'_>,
) -> Result<Outcome> {
    let Problem { schur, b, options, .. } = problem;
    let factor = schur.stencil.terms.clover.factor;
    let with_share = |share: f64| {
        Vec::from_iter(shifts.iter().map(|shift| SourceSettings {
            tolerance: share * shift.options(&options).tolerance,
            twist: shift.value.sqrt() / factor,
        }))
    };
    let (tighter, sources) = (&with_share(FIRST_FACTOR), &with_share(1.0));
    let mut methods = Methods { memory: &mut memory.methods, multigrid };
    let EquationMemory { prepared: [copy, y], scratch } = &mut memory.equation;
    let (mut copy, mut y) = (copy.reserve(b.space())?, y.reserve(b.space())?);
    if options.use_initial_guess {
        let x = problem.x.view();
        schur.asymmetric(factor, x, &mut copy.reborrow().into_opposite()?, &mut y)?;
        for (k, source) in sources.iter().enumerate() {
            y.source(k)?.add_flavour_twist(factor * source.twist, x.source(k)?)?;
        }
    }
    let first = Problem { x: y.reborrow(), ..problem };
    let mut outcome = solve_adjoint(first, tighter, copy, &mut methods, scratch, progress)?;

    // If the first fell short, the second does what it can with the iterations that are left.
    let options = outcome.remaining(problem.sources(), options);
    let equation = ParityEquation::new(schur, Form::SecondFactor { c: y.view() }, b, scratch)?;
    let (equation, matrix) = (&mut equation.twisted(sources), NormalMatrix::symmetric(schur));
    outcome.run_stage(problem.sources(), progress, |progress| {
        methods.solve(equation, matrix, problem.x, &options, sources, progress)
    })?;
    Ok(outcome)
}
