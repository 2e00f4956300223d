//! `heatbath`.

use twisted_clover_io::{Format, read_gauge};
use twisted_clover_oracle::{Complex64, Links};

use crate::folder::*;

fn links_in(folder: &Folder, name: &str) -> Vec<Complex64> {
    read_gauge(folder.path(name)).unwrap().values
}

#[test]
fn each_action_gives_its_plaquette_and_reports_that_of_the_file() {
    let folder = Folder::new();
    for (flags, expected) in [
        ("--beta 6.0", 0.597),
        ("--beta 4.4 --action symanzik", 0.626),
        ("--beta 2.6 --action iwasaki", 0.671),
    ] {
        let arguments = format!("heatbath out.ildg --extents 4x4x4x4 --sweeps 12 --json {flags}");
        let report = folder.run(0, &arguments).json();
        let plaquette = Links::stored([4; 4], links_in(&folder, "out.ildg")).plaquette();
        assert!((report["plaquette"].as_f64().unwrap() - plaquette).abs() < 1e-14);
        assert!((plaquette - expected).abs() < 0.025, "{flags} gives {plaquette}");
        assert_eq!(report["sweeps_done"], 12);
    }
}

#[test]
fn a_chain_taken_up_from_its_file_ends_as_one_long_run_does() {
    let folder = Folder::new();
    folder.run(0, "heatbath long.ildg --extents 4x2x6x4 --beta 5.7 --seed 7 --sweeps 5");
    for (part, count) in
        [("part.ildg", ""), ("part.nersc", ""), ("part.npy", "--sweeps-done 2 --action wilson")]
    {
        folder.run(0, &format!("heatbath {part} --extents 4x2x6x4 --beta 5.7 --seed 7 --sweeps 2"));
        let rest = format!("heatbath {part} --from {part} --beta 5.7 --seed 7 --sweeps 3 {count}");
        let printed = folder.run(0, rest.trim_end());
        assert!(printed.stdout.ends_with("after sweep 5\n") && printed.stderr.is_empty());
        assert_eq!(links_in(&folder, part), links_in(&folder, "long.ildg"));
    }

    folder.run(0, "heatbath other.ildg --extents 4x2x6x4 --beta 5.7 --seed 8 --sweeps 5");
    assert_ne!(links_in(&folder, "other.ildg"), links_in(&folder, "long.ildg"));
}

#[test]
fn a_chain_keeps_its_action_and_its_seed_unless_a_flag_names_others() {
    let folder = Folder::new();
    let after = |flags: &str| {
        folder.run(0, &format!("heatbath out.ildg --beta 4 {flags}"));
        links_in(&folder, "out.ildg")
    };
    for action in ["--action iwasaki", "--c1 -0.1"] {
        let cold = format!("--extents 4x4x4x4 --seed 7 {action}");
        folder.run(0, &format!("heatbath part.ildg --beta 4 {cold} --sweeps 1"));
        let long = after(&format!("{cold} --sweeps 2"));
        assert!(after("--from part.ildg --sweeps 1") == long);
        assert!(after("--from part.ildg --sweeps 1 --action wilson") != long);
        assert!(after("--from part.ildg --sweeps 1 --seed 1") != long);
    }
    folder.run(0, "convert part.ildg bare.npy");
    folder.run(0, "heatbath out.npy --from bare.npy --beta 4 --sweeps 1").says("states no action");
}

#[test]
fn a_file_of_seeded_links_starts_the_plain_stream_and_one_without_a_count_its_own() {
    let folder = Folder::new();
    folder.run(0, "random hot.nersc --extents 2x2x2x2");
    folder.run(0, "convert hot.nersc hot.npy");
    let [seeded, counted, uncounted] =
        ["hot.nersc", "hot.npy --sweeps-done 0", "hot.npy"].map(|start| {
            folder.run(0, &format!("heatbath out.npy --beta 6 --sweeps 1 --from {start}"));
            links_in(&folder, "out.npy")
        });
    assert!(seeded == counted && seeded != uncounted);
}

#[test]
fn a_start_in_single_precision_ends_in_su3() {
    let folder = Folder::new();
    folder.run(0, "convert links.ildg single.nersc --precision f32");
    folder.run(0, "heatbath out.npy --from single.nersc --beta 6 --sweeps 1");
    assert!(folder.run(0, "info out.npy --json").json()["su3_departure"].as_f64().unwrap() < 1e-14);
}

#[test]
fn bad_input_is_refused_and_writes_nothing() {
    let folder = Folder::new();
    let mut stretched = links();
    stretched[36] *= 1.01;
    folder.put_links("stretched.npy", Format::Npy, &stretched);
    for (status, flags, text) in [
        (2, "--extents 4x4x4x4 --beta nan", "finite"),
        (2, "--extents 4x4x4x4 --beta -6", "beta is -6"),
        (2, "--beta 6", "--extents"),
        (2, "--extents 4x4x4x4 --beta 6 --action dbw2", "iwasaki"),
        (2, "--extents 4x4x4x4 --beta 6 --sweeps-done 3", "--from"),
        (2, "--from links.ildg --beta 6 --sweeps-done 4294967295", "2^32"),
        (1, "--extents 4x4x4x3 --beta 6", "even"),
        (1, "--extents 4x4x4x6 --beta 2.6 --action iwasaki", "multiples of 4"),
        (1, "--from links.ildg --extents 4x4x4x4 --beta 6", "4x2x6x4"),
        (1, "--from missing.ildg --beta 6", "missing.ildg"),
        (1, "--from stretched.npy --beta 6", "[1, 0, 0, 0] is not in SU(3)"),
    ] {
        folder.run(status, &format!("heatbath out.ildg --sweeps 1 {flags}")).says(text);
        assert!(!folder.path("out.ildg").exists());
    }
}
