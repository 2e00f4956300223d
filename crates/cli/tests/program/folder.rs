//! A scratch folder with test fields in it, and the program run there.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;
use twisted_clover_io::{
    Format, WriteOptions, read_gauge, read_spinors, write_gauge, write_spinors,
};
use twisted_clover_oracle::{Basis, Boundary, Complex64, Extents, Links, Operator, Parameters};
use twisted_clover_oracle::{gauge, relative_error, spinor};

pub(crate) const EXTENTS: Extents = [4, 2, 6, 4];
/// The flags for [`oracle`].
pub(crate) const PROBLEM: &str = "--gauge links.ildg --kappa 0.125 --mu -0.1 --csw 1.5";
pub(crate) const FILES: &str = "--input psi.npy --output out.npy";

pub(crate) fn links() -> Vec<Complex64> {
    gauge(EXTENTS, 1, 0.35)
}

/// [`links`] with those in time on the last slice multiplied by `factor`.
pub(crate) fn with_last_time_links(factor: f64) -> Vec<Complex64> {
    let mut links = links();
    for site in links.rchunks_mut(36).take(EXTENTS[..3].iter().product()) {
        site[27..].iter_mut().for_each(|entry| *entry *= factor);
    }
    links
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

/// A list in a report, with NaN for `null`.
pub(crate) fn numbers(report: &Value, key: &str) -> Vec<f64> {
    report[key].as_array().unwrap().iter().map(|it| it.as_f64().unwrap_or(f64::NAN)).collect()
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

    /// Replaces the input with a spinor from each seed, and gives them.
    pub(crate) fn put_batch<const N: usize>(&self, seeds: [u64; N]) -> [Vec<Complex64>; N] {
        let batch = seeds.map(|seed| spinor(EXTENTS, seed));
        self.put_spinors("psi.npy", Format::Npy, &batch);
        batch
    }

    /// Replaces the first occurrence of `old` in a file.
    pub(crate) fn damage(&self, name: &str, old: &[u8], new: &[u8]) {
        let mut bytes = fs::read(self.path(name)).unwrap();
        let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
        bytes[at..][..new.len()].copy_from_slice(new);
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn links(&self, name: &str) -> Vec<Complex64> {
        read_gauge(self.path(name)).unwrap().values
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

    /// The report of a successful run with `--json`.
    #[track_caller]
    pub(crate) fn report(&self, arguments: &str) -> Value {
        self.run(0, &format!("{arguments} --json")).json()
    }

    /// Checks that the program exits with `status`, names the `cause`, and leaves the files alone.
    #[track_caller]
    pub(crate) fn refuses(&self, status: i32, arguments: &str, cause: &str) {
        fs::write(self.path("out.npy"), "old").unwrap();
        let files = self.file_count();
        assert_eq!(self.run(status, arguments).says(cause).stdout, "");
        assert_eq!(
            (fs::read(self.path("out.npy")).unwrap(), self.file_count()),
            (b"old".into(), files)
        );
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
