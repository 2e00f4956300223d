//! `chart`: the README's picture of a benchmark run against QUDA's times.

mod comparison;
mod picture;
mod quda;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::workspace::Workspace;
use comparison::Comparison;

const PICTURE: &str = "docs/speed.svg";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// What `twisted-clover bench --json` printed on a GPU.
    #[arg(value_name = "BENCH.json")]
    run: PathBuf,
}

pub(crate) fn draw(workspace: &Workspace, Options { run }: &Options) -> Result<()> {
    let read = || Comparison::new(&serde_json::from_slice(&fs::read(run)?)?, &quda::CASES);
    let comparison = read().with_context(|| run.display().to_string())?;
    fs::write(workspace.root.join(PICTURE), format!("{}\n", picture::of(&comparison)))
        .with_context(|| format!("cannot write {PICTURE}"))?;
    println!("Drew {PICTURE}");
    Ok(())
}
