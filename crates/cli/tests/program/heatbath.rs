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
    folder.run(0, "heatbath part.ildg --extents 4x2x6x4 --beta 5.7 --seed 7 --sweeps 2");
    let rest = "heatbath part.ildg --from part.ildg --beta 5.7 --seed 7 --sweeps-done 2 --sweeps 3";
    let printed = folder.run(0, rest);
    assert!(printed.stdout.ends_with("after sweep 5\n") && printed.stderr.is_empty());
    assert_eq!(links_in(&folder, "part.ildg"), links_in(&folder, "long.ildg"));

    folder.run(0, "heatbath other.ildg --extents 4x2x6x4 --beta 5.7 --seed 8 --sweeps 5");
    assert_ne!(links_in(&folder, "other.ildg"), links_in(&folder, "long.ildg"));
}

#[test]
fn a_start_in_single_precision_ends_in_su3() {
    let folder = Folder::new();
    folder.run(0, "convert links.ildg single.nersc --precision f32");
    folder.run(0, "heatbath out.npy --from single.nersc --beta 6 --sweeps 1").says("--sweeps-done");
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
