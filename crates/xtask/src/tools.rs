//! Finds what a `cuda` build needs on the machine, and takes the rest from conda-forge.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::assembler::ARCHITECTURES;
use crate::ptx::DeviceBuild;
use crate::ptx::compile::{BUILD_DIR_VARIABLE, RUST_SOURCE_VARIABLE, run};
use crate::workspace::{self, Workspace, stdout_of};

/// Both are inside the workspace, and ignored by git.
const CONDA_PREFIX: &str = ".tools/conda";
const STUB_TOOLKIT: &str = ".tools/driver-stub";

/// The package must be of the version in `rust-toolchain.toml`.
const RUST_SOURCE_PACKAGE: &str = "rust-src=1.95.0";
/// The last two are for reading SASS.
const CONDA_PACKAGES: [&str; 5] = [
    RUST_SOURCE_PACKAGE,
    "cuda-driver-dev=13.0",
    "cuda-nvcc-tools=13.0",
    "cuda-cuobjdump",
    "cuda-nvdisasm",
];

/// Where cust looks for toolkits. Despite its name it lists their roots.
const TOOLKIT_VARIABLE: &str = "CUDA_LIBRARY_PATH";
/// What cust links against, in a toolkit.
const DRIVER_STUB: &str = "lib64/stubs/libcuda.so";

/// `cargo SUBCOMMAND --features cuda`, in an environment where it builds.
///
/// The feature comes first because whatever follows may belong to the program that cargo runs.
pub(crate) fn cuda_cargo(workspace: &Workspace, subcommand: &OsStr) -> Result<Command> {
    let mut cargo = workspace::cargo();
    cargo.arg(subcommand).args(["--features", "cuda"]).envs(cuda_environment(workspace)?);
    Ok(cargo)
}

/// The variables that let the feature `cuda` build.
pub(crate) fn cuda_environment(workspace: &Workspace) -> Result<Vec<(&'static str, PathBuf)>> {
    let build = device_build(workspace)?;
    let mut variables = vec![
        (TOOLKIT_VARIABLE, toolkit_for_linking(workspace)?),
        (BUILD_DIR_VARIABLE, build.build_dir),
    ];
    variables.extend(build.rust_source.map(|library| (RUST_SOURCE_VARIABLE, library)));
    Ok(variables)
}

/// The build of the kernel crate that all tasks share.
pub(crate) fn device_build(workspace: &Workspace) -> Result<DeviceBuild> {
    let mut build = DeviceBuild::from_env(&workspace.root, workspace.target_dir.join("ptx-build"));
    if !build.has_rust_source()? {
        let remedy = "run `rustup component add rust-src`";
        let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
        let compiler =
            stdout_of(Command::new(rustc).arg("--version").current_dir(&workspace.root))?;
        ensure!(
            rust_source_suits(&compiler),
            "{RUST_SOURCE_PACKAGE} from conda-forge does not suit {}: {remedy}",
            compiler.trim()
        );
        build.rust_source = Some(from_conda(workspace, "lib/rustlib/src/rust/library", remedy)?);
    }
    Ok(build)
}

/// Whether it is of the release that `rustc --version` names. `core` compiles with no other.
fn rust_source_suits(compiler: &str) -> bool {
    compiler.split_whitespace().nth(1) == RUST_SOURCE_PACKAGE.strip_prefix("rust-src=")
}

/// A PTX assembler that knows every architecture that is checked.
pub(crate) fn ptxas(workspace: &Workspace) -> Result<PathBuf> {
    let is_recent = |ptxas: &PathBuf| {
        stdout_of(Command::new(ptxas).arg("--help"))
            .is_ok_and(|help| ARCHITECTURES.iter().all(|arch| help.contains(arch)))
    };
    let installed = toolkits().map(|root| root.join("bin/ptxas"));
    match installed.chain(["ptxas".into()]).find(is_recent) {
        Some(ptxas) => Ok(ptxas),
        None => from_conda(workspace, "bin/ptxas", "install a CUDA toolkit, 12.8 or later"),
    }
}

fn toolkit_for_linking(workspace: &Workspace) -> Result<PathBuf> {
    if let Some(root) = toolkits().find(|root| root.join(DRIVER_STUB).is_file()) {
        return Ok(root);
    }
    // The stub gets a root to itself, so that conda's other libraries stay off the link path. It is
    // outside the target folder, because cargo puts link paths inside it on the run-time path.
    let root = workspace.root.join(STUB_TOOLKIT);
    let stub = root.join(DRIVER_STUB);
    if !stub.is_file() {
        let remedy = format!("install a CUDA toolkit and name its root in {TOOLKIT_VARIABLE}");
        let original = from_conda(workspace, "lib/stubs/libcuda.so", &remedy)?;
        fs::create_dir_all(stub.parent().context("the stub has no folder")?)?;
        fs::copy(original, stub)?;
    }
    Ok(root)
}

/// The places where a CUDA toolkit may be installed.
fn toolkits() -> impl Iterator<Item = PathBuf> {
    [TOOLKIT_VARIABLE, "CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os)
        .flat_map(|roots| env::split_paths(&roots).collect::<Vec<_>>())
        .chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
}

/// `path` in the conda environment, which is made if need be. `remedy` is the way without conda.
fn from_conda(workspace: &Workspace, path: &str, remedy: &str) -> Result<PathBuf> {
    let prefix = workspace.root.join(CONDA_PREFIX);
    let wanted = prefix.join(path);
    if !wanted.exists() {
        let action = if prefix.join("conda-meta").is_dir() { "install" } else { "create" };
        eprintln!("Installing {} in {CONDA_PREFIX}", CONDA_PACKAGES.join(", "));
        run(Command::new("micromamba")
            .args([action, "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(&prefix)
            .args(CONDA_PACKAGES))
        .with_context(|| {
            format!(
                "could not supply `{path}`. Either {remedy}, or install micromamba, or run \
                 `conda {action} --channel conda-forge --prefix {} {}`",
                prefix.display(),
                CONDA_PACKAGES.join(" ")
            )
        })?;
        ensure!(wanted.exists(), "{CONDA_PREFIX} has no `{path}`: delete it, and try again");
    }
    Ok(wanted)
}

#[cfg(test)]
mod tests {
    use super::rust_source_suits;

    #[test]
    fn rust_source_is_supplied_to_its_own_release_alone() {
        assert!(rust_source_suits("rustc 1.95.0 (0123abcde 2026-04-14)\n"));
        assert!(!rust_source_suits("rustc 1.96.0 (0123abcde 2026-05-25)\n"));
        assert!(!rust_source_suits("rustc 1.95.0-nightly (0123abcde 2026-02-01)\n"));
    }
}
