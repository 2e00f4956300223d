//! The far end of files of hundreds of gigabytes, which are sparse.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use twisted_clover_io::{
    Extents, Format, GaugeFile, GaugeWriter, LinkMeans, SpinorFile, SubLattice, WriteOptions,
    write_gauge_part, write_spinor_part,
};
use twisted_clover_testkit::files::fields::{Links, spinor};

use crate::scratch::Scratch;

const LATTICE: Extents = Extents::new(112, 112, 112, 224);
const SITES: u64 = 112 * 112 * 112 * 224;
const LAST_CORNER: SubLattice = SubLattice::new([110, 110, 110, 222], Extents::new(2, 2, 2, 2));

/// The last 4 kB of a file, which must be longer than `data_bytes` and have little on disk.
fn tail(path: &Path, data_bytes: u64) -> [u8; 4096] {
    let file = File::open(path).unwrap();
    let metadata = file.metadata().unwrap();
    assert!((data_bytes..data_bytes + 4096).contains(&metadata.len()));
    assert!(512 * metadata.blocks() < 1 << 28);
    let mut bytes = [0; 4096];
    file.read_exact_at(&mut bytes, metadata.len() - 4096).unwrap();
    bytes
}

#[test]
fn the_last_links_are_written_and_read_in_every_format() {
    let links = Links::thermal(LAST_CORNER.extents).values;
    let last = links.last().unwrap().im;
    for (format, last_bytes) in [
        (Format::Ildg, last.to_be_bytes()),
        (Format::Nersc, last.to_be_bytes()),
        (Format::Npy, last.to_le_bytes()),
    ] {
        let (scratch, means, options) = (Scratch::new(), LinkMeans::default(), WriteOptions::new());
        let writer =
            GaugeWriter::create::<f64>(&scratch, format, LATTICE, means, &options).unwrap();
        let path = writer.temporary_path();
        let written = write_gauge_part(path, LAST_CORNER, &links).unwrap();
        assert!(tail(path, 576 * SITES).as_chunks().0.contains(&last_bytes), "{format}");
        let (read, _) = GaugeFile::open(path).unwrap().survey_part(LAST_CORNER).unwrap();
        assert_eq!((&read.values, read.checksum), (&links, written), "{format}");
    }
}

#[test]
fn the_end_of_the_last_spinor_is_written_and_read() {
    // A writer would take the space of the whole file, so its temporary one is made here.
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("spinors.partial");
    let header =
        "{'descr': '<c16', 'fortran_order': False, 'shape': (3, 224, 112, 112, 112, 4, 3)}";
    fs::write(&path, [b"\x93NUMPY\x01\0\x76\0", format!("{header:117}\n").as_bytes()].concat())
        .unwrap();
    let data_bytes = 3 * 192 * SITES;
    File::options().write(true).open(&path).unwrap().set_len(128 + data_bytes).unwrap();

    let values = spinor(LAST_CORNER.extents, 1);
    let written = write_spinor_part(&path, 2, LAST_CORNER, &values).unwrap();
    assert!(tail(&path, data_bytes).ends_with(&values.last().unwrap().im.to_le_bytes()));
    let read = SpinorFile::open(&path).unwrap().read_part(2, LAST_CORNER).unwrap();
    assert_eq!((read.values, read.checksum), (values, written));
}
