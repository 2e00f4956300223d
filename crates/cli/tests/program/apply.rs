//! `apply` against the oracle.

use twisted_clover_io::{Format, SpinorFile};
use twisted_clover_oracle::{Basis, Boundary, Doublet, Map, Parity, spinor};

use crate::folder::*;

#[track_caller]
fn check(folder: &Folder, arguments: &str, expected: &Map, tolerance: f64) -> Printed {
    let printed = folder.run(0, &format!("apply {arguments} {PROBLEM} {FILES}"));
    assert_close(&folder.spinors("out.npy")[0], &expected.apply(&psi()), tolerance);
    assert_eq!(printed.stdout, "");
    printed
}

#[test]
fn every_operator_and_its_adjoint() {
    let folder = Folder::new();
    let dense = oracle();
    for (name, expected) in [
        ("twist", dense.site().twist()),
        ("twist-inverse", dense.site().twist_inverse()),
        ("twist-product", dense.site().twist_product()),
        ("hop", dense.hop()),
        ("dirac", dense.dirac()),
        ("schur", dense.schur_asymmetric(Parity::Even, 0.0)),
        ("schur --parity odd --rho -.2", dense.schur_asymmetric(Parity::Odd, -0.2)),
        ("schur-symmetric --parity even", dense.schur_symmetric(Parity::Even, 0.0)),
        ("schur-symmetric --parity odd --rho 3e-1", dense.schur_symmetric(Parity::Odd, 0.3)),
    ] {
        check(&folder, name, &expected, 1e-14);
        check(&folder, &format!("{name} --dagger"), &expected.adjoint(), 1e-14);
    }
}

#[test]
fn doublets_come_in_pairs() {
    let folder = Folder::new();
    let batch = folder.put_batch([3, 4, 5, 6]);
    let dense = Doublet::new(oracle(), -0.3);
    for (name, map) in [
        ("twist", dense.twist()),
        ("twist-inverse --dagger", dense.twist_inverse().adjoint()),
        ("dirac", dense.dirac()),
        ("schur --parity odd --rho 0", dense.schur_asymmetric(Parity::Odd)),
        ("schur-symmetric", dense.schur_symmetric(Parity::Even)),
    ] {
        folder.run(0, &format!("apply {name} --epsilon -.3 {PROBLEM} {FILES}"));
        let expected: Vec<_> = batch.chunks(2).flat_map(|pair| map.apply(&pair.concat())).collect();
        assert_close(&folder.spinors("out.npy").concat(), &expected, 1e-14);
    }
}

#[test]
fn what_a_doublet_refuses() {
    let folder = Folder::new();
    for (status, arguments, message) in [
        (1, "dirac", "even for a doublet"),
        (2, "schur --rho 0.1", "no --rho"),
        (2, "twist-product", "no --epsilon"),
        (2, "twist --precision f16", "f64, f32 or fixed16"),
    ] {
        folder.refuses(
            status,
            &format!("apply {arguments} --epsilon 0.3 {PROBLEM} {FILES}"),
            message,
        );
    }
}

#[test]
fn the_names_of_the_library_are_aliases() {
    let folder = Folder::new();
    let expected = oracle().schur_symmetric(Parity::Even, 0.0).adjoint();
    check(&folder, "symmetric-schur --adjoint", &expected, 1e-14);
    let help = folder.run(0, "apply --help").stdout;
    assert!(help.contains("symmetric-schur") && help.contains("--adjoint"), "{help}");
}

#[test]
fn every_precision_is_the_one_asked_for() {
    let folder = Folder::new();
    let dense = oracle();
    let inverse = dense.site().twist_inverse();
    let schur = dense.schur_asymmetric(Parity::Even, 0.0);
    for (arguments, expected, tolerance) in [
        ("twist-inverse --precision f32", &inverse, 1e-6),
        ("twist-inverse --precision fixed16", &inverse, 1e-4),
        ("twist-inverse --precision f16", &inverse, 1e-3),
        ("schur --precision f32", &schur, 2e-6),
        ("schur --precision fixed16", &schur, 3e-4),
    ] {
        check(&folder, arguments, expected, tolerance);
        let found = &folder.spinors("out.npy")[0];
        let error = twisted_clover_oracle::relative_error(found, &expected.apply(&psi()));
        assert!(error > tolerance / 100.0, "{arguments} is too good: {error:e}");
    }
}

#[test]
fn software_arithmetic_gives_the_bits_of_f64() {
    let folder = Folder::new();
    let [hard, soft] = ["f64", "soft-f64"].map(|precision| {
        folder.run(0, &format!("apply twist-inverse --precision {precision} {PROBLEM} {FILES}"));
        folder.spinors("out.npy")
    });
    assert_eq!(hard, soft);
}

#[test]
fn bases_and_boundaries() {
    let folder = Folder::new();
    for (flags, boundary, basis) in [
        ("--basis ukqcd --time-boundary periodic", Boundary::Periodic, Basis::Ukqcd),
        ("--basis tmlqcd --time-boundary antiperiodic", Boundary::Antiperiodic, Basis::Tmlqcd),
        ("--theta -0.5,0.25,0,1", Boundary::Theta([-0.5, 0.25, 0.0, 1.0]), Basis::DeGrandRossi),
    ] {
        check(&folder, &format!("dirac {flags}"), &oracle_with(boundary, basis).dirac(), 1e-14);
    }
}

#[test]
fn a_sign_in_the_links_is_not_applied_twice() {
    let folder = Folder::new();
    folder.put_links("links.ildg", Format::Ildg, &with_last_time_links(-1.0));
    check(&folder, "dirac", &oracle().dirac(), 1e-14).says("links.ildg").says("taken off");
}

#[test]
fn several_spinors_are_a_batch_in_either_format() {
    let folder = Folder::new();
    let batch = [3, 4, 5].map(|seed| spinor(EXTENTS, seed));
    folder.put_spinors("three.lime", Format::Scidac, &batch);
    let expected = batch.map(|psi| oracle().schur_symmetric(Parity::Even, 0.0).apply(&psi));
    for (name, flag, format) in [
        ("out.lime", "", Format::Scidac),
        ("out.scidac", "", Format::Scidac),
        ("out.NPY", "", Format::Npy),
        ("out.lime", "--format npy", Format::Npy),
    ] {
        let files = format!("--input three.lime --output {name} {flag}");
        folder.run(0, &format!("apply schur-symmetric {PROBLEM} {files}"));
        assert_eq!(SpinorFile::open(folder.path(name)).unwrap().format(), format);
        assert_close(&folder.spinors(name).concat(), &expected.concat(), 1e-14);
    }
}
