//! Heavy quarks, open boundaries and batches.

use twisted_clover_io::{Format, SpinorFile};
use twisted_clover_oracle::{Basis, Boundary, Complex64, Map};

use crate::folder::*;

#[test]
fn a_heavy_pion_is_right_on_its_last_slice_unless_told_not_to_care() {
    /// C(32) on unit links, from the closed sum over momenta in 120 digits.
    const MIDDLE: f64 = 1.524900492846e-64;
    let folder = Folder::new();
    folder.run(0, "random unit.ildg --extents 2x2x2x64 --roughness 0");
    let error = |flags: &str| {
        let report =
            folder.report(&format!("pion --gauge unit.ildg --kappa 0.125 --mu 5 --csw 0 {flags}"));
        (numbers(&report, "correlator")[32] / MIDDLE - 1.0).abs()
    };
    assert!(error("") < 1e-8);
    assert!(error("--slice-tolerance none") > 0.5);
    folder.run(2, &format!("pion {PROBLEM} --slice-tolerance 0")).says("or none");
}

pub(crate) fn with_open_links() -> Folder {
    let folder = Folder::new();
    folder.put_links("links.ildg", Format::Ildg, &with_last_time_links(0.0));
    folder
}

#[test]
fn open_links_need_a_boundary_flag() {
    let folder = with_open_links();
    for command in ["pion", &format!("solve {FILES}"), &format!("apply twist {FILES}")] {
        folder.run(1, &format!("{command} {PROBLEM}")).says("--time-boundary open");
    }
    let command = format!("apply hop {PROBLEM} {FILES}");
    folder.run(0, &format!("{command} --time-boundary periodic")).says("open boundaries");
    assert_eq!(folder.run(0, &format!("{command} --time-boundary open")).stderr, "");
    folder.run(2, &format!("{command} --cf 1.1")).says("--time-boundary open");
}

#[test]
fn operators_and_solves_between_open_ends() {
    let folder = with_open_links();
    let theta = Boundary::Theta([0.5, 0.0, -0.25, 0.0]);
    let oracle = oracle_on(folder.links("links.ildg"), theta, Basis::DeGrandRossi).opened(1.3);
    let inside = || Map::interior(EXTENTS);
    let flags = format!("{PROBLEM} {FILES} --time-boundary open --cf 1.3 --theta 0.5,0,-0.25,0");
    for (name, map) in [("dirac", oracle.dirac()), ("twist-inverse", oracle.site().twist_inverse())]
    {
        folder.run(0, &format!("apply {name} {flags}"));
        assert_close(&folder.spinors("out.npy")[0], &(inside() * map).apply(&psi()), 1e-14);
    }
    let report = folder.report(&format!("solve {flags}"));
    assert_eq!((&report["boundary"], &report["cf"]), (&"open".into(), &1.3.into()));
    let image = oracle.dirac().apply(&folder.spinors("out.npy")[0]);
    assert_close(&image, &inside().apply(&psi()), 1e-10);
}

#[test]
fn a_pion_starts_next_to_an_open_end_or_where_it_is_told() {
    let folder = with_open_links();
    let command = format!("pion {PROBLEM} --time-boundary open --json");
    for (flags, time, other) in [("--plot pion.svg", 1, 2), ("--source-time 2", 2, 1)] {
        let report = folder.run(0, &format!("{command} {flags}")).json();
        let found = numbers(&report, "correlator");
        assert_eq!((found[0], found[3], &report["source_time"]), (0.0, 0.0, &time.into()));
        let mass = report["effective_mass"][1].as_f64().unwrap();
        assert!((mass - (found[time] / found[other]).ln()).abs() < 1e-12 && mass > 1.0);
    }
    folder.run(2, &format!("{command} --source-time 3")).says("from 1 to 2");
}

#[test]
fn the_size_of_a_batch_changes_no_bit() {
    let folder = Folder::new();
    folder.put_batch([0, 1, 2, 3, 4]);
    let [whole, in_twos] = ["", "--batch 2"].map(|flag| {
        let solve = format!("solve {PROBLEM} --input psi.npy --output out.lime --json {flag}");
        let report = folder.run(0, &solve).json();
        let pion = folder.report(&format!("pion {PROBLEM} {flag}"));
        (
            report["batch"].clone(),
            (folder.spinors("out.lime"), report["sources"].clone(), pion["correlator"].clone()),
        )
    });
    assert_eq!((whole.0, in_twos.0), (5.into(), 2.into()));
    assert_eq!(whole.1, in_twos.1);
    folder.run(2, &format!("pion {PROBLEM} --batch 0")).says("from 1 to 1024");
}

#[test]
fn a_file_is_converged_only_if_every_batch_is() {
    let folder = Folder::new();
    let zero = vec![Complex64::ZERO; psi().len()];
    folder.put_spinors("psi.npy", Format::Npy, &[zero.clone(), psi(), zero]);
    for output in ["out.lime", "out.qio"] {
        for (status, limit, verdict) in [(0, 1000, "true"), (1, 3, "false")] {
            let flags = format!("--output {output} --batch 1 --max-iterations {limit} --json");
            let report =
                folder.run(status, &format!("solve {PROBLEM} --input psi.npy {flags}")).json();
            let file = SpinorFile::open(folder.path(report["output"].as_str().unwrap())).unwrap();
            assert_eq!((file.count(), file.provenance().get("converged")), (3, Some(verdict)));
            assert_eq!(report["converged"].to_string(), verdict);
            assert_eq!(report["residual"], report["sources"][1]["residual"]);
        }
    }
}

#[test]
fn a_spinor_too_small_for_a_precision_is_refused() {
    let folder = Folder::new();
    folder.put_spinors("psi.npy", Format::Npy, &[psi().iter().map(|it| 1e-50 * it).collect()]);
    let apply = format!("apply twist {PROBLEM} {FILES}");
    for command in [
        &format!("{apply} --precision f32"),
        &format!("{apply} --precision f16"),
        &format!("{apply} --output-precision f32"),
        "convert psi.npy out.npy --precision f32",
    ] {
        folder.run(1, command).says("too small for");
    }
    assert_eq!(folder.file_count(), 2);
}
