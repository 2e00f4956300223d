//! `check-git`: the proof that the crates and the program work from a git URL.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::consumer::{Consumer, PROGRAM};
use crate::ptx::compile::run;
use crate::workspace::{Workspace, empty_folder, stdout_of};

const REMEDY: &str = "rustup component add rust-src";

pub(crate) fn check(workspace: &Workspace) -> Result<()> {
    let repository = workspace.target_dir.join("check-git");
    snapshot(&workspace.root, &repository)?;
    let url = format!("file://{}", repository.display());
    let consumer = Consumer::new(workspace, &format!("git = '{url}'"))?;
    run(&mut consumer.cargo("run"))?;

    let refusal = consumer.without_rust_source("check")?.output()?;
    let said = String::from_utf8_lossy(&refusal.stderr);
    // Cargo repeats a failed build script's output, so only the errors count.
    let errors = said.lines().filter(|line| line.starts_with("error") && line.contains(REMEDY));
    ensure!(
        !refusal.status.success() && errors.count() == 1,
        "without rust-src, one error should say `{REMEDY}`; cargo said:\n{said}"
    );
    run(&mut consumer.with_cuda("check")?)?;

    let install = ["--git", &url, "--locked", "--debug", "--root", ".", PROGRAM];
    run(consumer.cargo("install").args(install))?;
    let mut program = Command::new(consumer.folder.path().join("bin/twisted-clover"));
    // The consumer has left this file.
    Ok(run(program.args(["info", "links.ildg"]).current_dir(&consumer.folder))?)
}

/// Commits the files as they are now to a new repository, so that uncommitted work is checked too.
fn snapshot(root: &Path, repository: &Path) -> Result<()> {
    empty_folder(repository)?;
    let git = |folder: &Path, arguments: &[&str]| {
        let author = ["-c", "user.name=xtask", "-c", "user.email=xtask@localhost"];
        stdout_of(Command::new("git").current_dir(folder).args(author).args(arguments))
    };
    let files = git(root, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
    for file in files.split('\0').filter(|file| root.join(file).is_file()) {
        let copy = repository.join(file);
        fs::create_dir_all(copy.parent().unwrap_or(repository))?;
        fs::copy(root.join(file), copy)?;
    }
    git(repository, &["init", "--quiet"])?;
    git(repository, &["add", "--all"])?;
    git(repository, &["commit", "--quiet", "--no-gpg-sign", "--message=Snapshot"]).map(drop)
}
