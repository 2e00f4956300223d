//! Refusals: their exit status, their message, and that they leave the output alone.

use std::{fs, io};

use twisted_clover_io::{Format, WriteOptions, write_gauge};
use twisted_clover_oracle::{Complex64, gauge};

use crate::folder::*;

#[test]
fn wrong_usage_exits_with_2() {
    let both = format!("{PROBLEM} {FILES}");
    let rows = [
        (format!("apply twist {FILES}"), "--kappa"),
        (format!("apply untwist {both}"), "untwist"),
        (format!("apply twist {}", both.replace("-0.1", "nan")), "finite"),
        (format!("apply twist {both} --device tpu"), "not a device"),
        (format!("apply twist {both} --rho 0.1"), "--rho"),
        (format!("apply dirac {both} --parity odd"), "--parity"),
        (format!("apply hop {both} --precision f16"), "--precision"),
        (format!("apply hop {both} --theta 0,0,1"), "X,Y,Z,T"),
        (format!("apply hop {both} --theta 0,0,0,1 --time-boundary antiperiodic"), "--theta"),
        (format!("solve {both} --format nersc"), "--format"),
        (format!("solve {both} --tolerance -1e-3"), "positive"),
        (format!("pion {PROBLEM} --plot pion.png"), ".svg"),
        ("convert links.ildg out.milc".into(), "format milc; use another name, or --format"),
        ("convert links.ildg out.scidac".into(), "format scidac"),
        ("random out.openQCD".into(), "format openqcd"),
        ("random out.cnfg".into(), "format openqcd"),
        (format!("solve {}", both.replace("out.npy", "out.ddalphaamg")), "format ddalphaamg"),
        ("info links.ildg --extents 4x4".into(), "XxYxZxT"),
        (format!("solve {both} --max-iterations 1.5"), "whole number"),
        ("convert psi.npy out.npy --remove-boundary-sign".into(), "links only"),
        ("bench --filter nothing".into(), "nothing"),
    ];
    let folder = Folder::new();
    rows.iter().for_each(|(arguments, cause)| folder.refuses(2, arguments, cause));
}

#[test]
fn bad_files_and_failures_exit_with_1() {
    let folder = Folder::new();
    let whole = fs::read(folder.path("links.ildg")).unwrap();
    fs::write(folder.path("cut.ildg"), &whole[..whole.len() / 2]).unwrap();
    let odd = [3, 2, 2, 2];
    let options = WriteOptions::new();
    write_gauge(folder.path("odd.npy"), Format::Npy, odd.into(), &gauge(odd, 1, 0.1), &options)
        .unwrap();
    folder.put_spinors("huge.npy", Format::Npy, &[vec![Complex64::from(1e300); psi().len()]]);
    folder.run(0, "random other.npy --spinors 1 --extents 2x2x2x2");

    let apply = |from, to| format!("apply twist {PROBLEM} {FILES}").replace(from, to);
    let rows = [
        (apply("links.ildg", "absent.ildg"), "absent.ildg: "),
        (apply("links.ildg", "cut.ildg"), "cut.ildg: the file is cut short"),
        (apply("links.ildg", "psi.npy"), "psi.npy: the file holds spinors"),
        (apply("links.ildg", "odd.npy"), "odd.npy: the extents 3x2x2x2"),
        (apply("psi.npy", "links.ildg"), "links.ildg: the file holds gauge links"),
        (apply("psi.npy", "other.npy"), "other.npy: the file's extents are 2x2x2x2"),
        (apply("psi.npy", "huge.npy --precision f32"), "huge.npy: a value at the site"),
        (apply("twist", "twist --device cuda:99"), "GPU"),
        ("convert cut.ildg out.npy".into(), "cut.ildg: "),
        ("random out.npy --extents 4x4x4x0".into(), "4x4x4x0"),
        ("bench --extents 4x4x4x5".into(), "4x4x4x5"),
    ];
    rows.iter().for_each(|(arguments, cause)| folder.refuses(1, arguments, cause));
}

#[test]
fn an_unwritable_output_is_refused_before_any_input_is_read() {
    let absent = PROBLEM.replace("links.ildg", "absent.ildg");
    let rows = [
        (
            format!("solve {absent} --input psi.npy --output no/x.npy"),
            "no/x.npy: cannot be written",
        ),
        (format!("apply hop {absent} --input psi.npy --output ."), "not a regular file"),
        (format!("pion {absent} --plot no/pion.svg"), "no/pion.svg: cannot be written"),
        ("convert absent.ildg results/".into(), "results/: cannot be written"),
        ("convert absent.ildg no/links.npy".into(), "no/links.npy: cannot be written"),
    ];
    let folder = Folder::new();
    rows.iter().for_each(|(arguments, cause)| folder.refuses(1, arguments, cause));
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let folder = Folder::new();
    let (_, closed) = io::pipe().unwrap();
    let mut command = folder.command(&format!("pion {PROBLEM} --tolerance 1e-2 --plot pion.svg"));
    let output = command.stdout(closed).output().unwrap();
    assert_eq!((output.status.code(), str::from_utf8(&output.stderr)), (Some(0), Ok("")));
    assert!(folder.path("pion.svg").exists());
}

#[test]
fn ranks_need_a_build_with_mpi() {
    let folder = Folder::new();
    let command = format!("apply hop {PROBLEM} {FILES}");
    folder.run(2, &format!("{command} --cuda-aware")).says("--ranks");
    if !cfg!(feature = "mpi") {
        folder.run(2, &format!("{command} --ranks 1x1x1x2")).says("the feature `mpi`");
    }
}

#[test]
fn a_process_among_several_names_the_flag_for_ranks() {
    let folder = Folder::new();
    for arguments in [&format!("apply hop {PROBLEM} {FILES}"), "info links.ildg"] {
        for size in [1, 2] {
            let mut command = folder.command(arguments);
            command.env("OMPI_COMM_WORLD_SIZE", size.to_string());
            assert_eq!(Printed::by(command, 0).stderr.contains("--ranks"), size > 1);
        }
    }
}

#[test]
fn spinors_that_state_another_basis_need_the_flag() {
    let folder = Folder::new();
    let apply = format!("apply twist {PROBLEM} --output x.lime --input");
    folder.run(0, &format!("{apply} psi.npy"));
    folder.run(0, &format!("{apply} x.lime"));
    folder.run(0, &format!("{apply} x.lime --basis tmlqcd"));
    folder.refuses(1, &format!("{apply} x.lime"), "basis tmlqcd, so give --basis");
}

#[test]
fn transposed_links_are_refused_whatever_their_file_stores() {
    let folder = Folder::new();
    folder.run(0, "heatbath links.ildg --extents 4x2x6x4 --beta 6 --sweeps 3");
    let transpose = |link: &[Complex64]| [0, 3, 6, 1, 4, 7, 2, 5, 8].map(|entry| link[entry]);
    let transposed: Vec<_> = folder.links("links.ildg").chunks(9).flat_map(transpose).collect();
    folder.put_links("links.ildg", Format::Ildg, &transposed);
    folder.refuses(1, &format!("solve {PROBLEM} {FILES}"), "column, row");
    folder.put_links("links.npy", Format::Npy, &transposed);
    folder.refuses(1, "convert links.npy out.npy", "transposed");
}
