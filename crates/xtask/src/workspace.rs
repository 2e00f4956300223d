//! The workspace as cargo describes it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, MetadataCommand, Package};

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    /// Cargo's target folder, wherever the environment or the configuration puts it.
    pub(crate) target_dir: PathBuf,
    pub(crate) members: Vec<Package>,
}

impl Workspace {
    pub(crate) fn load() -> Result<Self> {
        let metadata = MetadataCommand::new().no_deps().exec()?;
        Ok(Self {
            root: metadata.workspace_root.into(),
            target_dir: metadata.target_directory.into(),
            members: metadata.packages,
        })
    }

    /// The root file of every library, program, test, example, benchmark and build script.
    pub(crate) fn crate_roots(&self) -> Vec<PathBuf> {
        let targets = self.members.iter().flat_map(|member| &member.targets);
        targets.map(|target| target.src_path.clone().into()).collect()
    }

    /// The names of the members that go to the registry.
    pub(crate) fn published(&self) -> impl Iterator<Item = &str> {
        self.members.iter().filter(|it| it.publish.is_none()).map(|it| it.name.as_str())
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

/// What cargo reports of a successful build.
pub(crate) fn messages_of(build: &mut Command) -> Result<Vec<Message>> {
    let output = stdout_of(build.arg("--message-format=json-render-diagnostics"))?;
    Ok(Message::parse_stream(output.as_bytes()).collect::<Result<_, _>>()?)
}

/// Makes `folder` exist and be empty, so that nothing from an earlier run is taken for new.
pub(crate) fn empty_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}
