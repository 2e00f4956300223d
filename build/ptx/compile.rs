//! Compiles the kernel crate with rustc's own NVPTX target, which needs no linker and no toolkit.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use super::syntax;

/// The oldest GPU that is supported. The driver compiles this PTX for any newer one.
const ARCHITECTURE: &str = "sm_75";
/// The first version of PTX with the tensor cores' `mma` in the shapes of that GPU.
const PTX_VERSION: &str = "ptx65";
/// Names a folder for several builds to share, so that `core` is compiled once.
pub(crate) const BUILD_DIR_VARIABLE: &str = "TWISTED_CLOVER_PTX_BUILD_DIR";
/// Cargo's only way to take the standard library's source from outside the toolchain.
pub(crate) const RUST_SOURCE_VARIABLE: &str = "__CARGO_TESTS_ONLY_SRC_ROOT";

const PACKAGE: &str = "twisted-clover-kernels";
const TARGET: &str = "nvptx64-nvidia-cuda";

/// Where the kernel crate is built for the device, and from what.
pub(crate) struct DeviceBuild {
    workspace: PathBuf,
    /// The inner cargo's target folder. It cannot be the outer one's, which is locked.
    pub(crate) build_dir: PathBuf,
    /// The `library` folder of a `rust-src` to use in place of the toolchain's.
    pub(crate) rust_source: Option<PathBuf>,
    /// Whether to include the kernels that only MPI needs.
    pub(crate) with_halos: bool,
}

impl DeviceBuild {
    /// A build of `workspace` as the environment asks for it.
    pub(crate) fn from_env(workspace: &Path, default_build_dir: PathBuf) -> Self {
        let path_in = |variable| env::var_os(variable).map(|path| workspace.join(path));
        Self {
            workspace: workspace.to_owned(),
            build_dir: path_in(BUILD_DIR_VARIABLE).unwrap_or(default_build_dir),
            rust_source: path_in(RUST_SOURCE_VARIABLE),
            with_halos: true,
        }
    }

    /// Whether there is a source of `core`, of which the device target has no prebuilt copy.
    pub(crate) fn has_rust_source(&self) -> io::Result<bool> {
        let library = match &self.rust_source {
            Some(library) => library.clone(),
            None => self.sysroot()?.join("lib/rustlib/src/rust/library"),
        };
        Ok(library.join("core/Cargo.toml").is_file())
    }

    /// The PTX of all kernels, in one module.
    pub(crate) fn compile(&self) -> io::Result<String> {
        if !self.has_rust_source()? {
            return Err(io::Error::other(
                "the feature `cuda` needs Rust's `rust-src` component to compile the kernels: run \
                 `rustup component add rust-src`, or in a checkout build through `cargo xtask gpu`",
            ));
        }
        fs::create_dir_all(&self.build_dir)?;
        // Cargo's own lock covers one command; another build must not come between the two below.
        let lock = File::create(self.build_dir.join("kernels.lock"))?;
        match lock.lock() {
            // Lustre may be mounted without locks. Cargo then does without its own too.
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
            outcome => outcome?,
        }

        // When cargo finds the crate fresh it writes no PTX, and whatever was there would stay.
        run(self.cargo("clean").arg("--quiet"))?;
        let output = self.build_dir.join("kernels.ptx");
        run(self
            .cargo_with_core("rustc")
            .args(["--crate-type", "staticlib", "--"])
            .arg(format!("--emit=asm={}", output.display()))
            // A loop that stays rolled indexes its arrays at run time, and so in local memory.
            .arg("-Cllvm-args=-unroll-threshold=100000"))?;

        let ptx = fs::read_to_string(output)?;
        check_target(&ptx)?;
        Ok(ptx)
    }

    /// A cargo command that compiles the kernel crate, and `core` with it, for the device.
    pub(crate) fn cargo_with_core(&self, subcommand: &str) -> Command {
        let mut cargo = self.cargo(subcommand);
        cargo.arg("-Zbuild-std=core").args(self.with_halos.then_some("--features=halo"));
        cargo.envs(self.rust_source.iter().map(|library| (RUST_SOURCE_VARIABLE, library)));
        cargo
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let flags =
            [format!("-Ctarget-cpu={ARCHITECTURE}"), format!("-Ctarget-feature=+{PTX_VERSION}")];
        let mut cargo = self.toolchain_program("CARGO", "cargo");
        cargo
            .args([subcommand, "--package", PACKAGE, "--profile", "ptx", "--target", TARGET])
            .args(["--locked", "--target-dir"])
            .arg(&self.build_dir)
            .env("RUSTC_BOOTSTRAP", "1")
            // A build script inherits this variable, and cargo then ignores RUSTFLAGS.
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
            // A build folder set in the user's configuration is locked by the outer cargo.
            .env("CARGO_BUILD_BUILD_DIR", &self.build_dir)
            // An incremental build inlines less, and leaves kernels' arguments in local memory.
            .env("CARGO_INCREMENTAL", "0")
            // An outer `cargo clippy` would otherwise compile the kernels with its own driver.
            .env_remove("RUSTC_WORKSPACE_WRAPPER");
        cargo
    }

    fn sysroot(&self) -> io::Result<PathBuf> {
        let output = self.toolchain_program("RUSTC", "rustc").arg("--print=sysroot").output()?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }

    fn toolchain_program(&self, variable: &str, default: &str) -> Command {
        let mut command = Command::new(env::var_os(variable).unwrap_or(default.into()));
        command.current_dir(&self.workspace);
        command
    }
}

/// Runs `command` to its end, and fails unless it succeeds.
pub(crate) fn run(command: &mut Command) -> io::Result<()> {
    let failure = match command.status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = words.collect::<Vec<_>>().join(" ".as_ref());
    Err(io::Error::other(format!("`{}` failed: {failure}", line.display())))
}

/// A compiler flag that gets lost on the way shows nowhere but in the `.target` line.
fn check_target(ptx: &str) -> io::Result<()> {
    match syntax::words(ptx).skip_while(|word| *word != ".target").nth(1) {
        Some(ARCHITECTURE) => Ok(()),
        found => Err(io::Error::other(format!(
            "the PTX's `.target` is {}, and should be {ARCHITECTURE}",
            found.unwrap_or("missing")
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::check_target;

    #[test]
    fn only_the_intended_target_passes() {
        assert!(check_target(".version 6.3\n.target sm_75\n").is_ok());
        assert!(check_target("// .target sm_75\n.target sm_30\n").is_err());
        assert!(check_target(".version 6.3\n").is_err());
    }
}
