//! `cargo xtask`: the build, check and packaging tasks that cargo alone cannot do.

mod assembler;
mod bundle;
mod chart;
mod check_git;
mod check_layers;
mod check_ptx;
mod consumer;
mod install_c;
mod package;
#[path = "../../../build/ptx/mod.rs"]
mod ptx;
mod rules;
mod tools;
mod wheel;
mod workspace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use ptx::compile::run;
use workspace::Workspace;

/// Build, check and packaging tasks of twisted-clover.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run cargo with the feature `cuda`, supplying what the machine lacks to build it.
    Gpu {
        /// A cargo subcommand and its arguments, such as `test --workspace`.
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        cargo: Vec<OsString>,
    },
    /// Check that the host library imports only downwards, and that no crate has a cycle of imports.
    CheckLayers,
    /// Assemble every kernel, report its registers, and check it for slow code.
    CheckPtx(check_ptx::Options),
    /// Compile the kernels to a file, which TWISTED_CLOVER_PTX can name for an offline build.
    Ptx {
        /// The file to write.
        file: PathBuf,
    },
    /// Run clippy on the kernel crate for its device target, with warnings denied.
    ClippyKernels,
    /// Put stripped `cuda` builds in `bundle/`, for a GPU node that has no Rust.
    Bundle(bundle::Options),
    /// Build the C library, and install it with its header, pkg-config file and CMake package.
    InstallC(install_c::Options),
    /// Make the Python package's wheel, which runs on a GPU, and on the CPU where there is no driver.
    Wheel(wheel::Options),
    /// Run check-ptx, make the `.crate` files with that PTX, and use them in an empty project.
    Package(check_ptx::Options),
    /// Use the crates in an empty project, and install the program, from a git URL.
    CheckGit,
    /// Draw `docs/speed.svg` from a benchmark run, against QUDA's times.
    Chart(chart::Options),
}

fn main() -> ExitCode {
    perform(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn perform(task: Task) -> Result<ExitCode> {
    let workspace = Workspace::load()?;
    match task {
        Task::Gpu { cargo } => return gpu(&workspace, &cargo),
        Task::CheckLayers => {
            check_layers::check(&workspace.root.join("src/lib.rs"), &workspace.crate_roots())?
        }
        Task::CheckPtx(options) => check_ptx::check(&workspace, &options)?,
        Task::Ptx { file } => {
            let ptx = tools::device_build(&workspace)?.compile()?;
            ptx::ready::write(&file, &workspace.root, &ptx)?;
        }
        Task::ClippyKernels => {
            let build = tools::device_build(&workspace)?;
            run(build.cargo_with_core("clippy").args(["--", "-D", "warnings"]))?;
        }
        Task::Bundle(options) => bundle::make(&workspace, &options)?,
        Task::InstallC(options) => install_c::install(&workspace, &options)?,
        Task::Wheel(options) => wheel::make(&workspace, &options)?,
        Task::Package(checks) => package::make(&workspace, &checks)?,
        Task::CheckGit => check_git::check(&workspace)?,
        Task::Chart(options) => chart::draw(&workspace, &options)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Ends as cargo does, which has already said why if it failed.
fn gpu(workspace: &Workspace, cargo: &[OsString]) -> Result<ExitCode> {
    let status = tools::cuda_cargo(workspace, &cargo[0])?.args(&cargo[1..]).status()?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpu_passes_on_its_arguments_as_they_are() {
        let arguments = ["run", "--help", "--", "--mu", "-0.1"];
        let task = Task::parse_from(["xtask", "gpu"].into_iter().chain(arguments));
        assert!(matches!(task, Task::Gpu { cargo } if cargo == arguments));
    }
}
