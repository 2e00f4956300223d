//! `bundle`: a folder of programs to copy to a GPU node that has no Rust.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use cargo_metadata::{Artifact, Message, Package, TargetKind};
use clap::ValueEnum;

use crate::ptx::compile::run;
use crate::tools;
use crate::workspace::{Workspace, empty_folder, messages_of};

const MAX_MEGABYTES: f64 = 60.0;
/// Every program holds the same kernels, which a dictionary as long as two programs stores once.
const XZ_OPTIONS: &str = "--lzma2=preset=1,dict=64MiB";
const RUN_SCRIPT: &str = "crates/xtask/run-bundle.sh";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// What to put in the bundle.
    #[arg(value_enum, default_values_t = Part::value_variants().to_vec())]
    parts: Vec<Part>,
    /// Build with the feature `mpi` too. The node then needs the same MPI library.
    #[arg(long)]
    mpi: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Part {
    Tests,
    Benches,
    Examples,
    Program,
}

pub(crate) fn make(workspace: &Workspace, options: &Options) -> Result<()> {
    let executables = build(workspace, options)?;
    let bundle = workspace.root.join("bundle");
    empty_folder(&bundle)?;
    let staging = workspace.target_dir.join("bundle");
    empty_folder(&staging)?;
    for (path, executable) in executables {
        let stripped = staging.join(&path);
        fs::create_dir_all(stripped.parent().unwrap_or(&staging))?;
        run(Command::new("strip").arg("-o").args([&stripped, &executable]))?;
        println!("{:5.1} MB  {path}", megabytes(fs::metadata(stripped)?.len()));
    }
    let archive = bundle.join("programs.tar.xz");
    let mut tar = Command::new("tar");
    run(tar.env("XZ_OPT", XZ_OPTIONS).arg("-cJf").arg(&archive).arg("-C").arg(staging).arg("."))?;
    let script = fs::copy(workspace.root.join(RUN_SCRIPT), bundle.join("run"))?;
    let total = megabytes(script + fs::metadata(archive)?.len());
    println!("{total:5.1} MB  packed, in {}", bundle.display());
    ensure!(total < MAX_MEGABYTES, "the bundle must stay under {MAX_MEGABYTES} MB");
    Ok(())
}

/// Builds the executables of `parts`, and lists them by their path in the bundle.
fn build(
    workspace: &Workspace,
    Options { parts, mpi }: &Options,
) -> Result<BTreeMap<String, PathBuf>> {
    let packages =
        Vec::from_iter(workspace.members.iter().filter(|it| it.features.contains_key("cuda")));
    let messages = messages_of(
        tools::cuda_cargo(workspace, "build".as_ref())?
            .arg("--release")
            .args(mpi.then_some("--features=mpi"))
            .args(packages.iter().flat_map(|package| ["--package", &package.name]))
            .args(parts.iter().map(|part| match part {
                Part::Program => "--bins".to_owned(),
                _ => format!("--{part}"),
            })),
    )?;
    let mut executables = BTreeMap::new();
    for message in messages {
        if let Message::CompilerArtifact(artifact) = message
            && let Some(executable) = &artifact.executable
            && let Some(package) = packages.iter().find(|found| found.id == artifact.package_id)
        {
            let (part, name) = classify(package, &artifact);
            // Cargo builds the program for the tests that start it, so it goes along with them.
            if parts.contains(&part) || part == Part::Program {
                executables.insert(format!("{part}/{name}"), executable.into());
            }
        }
    }
    Ok(executables)
}

/// The part that an artifact belongs to, and its name there.
fn classify(package: &Package, Artifact { target, profile, .. }: &Artifact) -> (Part, String) {
    let name = target.name.clone();
    match &target.kind[0] {
        TargetKind::Bench => (Part::Benches, name),
        TargetKind::Example if !profile.test => (Part::Examples, name),
        TargetKind::Bin if !profile.test => (Part::Program, name),
        // Targets of different packages, or of different kinds, may share a name.
        kind => (Part::Tests, format!("{}.{kind}.{name}", package.name)),
    }
}

fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}
