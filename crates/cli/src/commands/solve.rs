//! `solve`: M x = b for the sources of a file.

use anyhow::Result;
use twisted_clover::dynamic::{AnyDirac, PrecisionTag};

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
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(Arguments { files, problem, solver, json }: &Arguments) -> Result<()> {
    let Job { lattice, gauge, input, output } = files.open(problem)?;
    let dirac = AnyDirac::new(&gauge.load(&lattice, PrecisionTag::F64)?, problem.parameters())?;
    let solved = solver.solve(dirac, input.load(&lattice, PrecisionTag::F64)?)?;
    fields::write_spinors(&output, &solved.solution)?;
    if *json { console::json(&solved.json()) } else { console::result(solved.summary()) }?;
    solved.into_status()
}
