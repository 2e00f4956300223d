//! `solve`: M x = b for the sources of a file.

use anyhow::Result;
use clap::ValueEnum;
use twisted_clover::dynamic::PrecisionTag;

use crate::origin::name_of;
use crate::problem::{Job, Problem, SpinorFiles};
use crate::solver::{Slices, Solver};
use crate::{console, fields::SpinorOutput};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    files: SpinorFiles,
    #[command(flatten)]
    pub(crate) problem: Problem,
    #[command(flatten)]
    solver: Solver,
    /// The operator whose inverse is written.
    #[arg(long, alias = "normalization", default_value = "kappa")]
    normalisation: Normalisation,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Normalisation {
    /// M^-1 b
    Kappa,
    /// 2 kappa M^-1 b, as tmLQCD's invert writes it
    #[value(alias = "tmlqcd")]
    Mass,
}

pub(crate) fn run(
    Arguments { files, problem, solver, normalisation, json }: &Arguments,
) -> Result<()> {
    let Job { lattice, gauge, input, mut output } = files.open(problem)?;
    let origin = problem.origin(&gauge).with("normalisation", name_of(normalisation));
    let mut dirac = problem.dirac(gauge, &lattice, PrecisionTag::F64)?;
    // The headers are written with the first batch, so the verdict is amended, in as many letters.
    let with_verdict =
        |verdict: bool| origin.provenance().with("converged", format!("{verdict:5}"));
    output.provenance = with_verdict(false);

    let count = input.file().count();
    let mut run = solver.start(dirac.typed_mut()?, count, Slices::Unbounded);
    let mut file = SpinorOutput::new(&output, count);
    let mut written = Ok(());
    while written.is_ok()
        && let Some(mut solution) =
            run.next_batch(|sources| input.load_some(sources, &lattice, PrecisionTag::F64))?
    {
        if *normalisation == Normalisation::Mass {
            solution.scale((2.0 * problem.parameters().kappa).into())?;
        }
        written = file.append(&solution);
    }
    let solved = run.finish()?;

    // Neither the file nor the report is lost to a failure of the other.
    let written = written.and_then(|()| file.finish(Some(with_verdict(solved.converged()))));
    let printed = if *json {
        console::json(&origin.added_to(solved.json()))
    } else {
        console::result(solved.summary())
    };
    written.and(printed)?;
    solved.into_status()
}
