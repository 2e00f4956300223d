//! What a file says of its field's origin survives a change of format.

use twisted_clover_io::{
    Format, GaugeFile, Provenance, SpinorFile, WriteOptions, write_gauge, write_spinors,
};
use twisted_clover_testkit::files::fields::{Links, spinor};

use crate::scratch::{SMALL, Scratch};

/// Writes links with `provenance`, verifies the file, and gives what it says.
fn through(format: Format, provenance: Provenance) -> Provenance {
    let scratch = Scratch::new();
    let options = WriteOptions::new().with_provenance(provenance);
    write_gauge(&scratch, format, SMALL, &Links::thermal(SMALL).values, &options).unwrap();
    let file = GaugeFile::open(&scratch).unwrap();
    assert_eq!(file.info().unwrap().warnings, []);
    file.provenance().clone()
}

fn through_spinors(format: Format, provenance: &Provenance) -> Provenance {
    let scratch = Scratch::new();
    let options = WriteOptions::new().with_provenance(provenance.clone());
    write_spinors(&scratch, format, SMALL, &[spinor(SMALL, 1)], &options).unwrap();
    SpinorFile::open(&scratch).unwrap().provenance().clone()
}

#[test]
fn links_keep_it_between_ildg_and_nersc() {
    let xlf = format!("plaquette = {:.8} beta = 6", Links::thermal(SMALL).plaquette());
    let entries = [
        ("SEQUENCE_NUMBER", "600"),
        ("ENSEMBLE_ID", "a ???????? b"),
        ("ildg-data-lfn", "lfn://ldg/????????"),
        ("xlf-info", &xlf),
    ];
    let mut provenance =
        entries.iter().fold(Provenance::new(), |all, (name, text)| all.with(name, text));
    for format in [Format::Ildg, Format::Nersc, Format::Nersc, Format::Ildg] {
        provenance = through(format, provenance);
        for (name, text) in entries {
            assert_eq!(provenance.get(name), Some(text), "{format}");
        }
    }
}

#[test]
fn it_cannot_make_a_file_unreadable() {
    let harmful = Provenance::new()
        .with("xlf-info", "plaquette = 0.1")
        .with("DIMENSION_1", 9)
        .with("NOTE", "a\nEND_HEADER\nb")
        .with("SEQUENCE_NUMBER", "none");
    assert_eq!(through(Format::Nersc, harmful.clone()).get("SEQUENCE_NUMBER"), Some("1"));
    let ildg = through(Format::Ildg, harmful);
    assert_eq!(ildg.get("xlf-info"), Some("plaquette of the original = 0.1"));
}

#[test]
fn spinors_keep_it_in_both_lime_forms() {
    let entries = [
        ("kappa", "0.125"),
        ("inverter-info", "<a> &lt; b"),
        ("propagator-type", "DiracFermion_Source_Sink_Pairs"),
    ];
    let provenance =
        entries.iter().fold(Provenance::new(), |all, (name, text)| all.with(name, text));
    for format in [Format::Scidac, Format::Qio] {
        let found = through_spinors(format, &provenance);
        for (name, text) in entries {
            assert_eq!(found.get(name), Some(text), "{format}");
        }
    }
}

#[test]
fn characters_that_xml_forbids_are_replaced() {
    let provenance =
        Provenance::new().with("name", "a\0b\u{1}c\u{b}d\u{1f}e\u{fffe}f\u{ffff}g\u{10ffff}");
    let found = through_spinors(Format::Qio, &provenance);
    assert_eq!(found.get("name"), Some("a b c d e\u{fffd}f\u{fffd}g\u{10ffff}"));
}

#[test]
fn too_much_of_it_costs_only_the_last_entries() {
    let text = "&".repeat(1 << 16);
    let provenance = (0..300).fold(Provenance::new(), |all, k| all.with(&format!("k{k}"), &text));
    for format in [Format::Scidac, Format::Qio] {
        assert!(through_spinors(format, &provenance).get("k46") == Some(&text));
    }
}
