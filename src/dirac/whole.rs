//! `M x = b` to the tolerance on the whole residual.

use crate::{
    base::{
        error::Result,
        report::SolveReport,
        sites::{Parity, Sites},
    },
    dirac::{
        equations::dirac::DiracEquation,
        handle::Dirac,
        methods::{Methods, Task},
        request::check_request,
        upkeep::Upkeep,
    },
    field::spinor::SpinorField,
    krylov::{equation::Progress, options::SolveOptions},
    operator::schur::Schur,
};

/// The source must be confined if time is open.
pub(super) fn solve(
    dirac: &mut Dirac<f64>,
    multigrid: Option<&mut Upkeep>,
    b: &SpinorField<f64>,
    x: &mut SpinorField<f64>,
    options: &SolveOptions,
    progress: Progress<'_>,
) -> Result<SolveReport> {
    let terms = &dirac.terms;
    check_request(terms, multigrid.is_some(), options)?;
    let whole = terms.space(Sites::All.batch(b.shape().sources));
    b.view().space().check_is("b", whole)?;
    x.view().space().check_is("x", whole)?;
    terms.check_batch(whole.shape.sources)?;
    terms.check_regular(Sites::All)?;

    let (mut methods, memory) = Methods::new(&mut dirac.solver, multigrid);
    let [x_even, x_odd] = x.view_mut().into_parities(Parity::Even)?;
    let equation = &mut DiracEquation::new(terms, b.view(), x_odd, memory)?;
    let task = Task { equation, schur: Schur::new(terms), shift: None, x: x_even, spent: &[] };
    let outcome = methods.solve(task, options, progress)?;
    methods.report(outcome)
}
