//! What the writers put on disk, and what they leave when they fail.

use std::fs;

use twisted_clover_io::{
    Extents, FilePrecision, Format, Reservation, SpinorWriter, WriteOptions, write_gauge,
    write_spinors,
};
use twisted_clover_testkit::files::{
    fields::{C, Links, spinor},
    samples::{BIG_64, nersc_pieces},
};

use crate::scratch::{SMALL, Scratch, assert_refused, spinors};

fn write(scratch: &Scratch, format: Format, links: &Links) {
    write_gauge(scratch, format, links.extents, &links.values, &WriteOptions::new()).unwrap();
}

/// The type, flags and text of each LIME record.
fn records(mut bytes: &[u8]) -> Vec<(String, u8, String)> {
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned();
    let mut records = Vec::new();
    while !bytes.is_empty() {
        assert_eq!(bytes[..6], [0x45, 0x67, 0x89, 0xab, 0, 1]);
        let end = 144 + u64::from_be_bytes(bytes[8..16].try_into().unwrap()) as usize;
        records.push((text(&bytes[16..144]), bytes[6], text(&bytes[144..end])));
        bytes = &bytes[end.next_multiple_of(8)..];
    }
    records
}

#[test]
fn ildg_is_one_message_with_the_known_checksum_of_the_unit_field() {
    let scratch = Scratch::new();
    let values = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0].map(C::from).repeat(4 * 256);
    write(&scratch, Format::Ildg, &Links { extents: Extents::new(4, 4, 4, 4), values });
    let records = records(&scratch.bytes());
    let outline: Vec<_> = records.iter().map(|(name, flags, _)| (name.as_str(), *flags)).collect();
    assert_eq!(
        outline,
        [
            ("ildg-format", 0x80),
            ("ildg-data-lfn", 0),
            ("ildg-binary-data", 0),
            ("scidac-checksum", 0x40)
        ]
    );
    assert!(records[3].2.contains("<suma>35b49a1b</suma>\n<sumb>b49a1b35</sumb>"));
}

#[test]
fn nersc_is_spelt_as_milc_and_grid_want_it() {
    let links = Links::thermal(SMALL);
    let scratch = Scratch::new();
    write(&scratch, Format::Nersc, &links);
    let bytes = scratch.bytes();
    let header = bytes.strip_suffix(&nersc_pieces(&links, 3, BIG_64).1[..]).unwrap();
    let header = str::from_utf8(header).unwrap();
    for line in ["DATATYPE = 4D_SU3_GAUGE_3x3", "FLOATING_POINT = IEEE64BIG", "SEQUENCE_NUMBER = 1"]
    {
        assert!(header.lines().any(|found| found == line), "{header}");
    }
    assert!(header.ends_with("\nEND_HEADER\n"));
}

#[test]
fn the_callers_text_stays_text() {
    let scratch = Scratch::new();
    let values = [spinor(SMALL, 1)];
    let text = "</etmcFormat><lx>9</lx> & <suma>????????</suma> µ";
    let options = WriteOptions::new().with_inverter_info(text);
    write_spinors(&scratch, Format::Scidac, SMALL, &values, &options).unwrap();
    assert_eq!(records(&scratch.bytes())[1], ("inverter-info".into(), 0xc0, text.into()));
    assert_eq!(spinors(&scratch.bytes()).unwrap()[0].values, values[0]);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let scratch = Scratch::holding(b"old");
    let mut links = Links::thermal(SMALL).values;
    let single = WriteOptions::new().with_precision(FilePrecision::F32);
    assert_refused(
        write_gauge(&scratch, Format::Milc, SMALL, &links, &single),
        "cannot be written",
    );
    links[36].re = 1e300;
    for format in [Format::Ildg, Format::Nersc, Format::Npy] {
        let write = |extents, links: &[C]| write_gauge(&scratch, format, extents, links, &single);
        assert_refused(write(SMALL, &links), "(1, 0, 0, 0) is NaN or infinite in f32");
        assert_refused(write(SMALL, &links[1..]), "4319 complex numbers");
        assert_refused(write(Extents { x: 0, ..SMALL }, &[]), "empty");
    }
    let write = |values: &[Vec<C>]| write_spinors(&scratch, Format::Npy, SMALL, values, &single);
    assert_refused(write(&[spinor(SMALL, 1), vec![]]), "0 complex numbers");
    assert_refused(write(&[]), "not 0");
    assert_eq!((scratch.bytes(), scratch.files_in_folder()), (b"old".to_vec(), 1));
}

#[test]
fn only_a_regular_file_is_replaced() {
    let scratch = Scratch::new();
    let links = Links::thermal(SMALL).values;
    fs::create_dir(&scratch).unwrap();
    let outcome = write_gauge(&scratch, Format::Npy, SMALL, &links, &WriteOptions::new());
    assert_refused(outcome, "not a regular file");
}

#[test]
fn output_has_the_permissions_of_a_plainly_created_file() {
    let plain = Scratch::holding(b"");
    let scratch = Scratch::new();
    write(&scratch, Format::Npy, &Links::thermal(SMALL));
    let [plain, written] = [&plain, &scratch].map(|it| fs::metadata(it).unwrap().permissions());
    assert_eq!(written, plain);
}

#[cfg(unix)]
#[test]
fn output_goes_through_a_symbolic_link_even_if_it_dangles() {
    for target in [Scratch::holding(b"old"), Scratch::new()] {
        let link = Scratch::new();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        write(&link, Format::Npy, &Links::thermal(SMALL));
        assert!(link.as_ref().is_symlink() && target.bytes().starts_with(b"\x93NUMPY"));
    }
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_a_protected_one_stays() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::holding(b"old");
    fs::set_permissions(&scratch, fs::Permissions::from_mode(0o444)).unwrap();
    assert_refused(twisted_clover_io::write_bytes(&scratch, b"new"), "write-protected");
    assert_refused(Reservation::new(&scratch, 1), "write-protected");
    assert_eq!(scratch.bytes(), b"old");

    fs::set_permissions(&scratch, fs::Permissions::from_mode(0o640)).unwrap();
    write(&scratch, Format::Npy, &Links::thermal(SMALL));
    assert_eq!(fs::metadata(&scratch).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_reservation_tries_the_path_and_shows_no_file() {
    let scratch = Scratch::new();
    assert_refused(Reservation::new(scratch.as_ref().join(""), 1), "not a regular file");
    assert!(Reservation::new(scratch.as_ref().join("below"), 1).is_err());
    let _room = Reservation::new(&scratch, 1 << 16).unwrap();
    assert_eq!(scratch.files_in_folder(), usize::from(cfg!(windows)));
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_removes_only_temporary_files_that_are_known_to_be_abandoned() {
    let scratch = Scratch::new();
    let options = WriteOptions::new();
    let writer = SpinorWriter::create::<f64>(&scratch, Format::Npy, SMALL, 1, &options).unwrap();
    let live = writer.temporary_path().to_owned();
    let here = &live.to_str().unwrap().rsplit('.').nth(1).unwrap()[..8];
    let files = [
        (format!(".field.0100.{here}killed.partial"), false),
        (format!(".other.{here}killed.partial"), false),
        (".field.0100.0123abcdkilled.partial".into(), false),
        (".other.0123abcdremote.partial".into(), true),
        (".field.0100.backup.partial".into(), true),
        (format!("field.0100.{here}killed.partial"), true),
    ];
    files.iter().for_each(|(name, _)| fs::write(live.with_file_name(name), "").unwrap());
    write(&scratch, Format::Npy, &Links::thermal(SMALL));
    for (name, stays) in files {
        assert_eq!(live.with_file_name(&name).exists(), stays, "{name}");
    }
    let checksum = writer.write_part(0, SMALL.into(), &spinor(SMALL, 1)).unwrap();
    writer.finish(&[checksum]).unwrap();
}

#[test]
fn qio_spinors_have_its_two_kinds_of_message() {
    let scratch = Scratch::new();
    let values = [spinor(SMALL, 1), spinor(SMALL, 2)];
    write_spinors(&scratch, Format::Qio, SMALL, &values, &WriteOptions::new()).unwrap();
    let records = records(&scratch.bytes());
    let outline: Vec<_> = records.iter().map(|(name, flags, _)| (name.as_str(), *flags)).collect();
    let file = [("scidac-private-file-xml", 0x80), ("scidac-file-xml", 0x40)];
    let field = [
        ("scidac-private-record-xml", 0x80),
        ("scidac-record-xml", 0),
        ("scidac-binary-data", 0),
        ("scidac-checksum", 0x40),
    ];
    assert_eq!(outline, [&file[..], &field, &field].concat());
    assert!(records[0].2.contains("<dims>2 3 4 5 </dims>"));
    assert!(records[2].2.contains("<typesize>192</typesize><datacount>1</datacount>"));
    assert_eq!(spinors(&scratch.bytes()).unwrap()[1].values, values[1]);
}
