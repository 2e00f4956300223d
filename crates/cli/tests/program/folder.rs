//! A scratch folder with test fields in it, and the program run there.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;
use twisted_clover_io::{Format, WriteOptions, read_spinors, write_gauge, write_spinors};
use twisted_clover_oracle::{Basis, Boundary, Complex64, Extents, Links, Operator, Parameters};
use twisted_clover_oracle::{gauge, relative_error, spinor};

pub(crate) const EXTENTS: Extents = [4, 2, 6, 4];
/// The flags for [`oracle`].
pub(crate) const PROBLEM: &str = "--gauge links.ildg --kappa 0.125 --mu -0.1 --csw 1.5";
pub(crate) const FILES: &str = "--input psi.npy --output out.npy";

pub(crate) fn links() -> Vec<Complex64> {
    gauge(EXTENTS, 1, 0.35)
}

pub(crate) fn psi() -> Vec<Complex64> {
    spinor(EXTENTS, 2)
}

pub(crate) fn oracle_with(boundary: Boundary, basis: Basis) -> Operator {
    oracle_on(links(), boundary, basis)
}

pub(crate) fn oracle_on(links: Vec<Complex64>, boundary: Boundary, basis: Basis) -> Operator {
    let parameters = Parameters { kappa: 0.125, mu: -0.1, csw: 1.5, boundary, basis };
    Operator::new(Links::stored(EXTENTS, links), parameters)
}

pub(crate) fn oracle() -> Operator {
    oracle_with(Boundary::Antiperiodic, Basis::DeGrandRossi)
}

#[track_caller]
pub(crate) fn assert_close(found: &[Complex64], expected: &[Complex64], tolerance: f64) {
    let error = relative_error(found, expected);
    assert!(error <= tolerance, "the error is {error:e}");
}

pub(crate) struct Folder(TempDir);

impl Folder {
    /// One that holds [`links`] as `links.ildg` and [`psi`] as `psi.npy`.
    pub(crate) fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.put_links("links.ildg", Format::Ildg, &links());
        folder.put_spinors("psi.npy", Format::Npy, &[psi()]);
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn file_count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    pub(crate) fn put_links(&self, name: &str, format: Format, links: &[Complex64]) {
        write_gauge(self.path(name), format, EXTENTS.into(), links, &WriteOptions::new()).unwrap();
    }

    pub(crate) fn put_spinors(&self, name: &str, format: Format, spinors: &[Vec<Complex64>]) {
        write_spinors(self.path(name), format, EXTENTS.into(), spinors, &WriteOptions::new())
            .unwrap();
    }

    pub(crate) fn spinors(&self, name: &str) -> Vec<Vec<Complex64>> {
        read_spinors(self.path(name)).unwrap().into_iter().map(|field| field.values).collect()
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        self.completed(Command::new(program()), arguments)
    }

    /// `command`, which starts the program, with its arguments and to be run in this folder.
    pub(crate) fn completed(&self, mut command: Command, arguments: &str) -> Command {
        let device = env::var_os("TWISTED_CLOVER_DEVICE").unwrap_or("cpu".into());
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command.env("TWISTED_CLOVER_DEVICE", device);
        command
    }

    /// Runs the program, which must exit with `status`.
    #[track_caller]
    pub(crate) fn run(&self, status: i32, arguments: &str) -> Printed {
        Printed::by(self.command(arguments), status)
    }
}

pub(crate) fn program() -> OsString {
    // A bundle runs the tests away from where they were built, and says where the program is.
    env::var_os("CARGO_BIN_EXE_twisted-clover")
        .unwrap_or(env!("CARGO_BIN_EXE_twisted-clover").into())
}

pub(crate) struct Printed {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Printed {
    /// Runs `command`, which must exit with `status`.
    #[track_caller]
    pub(crate) fn by(mut command: Command, status: i32) -> Self {
        let Output { status: exit, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(exit.code(), Some(status), "{command:?}\n{stderr}");
        Self { stdout, stderr }
    }

    /// Fails if stdout holds anything else.
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} in {:?}", self.stderr);
        self
    }
}
