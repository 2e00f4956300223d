//! An empty project outside the checkout, which uses the crates as a stranger's would.

use std::fs;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::ptx::compile::RUST_SOURCE_VARIABLE;
use crate::tools;
use crate::workspace::{self, Workspace};

const MAIN: &str = include_str!("../consumer/main.rs");

/// The package with the `twisted-clover` program.
pub(crate) const PROGRAM: &str = "twisted-clover-cli";

pub(crate) struct Consumer<'a> {
    workspace: &'a Workspace,
    pub(crate) folder: TempDir,
}

impl<'a> Consumer<'a> {
    /// `source` says where the crates come from, as in a manifest: `git = "..."`.
    pub(crate) fn new(workspace: &'a Workspace, source: &str) -> Result<Self> {
        let folder = TempDir::new()?;
        let manifest = format!(
            r#"
            [package]
            name = "consumer"
            edition = "2024"

            [features]
            cuda = ["twisted-clover/cuda"]

            [dependencies]
            twisted-clover = {{ {source} }}
            twisted-clover-io = {{ {source} }}
            "#
        );
        let path = |name| folder.path().join(name);
        fs::write(path("Cargo.toml"), manifest)?;
        // Another crate's new release should not decide whether this check passes.
        fs::copy(workspace.root.join("Cargo.lock"), path("Cargo.lock"))?;
        fs::create_dir(path("src"))?;
        fs::write(path("src/main.rs"), MAIN)?;
        Ok(Self { workspace, folder })
    }

    pub(crate) fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = workspace::cargo();
        cargo.arg(subcommand);
        self.inside(cargo)
    }

    /// `cargo SUBCOMMAND --features cuda`, on a machine that has `rust-src`.
    pub(crate) fn with_cuda(&self, subcommand: &str) -> Result<Command> {
        Ok(self.inside(tools::cuda_cargo(self.workspace, subcommand.as_ref())?))
    }

    /// `cargo SUBCOMMAND --features cuda`, on a machine without `rust-src`.
    pub(crate) fn without_rust_source(&self, subcommand: &str) -> Result<Command> {
        let mut cargo = self.with_cuda(subcommand)?;
        cargo.env(RUST_SOURCE_VARIABLE, self.folder.path().join("nowhere"));
        Ok(cargo)
    }

    /// All consumers share their dependencies' builds. Optimising the kernels would take minutes.
    fn inside(&self, mut cargo: Command) -> Command {
        cargo
            .current_dir(&self.folder)
            .args(["--config", "profile.dev.opt-level=0", "--config", "profile.dev.debug=false"])
            .args(["--config", "profile.dev.package.twisted-clover-kernels.opt-level=0"])
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_TARGET_DIR", self.workspace.target_dir.join("consumers"));
        cargo
    }
}
