//! The program `twisted-clover`. Its manual is `docs/program.md`.

mod commands;
mod console;
mod device;

use std::process::ExitCode;

use clap::Parser;

use commands::bench;

/// The twisted-mass clover operator of lattice QCD and its solver, on NVIDIA GPUs or the CPU.
#[derive(Parser)]
#[command(name = "twisted-clover", version)]
enum Command {
    /// Time the operators and the solver, and check their results.
    Bench(bench::Arguments),
}

/// Wrong usage that clap cannot see. Like the rest, it gives the exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Bench(arguments) => bench::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::error(format_args!("{error:#}"));
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}
