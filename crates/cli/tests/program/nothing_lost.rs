//! The program destroys no input, keeps what files say of their origin, and leaves no litter.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use serde_json::json;
use twisted_clover_io::{Format, GaugeFile, Provenance, WriteOptions, write_gauge, write_spinors};
use twisted_clover_oracle::{Complex64, spinor};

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
fn a_report_outlives_a_failed_write_and_counts_every_source() {
    let folder = Folder::new();
    let huge: Vec<_> = psi().iter().map(|value| value * 1e50).collect();
    let solve = format!("solve {PROBLEM} {FILES} --output-precision f32 --batch 1");
    for (sources, converged) in [([psi(), huge.clone()], true), ([huge, psi()], false)] {
        folder.put_spinors("psi.npy", Format::Npy, &sources);
        let report = folder.run(1, &format!("{solve} --json")).says("infinite in f32").json();
        assert_eq!((&report["converged"], &report["output"]), (&json!(converged), &json!(null)));
        assert_eq!(folder.run(1, &solve).stdout.starts_with("converged"), converged);
    }
}

#[test]
fn an_unconverged_result_replaces_no_file() {
    let folder = Folder::new();
    symlink("psi.npy", folder.path("soft.npy")).unwrap();
    for (output, taken) in [
        ("psi.npy", "/psi.unconverged.npy"),
        ("soft.npy", "/psi.unconverged-2.npy"),
        ("x", "x"),
        ("x", "/x.unconverged"),
    ] {
        let solve = format!("solve {PROBLEM} --input psi.npy --output {output} --max-iterations 3");
        let printed = folder.run(1, &format!("{solve} --json"));
        let path = printed.json()["output"].as_str().unwrap().to_owned();
        assert!(path.ends_with(taken), "{path}");
        assert_eq!(printed.stderr.contains(&format!("result is in {path}")), path != output);
        assert_close(&oracle().dirac().apply(&folder.spinors(&path)[0]), &psi(), 0.5);
        assert_eq!(folder.spinors("psi.npy"), [psi()]);
    }
    fs::write(folder.path("p.svg"), "old").unwrap();
    folder
        .run(1, &format!("pion {PROBLEM} --max-iterations 0 --plot p.svg"))
        .says("p.unconverged.svg");
    assert_eq!(fs::read(folder.path("p.svg")).unwrap(), b"old");
}

#[test]
fn a_gauge_file_with_many_keys_leaves_room_for_the_verdict() {
    let folder = Folder::new();
    let keys = (0..256).fold(Provenance::new(), |all, k| all.with(&format!("NOTE_{k}"), k));
    let options = WriteOptions::new().with_provenance(keys);
    write_gauge(folder.path("links.ildg"), Format::Ildg, EXTENTS.into(), &links(), &options)
        .unwrap();
    folder.run(1, &format!("solve {PROBLEM} --input psi.npy --output x.lime --max-iterations 3"));
    assert_eq!(folder.report("info x.lime")["provenance"]["converged"], "false");
}

#[test]
fn a_bad_source_is_found_before_any_is_solved() {
    let folder = Folder::new();
    // Solving the first source would end in another error, since f32 cannot hold the solution.
    let sources = [psi().iter().map(|value| value * 1e50).collect(), psi(), spinor(EXTENTS, 3)];
    let last = sources[2][100].re.to_be_bytes();
    let solve = format!(
        "solve {PROBLEM} --input psi.lime --output out.npy --output-precision f32 --batch 1"
    );
    for (value, cause) in [(f64::NAN, "of spinor 2 is NaN"), (0.5, "checksum of spinor 2")] {
        folder.put_spinors("psi.lime", Format::Scidac, &sources);
        folder.damage("psi.lime", &last, &value.to_be_bytes());
        folder.refuses(1, &solve, cause);
    }
}

#[test]
fn a_stopped_write_leaves_no_file_and_a_killed_one_none_after_the_next() {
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
    for signal in [libc::SIGTERM, libc::SIGUSR1, libc::SIGXCPU, libc::SIGKILL] {
        // SIGXCPU may dump a core, where the shell allows that.
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"ulimit -c 0; exec "$0" "$@""#]).arg(program());
        let mut child = folder.completed(shell, "convert many.npy many.lime").spawn().unwrap();
        while !is_writing() {
            assert_eq!(child.try_wait().unwrap(), None);
        }
        // SAFETY: the call touches no memory, and the id is that of a child not yet waited for.
        unsafe { libc::kill(child.id() as i32, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(is_writing(), signal == libc::SIGKILL);
    }
    folder.run(0, "convert psi.npy many.lime");
    assert_eq!(folder.file_count(), files + 1);
}
