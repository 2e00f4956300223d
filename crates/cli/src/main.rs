//! The program `twisted-clover`. Its manual is `docs/program.md`.

mod action;
mod boundary;
mod commands;
mod console;
mod destination;
mod device;
mod ensemble;
mod failure;
mod fields;
mod hmc;
mod launcher;
mod memory;
mod numbers;
mod operator_choice;
mod origin;
mod pion_results;
mod plot;
mod precision;
mod problem;
mod ranks;
#[cfg(unix)]
mod signals;
mod smearing;
mod solver;
#[cfg(feature = "mpi")]
mod splitting;
mod stop_request;
mod usage;

use std::process::ExitCode;

use clap::{Arg, CommandFactory, FromArgMatches, Parser};

use commands::{apply, bench, convert, flow, heatbath, info, pion, random, solve};
use ranks::RankChoice;
use usage::Usage;

/// The twisted-mass clover operator of lattice QCD and its solver, on NVIDIA GPUs or the CPU.
#[derive(Parser)]
#[command(name = "twisted-clover", version)]
enum Command {
    /// Apply an operator to the spinors of a file.
    Apply(apply::Arguments),
    /// Solve M x = b, or a Schur system, for the sources of a file.
    Solve(solve::Arguments),
    /// Compute the pion's correlators, its mass and decay constant, and the PCAC mass.
    Pion(pion::Arguments),
    /// Flow gauge fields, and compute their energy, topological charge, t0 and w0.
    Flow(flow::Arguments),
    /// Verify and describe a file of links or spinors.
    Info(info::Arguments),
    /// Write links or spinors in another format or precision.
    Convert(convert::Arguments),
    /// Write a seeded random gauge field, or spinors.
    Random(random::Arguments),
    /// Write a thermalised gauge field, without quarks.
    Heatbath(heatbath::Arguments),
    /// Generate an ensemble by hybrid Monte Carlo, from an input in tmLQCD's format.
    Hmc(commands::hmc::Arguments),
    /// Time the operators and the solver, and check their results.
    Bench(bench::Arguments),
    /// Under mpirun: check that all transports between the ranks give the same bits, and time them.
    #[cfg(feature = "mpi")]
    CheckRanks(commands::check_ranks::Arguments),
    /// Needs a build with MPI.
    #[cfg(not(feature = "mpi"))]
    CheckRanks {
        #[arg(hide = true, allow_hyphen_values = true)]
        flags: Vec<String>,
    },
}

/// Parses the command line, with the names of choices in any case, as in `--basis tmLQCD`.
fn parse() -> Command {
    let in_any_case = |argument: Arg| {
        let takes_values = argument.get_action().takes_values();
        argument.ignore_case(takes_values)
    };
    let grammar = Command::command().mut_subcommands(|command| command.mut_args(in_any_case));
    Command::from_arg_matches(&grammar.get_matches()).unwrap_or_else(|error| error.exit())
}

fn main() -> ExitCode {
    let command = parse();
    #[cfg(unix)]
    if let Err(error) = signals::clean_up_on_stop() {
        console::warning(format_args!("an interrupt may leave a partial file: {error}"));
    }
    match command {
        Command::Apply(it) => run_on_ranks(&it.problem.ranks, || apply::run(&it)),
        Command::Solve(it) => run_on_ranks(&it.problem.ranks, || solve::run(&it)),
        Command::Pion(it) => run_on_ranks(&it.problem.ranks, || pion::run(&it)),
        Command::Flow(it) => run_on_ranks(&it.ranks, || flow::run(&it)),
        Command::Info(it) => run_alone(|| info::run(&it)),
        Command::Convert(it) => run_alone(|| convert::run(&it)),
        Command::Random(it) => run_on_ranks(&it.ranks, || random::run(&it)),
        Command::Heatbath(it) => run_on_ranks(&it.ranks, || heatbath::run(&it)),
        Command::Hmc(mut it) => {
            it.ranks.share_if_one_of_several();
            run_on_ranks(&it.ranks, || commands::hmc::run(&it))
        }
        Command::Bench(it) => run_alone(|| bench::run(&it)),
        #[cfg(feature = "mpi")]
        Command::CheckRanks(it) => {
            ranks::run_with_mpi(|| commands::check_ranks::run(&it), conclude)
        }
        #[cfg(not(feature = "mpi"))]
        Command::CheckRanks { .. } => ranks::run_with_mpi(|| Ok(()), conclude),
    }
}

fn run_on_ranks(choice: &RankChoice, command: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    if choice.ranks.is_none() {
        launcher::note_if_one_of_several("give --ranks to share it");
    }
    choice.run(command, conclude)
}

fn run_alone(command: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    launcher::note_if_one_of_several("this command takes no --ranks");
    conclude(command())
}

fn conclude(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    console::error(format_args!("{error:#}{}", memory::shortage(&error).unwrap_or_default()));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
