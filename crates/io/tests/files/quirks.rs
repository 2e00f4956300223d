//! Valid files of every format, with the oddities that real writers give them.

use twisted_clover_io::{Check, Concern, Extents, Format, GaugeFile, SpinorFile};
use twisted_clover_testkit::files::{
    fields::{Links, assert_close, noise, spinor},
    samples::*,
};

use crate::scratch::{SMALL, Scratch, assert_refused, gauge, gauge_with, given, spinors};

#[test]
fn every_format_gives_the_same_links_and_plaquette() {
    for extents in [Extents::new(4, 6, 8, 4), SMALL, Extents::new(2, 2, 4, 2)] {
        let links = Links::thermal(extents);
        let plaquette = links.plaquette();
        for (format, bits, bytes) in gauge_files(&links) {
            let scratch = Scratch::holding(&bytes);
            let file = GaugeFile::open(&scratch).unwrap();
            let field = file.read::<f64>().unwrap();
            let info = file.info().unwrap();
            let tolerance = if bits == 32 { 5e-7 } else { 1e-13 };
            assert_eq!((info.format.to_string().as_str(), info.extents), (format, extents));
            assert_eq!(info.precision.to_string(), format!("f{bits}"));
            assert_close(&field.values, &links.values, tolerance);
            assert!((info.plaquette - plaquette).abs() < tolerance, "{format}");
            assert!(info.su3_departure > 0.0 && info.su3_departure < tolerance, "{format}");
            let unchecked = ["npy", "openqcd", "ddalphaamg"].contains(&format);
            assert_eq!(field.checksum, if unchecked { Check::Absent } else { Check::Passed });
            assert_eq!((info.checksum, info.warnings), (field.checksum, vec![]));
            assert_eq!(file.read::<f32>().unwrap().warnings, []);
        }
    }
}

#[test]
fn openqcd_and_ddalphaamg_are_told_apart_when_hot_or_smooth() {
    for spread in [100.0, 0.01] {
        let links = Links::random(Extents::new(4, 4, 6, 4), spread, 3);
        for bytes in [openqcd(&links), ddalphaamg(&links)] {
            let field = gauge(&bytes).unwrap();
            assert!(field.extents == links.extents && field.values == links.values);
        }
    }
}

#[test]
fn the_unit_field_is_openqcd_unless_the_given_extents_say_otherwise() {
    let unit = Links::random(Extents::new(2, 2, 4, 2), 0.0, 0);
    assert_eq!(gauge(&openqcd(&unit)).unwrap().extents, unit.extents);
    assert_eq!(gauge_with(&ddalphaamg(&unit), given(unit.extents)).unwrap().extents, unit.extents);
}

#[test]
fn ill_formed_xml_and_unknown_records_are_read_past() {
    let links = Links::thermal(SMALL);
    let format = "\n<?xml version=\"1.0\"?><ildgFormat xmlns=\"unclosed><!-- <lx>9</lx> -->\
                  <lx>\r\n 2 </lx><i:ly>3</i:ly><lz unit='a'>4</lz><lt>5</lt>\0";
    let data = BIG_64.encode(&links.values);
    let [a, b] = scidac_sums(&data, SMALL);
    let records = [
        record("foreign-file-xml", "not XML <lx>7</lx>"),
        record("scidac-checksum", "<suma>1</suma><sumb>2</sumb>"),
        record("ildg-binary-data", data),
        record("foreign-binary", [0xff, 0, 0x80]),
        record("ildg-format", format),
        record("scidac-checksum", format!("<suma>0x{a:X}</suma><sumb> {b:012x}\n</sumb>")),
        record("xlf-info", format!(" plaquette = {:.6e}, beta = 6\0", links.plaquette())),
    ];
    let scratch = Scratch::holding(&records.concat());
    let file = GaugeFile::open(&scratch).unwrap();
    assert!((file.header_plaquette().unwrap() - links.plaquette()).abs() < 1e-6);
    let field = file.read().unwrap();
    assert_eq!((field.checksum, field.values), (Check::Passed, links.values));
}

#[test]
fn a_bare_binary_record_takes_the_given_extents() {
    let links = Links::thermal(SMALL);
    for name in ["ildg-binary-data", "scidac-binary-data"] {
        let field = gauge_with(&record(name, BIG_64.encode(&links.values)), given(SMALL)).unwrap();
        assert_eq!((field.checksum, &field.values), (Check::Absent, &links.values));
    }
    let values = spinor(SMALL, 1);
    let scratch = Scratch::holding(&record("scidac-binary-data", BIG_32.encode(&values)));
    let file = SpinorFile::open_with(&scratch, &given(SMALL)).unwrap();
    assert_eq!(file.read(0).unwrap().values, values);
}

#[test]
fn the_length_overrules_a_wrong_precision_tag() {
    let links = Links::thermal(SMALL);
    let bytes = replaced(&ildg(&links, BIG_64), "<precision>64", "<precision>32");
    assert_eq!(gauge(&bytes).unwrap().values, links.values);
}

#[test]
fn a_boundary_sign_in_the_links_is_reported() {
    let mut links = Links::thermal(SMALL);
    for site in links.values.rchunks_mut(36).take(2 * 3 * 4) {
        site[27..].iter_mut().for_each(|entry| *entry = -*entry);
    }
    let scratch = Scratch::holding(&scidac(&links));
    let file = GaugeFile::open(&scratch).unwrap();
    let field = file.read().unwrap();
    let info = file.info().unwrap();
    assert_eq!((field.values, &field.warnings), (links.values, &info.warnings));
    assert_eq!(info.warnings[0].concern(), &Concern::BoundarySignInLinks);
    assert!((info.su3_departure - 2.0).abs() < 1e-12);
}

#[test]
fn one_link_that_is_not_unitary_sets_the_departure_from_su3() {
    let mut links = Links::thermal(SMALL);
    // The determinant stays 1, and U U^H becomes diag(4, 1/4, 1).
    for (entry, factor) in links.values.iter_mut().zip([2.0, 2.0, 2.0, 0.5, 0.5, 0.5]) {
        *entry *= factor;
    }
    let info = GaugeFile::open(Scratch::holding(&scidac(&links))).unwrap().info().unwrap();
    assert!((info.su3_departure - 3.0).abs() < 1e-12, "{}", info.su3_departure);
}

#[test]
fn a_nersc_header_reads_however_it_is_typed() {
    let links = Links::thermal(SMALL);
    let (clean, data) = nersc_pieces(&links, 3, BIG_64);
    let headers = [
        clean.replace('\n', "\r\n"),
        clean.replace(" = ", "="),
        clean.replace(" = ", "\t=   ").replace('\n', " \t\n").replace("DIM", "  DIM"),
        clean.to_lowercase(),
        clean.to_uppercase(),
        format!("\u{feff}\n{clean}"),
        format!("{clean}\n"),
        format!("{clean}\r\n \t\r\n\n"),
        clean.replace("CHECKSUM = ", "CHECKSUM = 0x"),
        clean.replace(
            "END_",
            "\nNOTE = a = b END_HEADER\nno key\nCHECKSUM =\nDIMENSION_1 = 2\nEND_",
        ),
    ];
    for header in headers {
        let field = gauge(&[header.as_bytes(), &data].concat()).unwrap();
        assert_eq!((field.checksum, &field.values), (Check::Passed, &links.values), "{header}");
    }
    let latin1 = [b"BEGIN_HEADER\nCREATOR = J\xfclich", &clean.as_bytes()[12..], &data].concat();
    assert_eq!(gauge(&latin1).unwrap().values, links.values);
}

#[test]
fn nersc_data_may_begin_with_a_newline() {
    let mut links = Links::thermal(SMALL);
    links.values[0].re = f64::from_bits(links.values[0].re.to_bits() & !0xff | u64::from(b'\n'));
    let (header, data) = nersc_pieces(&links, 3, LITTLE_64);
    for blank in ["", "\n"] {
        let bytes = [header.as_bytes(), blank.as_bytes(), &data].concat();
        assert_eq!(gauge(&bytes).unwrap().values, links.values);
    }
    let unverified = header.replace("CHECKSUM", "UNUSED");
    assert_refused(gauge(&[unverified.as_bytes(), &data, b"\n"].concat()), "too long");
}

#[test]
fn an_unstated_nersc_byte_order_is_found() {
    let links = Links::thermal(SMALL);
    for numbers in [BIG_32, LITTLE_32, BIG_64, LITTLE_64] {
        let order = if numbers.big_endian { "BIG" } else { "LITTLE" };
        let field = gauge(&replaced(&nersc(&links, 2, numbers), order, "")).unwrap();
        assert_close(&field.values, &links.values, 5e-7);
    }
    let bytes = replaced(&nersc(&links, 2, BIG_32), "FLOATING_POINT = IEEE32BIG\n", "");
    assert_close(&gauge(&bytes).unwrap().values, &links.values, 5e-7);
}

#[test]
fn every_form_gives_the_same_spinors() {
    let expected = [1, 2, 3].map(|seed| spinor(SMALL, seed));
    for bytes in spinor_files(&expected, SMALL) {
        let found = spinors(&bytes).unwrap();
        assert!(found.iter().all(|field| field.extents == SMALL));
        assert!(found.iter().map(|field| &field.values).eq(&expected));
    }
    let single = npy(&expected[0], &[5, 4, 3, 2, 4, 3], LITTLE_64, true);
    assert_eq!(spinors(&single).unwrap()[0].values, expected[0]);
}

#[test]
fn the_wrong_lz_of_tmlqcd_is_repaired() {
    // Twice or half the true volume would also fit the record, in the other precision.
    for extents in [SMALL, Extents::new(4, 3, 2, 5), Extents::new(2, 2, 3, 2)] {
        let values = [spinor(extents, 1)];
        let stated = Extents { z: extents.x, ..extents };
        let scratch = Scratch::holding(&propagator(&values, extents, stated));
        let file = SpinorFile::open_with(&scratch, &given(extents)).unwrap();
        assert_eq!(
            (file.format(), file.declared_type()),
            (Format::Scidac, Some("DiracFermion_Sink"))
        );
        let field = file.read(0).unwrap();
        assert_eq!((field.checksum, &field.values), (Check::Passed, &values[0]));
    }
}

#[test]
fn qio_spinors_are_found_among_other_records() {
    let values = spinor(SMALL, 1);
    for name in ["scidac-binary-data", "ildg-binary-data"] {
        let source = [qio_record(16, 1), checked(name, &noise(120, 2), SMALL, BIG_64)].concat();
        let solution = [qio_record(192, 1), checked(name, &values, SMALL, BIG_64)].concat();
        let found = spinors(&[qio_file(SMALL), source, solution].concat()).unwrap();
        assert_eq!((found.len(), &found[0].values), (1, &values));
    }
}

#[test]
fn a_matrix_at_each_site_is_twelve_spinors() {
    // X equals Z, as in the files of tmLQCD whose Z is taken from the length.
    let extents = Extents::new(2, 3, 2, 5);
    let columns: Vec<_> = (0..12).map(|seed| spinor(extents, seed)).collect();
    for name in ["scidac-binary-data", "ildg-binary-data"] {
        let fields = spinors(&matrices(&columns, extents, name)).unwrap();
        assert!(fields.iter().all(|field| field.checksum == Check::Passed));
        assert_eq!(fields.into_iter().map(|field| field.values).collect::<Vec<_>>(), columns);
    }
}

#[test]
fn a_record_of_too_many_vectors_is_refused() {
    let bytes = [qio_record(192, 1025), record("scidac-binary-data", [0; 192])].concat();
    assert_refused(spinors(&bytes), "limit of 1024 spinors");
}
