//! `install-c`: the C library, with its header and the files that build systems find it by.

use std::ffi::OsString;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use cargo_metadata::Message;
use tempfile::TempDir;

use crate::tools;
use crate::workspace::{self, Workspace, messages_of, stdout_of};

const PACKAGE: &str = "twisted-clover-capi";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const MAJOR: &str = env!("CARGO_PKG_VERSION_MAJOR");

/// Files of the package, and their folders in the prefix. `@NAME@` in them is filled in.
const TEXTS: [(&str, &str); 4] = [
    ("include/twisted_clover.h", "include"),
    ("install/twisted_clover.pc", "lib/pkgconfig"),
    ("install/twisted_clover-config.cmake", "lib/cmake/twisted_clover"),
    ("install/twisted_clover-config-version.cmake", "lib/cmake/twisted_clover"),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder that gets `lib` and `include`. It may be moved afterwards.
    #[arg(long)]
    prefix: PathBuf,
    /// Build with GPU support. Programs then need the CUDA driver to start.
    #[arg(long)]
    cuda: bool,
    /// Build with MPI support, against the MPI of the `mpicc` on the path.
    #[arg(long)]
    mpi: bool,
    /// The cargo profile to build with.
    #[arg(long, default_value = "release")]
    profile: String,
    /// More arguments for `cargo build`.
    #[arg(last = true)]
    cargo: Vec<OsString>,
}

/// What cargo made.
struct Built {
    shared: PathBuf,
    archive: PathBuf,
    /// Linker flags for the system libraries that the archive needs.
    system_libraries: String,
}

pub(crate) fn install(workspace: &Workspace, options: &Options) -> Result<()> {
    let built = build(workspace, options)?;
    let (lib, soname) = (options.prefix.join("lib"), format!("libtwisted_clover.so.{MAJOR}"));
    fs::copy(built.shared, vacant(&lib, &soname)?)?;
    fs::copy(built.archive, vacant(&lib, "libtwisted_clover.a")?)?;
    symlink(&soname, vacant(&lib, "libtwisted_clover.so")?)?;

    let values = [
        ("@VERSION@", VERSION),
        ("@MAJOR@", MAJOR),
        ("@SONAME@", &soname),
        ("@CUDA@", if options.cuda { "TRUE" } else { "FALSE" }),
        ("@SYSTEM_LIBRARIES@", &built.system_libraries),
    ];
    for (file, folder) in TEXTS {
        let source = workspace.root.join("crates/capi").join(file);
        let template = fs::read_to_string(&source)?;
        let filled = values.iter().fold(template, |text, (name, value)| text.replace(name, value));
        let name = source.file_name().context("a file has no name")?;
        fs::write(vacant(&options.prefix.join(folder), name)?, filled)?;
    }
    println!("Installed twisted_clover {VERSION} in {}", options.prefix.display());
    Ok(())
}

/// A path with no file at it. Writing into a library that a running job has loaded would crash it.
fn vacant(folder: &Path, name: impl AsRef<Path>) -> Result<PathBuf> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let path = folder.join(name);
    if path.symlink_metadata().is_ok() {
        fs::remove_file(&path).with_context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(path)
}

fn build(workspace: &Workspace, options: &Options) -> Result<Built> {
    let mut cargo = workspace::cargo();
    if options.cuda {
        cargo = tools::cuda_cargo(workspace, "build".as_ref())?;
    } else {
        cargo.arg("build");
    }
    cargo.args(options.mpi.then_some("--features=mpi"));
    cargo.args(["--package", PACKAGE, "--lib", "--profile", &options.profile]).args(&options.cargo);

    let (mut files, mut flags) = (Vec::new(), Vec::new());
    for message in messages_of(&mut cargo)? {
        match message {
            Message::CompilerArtifact(it) if it.target.name == PACKAGE.replace('-', "_") => {
                files.extend(it.filenames.into_iter().map(PathBuf::from));
            }
            Message::BuildScriptExecuted(script) => {
                // The libraries that build scripts link statically are already in the archive.
                let libraries = script.linked_libs.iter().map(|library| library.as_str());
                let dynamic = libraries.filter(|library| !library.starts_with("static"));
                flags.extend(dynamic.map(|it| format!("-l{}", it.trim_start_matches("dylib="))));
            }
            _ => {}
        }
    }
    flags.push(libraries_of_std()?);
    let file = |extension: &str| {
        let found = files.iter().find(|file| file.extension() == Some(extension.as_ref()));
        found.cloned().with_context(|| format!("cargo made no .{extension} file: is this Linux?"))
    };
    Ok(Built { shared: file("so")?, archive: file("a")?, system_libraries: flags.join(" ") })
}

/// rustc names them when it makes an archive, and an empty one will do.
fn libraries_of_std() -> Result<String> {
    let folder = TempDir::new()?;
    let list = folder.path().join("libraries");
    stdout_of(
        Command::new("rustc")
            .args(["-", "--crate-type=staticlib", "--out-dir"])
            .arg(folder.path())
            .arg(format!("--print=native-static-libs={}", list.display()))
            .stdin(Stdio::null()),
    )?;
    Ok(fs::read_to_string(list)?.trim().to_owned())
}
