//! The program destroys no input, keeps what files say of their origin, and leaves no litter.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;

use serde_json::json;
use twisted_clover_io::{Format, GaugeFile, WriteOptions, write_spinors};
use twisted_clover_oracle::Complex64;

use crate::folder::*;

#[test]
fn the_gauge_file_is_spared_under_any_name() {
    let folder = Folder::new();
    let before = fs::read(folder.path("links.ildg")).unwrap();
    symlink("links.ildg", folder.path("soft.svg")).unwrap();
    fs::hard_link(folder.path("links.ildg"), folder.path("hard")).unwrap();
    for output in ["./links.ildg", "soft.svg", "hard"] {
        let command = format!("solve {PROBLEM} --input psi.npy --output {output}");
        folder.run(1, &command).says("it is the gauge file");
    }
    folder.run(1, &format!("pion {PROBLEM} --plot soft.svg")).says("it is the gauge file");
    folder.run(0, "convert links.ildg links.ildg");
    assert_eq!(fs::read(folder.path("links.ildg")).unwrap(), before);

    folder.run(0, &format!("apply twist {PROBLEM} --input psi.npy --output psi.npy"));
    assert_close(&folder.spinors("psi.npy")[0], &oracle().site().twist().apply(&psi()), 1e-14);
}

#[test]
fn provenance_reaches_the_solution_and_its_report() {
    let folder = Folder::new();
    folder.run(0, "heatbath made.nersc --extents 4x2x6x4 --beta 6 --sweeps 2");
    folder.run(0, "convert made.nersc links.ildg");
    let checksum = GaugeFile::open(folder.path("links.ildg")).unwrap().stored_checksum().unwrap();
    let solve = format!("solve {PROBLEM} --input psi.npy --output x.lime --tolerance 1e-2 --json");
    let report = folder.run(0, &solve).json();
    assert_eq!((&report["mu"], &report["gauge_checksum"]), (&json!(-0.1), &json!(checksum)));

    folder.run(0, "convert x.lime x.qio");
    let info = folder.report("info x.qio");
    for (name, text) in [
        ("kappa", "0.125"),
        ("basis", "degrand-rossi"),
        ("boundary", "antiperiodic"),
        ("gauge_checksum", &checksum),
        ("gauge.SEQUENCE_NUMBER", "2"),
    ] {
        assert_eq!(info["provenance"][name], text);
    }
}

#[test]
fn a_report_outlives_a_failed_write() {
    let folder = Folder::new();
    folder.put_spinors("psi.npy", Format::Npy, &[psi().iter().map(|value| value * 1e50).collect()]);
    let solve =
        format!("solve {PROBLEM} {FILES} --output-precision f32 --inner-precision f64 --json");
    assert_eq!(folder.run(1, &solve).says("infinite in f32").json()["converged"], true);
}

#[test]
fn a_terminated_write_leaves_no_file() {
    let folder = Folder::new();
    // So many records keep the writer busy for long after its file appears.
    let many = vec![[Complex64::ONE; 12]; 60_000];
    let options = WriteOptions::new();
    write_spinors(folder.path("many.npy"), Format::Npy, [1; 4].into(), &many, &options).unwrap();
    let files = folder.file_count();
    let is_writing = || {
        let mut entries = fs::read_dir(folder.path(".")).unwrap();
        entries.any(|entry| entry.unwrap().path().extension().is_some_and(|end| end == "partial"))
    };
    let mut child = folder.command("convert many.npy many.lime").spawn().unwrap();
    while !is_writing() {
        assert_eq!(child.try_wait().unwrap(), None);
    }
    // SAFETY: the call touches no memory, and the id is that of a child not yet waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(folder.file_count(), files);
}
