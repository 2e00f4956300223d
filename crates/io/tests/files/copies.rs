//! Copies from file to file, which hold only a few time slices.

use twisted_clover_io::{
    BoundarySign, Extents, FilePrecision, Format, GaugeFile, SpinorFile, WriteOptions, write_gauge,
    write_spinors,
};
use twisted_clover_testkit::files::{
    fields::{Links, spinor},
    samples::{BIG_64, gauge_files, ildg, spinor_files},
};

use crate::scratch::{Scratch, assert_refused};

const LATTICE: Extents = Extents::new(4, 2, 6, 8);

#[test]
fn a_copy_of_links_has_the_bytes_of_a_read_and_a_write() {
    let options = WriteOptions::new();
    for (from, _, bytes) in gauge_files(&Links::thermal(LATTICE)) {
        let (input, copy, expected) = (Scratch::holding(&bytes), Scratch::new(), Scratch::new());
        let file = GaugeFile::open(&input).unwrap();
        let field = file.read::<f64>().unwrap();
        for format in [Format::Ildg, Format::Nersc, Format::Npy] {
            let warnings = file.copy_to(&copy, format, BoundarySign::Remove, &options).unwrap();
            write_gauge(&expected, format, LATTICE, &field.values, &options).unwrap();
            assert!(copy.bytes() == expected.bytes(), "{from} to {format}");
            assert_eq!(warnings, field.warnings);
        }
    }
}

#[test]
fn a_boundary_sign_is_removed_from_the_links_and_from_their_trace() {
    let plain = Links::thermal(LATTICE);
    let mut signed = plain.clone();
    for site in signed.values.rchunks_mut(36).take(4 * 2 * 6) {
        site[27..].iter_mut().for_each(|entry| *entry = -*entry);
    }
    let input = Scratch::holding(&ildg(&signed, BIG_64));
    let (file, options) = (GaugeFile::open(&input).unwrap(), WriteOptions::new());
    for (sign, links) in [(BoundarySign::Keep, signed), (BoundarySign::Remove, plain)] {
        let (copy, expected) = (Scratch::new(), Scratch::new());
        assert_eq!(file.copy_to(&copy, Format::Nersc, sign, &options).unwrap().len(), 1);
        write_gauge(&expected, Format::Nersc, LATTICE, &links.values, &options).unwrap();
        assert!(copy.bytes() == expected.bytes(), "{sign:?}");
    }
}

#[test]
fn a_copy_of_spinors_has_the_bytes_of_a_read_and_a_write() {
    let options = WriteOptions::new().with_precision(FilePrecision::F32);
    for bytes in spinor_files(&[spinor(LATTICE, 1), spinor(LATTICE, 2)], LATTICE) {
        let (input, copy, expected) = (Scratch::holding(&bytes), Scratch::new(), Scratch::new());
        let file = SpinorFile::open(&input).unwrap();
        let read = |index| file.read::<f64>(index).unwrap().values;
        let spinors: Vec<_> = (0..file.count()).map(read).collect();
        assert_eq!(file.copy_to(&copy, Format::Qio, &options).unwrap(), []);
        write_spinors(&expected, Format::Qio, LATTICE, &spinors, &options).unwrap();
        assert!(copy.bytes() == expected.bytes());
    }
}

#[test]
fn a_damaged_spinor_is_not_copied_under_a_new_checksum() {
    let (sound, options) = (Scratch::new(), WriteOptions::new());
    write_spinors(&sound, Format::Scidac, LATTICE, &[spinor(LATTICE, 1)], &options).unwrap();
    let mut bytes = sound.bytes();
    bytes[5007] ^= 1;
    let (input, copy) = (Scratch::holding(&bytes), Scratch::holding(b"old"));
    let copied = SpinorFile::open(&input).unwrap().copy_to(&copy, Format::Scidac, &options);
    assert_refused(copied, "checksum mismatch");
    assert_eq!((copy.bytes(), copy.files_in_folder()), (b"old".into(), 1));
}
