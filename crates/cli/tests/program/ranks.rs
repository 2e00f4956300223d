//! `--ranks` under `mpirun`, against the program on one rank.

use std::fs;

use serde_json::{Value, json};
use twisted_clover::Extents;
use twisted_clover_io::Format;
use twisted_clover_oracle::spinor;
use twisted_clover_testkit::mpirun::mpirun;

use crate::{folder::*, hmc};

impl Folder {
    #[track_caller]
    fn run_on(&self, grid: &str, status: i32, arguments: &str) -> Printed {
        let ranks = grid.parse::<Extents>().unwrap().volume().unwrap();
        self.run_with(ranks, status, &format!("{arguments} --ranks {grid}"))
    }

    #[track_caller]
    fn run_with(&self, ranks: usize, status: i32, arguments: &str) -> Printed {
        Printed::by(self.completed(mpirun(ranks, program()), arguments), status)
    }
}

impl Printed {
    #[track_caller]
    fn says_once(&self, kind: &str, text: &str) {
        let lines: Vec<_> = self.stderr.lines().filter(|line| line.contains(kind)).collect();
        assert!(matches!(lines[..], [line] if line.contains(text)), "{}", self.stderr);
    }
}

#[test]
fn apply_reads_and_writes_in_parts() {
    let folder = Folder::new();
    folder.put_links("links.nersc", Format::Nersc, &links());
    folder.put_spinors("psi.lime", Format::Scidac, &[psi(), spinor(EXTENTS, 3)]);
    let problem = PROBLEM.replace("ildg", "nersc");
    for (grid, flags, output, tolerance) in [
        ("1x1x1x1", "hop", "out.npy", 1e-14),
        ("2x1x1x1", "schur --parity odd --dagger", "out.npy", 1e-14),
        ("1x1x3x1", "twist-inverse --precision f32", "out.lime", 2e-6),
        ("1x1x1x2", "hop --precision fixed16", "out.lime", 3e-4),
        ("2x1x1x2", "dirac --theta 0.3,0.5,-0.2,1 --basis tmlqcd", "out.lime", 1e-14),
    ] {
        let command = format!("apply {flags} {problem} --input psi.lime --output {output}");
        folder.run(0, &command);
        let expected = folder.spinors(output).concat();
        fs::remove_file(folder.path(output)).unwrap();
        folder.run_on(grid, 0, &command);
        assert_close(&folder.spinors(output).concat(), &expected, tolerance);
    }
}

#[test]
fn solve_reports_once_whether_it_converges_or_not() {
    let folder = Folder::new();
    let command = format!("solve {PROBLEM} {FILES} --json");
    let alone = folder.run(0, &command).json();
    let split = folder.run_on("1x1x3x1", 0, &command).json();
    assert_close(&oracle().dirac().apply(&folder.spinors("out.npy")[0]), &psi(), 1e-10);
    let [alone, split] = [alone, split].map(|report| report["iterations"].as_u64().unwrap());
    assert!(50 * alone.abs_diff(split) <= alone, "{split} against {alone}");

    let printed = folder.run_on("1x1x1x2", 1, &format!("{command} --max-iterations 3"));
    printed.says_once("error:", "iteration limit");
    printed.says_once("unconverged result", "note: out.npy is left as it was");
    printed.says("out.unconverged.npy");
    assert_eq!(printed.json()["converged"], false);
    assert_close(&oracle().dirac().apply(&folder.spinors("out.npy")[0]), &psi(), 1e-10);
    assert_close(&oracle().dirac().apply(&folder.spinors("out.unconverged.npy")[0]), &psi(), 0.5);
}

#[test]
fn the_pion_is_summed_over_ranks() {
    let folder = Folder::new();
    let command = format!("pion {PROBLEM} --json");
    let alone = folder.run(0, &command).json();
    let split = folder.run_on("2x1x1x2", 0, &format!("{command} --plot pion.svg")).json();
    for t in 0..EXTENTS[3] {
        let [alone, split] = [&alone, &split].map(|it| it["correlator"][t].as_f64().unwrap());
        assert!((split / alone - 1.0).abs() < 1e-9);
    }
    assert!(fs::read_to_string(folder.path("pion.svg")).unwrap().contains("4x2x6x4"));
}

#[test]
fn open_links_on_the_last_rank_are_refused_on_all() {
    let folder = crate::slices::with_open_links();
    let printed = folder.run_on("1x1x1x2", 1, &format!("pion {PROBLEM}"));
    printed.says_once("error:", "--time-boundary open");
}

#[test]
fn zero_links_on_one_rank_are_judged_with_all_others() {
    let folder = Folder::new();
    let command = format!("apply hop {PROBLEM} {FILES}");
    // The last rank in z has all of these, which to it alone would look like an open boundary.
    let mut damaged = links();
    damaged.rchunks_mut(36).take(4 * 2 * 2).for_each(|site| site[27..].fill(0.0.into()));
    folder.put_links("links.ildg", Format::Ildg, &damaged);
    for grid in ["1x1x1x2", "1x1x3x1"] {
        folder.run_on(grid, 0, &command).says_once("warning:", "from SU(3)");
    }
    folder.run_with(2, 0, &command).says("give --ranks");
}

#[test]
fn a_bad_grid_or_flag_is_refused_once() {
    let folder = Folder::new();
    let command = format!("apply hop {PROBLEM} {FILES}");
    for (flags, status, text) in [
        ("--ranks 1x1x3x1", 1, "does not match the 2 ranks"),
        ("--ranks 1x1x2x1", 1, "into even extents"),
        ("--ranks 1x1x1x2 --device cuda:99", 1, "GPU"),
        ("--ranks 0x0x2x0", 1, "grid of ranks"),
        ("--ranks 1x1x1x2 --device cpu --transport nccl", 1, "nccl"),
        ("--ranks 1x1x1x2 --rho 1", 2, "--rho"),
    ] {
        folder.run_with(2, status, &format!("{command} {flags}")).says_once("error:", text);
    }
    assert_eq!(folder.file_count(), 2);
}

#[test]
fn a_nan_in_the_part_of_one_rank_ends_all() {
    let folder = Folder::new();
    let command = format!("solve {PROBLEM} {FILES} --batch 1");
    folder.put_batch([3, 4, 2]);
    folder.damage("psi.npy", &psi().last().unwrap().re.to_le_bytes(), &f64::NAN.to_le_bytes());
    folder.run_on("1x1x3x1", 1, &command).says_once("error:", "on rank 2: psi.npy");
    folder.damage("links.ildg", &links().last().unwrap().re.to_be_bytes(), &f64::NAN.to_be_bytes());
    folder.run_on("1x1x1x2", 1, &command).says_once("error:", "on rank 1: links.ildg");
    assert_eq!(folder.file_count(), 2);
}

#[test]
fn checksums_and_header_values_are_verified_over_all_parts() {
    let folder = Folder::new();
    let last = links().last().unwrap().re;
    folder.damage("links.ildg", &last.to_be_bytes(), &last.next_up().to_be_bytes());
    folder.put_links("links.nersc", Format::Nersc, &links());
    folder.damage("links.nersc", b"PLAQUETTE = 0.", b"PLAQUETTE = 1.");
    folder.put_links("trace.nersc", Format::Nersc, &links());
    folder.damage("trace.nersc", b"TRACE = 0.", b"TRACE = 1.");
    folder.put_links("sound.ildg", Format::Ildg, &links());
    folder.put_spinors("psi.lime", Format::Scidac, &[psi()]);
    folder.damage("psi.lime", &psi().last().unwrap().re.to_be_bytes(), &0.5_f64.to_be_bytes());

    for (old, new, text) in [
        ("", "", "links.ildg: checksum mismatch"),
        ("links.ildg", "links.nersc", "links.nersc: plaquette mismatch"),
        ("links.ildg", "trace.nersc", "trace.nersc: link trace mismatch"),
        (
            "psi.npy --gauge links.ildg",
            "psi.lime --gauge sound.ildg",
            "psi.lime: checksum mismatch",
        ),
    ] {
        let command = format!("apply twist --output out.npy --input psi.npy {PROBLEM}");
        let command = command.replace(old, new);
        folder.run_on("2x1x1x1", 1, &command).says_once("error:", text);
        let lenient = format!("{command} --ignore-mismatch");
        folder.run_on("2x1x1x1", 0, &lenient).says_once("warning:", text);
    }
}

#[test]
fn a_result_that_one_rank_cannot_write_leaves_the_old_file() {
    let folder = Folder::new();
    let mut values = psi();
    *values.last_mut().unwrap() = f64::MAX.into();
    folder.put_spinors("psi.npy", Format::Npy, &[values]);
    let overflowing = format!("apply twist {} {FILES}", PROBLEM.replace("-0.1", "100"));
    fs::write(folder.path("out.npy"), "old").unwrap();
    folder.run_on("1x1x1x2", 1, &overflowing).says_once("error:", "on rank 1");
    assert_eq!(
        (fs::read(folder.path("out.npy")).unwrap(), folder.file_count()),
        (b"old".into(), 3)
    );
}

#[test]
fn heatbath_and_random_write_the_files_of_one_rank() {
    let folder = Folder::new();
    folder.run(0, "convert links.ildg links.npy");
    for (grid, command) in [
        ("1x1x2x2", "heatbath out.ildg --extents 4x4x4x8 --beta 2.6 --action iwasaki --sweeps 1"),
        ("2x1x1x1", "heatbath out.npy --from links.npy --beta 6 --sweeps 2 --precision f32"),
        ("1x1x3x1", "random out.ildg --extents 4x2x6x4 --seed 3"),
        ("2x1x1x2", "random out.qio --extents 4x2x6x4 --spinors 2"),
    ] {
        let output = folder.path(command.split(' ').nth(1).unwrap());
        let alone = folder.run(0, command).stdout;
        let expected = fs::read(&output).unwrap();
        fs::remove_file(&output).unwrap();
        assert_eq!(folder.run_on(grid, 0, command).stdout, alone);
        assert!(fs::read(&output).unwrap() == expected, "{command}");
    }
}

#[test]
fn the_grid_and_the_transport_are_chosen_and_reported() {
    let folder = Folder::new();
    let choices = |report: Value| json!([report["ranks"], report["transport"]]);
    let heatbath = "heatbath out.ildg --action wilson --from links.ildg --beta 6 --sweeps 0";
    assert_eq!(choices(folder.report(heatbath)), json!([[1, 1, 1, 1], null]));
    for command in [heatbath, &format!("solve {PROBLEM} {FILES}"), &format!("pion {PROBLEM}")] {
        let printed = folder.run_with(3, 0, &format!("{command} --ranks auto --device cpu --json"));
        printed
            .says_once("note:", "1x1x3x1, with 4x2x2x4 sites on each, and the transport is host");
        assert_eq!(choices(printed.json()), json!([[1, 1, 3, 1], "host"]));
    }

    let [named, flagged] = ["--transport DEVICE", "--cuda-aware"].map(|flag| {
        let command = format!("{heatbath} --device cpu --json {flag}");
        choices(folder.run_on("1x1x1x2", 0, &command).json())
    });
    assert_eq!((&named, &flagged), (&json!([[1, 1, 1, 2], "device"]), &named));
    for flags in ["--cuda-aware", "--transport host", "--ranks auto --cuda-aware --transport host"]
    {
        folder.run(2, &format!("{heatbath} {flags}"));
    }
}

#[test]
fn links_that_one_rank_cannot_write_leave_the_old_file() {
    let folder = Folder::new();
    let old = fs::read(folder.path("links.ildg")).unwrap();
    // The second rank's part lies beyond the limit on its files, and the shell ignores that signal.
    let limited =
        r#"[ "$OMPI_COMM_WORLD_RANK" = 0 ] || ulimit -f 16384; trap "" XFSZ; exec "$0" "$@""#;
    let mut command = mpirun(2, "sh");
    command.args(["-c", limited]).arg(program());
    let arguments = "random links.ildg --extents 16x16x16x16 --roughness 0 --ranks 1x1x1x2";
    Printed::by(folder.completed(command, arguments), 1).says_once("error:", "on rank 1");
    assert!(fs::read(folder.path("links.ildg")).unwrap() == old);
    assert_eq!(folder.file_count(), 2);
}

#[test]
fn check_ranks_compares_and_times_every_transport_that_is_there() {
    let folder = Folder::new();
    let report = folder.run_with(2, 0, "check-ranks --json --extents 2x2x2x8").json();
    assert_eq!(report["ranks"], json!([1, 1, 1, 2]));
    let [host, nccl, device] = &report["transports"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    // NCCL serves neither the CPU, nor two ranks on one GPU.
    assert_eq!((&nccl["transport"], &nccl["status"]), (&json!("nccl"), &json!("missing")));
    assert!(nccl["cause"].as_str().is_some_and(|cause| !cause.is_empty()));
    assert_ne!(device["status"], "failed");
    assert_eq!((&host["status"], &host["differences"]), (&json!("passed"), &json!([])));
    assert!(host["operator_error"].as_f64().is_some_and(|error| error > 0.0 && error < 1e-14));
    let [cg, multigrid] = &host["times"].as_array().unwrap()[..] else { panic!("{host}") };
    for (row, name) in [(cg, "split-cg-iteration"), (multigrid, "split-multigrid-iteration")] {
        assert_eq!((&row["name"], &row["extents"]), (&json!(name), &json!([2, 2, 2, 4])));
        assert!(row["efficiency"].as_f64().is_some_and(|efficiency| efficiency > 0.0), "{row}");
    }

    folder.run_with(2, 1, "check-ranks --transport nccl").says_once("error:", "not available");
    folder.run_with(2, 1, "check-ranks --ranks 1x1x2x2").says_once("error:", "does not match");
}

#[test]
fn flow_and_a_smeared_pion_give_the_results_of_one_rank() {
    let folder = Folder::new();
    for (command, key) in [
        ("flow links.ildg links.ildg --steps 3".to_owned(), "clover_energy"),
        (format!("pion {PROBLEM} --smear both --smear-steps 3 --ape-steps 2"), "correlator"),
    ] {
        let split = folder.run_on("2x1x1x2", 0, &format!("{command} --json")).json();
        for (found, expected) in
            numbers(&split, key).into_iter().zip(numbers(&folder.report(&command), key))
        {
            assert!((found / expected - 1.0).abs() < 1e-8, "{command}");
        }
    }
}

#[test]
fn an_hmc_on_two_ranks_is_that_of_one_and_continues_on_any_grid() {
    let [alone, split] = [hmc::with_input("Measurements = 3"), hmc::with_input("Measurements = 2")];
    alone.run(0, "hmc in");
    split.run_with(2, 0, "hmc in").says("the grid of ranks");
    hmc::put_input(&split, "Measurements = 1");
    split.run_on("2x1x1x1", 0, "hmc in");
    for (name, columns, tolerance) in [
        ("output.data", 0..3, 1e-7),
        ("onlinemeas.000002", 0..5, 1e-5),
        ("gradflow.000002", 0..9, 1e-7),
    ] {
        let [alone, split] = [&alone, &split].map(|folder| hmc::table(folder, name));
        assert_eq!(alone.len(), split.len());
        for (alone, split) in alone.iter().zip(&split) {
            let is_close = |k: usize| (alone[k] - split[k]).abs() < tolerance;
            assert!(columns.clone().all(is_close), "{name}: {split:?} for {alone:?}");
        }
    }

    hmc::put_input(&split, "InitialStoreCounter = 0");
    split.run_with(2, 1, "hmc in").says_once("error:", "holds a chain already");
}
