//! `chart`: the README's picture of a benchmark run against QUDA's times.

mod comparison;
mod picture;
mod quda;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::workspace::Workspace;
use comparison::Comparison;

const PICTURE: &str = "docs/speed.svg";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// What `twisted-clover bench --json` printed on a GPU.
    #[arg(value_name = "BENCH.json")]
    run: PathBuf,
    /// The times on the dynamical field, such as {"solve-light": {"seconds": 0.1}}.
    #[arg(value_name = "SOLVES.json")]
    solves: PathBuf,
}

pub(crate) fn draw(workspace: &Workspace, Options { run, solves }: &Options) -> Result<()> {
    let json = |path| -> Result<Value> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
    let comparison = json(run).and_then(|it| Comparison::new(&it, &quda::CASES));
    let comparison = comparison.with_context(|| run.display().to_string())?;
    let comparison = json(solves).and_then(|it| comparison.after_solves(&it, &quda::SOLVES));
    let comparison = comparison.with_context(|| solves.display().to_string())?;
    fs::write(workspace.root.join(PICTURE), format!("{}\n", picture::of(&comparison)))
        .with_context(|| format!("cannot write {PICTURE}"))?;
    println!("Drew {PICTURE}");
    Ok(())
}
