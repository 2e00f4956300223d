//! `solve` and `pion` against the oracle.

use std::fs;

use twisted_clover_io::Format;
use twisted_clover_oracle::{Complex64, relative_error, spinor};

use crate::folder::*;

fn true_residual(solution: &[Complex64], source: &[Complex64]) -> f64 {
    relative_error(&oracle().dirac().apply(solution), source)
}

#[test]
fn a_batch_is_solved_in_each_inner_precision() {
    let folder = Folder::new();
    let sources = [psi(), vec![Complex64::ZERO; psi().len()], spinor(EXTENTS, 3)];
    folder.put_spinors("psi.npy", Format::Npy, &sources);
    for inner in ["f64", "f32", "fixed16"] {
        let flags = format!("--tolerance 1e-11 --inner-precision {inner} --json");
        let report = folder.run(0, &format!("solve {PROBLEM} {FILES} {flags}")).json();
        assert_eq!(report["converged"], true);
        assert_eq!(report["inner_precision"], inner);
        assert!(report["iterations"].as_u64().unwrap() > 0);
        assert!(report["residual"].as_f64().unwrap() <= 1e-11);
        assert_eq!(report["sources"][1]["iterations"], 0);

        let solutions = folder.spinors("out.npy");
        assert_eq!(solutions.len(), sources.len());
        for (solution, source) in solutions.iter().zip(&sources) {
            assert!(true_residual(solution, source) <= 1e-11);
        }
    }
}

#[test]
fn a_solve_that_stops_early_keeps_its_best_solution_and_fails() {
    let folder = Folder::new();
    let printed = folder.run(1, &format!("solve {PROBLEM} {FILES} --max-iterations 10 --json"));
    let report = printed.says("iteration limit").json();
    assert_eq!((&report["converged"], &report["iterations"]), (&false.into(), &10.into()));
    let residual = true_residual(&folder.spinors("out.npy")[0], &psi());
    assert!(residual < 0.5);
    assert!((report["residual"].as_f64().unwrap() / residual - 1.0).abs() < 1e-10);
}

#[test]
fn an_unreachable_tolerance_fails() {
    let folder = Folder::new();
    let printed = folder.run(1, &format!("solve {PROBLEM} {FILES} --tolerance 1e-30"));
    printed.says("stopped falling");
    assert!(printed.stdout.starts_with("not converged"));
    assert!(true_residual(&folder.spinors("out.npy")[0], &psi()) < 1e-14);
}

#[test]
fn a_change_of_inner_precision_is_reported() {
    let beyond_f32 = PROBLEM.replace("-0.1", "1e40");
    let printed = Folder::new().run(0, &format!("solve {beyond_f32} {FILES} --json"));
    assert_eq!(printed.says("fixed16 was not enough").json()["inner_precision"], "f64");
}

#[test]
fn a_zero_source_draws_no_note() {
    let folder = Folder::new();
    folder.run(0, &format!("apply twist-inverse {} {FILES}", PROBLEM.replace("-0.1", "1e300")));
    folder.run(
        0,
        &format!(
            "apply twist-inverse {} --input out.npy --output psi.npy",
            PROBLEM.replace("-0.1", "1e300")
        ),
    );
    assert!(folder.spinors("psi.npy")[0].iter().all(|value| value.norm() == 0.0));
    for flags in ["", "--system normal --shifts 0.1,0.2", "--solver multigrid"] {
        let printed = folder.run(0, &format!("solve {PROBLEM} {FILES} {flags}"));
        assert!(!printed.stderr.contains("not enough"), "{}", printed.stderr);
    }
}

#[test]
fn a_lattice_too_small_to_coarsen_uses_cg_and_says_so() {
    let printed =
        Folder::new().run(0, &format!("solve {PROBLEM} {FILES} --solver multigrid --json"));
    let report = printed.says("too small to coarsen").json();
    assert_eq!((&report["solver"], &report["setup_seconds"]), (&"cg".into(), &0.0.into()));
}

/// A folder with rough links on the smallest lattice that can be coarsened, and 12 sources.
fn coarsenable() -> Folder {
    let folder = Folder::new();
    folder.run(0, "random links.ildg --extents 4x4x4x4 --roughness 0.6");
    folder.run(0, "random psi.npy --extents 4x4x4x4 --spinors 12");
    folder
}

const LIGHT: &str = "--gauge links.ildg --kappa 0.19 --mu 0.001 --csw 1.69";

#[test]
fn auto_changes_over_where_cg_is_slow() {
    let folder = coarsenable();
    let report = folder.report(&format!("solve {LIGHT} {FILES}"));
    assert_eq!(report["solver"], "multigrid");
    assert!(report["setup_seconds"].as_f64().unwrap() > 0.0);
    // The iterations of CG count too.
    assert!((33..200).contains(&report["iterations"].as_u64().unwrap()), "{report}");

    folder.run(0, &format!("apply dirac {LIGHT} --input out.npy --output image.npy"));
    for (image, source) in folder.spinors("image.npy").iter().zip(folder.spinors("psi.npy")) {
        assert_close(image, &source, 1e-10);
    }
}

#[test]
fn auto_is_cg_where_that_is_fast_and_the_multigrid_can_be_asked_for() {
    let folder = coarsenable();
    let [auto, cg, multigrid] = ["auto", "cg", "multigrid"]
        .map(|solver| folder.report(&format!("pion {PROBLEM} --solver {solver}")));
    assert_eq!((&auto["solver"], &auto["correlator"]), (&cg["solver"], &cg["correlator"]));
    assert_eq!((&cg["solver"], &multigrid["solver"]), (&"cg".into(), &"multigrid".into()));
    assert!(multigrid["iterations"].as_u64().unwrap() <= 8, "{multigrid}");
    for t in 0..4 {
        let [cg, multigrid] = [&cg, &multigrid].map(|it| it["correlator"][t].as_f64().unwrap());
        assert!((multigrid / cg - 1.0).abs() < 1e-8);
    }
}

#[test]
fn a_pion_that_has_not_converged_says_so_everywhere() {
    let folder = Folder::new();
    let printed = folder.run(1, &format!("pion {PROBLEM} --max-iterations 0 --json --plot p.svg"));
    assert_eq!(printed.json()["converged"], false);
    assert!(fs::read_to_string(folder.path("p.svg")).unwrap().contains("not converged"));
}
