//! `hmc`: its files, its reports and its stops.

use std::fs;

use twisted_clover::{Device, Flow, GaugeField, Lattice};
use twisted_clover_io::GaugeFile;
use twisted_clover_oracle::{self as oracle, Links};

use crate::folder::*;

/// The project's small input on fewer sites, with a short trajectory, and with every check.
pub(crate) fn input() -> String {
    include_str!("../../inputs/small.input")
        .replace("L = 4", "L = 2\nLX = 4")
        .replace("Tau = 1", "Tau = 0.3")
        .replace("IntegrationSteps1 = 8", "IntegrationSteps1 = 1")
        .replace("ThermalisationSweeps = 3", "ThermalisationSweeps = 1")
        .replace("Frequency = 5", "Frequency = 2")
        .replace("Intervall = 10", "Intervall = 3")
        .replace("MaxFlowTime = 1", "MaxFlowTime = 0.1")
        .replace("1e-14", "1e-20")
}

/// Writes [`input`] as `in`, with more keys that replace its own.
pub(crate) fn put_input(folder: &Folder, keys: &str) {
    fs::write(folder.path("in"), format!("{}\n{keys}\n", input())).unwrap();
}

pub(crate) fn with_input(keys: &str) -> Folder {
    let folder = Folder::new();
    put_input(&folder, keys);
    folder
}

pub(crate) fn text(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path(name)).unwrap()
}

/// The numbers of each line that has any.
pub(crate) fn table(folder: &Folder, name: &str) -> Vec<Vec<f64>> {
    let row = |line: &str| Vec::from_iter(line.split_whitespace().filter_map(|it| it.parse().ok()));
    text(folder, name).lines().map(row).filter(|row| !row.is_empty()).collect()
}

fn column(folder: &Folder, name: &str, column: usize) -> Vec<f64> {
    table(folder, name).iter().map(|row| row[column]).collect()
}

#[test]
fn a_run_writes_tmlqcds_files() {
    let folder = with_input("Measurements = 5\nInitialStoreCounter = 7");
    let report = folder.report("hmc in --plot history.svg");
    assert_eq!(text(&folder, "nstore_counter"), "9 5 conf.0008\n");
    assert!(text(&folder, "history.svg").contains("plaquette"));

    let rows = table(&folder, "output.data");
    assert_eq!(column(&folder, "output.data", 0), [0.0, 1.0, 2.0, 3.0, 4.0]);
    for (row, delta_h) in rows.iter().zip(numbers(&report, "delta_h")) {
        assert_eq!(row.len(), 4 + 2 * 4 + 3);
        assert!((row[2] - delta_h).abs() < 1e-11 && (row[3] * delta_h.exp() - 1.0).abs() < 1e-6);
        assert!(row[4..11].iter().all(|&iterations| iterations > 5.0) && row[11] == 0.0, "{row:?}");
    }
    let links = Links::stored([4, 2, 2, 4], folder.links("conf.0007"));
    let action = |c1: f64| oracle::GaugeAction { beta: 1.0, c1 }.of(&links) / 64.0;
    assert!((1.0 - action(0.0) / 6.0 - rows[2][1]).abs() < 1e-11);
    assert!((1.0 - action(0.125) / 1.5 - rows[2][14]).abs() < 1e-6);
    let file = GaugeFile::open(folder.path("conf.0007")).unwrap();
    let info = file.provenance().get("xlf-info").unwrap();
    assert!(
        info.contains("trajectory nr = 2\n") && info.contains("mu = 0.100000000000,"),
        "{info}"
    );

    assert_eq!(column(&folder, "return_check.data", 0), [0.0, 3.0]);
    assert!(column(&folder, "return_check.data", 4).iter().all(|&distance| distance < 1e-10));
    assert_eq!(column(&folder, "monomial-03.data", 0), [-1.0, 2.0, 4.0]);
    assert_eq!(column(&folder, "gradflow.000004", 1), [0.02, 0.06, 0.1]);
    assert!(report["monomials"][1]["force_squared"].as_f64().unwrap() > 1.0);
    assert!(report["plaquette"]["error"].as_f64().unwrap() > 0.0);
}

/// With kappa near 0, x is `(1 + i a γ5)⁻¹` times the wall. Further out, the signs are tmLQCD's.
#[test]
fn the_correlators_have_tmlqcds_normalisation_and_signs() {
    let correlators = |kappa: f64| {
        let operator = "BeginOperator CLOVER\n  kappa = 0.135";
        let input = input().replace(operator, &format!("BeginOperator CLOVER\nkappa = {kappa}"));
        let input = input.replace("0.027\nEndOperator", "0.5\nEndOperator");
        let folder = Folder::new();
        fs::write(folder.path("in"), input + "Measurements = 1\nT = 6").unwrap();
        folder.run(0, "hmc in");
        table(&folder, "onlinemeas.000000")
    };
    assert!((correlators(1e-9)[0][3] - 2.0 * 12.0 / 1.25).abs() < 1e-5);
    let rows = correlators(0.1);
    for (row, channel, backward_sign) in [(1, 1.0, 1.0), (5, 2.0, -1.0), (9, 6.0, -1.0)] {
        assert_eq!(rows[row][..3], [channel, 1.0, 1.0]);
        assert!(rows[row][3] > 0.0 && backward_sign * rows[row][4] > 0.0, "{:?}", rows[row]);
    }
}

#[test]
fn the_flow_has_tmlqcds_columns_and_each_wall_new_noise() {
    let folder = Folder::new();
    fs::write(folder.path("in"), input().replace("Tau = 0.3", "Tau = 0") + "Measurements = 3")
        .unwrap();
    folder.run(0, "hmc in");
    // The links have not moved.
    assert_ne!(column(&folder, "onlinemeas.000000", 3), column(&folder, "onlinemeas.000002", 3));

    let lattice = Lattice::new(&Device::cpu(), [4, 2, 2, 4].into()).unwrap();
    let gauge = GaugeField::import(&lattice, &folder.links("conf.0000")).unwrap();
    let flow = Flow::new(&gauge, 0.02, 0.0).unwrap().record(4).unwrap();
    let scaled = |k: usize| flow[k].time.powi(2) * flow[k].clover_energy;
    let [.., tsq_esym, w, charge] = table(&folder, "gradflow.000002")[1][..] else { panic!() };
    assert!((tsq_esym - scaled(3)).abs() < 1e-11 && (charge + flow[3].charge).abs() < 1e-11);
    let slope = (scaled(4) - scaled(2)) / 0.04;
    assert!((w / (0.06 * slope) - 1.0).abs() < 0.01, "{w} and {slope}");
}

#[test]
fn thermalisation_accepts_any_trajectory_and_stays_out_of_the_means() {
    let folder = Folder::new();
    let too_coarse =
        "L = 4\nT = 4\nMeasurements = 3\nThermalisationSweeps = 2\nStartCondition = cold
        BeginMonomial GAUGE\nbeta = 6\nTimescale = 0\nEndMonomial
        BeginIntegrator\nTau = 3\nNumberOfTimescales = 1\nIntegrationSteps0 = 1\nEndIntegrator";
    fs::write(folder.path("in"), too_coarse).unwrap();
    let report = folder.report("hmc in");
    assert!(numbers(&report, "delta_h").iter().all(|&delta_h| delta_h > 100.0), "{report}");
    assert_eq!(column(&folder, "output.data", 4), [1.0, 1.0, 0.0]);
    assert_eq!((&report["left_out"], &report["acceptance"]["mean"]), (&2.into(), &0.0.into()));
}

#[test]
fn check_describes_the_action_and_writes_nothing() {
    let folder = with_input("DebugLevel = 2\ndebuglevel = 2");
    let files = folder.file_count();
    let printed = folder.run(0, "hmc in --check --device cuda:99");
    printed.says("note: unused here: DebugLevel\n");
    for part in
        ["beta = 1.9, c1 = -0.331", "mu = 0.1000000, rho = 0.7407407", "poles 0 to 5", " MB"]
    {
        assert!(printed.stdout.contains(part), "{}", printed.stdout);
    }
    assert_eq!(folder.file_count(), files);

    put_input(&folder, "NSaves = 1");
    folder.refuses(1, "hmc in", &format!("in: line {}: unknown key", input().lines().count() + 2));
}

#[test]
fn a_spectrum_outside_its_range_warns_or_stops_and_names_a_range() {
    let with_range = |low: &str| {
        let folder = Folder::new();
        let input = input().replace("StildeMin = 0.003", &format!("StildeMin = {low}"));
        fs::write(folder.path("in"), input + "Measurements = 3").unwrap();
        folder
    };
    let printed = with_range("0.3").run(0, "hmc in");
    assert_eq!(printed.stderr.matches("has left its range").count(), 1, "{}", printed.stderr);

    let folder = Folder::new();
    let input = input()
        .replace("StildeMin = 0.003", "StildeMin = 3")
        .replace("Rational = 6", "Rational = 1");
    fs::write(folder.path("in"), input).unwrap();
    folder.run(1, "hmc in").says("use StildeMin = ");
    assert!(!folder.path("output.data").exists() && !folder.path("nstore_counter").exists());
}

#[test]
fn a_solve_that_fails_stops_the_run_with_its_links_saved() {
    // Periodic unit links at kappa = 1/8 have a zero mode, which the correlators' source reaches.
    let folder = Folder::new();
    let critical =
        input().replace("kappa = 0.135", "kappa = 0.125").replace("Mu = 0.027", "Mu = 0");
    let input_at_rest =
        critical.replace("Tau = 0.3", "Tau = 0") + "ThetaT = 0\nStartCondition = cold";
    fs::write(folder.path("in"), input_at_rest).unwrap();
    folder
        .run(1, "hmc in")
        .says("after the trajectory 0: the solver")
        .says("links are in conf.save");
    assert_eq!(text(&folder, "nstore_counter"), "0 1 conf.save\n");
    assert_eq!(column(&folder, "output.data", 1), [1.0]);

    // S†S overflows, but only once the links have a clover term.
    let folder = Folder::new();
    let overflowing = input().replacen("CSW = 1.5", "CSW = 1e150", 1) + "StartCondition = cold";
    fs::write(folder.path("in"), overflowing).unwrap();
    folder.run(1, "hmc in").says("error: trajectory 0: ").says("links are in conf.save");
    assert_eq!(text(&folder, "nstore_counter"), "0 0 conf.save\n");
    assert!(folder.links("conf.save").chunks(9).all(|link| link[0].re == 1.0));
}

#[test]
fn a_precision_beyond_f64_does_not_stop_it() {
    let folder = Folder::new();
    fs::write(folder.path("in"), input().replace("1e-20", "1e-36") + "Measurements = 1").unwrap();
    folder.run(0, "hmc in");
    assert!(column(&folder, "return_check.data", 4)[0] < 1e-13);
}
