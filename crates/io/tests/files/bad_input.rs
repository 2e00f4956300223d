//! Damaged and unsuitable files get an error with their name and the cause.

use twisted_clover_io::{
    Check, Concern, Extents, FilePrecision, GaugeFile, Mismatch, ReadOptions, SpinorFile,
};
use twisted_clover_testkit::files::{
    fields::{Links, noise, spinor},
    samples::*,
};

use crate::scratch::{Scratch, assert_refused, gauge, gauge_with, given, spinors};

const EVEN: Extents = Extents::new(2, 2, 4, 2);

fn links() -> Links {
    Links::thermal(EVEN)
}

fn two_spinors() -> Vec<u8> {
    propagator(&[spinor(EVEN, 1), spinor(EVEN, 2)], EVEN, EVEN)
}

fn lenient() -> ReadOptions {
    ReadOptions::new().with_ignore_mismatch(true)
}

#[test]
fn a_cut_file_is_refused_on_opening() {
    for (_, _, bytes) in gauge_files(&links()) {
        for length in [30, bytes.len() / 2, bytes.len() - 9] {
            let scratch = Scratch::holding(&bytes[..length]);
            assert_refused(GaugeFile::open_with(&scratch, &lenient()), "cut short");
        }
    }
    let next_format = record("etmc-propagator-format", format_xml("diracFermion", EVEN, 64));
    assert_refused(spinors(&[two_spinors(), next_format].concat()), "cut short");
    let unchecked = record("scidac-binary-data", BIG_64.encode(&spinor(EVEN, 3)));
    assert_refused(spinors(&[two_spinors(), unchecked].concat()), "cut short");
}

#[test]
fn bytes_after_the_end_are_refused() {
    for (format, _, bytes) in gauge_files(&links()) {
        let cause =
            if ["ildg", "scidac"].contains(&format) { "no LIME record" } else { "too long" };
        assert_refused(gauge(&[&bytes[..], b"more"].concat()), cause);
    }
}

#[test]
fn a_flipped_bit_is_an_error_or_on_request_a_warning() {
    for (format, _, mut bytes) in gauge_files(&links()) {
        let cause = match format {
            "npy" => continue,
            "openqcd" | "ddalphaamg" => "plaquette mismatch",
            _ => "checksum mismatch",
        };
        let late = bytes.len() / 64 * 32 + 6;
        bytes[late] ^= 1;
        assert_refused(gauge(&bytes), cause);
        assert_refused(GaugeFile::open(Scratch::holding(&bytes)).unwrap().info(), cause);
        let field = gauge_with(&bytes, lenient()).unwrap();
        let warning = field.warnings.iter().map(ToString::to_string).collect::<String>();
        assert!(warning.contains("field.0100") && warning.contains(cause), "{warning}");
        assert_eq!(matches!(field.checksum, Check::Failed(_)), cause.starts_with("checksum"));
    }
}

#[test]
fn a_damaged_spinor_is_named_and_spares_the_others() {
    let mut bytes = two_spinors();
    let in_second = bytes.len() - 1001;
    bytes[in_second] ^= 1;
    let scratch = Scratch::holding(&bytes);
    let file = SpinorFile::open(&scratch).unwrap();
    assert_eq!(file.read::<f64>(0).unwrap().checksum, Check::Passed);
    assert_refused(file.read::<f64>(1), "checksum of spinor 1");
    assert_refused(file.read::<f64>(2), "no spinor 2");
}

#[test]
fn a_wrong_header_value_is_reported() {
    let clean = nersc(&links(), 3, BIG_64);
    let with = |line: &str| replaced(&clean, "END_HEADER", &format!("{line}\nEND_HEADER"));
    assert_refused(gauge(&with("PLAQUETTE = 0.1")), "plaquette mismatch");
    assert_refused(gauge(&with("PLAQUETTE = NaN")), "plaquette mismatch");
    assert_refused(gauge(&with("LINK_TRACE = 0.9")), "link trace mismatch");
    assert_refused(gauge(&with("CHECKSUM = xyz")), "CHECKSUM is unreadable");
    assert_refused(gauge(&with("DIMENSION_2 = -2")), "DIMENSION_2 is unreadable");
    assert_refused(gauge(&with("DIMENSION_2 = 0")), "empty or too large");
    assert_refused(gauge(&with("FLOATING_POINT = VAX")), "FLOATING_POINT is unreadable");

    let bytes = [record("xlf-info", "plaquette = 0.25\n"), ildg(&links(), BIG_64)].concat();
    let field = gauge_with(&bytes, lenient()).unwrap();
    let concern = field.warnings[0].concern();
    assert!(matches!(concern, Concern::Mismatch(Mismatch::Plaquette { stored: 0.25, .. })));
}

#[test]
fn the_callers_plaquette_is_judged_by_its_precision() {
    let scratch = Scratch::holding(&openqcd(&links()));
    let file = GaugeFile::open(&scratch).unwrap();
    let near = links().plaquette() + 1e-8;
    assert_eq!(file.verify_plaquette(near, FilePrecision::F32).unwrap(), Check::Passed);
    assert_refused(file.verify_plaquette(near, FilePrecision::F64), "plaquette mismatch");
}

#[test]
fn extents_that_the_file_cannot_hold_are_refused_on_opening() {
    let open = |bytes: Vec<u8>| GaugeFile::open(Scratch::holding(&bytes));
    for (length, cause) in [(4000, "4000x4000x4000x4000"), (1 << 40, "too large")] {
        let format = format_xml("su3gauge", Extents::from([length; 4]), 64);
        let bytes = [record("ildg-format", format), record("ildg-binary-data", [0; 576])].concat();
        assert_refused(open(bytes), cause);
        let array = npy(&[], &[length, length, length, length, 4, 3, 3], LITTLE_64, false);
        assert_refused(open(array), if length == 4000 { "cut short" } else { cause });
    }
    let endless = npy(&[], &[usize::MAX, 1, 1, 1, 1, 4, 3], LITTLE_64, true);
    assert_refused(spinors(&endless), "cut short");
    let mut bytes = ildg(&links(), BIG_64);
    bytes[8..16].fill(0xff);
    assert_refused(open(bytes), "cut short");
}

#[test]
fn missing_or_wrong_extents_are_refused() {
    let bare = record("ildg-binary-data", BIG_64.encode(&links().values));
    assert_refused(gauge(&bare), "does not state its extents");
    assert_refused(gauge_with(&bare, given(Extents { t: 3, ..EVEN })), "on the extents 2x2x4x3");
    assert_refused(gauge_with(&bare, given(Extents { t: 4, ..EVEN })), "not unitary");
    for (_, _, bytes) in gauge_files(&links()) {
        assert_refused(gauge_with(&bytes, given(Extents { t: 4, ..EVEN })), "not 2x2x4x4");
    }
    let doubled = propagator(&[spinor(EVEN, 1)], EVEN, Extents { t: 4, ..EVEN });
    assert_refused(spinors(&doubled), "does not hold a spinor on 2x2x4x4");
}

#[test]
fn another_gauge_group_is_refused() {
    let files = [
        replaced(&ildg(&links(), BIG_64), "su3gauge", "su2gauge"),
        replaced(&scidac(&links()), "<colors>3", "<colors>4"),
        replaced(&nersc(&links(), 2, BIG_32), "SU3", "SU2"),
        npy(&noise(16, 1), &[1, 1, 1, 1, 4, 2, 2], LITTLE_64, false),
    ];
    for bytes in files {
        assert_refused(gauge(&bytes), "not of an SU(3) field");
    }
}

#[test]
fn links_and_spinors_are_not_taken_for_each_other() {
    for bytes in spinor_files(&[spinor(EVEN, 1)], EVEN) {
        assert_refused(gauge(&bytes), "holds spinors, not gauge links");
    }
    let bare = record("scidac-binary-data", BIG_64.encode(&spinor(EVEN, 1)));
    assert_refused(gauge_with(&bare, given(EVEN)), "holds spinors, not gauge links");
    for (_, _, bytes) in gauge_files(&links()) {
        assert_refused(spinors(&bytes), "holds gauge links, not spinors");
    }
}

#[test]
fn a_value_that_is_not_finite_is_refused_with_its_site() {
    let site = 1 + 2 * 2 * (3 + 4);
    for bad in [f64::NAN, f64::NEG_INFINITY] {
        let mut links = links();
        links.values[36 * site + 10].im = bad;
        for (format, _, bytes) in gauge_files(&links) {
            let cause = match format {
                "ddalphaamg" => "is another in a DDalphaAMG file",
                _ => "(1, 0, 3, 1) is NaN or infinite",
            };
            assert_refused(gauge_with(&bytes, lenient()), cause);
        }
    }
    // On this lattice a sample of the links tells the format, so the error names the right site.
    let mut bytes = ddalphaamg(&Links::thermal(Extents::new(4, 4, 6, 8)));
    bytes[24 + 576..][..8].fill(0xff);
    assert_refused(gauge(&bytes), "(1, 0, 0, 0) is NaN or infinite");

    let mut values = [spinor(EVEN, 1), spinor(EVEN, 2)];
    values[1][12 * site].re = 1e300;
    let scratch = Scratch::holding(&propagator(&values, EVEN, EVEN));
    let file = SpinorFile::open(&scratch).unwrap();
    assert_eq!(file.read(1).unwrap().values, values[1]);
    assert_refused(file.read::<f32>(1), "(1, 0, 3, 1) of spinor 1 is NaN or infinite in f32");
}

#[test]
fn headers_past_their_limits_are_refused() {
    let spaces = " ".repeat((16 << 20) + 1);
    for name in ["ildg-format", "scidac-file-xml"] {
        assert_refused(gauge(&[record(name, &spaces), ildg(&links(), BIG_32)].concat()), "16 MiB");
    }
    let padded = replaced(&nersc(&links(), 2, BIG_32), "\n", &format!("\n{spaces}\n"));
    assert_refused(gauge(&padded), "16 MiB");
    assert_refused(gauge(&record("empty", "").repeat((1 << 18) + 1)), "262144 LIME records");
    assert_refused(gauge(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"), "10000 bytes");
    assert_refused(gauge(&npy_with_header(&"{".repeat(5000), &[])), "structured");
}

#[test]
fn variants_that_are_not_read_are_named() {
    let array = npy_links(&links(), LITTLE_64, false);
    assert_refused(gauge(&replaced(&array, "False", "Fals?")), "header is damaged");
    assert_refused(gauge(&replaced(&array, "'<c16'", "'<f8' ")), "\"<f8\", not complex64");
    assert_refused(gauge(&replaced(&array, "4, 3, 3, )", "4, 9,    )")), "(2, 4, 2, 2, 4, 9)");
    assert_refused(gauge(&replaced(&scidac(&links()), "<volfmt>0", "<volfmt>2")), "several files");
    assert_refused(gauge(&ildg(&links(), BIG_32).repeat(2)), "2 fields");
    let mut checkpoint = milc(&links(), BIG_32);
    checkpoint[87] = 1;
    assert_refused(gauge(&checkpoint), "checkpoint");
    checkpoint[..4].copy_from_slice(&59354_u32.to_be_bytes());
    assert_refused(gauge(&checkpoint), "older than version 5");
}

#[test]
fn other_files_are_named_for_what_they_are() {
    assert_refused(gauge(b""), "empty");
    assert_refused(gauge(b"kappa = 0.125\nmu = 0.1\ncsw = 1.5\n"), "not an ILDG");
    assert_refused(gauge(&[0; 600]), "not an ILDG");
    assert_refused(gauge(b"\x1f\x8b\x08\x00"), "gzip");
    assert_refused(gauge(b"PK\x03\x04"), ".npz");
    let folder = Scratch::new();
    assert_refused(GaugeFile::open(&folder), "os error");
    std::fs::create_dir(&folder).unwrap();
    assert_refused(GaugeFile::open(&folder), "not a regular file");
}
