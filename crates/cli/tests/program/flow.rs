//! `flow`: its means and errors over files, its scales, and what it refuses.

use std::fs;

use serde_json::Value;
use twisted_clover::{Device, Flow, FlowObservables, FlowScale, GaugeField, Lattice};
use twisted_clover_io::Format;
use twisted_clover_oracle::{Complex64, gauge};

use crate::folder::*;

const ENSEMBLE: &str = "flow a.ildg b.nersc c.ildg --step 0.05";

/// Hot fields, which keep enough energy on so small a lattice to reach both scales.
fn ensemble() -> (Folder, [Vec<Complex64>; 3]) {
    let (folder, fields) = (Folder::new(), [1, 2, 3].map(|seed| gauge(EXTENTS, seed, 30.0)));
    let files = [("a.ildg", Format::Ildg), ("b.nersc", Format::Nersc), ("c.ildg", Format::Ildg)];
    for ((name, format), links) in files.into_iter().zip(&fields) {
        folder.put_links(name, format, links);
    }
    (folder, fields)
}

fn history(links: &[Complex64], steps: u32) -> Vec<FlowObservables> {
    let lattice = Lattice::new(&Device::cpu(), EXTENTS.into()).unwrap();
    Flow::new(&GaugeField::import(&lattice, links).unwrap(), 0.05, 0.0)
        .unwrap()
        .record(steps)
        .unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-11 * expected.abs(), "{found} against {expected}");
}

#[test]
fn the_scales_are_those_of_the_mean_energy_with_jackknife_errors() {
    let (folder, fields) = ensemble();
    let report =
        folder.report(&format!("{ENSEMBLE} --steps 30 --energy plaquette --plot flow.svg"));
    let histories = fields.map(|links| history(&links, 30));
    let times = numbers(&report, "times");
    assert_eq!((times.len(), times[30]), (31, 1.5));

    let charges = histories.each_ref().map(|it| it[30].charge);
    let mean = charges.iter().sum::<f64>() / 3.0;
    assert_near(numbers(&report, "charge")[30], mean);
    let variance = charges.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / 2.0;
    assert_near(numbers(&report, "charge_error")[30], (variance / 3.0).sqrt());
    assert_near(numbers(&report["files"][1], "clover_energy")[7], histories[1][7].clover_energy);

    for scale in [FlowScale::T0, FlowScale::W0] {
        let of = |members: &[usize]| {
            let sum =
                |k: usize| members.iter().map(|&it| histories[it][k].plaquette_energy).sum::<f64>();
            let energies: Vec<_> =
                (0..times.len()).map(|k| sum(k) / members.len() as f64).collect();
            scale.find(&times, &energies).unwrap()
        };
        assert_near(report[scale.name()].as_f64().unwrap(), of(&[0, 1, 2]));
        let samples = [of(&[1, 2]), of(&[0, 2]), of(&[0, 1])];
        let centre = samples.iter().sum::<f64>() / 3.0;
        let squares: f64 = samples.iter().map(|it| (it - centre).powi(2)).sum();
        assert_near(
            report[format!("{}_error", scale.name())].as_f64().unwrap(),
            (squares * 2.0 / 3.0).sqrt(),
        );
    }
    assert!(fs::read_to_string(folder.path("flow.svg")).unwrap().contains("topological charge"));

    let table = folder.run(0, &format!("{ENSEMBLE} --steps 30 --energy plaquette")).stdout;
    let rows: Vec<_> = table.lines().filter(|line| !line.starts_with('#')).collect();
    let last: Vec<f64> = rows[30].split_whitespace().map(|it| it.parse().unwrap()).collect();
    assert_eq!((rows.len(), last.len()), (31, 9));
    assert_near(last[5], 2.25 * numbers(&report, "plaquette_energy")[30]);
    assert!(table.contains(&format!("# t0 = {:.6} +- ", report["t0"].as_f64().unwrap())));
}

#[test]
fn a_flow_that_is_too_short_gives_no_scale_and_one_file_no_error() {
    let folder = Folder::new();
    let printed = folder.run(0, "flow links.ildg --steps 2 --json");
    let report = printed.says("too short to reach t0: it ends at t = 0.04").json();
    assert_eq!([&report["t0"], &report["w0"], &report["charge_error"][0]], [&Value::Null; 3]);
    assert!(
        folder
            .run(0, "flow links.ildg --steps 0 --plot flow.svg")
            .stdout
            .contains("# t0 was not reached")
    );
}

#[test]
fn with_open_boundaries_the_energy_is_that_of_the_middle() {
    let (folder, links) = (Folder::new(), with_last_time_links(0.0));
    folder.put_links("open.ildg", Format::Ildg, &links);
    let by_slice = &history(&links, 2)[2].clover_energy_by_slice;
    for (flag, expected) in [("", by_slice[1].midpoint(by_slice[2])), ("--slices 2:3", by_slice[2])]
    {
        let report = folder.report(&format!("flow open.ildg --step 0.05 --steps 2 {flag}"));
        assert_near(numbers(&report, "clover_energy")[2], expected);
    }
    folder.refuses(2, "flow open.ildg --slices 0:2", "between the open ends");
    folder.run(1, "flow links.ildg open.ildg --steps 1").says("only some of the files");
}

#[test]
fn bad_flags_and_headers_are_refused_before_any_flow() {
    let folder = Folder::new();
    folder.run(0, "random --extents 2x2x2x2 small.ildg");
    for (status, arguments, cause) in [
        (2, "--step 0.2", "at most 0.156"),
        (2, "--step nan", "positive, finite"),
        (2, "--steps -1", "not negative"),
        (2, "--c1 0.5", "c1 is 0.5"),
        (2, "--slices 2:5", "must end by 4"),
        (2, "--slices 2:2", "A under B"),
        (1, "missing.ildg", "missing.ildg"),
        (1, "small.ildg", "its lattice is 2x2x2x2"),
    ] {
        folder.refuses(status, &format!("flow links.ildg {arguments}"), cause);
    }
}

#[test]
fn a_bad_file_does_not_cost_the_earlier_ones_their_results() {
    let folder = Folder::new();
    folder.put_links("scaled.ildg", Format::Ildg, &with_last_time_links(1.01));
    let printed = folder.run(1, "flow links.ildg scaled.ildg --steps 1 --json");
    let report = printed.says("scaled.ildg: a link at the site").says("cover only 1 of the").json();
    assert_eq!(report["files"].as_array().unwrap().len(), 1);
}
