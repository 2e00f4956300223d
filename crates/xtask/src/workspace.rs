//! The workspace as cargo describes it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    /// Cargo's target folder, wherever the environment or the configuration puts it.
    pub(crate) target_dir: PathBuf,
    /// The members that have the feature `cuda`.
    pub(crate) cuda_packages: Vec<Package>,
    /// The names of the members that go to the registry.
    pub(crate) published: Vec<String>,
    /// The root file of every library, program, test, example, benchmark and build script.
    pub(crate) crate_roots: Vec<PathBuf>,
}

pub(crate) struct Package {
    pub(crate) name: String,
    /// What cargo's JSON messages call the package.
    pub(crate) id: String,
}

impl Workspace {
    pub(crate) fn load() -> Result<Self> {
        let metadata = stdout_of(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
        let metadata: Value = serde_json::from_str(&metadata)?;
        let packages = metadata["packages"].as_array().context("cargo lists no packages")?;
        Ok(Self {
            root: text(&metadata["workspace_root"])?.into(),
            target_dir: text(&metadata["target_directory"])?.into(),
            cuda_packages: packages
                .iter()
                .filter(|package| package["features"].get("cuda").is_some())
                .map(|package| {
                    let (name, id) = (text(&package["name"])?, text(&package["id"])?);
                    Ok(Package { name: name.into(), id: id.into() })
                })
                .collect::<Result<_>>()?,
            published: packages
                .iter()
                .filter(|package| package["publish"].is_null())
                .map(|package| text(&package["name"]).map(String::from))
                .collect::<Result<_>>()?,
            crate_roots: packages
                .iter()
                .flat_map(|package| package["targets"].as_array().into_iter().flatten())
                .map(|target| text(&target["src_path"]).map(PathBuf::from))
                .collect::<Result<_>>()?,
        })
    }
}

/// The cargo that started this program.
pub(crate) fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// What a successful `command` prints. Its diagnostics go to the terminal.
pub(crate) fn stdout_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output().context(program.clone())?;
    ensure!(output.status.success(), "`{program}` failed: {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// A string in cargo's JSON.
pub(crate) fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("cargo gave {value} in place of a string"))
}

/// Makes `folder` exist and be empty, so that nothing from an earlier run is taken for new.
pub(crate) fn empty_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}
