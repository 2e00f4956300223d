//! `install-c`: the C libraries, with their headers and the files that build systems find them by.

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
const QUDA_PACKAGE: &str = "twisted-clover-quda";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const MAJOR: &str = env!("CARGO_PKG_VERSION_MAJOR");

/// Files under `crates`, and their folders in the prefix. `@NAME@` in them is filled in.
type Texts = &'static [(&'static str, &'static str)];

const TEXTS: Texts = &[
    ("capi/include/twisted_clover.h", "include"),
    ("capi/install/twisted_clover.pc", "lib/pkgconfig"),
    ("capi/install/twisted_clover-config.cmake", "lib/cmake/twisted_clover"),
    ("capi/install/twisted_clover-config-version.cmake", "lib/cmake/twisted_clover"),
];
const QUDA_TEXTS: Texts =
    &[("quda/include/quda.h", "include"), ("quda/install/QUDAConfig.cmake", "lib/cmake/QUDA")];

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
    /// Also install `quda.h`, `libquda` and the CMake package `QUDA`, which tmLQCD takes in place of QUDA's.
    #[arg(long)]
    quda: bool,
    /// The cargo profile to build with.
    #[arg(long, default_value = "release")]
    profile: String,
    /// More arguments for `cargo build`.
    #[arg(last = true)]
    cargo: Vec<OsString>,
}

/// What cargo made.
struct Built {
    files: Vec<PathBuf>,
    /// Linker flags for the system libraries that the archive needs.
    system_libraries: String,
}

impl Built {
    fn file(&self, name: &str) -> Result<&PathBuf> {
        let found = self.files.iter().find(|file| file.ends_with(name));
        found.with_context(|| format!("cargo made no {name}: is this Linux?"))
    }
}

pub(crate) fn install(workspace: &Workspace, options: &Options) -> Result<()> {
    let built = build(workspace, options)?;
    let lib = options.prefix.join("lib");
    let install_shared = |file: &str, name: &str, suffix: &str, texts: Texts| -> Result<()> {
        let soname = format!("{name}.{suffix}");
        fs::copy(built.file(file)?, vacant(&lib, &soname)?)?;
        symlink(&soname, vacant(&lib, name)?)?;
        let values = [
            ("@VERSION@", VERSION),
            ("@MAJOR@", MAJOR),
            ("@SONAME@", &soname),
            ("@CUDA@", if options.cuda { "TRUE" } else { "FALSE" }),
            ("@SYSTEM_LIBRARIES@", &built.system_libraries),
        ];
        for (file, folder) in texts {
            let source = workspace.root.join("crates").join(file);
            let template = fs::read_to_string(&source)?;
            let filled =
                values.iter().fold(template, |text, (name, value)| text.replace(name, value));
            let name = source.file_name().context("a file has no name")?;
            fs::write(vacant(&options.prefix.join(folder), name)?, filled)?;
        }
        Ok(())
    };
    install_shared("libtwisted_clover_capi.so", "libtwisted_clover.so", MAJOR, TEXTS)?;
    fs::copy(built.file("libtwisted_clover_capi.a")?, vacant(&lib, "libtwisted_clover.a")?)?;
    if options.quda {
        install_shared(
            "libquda.so",
            "libquda.so",
            &format!("twisted-clover-{VERSION}"),
            QUDA_TEXTS,
        )?;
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
    cargo.args(options.quda.then_some(["--package", QUDA_PACKAGE]).into_iter().flatten());
    cargo.args(["--package", PACKAGE, "--lib", "--profile", &options.profile]).args(&options.cargo);

    let (mut files, mut flags) = (Vec::new(), Vec::new());
    for message in messages_of(&mut cargo)? {
        match message {
            Message::CompilerArtifact(it) if it.target.is_cdylib() => {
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
    Ok(Built { files, system_libraries: flags.join(" ") })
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
