//! `solve`: M x = b for the sources of a file.

use anyhow::Result;
use clap::ValueEnum;
use twisted_clover::dynamic::{AnyDirac, PrecisionTag};

use crate::origin::name_of;
use crate::problem::{Job, Problem, SpinorFiles};
use crate::{console, fields, solver::Solver};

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
    let dirac = AnyDirac::new(&gauge.load(&lattice, PrecisionTag::F64)?, problem.parameters())?;
    let mut solved = solver.solve(dirac, input.load(&lattice, PrecisionTag::F64)?)?;
    if *normalisation == Normalisation::Mass {
        solved.solution.scale((2.0 * problem.parameters().kappa).into())?;
    }
    output.provenance = origin.provenance().with("converged", solved.converged());

    // Neither the file nor the report is lost to a failure of the other.
    let written = fields::write_spinors(&output, &solved.solution);
    let printed = if *json {
        console::json(&origin.added_to(solved.json()))
    } else {
        console::result(solved.summary())
    };
    written.and(printed)?;
    solved.into_status()
}
