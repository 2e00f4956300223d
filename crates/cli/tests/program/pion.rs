//! The sources of `pion`, its several values of mu, and what it derives.

use std::fs;

use serde_json::Value;
use twisted_clover::{Device, Lattice, Pion, PionSource};
use twisted_clover_oracle::{Basis, Complex64, site_index};

use crate::folder::*;

/// Compares both correlators with those that the oracle finds for these sources on so many sites.
fn check(report: &Value, sources: &[Vec<Complex64>], sites: usize) {
    let gamma_t = Basis::DeGrandRossi.gammas()[3];
    let [mut norms, mut currents] = [[Complex64::ZERO; EXTENTS[3]]; 2];
    for source in sources {
        let x = oracle().solve(source, 1e-12);
        for (k, site) in x.chunks(12).enumerate() {
            let t = 12 * k * EXTENTS[3] / x.len();
            for colour in 0..3 {
                let spins = [0, 1, 2, 3].map(|spin| site[3 * spin + colour]);
                for (value, image) in spins.iter().zip(gamma_t.apply(&spins)) {
                    norms[t] += value.norm_sqr() / sites as f64;
                    currents[t] += value.conj() * image / sites as f64;
                }
            }
        }
    }
    for (found, expected) in numbers(report, "correlator").into_iter().zip(norms) {
        assert!((found / expected.re - 1.0).abs() < 1e-9);
    }
    let found: Vec<_> = numbers(report, "axial_correlator").iter().map(Complex64::from).collect();
    assert_close(&found, &currents, 1e-8);
}

#[test]
fn a_point_may_lie_anywhere() {
    for (site, flag) in [([0; 4], ""), ([3, 1, 4, 2], "--source 3,1,4,2")] {
        let unit = |component| {
            let mut source = vec![Complex64::ZERO; psi().len()];
            source[12 * site_index(EXTENTS, site) + component] = Complex64::ONE;
            source
        };
        let report = Folder::new().report(&format!("pion {PROBLEM} {flag}"));
        check(&report, &(0..12).map(unit).collect::<Vec<_>>(), 1);
        assert_eq!(
            (&report["source"], &report["source_time"]),
            (&site.to_vec().into(), &site[3].into())
        );
    }
}

#[test]
fn a_wall_has_the_noise_of_its_seed() {
    let lattice = Lattice::new(&Device::cpu(), EXTENTS.into()).unwrap();
    let wall = PionSource::Wall { time: 1, seed: 9, draw: 0 };
    let of_spin = |spin| wall.spinors(&lattice, spin..spin + 1).unwrap().to_vec().unwrap();
    let report = Folder::new().report(&format!("pion {PROBLEM} --wall 1 --seed 9"));
    check(&report, &[0, 1, 2, 3].map(of_spin), 4 * 2 * 6);
    assert_eq!((&report["seed"], &report["source"]), (&9.into(), &Value::Null));
}

#[test]
fn an_ensemble_has_means_with_jackknife_errors_and_new_noise_for_each_file() {
    let folder = Folder::new();
    let command = "pion --gauge links.ildg links.ildg --kappa 0.125 --mu 0.1 --csw 1.5 --wall 0";
    let report = folder.report(command);
    let of_files =
        |key, t: usize| [0, 1].map(|file| report["files"][file][key][t].as_f64().unwrap());
    let agree =
        |found: &Value, expected: f64| (found.as_f64().unwrap() / expected - 1.0).abs() < 1e-9;

    assert_eq!(report["files"][1]["draw"], 1);
    let [first, second] = of_files("correlator", 1);
    assert!(agree(&report["correlator"][1], first.midpoint(second)));
    assert!(agree(&report["correlator_error"][1], (first - second).abs() / 2.0));
    // Each of two jackknife samples is the other file.
    let [first, second] = of_files("effective_mass", 1);
    assert!(agree(&report["effective_mass_error"][1], (first - second).abs() / 2.0));
    let correlator = numbers(&report, "correlator");
    assert!(agree(&report["effective_mass"][1], (correlator[1] / correlator[2]).acosh()));

    let table = folder.run(0, command).stdout;
    let row = table.lines().filter(|line| !line.starts_with('#')).nth(1).unwrap();
    let cells: Vec<f64> = row.split_whitespace().map(|cell| cell.parse().unwrap()).collect();
    assert!(cells.len() == 11 && agree(&report["correlator"][1], cells[1]));
}

#[test]
fn an_ensemble_refuses_another_lattice_at_once_and_outlives_a_damaged_file() {
    let folder = Folder::new();
    let after = |file| format!("pion --gauge links.ildg {file} --kappa 0.125 --mu 0.1 --csw 1.5");
    folder.run(0, "random small.ildg --extents 2x2x2x2");
    folder.refuses(1, &after("small.ildg"), "its lattice is 2x2x2x2");

    let mut bytes = fs::read(folder.path("links.ildg")).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(folder.path("damaged.ildg"), bytes).unwrap();
    let printed = folder.run(1, &(after("damaged.ildg") + " --json"));
    let report = printed.says("cover only 1 of the").json();
    assert_eq!(report["correlator"], report["files"][0]["correlator"]);
    assert_eq!(report["correlator_error"][0], Value::Null);
}

#[test]
fn the_json_the_table_and_the_plot_have_the_librarys_masses() {
    let folder = Folder::new();
    let command = format!("pion {PROBLEM} --wall 3 --ca -0.08");
    let report = folder.report(&format!("{command} --plot pion.svg"));
    let pion = Pion {
        correlator: numbers(&report, "correlator"),
        axial_correlator: numbers(&report, "axial_correlator"),
        source_time: 3,
        kappa: 0.125,
        mu: -0.1,
        is_open: false,
    };
    assert_eq!(report["pcac_mass"], Value::from(pion.pcac_mass(-0.08)));
    assert_eq!(report["decay_constant"], Value::from(pion.decay_constant()));

    // Two slices from the source is the middle of the lattice, next to which the ratio is cosh m.
    let ratio = pion.correlator[0] / pion.correlator[1];
    assert!((numbers(&report, "effective_mass")[0] - ratio.acosh()).abs() < 1e-6);

    let table = folder.run(0, &command).stdout;
    let rows: Vec<_> = table.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(rows.len(), EXTENTS[3]);
    let keys = ["correlator", "effective_mass", "axial_correlator", "pcac_mass", "decay_constant"];
    for (t, row) in rows.into_iter().enumerate() {
        let row: Vec<f64> = row.split_whitespace().map(|word| word.parse().unwrap()).collect();
        assert_eq!((row[0], row.len()), (t as f64, 1 + keys.len()));
        assert!((row[1] / pion.correlator[t] - 1.0).abs() < 1e-9);
        for (found, expected) in row[1..].iter().zip(keys.map(|key| numbers(&report, key)[t])) {
            assert!((found - expected).abs() < 1e-6 || found.is_nan() && expected.is_nan());
        }
    }
    let plot = fs::read_to_string(folder.path("pion.svg")).unwrap();
    assert_eq!(plot.matches("<circle").count(), 2 * EXTENTS[3]);
}

#[test]
fn several_values_of_mu_share_one_set_up() {
    let folder = Folder::new();
    folder.run(0, "random large.ildg --extents 8x8x8x8");
    let command = "pion --gauge large.ildg --kappa 0.12 --csw 1 --wall 0 --json --mu";
    let flags = "0.3,-0.2 --solver multigrid --plot pion.svg";
    let reports = folder.run(0, &format!("{command} {flags}")).json();
    for (report, mu) in reports.as_array().unwrap().iter().zip([0.3, -0.2]) {
        assert_eq!((&report["mu"], &report["solver"]), (&mu.into(), &"multigrid".into()));
        assert_eq!(report["setup_seconds"] != 0.0, mu == -0.2);
        let alone = folder.run(0, &format!("{command} {mu}")).json();
        for (found, alone) in
            numbers(report, "correlator").iter().zip(numbers(&alone, "correlator"))
        {
            assert!((found / alone - 1.0).abs() < 1e-7);
        }
    }
    assert!(fs::read_to_string(folder.path("pion.svg")).unwrap().contains("mu = -0.2"));
}

#[test]
fn sources_and_masses_that_make_no_sense_are_refused() {
    let folder = Folder::new();
    for (flags, refusal) in [
        ("--source 0,2,0,0", "a site of 4x2x6x4"),
        ("--source 0,0,0,4", "from 0 to 3"),
        ("--source 1,2", "X,Y,Z,T"),
        ("--wall 4", "from 0 to 3"),
        ("--wall 1 --source 0,0,0,0", "cannot be used with"),
        ("--seed 2", "--wall"),
        ("--seed 2 --source 0,0,0,0", "cannot be used with"),
    ] {
        folder.refuses(2, &format!("pion {PROBLEM} {flags}"), refusal);
    }
    let several = "--gauge links.ildg --kappa 0.125 --mu 0.1,0.2 --csw 1.5";
    folder.run(2, &format!("solve {several} {FILES}")).says("only pion");
}
