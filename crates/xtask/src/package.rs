//! `package`: the `.crate` files, and the proof that they work.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::consumer::{Consumer, PROGRAM};
use crate::ptx::compile::run;
use crate::workspace::{self, Workspace, empty_folder};
use crate::{check_ptx, tools};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The limit of crates.io.
const MAX_BYTES: u64 = 10_000_000;

pub(crate) fn make(workspace: &Workspace, checks: &check_ptx::Options) -> Result<()> {
    check_ptx::check(workspace, checks)?;
    let (checked, packaged) =
        (tools::device_build(workspace)?.build_dir, workspace.root.join("ptx"));
    empty_folder(&packaged)?;
    fs::copy(checked.join("kernels.ptx"), packaged.join("kernels.ptx"))?;

    // Git ignores the PTX, so cargo finds the checkout dirty. `prove` does more than its own check.
    run(workspace::cargo()
        .args(["package", "--allow-dirty", "--no-verify"])
        .args(workspace.published().flat_map(|name| ["--package", name])))?;
    prove(workspace)
}

/// Builds a project for which the unpacked `.crate` files stand in for the registry's.
fn prove(workspace: &Workspace) -> Result<()> {
    let consumer = Consumer::new(workspace, &format!("version = '={VERSION}'"))?;
    let (folder, packages) = (consumer.folder.path(), workspace.target_dir.join("package"));
    let mut patches = String::from("[patch.crates-io]\n");
    for name in workspace.published() {
        let archive = packages.join(format!("{name}-{VERSION}.crate"));
        let bytes = fs::metadata(&archive)?.len();
        println!("{:5.2} MB  {}", bytes as f64 / 1e6, archive.display());
        ensure!(bytes < MAX_BYTES, "{name} must pack into less than {MAX_BYTES} bytes");
        run(Command::new("tar").arg("-xzf").arg(archive).current_dir(folder))?;
        patches += &format!("{name} = {{ path = '{name}-{VERSION}' }}\n");
    }
    fs::create_dir(folder.join(".cargo"))?;
    fs::write(folder.join(".cargo/config.toml"), patches)?;

    run(&mut consumer.cargo("run"))?;
    run(&mut consumer.without_rust_source("build")?)?;
    let program = format!("--manifest-path={PROGRAM}-{VERSION}/Cargo.toml");
    Ok(run(consumer.cargo("check").arg(program))?)
}
