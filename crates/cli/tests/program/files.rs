//! `info`, `convert` and `random`, and the options for reading.

use std::fs;

use serde_json::json;
use twisted_clover_io::{FilePrecision, Format, GaugeFile};
use twisted_clover_oracle::{Links, gauge, spinor};

use crate::folder::*;

#[test]
fn info_describes_a_file_with_no_device() {
    let folder = Folder::new();
    let mut command = folder.command("info links.ildg");
    let text = command.env("TWISTED_CLOVER_DEVICE", "cuda:99").output().unwrap().stdout;
    assert!(String::from_utf8(text).unwrap().contains("4x2x6x4"));

    let info = folder.report("info links.ildg");
    let stated = ["format", "extents", "precision", "checksum"].map(|key| info[key].clone());
    assert_eq!(stated, [json!("ildg"), json!(EXTENTS), json!("f64"), json!("ok")]);
    let plaquette = Links::stored(EXTENTS, links()).plaquette();
    assert!((info["plaquette"].as_f64().unwrap() - plaquette).abs() < 1e-14);
    assert!(info["su3_departure"].as_f64().unwrap() < 1e-14);
}

#[test]
fn convert_follows_the_name_unless_told() {
    let folder = Folder::new();
    for (name, flags, format, precision, tolerance) in [
        ("a.npy", "", Format::Npy, FilePrecision::F64, 0.0),
        ("a.nersc", "--precision f32", Format::Nersc, FilePrecision::F32, 1e-7),
        ("a.lime", "", Format::Ildg, FilePrecision::F64, 0.0),
        ("conf.0100", "", Format::Ildg, FilePrecision::F64, 0.0),
        ("a.milc", "--format ildg", Format::Ildg, FilePrecision::F64, 0.0),
        ("b.npy", "--format nersc", Format::Nersc, FilePrecision::F64, 0.0),
    ] {
        let printed = folder.run(0, &format!("convert links.ildg {name} {flags}"));
        assert_eq!(printed.stderr.contains("--format"), name == "conf.0100");
        let file = GaugeFile::open(folder.path(name)).unwrap();
        assert_eq!((file.format(), file.precision()), (format, precision));
        assert_close(&file.read().unwrap().values, &links(), tolerance);
    }
}

#[test]
fn random_fields_follow_their_formulas() {
    let folder = Folder::new();
    folder.run(0, "random u.nersc --extents 4x2x6x4 --seed 7 --roughness 0.5");
    assert_close(&folder.links("u.nersc"), &gauge(EXTENTS, 7, 0.5), 1e-14);

    folder.run(0, "random b.npy --extents 4x2x6x4 --seed 7 --spinors 2");
    // The second source follows the first in one stream, as more time slices would.
    assert_eq!(folder.spinors("b.npy").concat(), spinor([4, 2, 6, 8], 7));
}

#[test]
fn a_changed_file_is_read_only_on_request() {
    let folder = Folder::new();
    let mut bytes = fs::read(folder.path("links.ildg")).unwrap();
    let last_byte_of_a_value = bytes.len() / 16 * 8 + 7;
    bytes[last_byte_of_a_value] ^= 1;
    fs::write(folder.path("links.ildg"), bytes).unwrap();

    let apply = format!("apply twist {PROBLEM} {FILES}");
    for command in ["info links.ildg", "convert links.ildg copy.npy", &apply] {
        folder.run(1, command).says("error: links.ildg: checksum").says("--ignore-mismatch");
        folder.run(0, &format!("{command} --ignore-mismatch")).says("warning: links.ildg");
    }
    let info = folder.report("info links.ildg --ignore-mismatch");
    assert_eq!(info["checksum"], "mismatch");
}

#[test]
fn a_bare_record_needs_extents() {
    let folder = Folder::new();
    let reals = links().into_iter().flat_map(|value| [value.re, value.im]);
    let data: Vec<u8> = reals.flat_map(f64::to_be_bytes).collect();
    let mut record = vec![0x45, 0x67, 0x89, 0xab, 0, 1, 0xc0, 0];
    record.extend((data.len() as u64).to_be_bytes());
    record.extend(b"ildg-binary-data");
    record.resize(144, 0);
    fs::write(folder.path("links.ildg"), [record, data].concat()).unwrap();

    let apply = format!("apply twist {PROBLEM} {FILES}");
    for command in ["info links.ildg", "convert links.ildg copy.npy", &apply] {
        folder.run(1, command).says("links.ildg").says("--extents");
        folder.run(0, &format!("{command} --extents 4x2x6x4"));
    }
    assert_close(&folder.spinors("out.npy")[0], &oracle().site().twist().apply(&psi()), 1e-14);
}

#[test]
fn info_and_convert_take_spinors() {
    let folder = Folder::new();
    folder.run(0, "convert psi.npy psi.qio");
    folder.run(0, "convert psi.qio psi.lime --precision single");
    assert_eq!(folder.spinors("psi.qio"), [psi()]);
    assert_close(&folder.spinors("psi.lime")[0], &psi(), 1e-7);
    let info = folder.report("info psi.lime");
    let stated = ["spinors", "precision", "checksum"].map(|key| info[key].clone());
    assert_eq!(stated, [json!(1), json!("f32"), json!("ok")]);
}

#[test]
fn convert_removes_a_boundary_sign_on_request() {
    let folder = Folder::new();
    let signed = with_last_time_links(-1.0);
    folder.put_links("signed.ildg", Format::Ildg, &signed);
    for (arguments, expected) in [
        ("signed.ildg out.npy", signed),
        ("signed.ildg out.npy --remove-boundary-sign", links()),
        ("links.ildg out.npy --remove-boundary-sign", links()),
    ] {
        folder.run(0, &format!("convert {arguments}"));
        assert_eq!(folder.links("out.npy"), expected);
    }
}

#[test]
fn a_solution_takes_tmlqcds_factor_and_other_spellings() {
    let folder = Folder::new();
    let solve = format!("solve {PROBLEM} {FILES}");
    folder.run(0, &format!("{solve} --basis tmlqcd"));
    let scaled: Vec<_> = folder.spinors("out.npy")[0].iter().map(|value| value * 0.25).collect();
    let flags = "--basis tmLQCD --normalisation mass --output-precision F32 --solver CG \
                 --inner-precision half --extents 4,2,6,4 --max-iterations 1e5 --json";
    assert_eq!(folder.run(0, &format!("{solve} {flags}")).json()["inner_precision"], "fixed16");
    assert_close(&folder.spinors("out.npy")[0], &scaled, 1e-7);
    assert_eq!(folder.report("info out.npy")["precision"], "f32");
    folder.run(1, &format!("{solve} --device GPU:99")).says("GPU");
}
