//! `solve` for Schur systems, the doublet and many shifts, against the oracle.

use twisted_clover_oracle::{Complex64, Doublet, Map, Parity, relative_error};

use crate::folder::*;

const SHIFTS: [f64; 3] = [0.5, 0.0, 0.02];

fn on(parity: Parity, spinors: &[Vec<Complex64>]) -> Vec<Complex64> {
    spinors.iter().flat_map(|spinor| Map::projector(EXTENTS, parity).apply(spinor)).collect()
}

#[test]
fn each_schur_system_on_each_parity() {
    let folder = Folder::new();
    for (parity, flag) in [(Parity::Even, ""), (Parity::Odd, "--parity odd")] {
        let schur = || oracle().schur_asymmetric(parity, -0.3);
        for (name, matrix) in [
            ("schur", schur()),
            ("schur-adjoint", schur().adjoint()),
            ("normal", schur().adjoint() * schur()),
        ] {
            let flags = format!("--system {name} {flag} --rho -.3 --json");
            let report = folder.run(0, &format!("solve {PROBLEM} {FILES} {flags}")).json();
            assert_eq!((&report["system"], &report["rho"]), (&name.into(), &(-0.3).into()));
            let solution = folder.spinors("out.npy");
            assert_eq!(on(parity, &solution), solution[0]);
            assert_close(&matrix.apply(&solution[0]), &on(parity, &[psi()]), 1e-10);
        }
    }
}

#[test]
fn doublets_stay_in_pairs_through_the_batches() {
    let folder = Folder::new();
    let batch = folder.put_batch([3, 4, 5, 6]);
    let flags = "--epsilon 0.15 --batch 1 --solver multigrid --json";
    let printed = folder.run(0, &format!("solve {PROBLEM} {FILES} {flags}"));
    assert_eq!(printed.says("too small").json()["sources"].as_array().unwrap().len(), 2);
    let dirac = Doublet::new(oracle(), 0.15).dirac();
    let solutions = folder.spinors("out.npy");
    assert_eq!(solutions.len(), batch.len());
    for (solution, source) in solutions.chunks(2).zip(batch.chunks(2)) {
        assert_close(&dirac.apply(&solution.concat()), &source.concat(), 1e-10);
    }
}

#[test]
fn all_spinors_of_a_shift_come_together_whatever_the_batch() {
    let folder = Folder::new();
    let batch = folder.put_batch([3, 4, 5, 6]);
    let doublet = Doublet::new(oracle(), 0.15).schur_asymmetric(Parity::Odd);
    let single = oracle().schur_asymmetric(Parity::Odd, 0.2);
    let normal = |x: &[Complex64]| {
        if x.len() == psi().len() {
            single.adjoint().apply(&single.apply(x))
        } else {
            doublet.adjoint().apply(&doublet.apply(x))
        }
    };
    for (flags, flavours) in
        [("--epsilon 0.15", 2), ("--epsilon 0.15 --batch 1", 2), ("--rho 0.2 --batch 3", 1)]
    {
        let flags = format!("--system normal --parity odd --shifts 0.5,0,2e-2 {flags} --json");
        let files = "--input psi.npy --output out.lime";
        let report = folder.run(0, &format!("solve {PROBLEM} {files} {flags}")).json();
        let solutions = folder.spinors("out.lime");
        assert_eq!(solutions.len(), SHIFTS.len() * batch.len());
        let problems =
            SHIFTS.iter().flat_map(|shift| batch.chunks(flavours).map(move |b| (shift, b)));
        for (k, (x, (shift, b))) in solutions.chunks(flavours).zip(problems).enumerate() {
            let x = x.concat();
            let image = normal(&x);
            let image: Vec<_> = image.iter().zip(&x).map(|(image, x)| image + shift * x).collect();
            let residual = relative_error(&image, &on(Parity::Odd, b));
            let reported = report["sources"][k]["residual"].as_f64().unwrap();
            assert!(residual <= 1e-10 && (residual - reported).abs() < 1e-14, "{flags}: {k}");
        }
    }
}

#[test]
fn a_shift_that_misses_is_named_and_the_others_are_kept() {
    let folder = Folder::new();
    let flags = "--system normal --shifts 1000,0.001 --max-iterations 12 --json";
    let printed = folder.run(1, &format!("solve {PROBLEM} {FILES} {flags}"));
    let report = printed.says("shift 1 (1e-3)").json();
    assert!(report["sources"][0]["residual"].as_f64().unwrap() <= 1e-10);
    assert_eq!(folder.spinors("out.npy").len(), 2);
}

#[test]
fn flags_that_do_not_go_together_write_nothing() {
    let folder = Folder::new();
    for (status, flags, message) in [
        (1, "--epsilon 0.1", "even for a doublet"),
        (2, "--epsilon 0.1 --system schur --rho 0.1", "no --rho"),
        (2, "--rho 0.1", "--system schur"),
        (2, "--parity odd", "--system schur"),
        (2, "--system schur --shifts 1", "--system normal"),
        (2, "--system normal --shifts 1,-2", "0 or more"),
        (2, "--system normal --shifts nan", "0 or more"),
        (2, "--system normal --shifts=", "0 or more"),
        (2, "--system normal --normalisation mass", "--system dirac"),
    ] {
        folder.refuses(status, &format!("solve {PROBLEM} {FILES} {flags}"), message);
    }
}
