//! `wheel`: the Python package, with the GPU in it.
//!
//! An extension module that links the CUDA driver cannot be loaded without it. So maturin builds the
//! package twice, and the GPU's module goes into the CPU's wheel, which tries it first.
//!
//! Zig links both modules against the symbols of an old glibc, whichever this machine has. A wheel with
//! MPI needs this machine's MPI anyway, so it is linked as usual, and tagged as no manylinux.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::ptx::compile::run;
use crate::tools;
use crate::workspace::{Workspace, empty_folder};

const PYTHON_PACKAGES: [&str; 2] = ["maturin==1.17.1", "wheel==0.48.0"];
const ZIG: &str = "ziglang==0.15.2";
const PLATFORM: &str = "manylinux_2_28";
const MODULE: &str = "_native.abi3.so";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder that gets the wheel.
    #[arg(long, default_value = "dist")]
    out: PathBuf,
    /// Build with MPI support, against the MPI of the `mpicc` on the path, and this machine's glibc.
    /// Otherwise the wheel is for manylinux_2_28.
    #[arg(long)]
    mpi: bool,
    /// The cargo profile to build with.
    #[arg(long, default_value = "release")]
    profile: String,
}

pub(crate) fn make(workspace: &Workspace, options: &Options) -> Result<()> {
    let programs = python_programs(workspace, (!options.mpi).then_some(ZIG))?;
    let staging = workspace.target_dir.join("wheel");
    let maturin = |name: &str| {
        let mut maturin = Command::new(programs.join("maturin"));
        maturin.args(["build", "--profile", &options.profile]).current_dir(&workspace.root);
        if options.mpi {
            maturin.arg("--features=mpi");
        } else {
            maturin.args(["--zig", "--compatibility", PLATFORM]);
            maturin.env("CARGO_ZIGBUILD_PYTHON_PATH", programs.join("python"));
        }
        maturin.arg("--interpreter").arg(programs.join("python"));
        maturin.arg("--out").arg(staging.join(name));
        maturin
    };
    // An audit would copy MPI and the driver's stub into the wheel, in place of the machine's own.
    let no_audit = ["--auditwheel", "skip"];

    let mut for_cpu = maturin("cpu");
    if options.mpi {
        for_cpu.args(no_audit);
    }
    // maturin reads the signatures for `_native.pyi` from the symbol table, which Zig drops if rustc
    // asks it to strip anything.
    for_cpu.args(["--generate-stubs", "--strip=false", "--", "-Cstrip=none"]);
    let cpu = unpacked(&mut for_cpu, &programs, &staging.join("cpu"))?;

    let mut for_gpu = maturin("gpu");
    for_gpu.arg("--features=cuda").args(no_audit).envs(tools::cuda_environment(workspace)?);
    let gpu = unpacked(&mut for_gpu, &programs, &staging.join("gpu"))?;

    let folder = cpu.join("twisted_clover/_cuda");
    fs::create_dir(&folder)?;
    fs::write(folder.join("__init__.py"), "")?;
    fs::copy(gpu.join("twisted_clover").join(MODULE), folder.join(MODULE))?;
    fs::create_dir_all(&options.out)?;
    let mut pack = Command::new(programs.join("wheel"));
    Ok(run(pack.arg("pack").arg(cpu).arg("--dest-dir").arg(&options.out))?)
}

/// The folder with the contents of the wheel that `maturin` builds in `staging`.
fn unpacked(maturin: &mut Command, programs: &Path, staging: &Path) -> Result<PathBuf> {
    empty_folder(staging)?;
    run(maturin)?;
    let wheel = only_entry(staging)?;
    let contents = staging.join("contents");
    run(Command::new(programs.join("wheel"))
        .arg("unpack")
        .arg(wheel)
        .arg("--dest")
        .arg(&contents))?;
    only_entry(&contents)
}

fn only_entry(folder: &Path) -> Result<PathBuf> {
    let entry = fs::read_dir(folder)?.next();
    Ok(entry.with_context(|| format!("{} is empty", folder.display()))??.path())
}

/// The `bin` folder of a virtual environment with the tools, which is made if need be.
fn python_programs(workspace: &Workspace, linker: Option<&str>) -> Result<PathBuf> {
    let environment = workspace.target_dir.join("wheel-tools");
    let programs = environment.join("bin");
    if !programs.join("pip").is_file() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment))
            .context("a wheel needs Python 3.10 or later, with its module `venv`")?;
    }
    let install = ["install", "--quiet", "--disable-pip-version-check"];
    run(Command::new(programs.join("pip")).args(install).args(PYTHON_PACKAGES).args(linker))?;
    Ok(programs)
}
