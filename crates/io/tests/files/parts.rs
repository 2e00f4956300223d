//! Reading and writing by sub-lattices, as the ranks of a parallel job do.

use std::sync::{Arc, Mutex};

use twisted_clover_io::{
    ChecksumPart, Extents, FilePrecision, Format, GaugeFile, GaugeWriter, LinkMeans, Provenance,
    ReadOptions, SpinorFile, SpinorWriter, SubLattice, WriteOptions, link_trace, write_gauge,
    write_gauge_part, write_spinor_part, write_spinors,
};
use twisted_clover_testkit::files::{
    fields::{Links, sites, spinor},
    samples::{BIG_64, cut_out, gauge_files, ildg, nersc, replaced, scidac_sums, spinor_files},
};

use crate::scratch::{Scratch, assert_refused};

/// More sites than one block of a transfer, so that runs are also cut between threads.
const LATTICE: Extents = Extents::new(4, 6, 8, 6);

const GRIDS: [[usize; 4]; 6] =
    [[2, 1, 1, 1], [1, 2, 1, 1], [1, 1, 3, 1], [1, 1, 1, 2], [2, 2, 2, 2], [4, 1, 2, 3]];

/// The boxes of a grid of ranks. They differ in size where it does not divide the lattice.
fn tiles(grid: [usize; 4]) -> impl Iterator<Item = SubLattice> {
    sites(grid.into()).map(move |place| {
        let edge = |mu: usize, next| (place[mu] + next) * LATTICE.to_array()[mu] / grid[mu];
        let size = [0, 1, 2, 3].map(|mu| edge(mu, 1) - edge(mu, 0));
        SubLattice::new([0, 1, 2, 3].map(|mu| edge(mu, 0)), size.into())
    })
}

fn sent(part: ChecksumPart) -> ChecksumPart {
    ChecksumPart::from_bytes(part.to_bytes())
}

#[test]
fn a_checksum_part_travels_as_little_endian_words() {
    let links = Links::thermal(LATTICE);
    let scratch = Scratch::holding(&ildg(&links, BIG_64));
    let whole = GaugeFile::open(&scratch).unwrap().read_part::<f64>(LATTICE.into()).unwrap();
    let [a, b] = scidac_sums(&BIG_64.encode(&links.values), LATTICE).map(u64::from);
    let indices = 0..LATTICE.volume().unwrap() as u64;
    let words = [a << 32 | b, 0, indices.end, indices.sum()];
    assert_eq!(whole.checksum.to_bytes(), words.map(u64::to_le_bytes).as_flattened());
}

#[test]
fn parts_of_links_make_up_the_whole_in_every_format() {
    for (format, _, bytes) in gauge_files(&Links::thermal(LATTICE)) {
        let scratch = Scratch::holding(&bytes);
        let file = GaugeFile::open(&scratch).unwrap();
        let whole = file.read::<f64>().unwrap();
        for grid in GRIDS {
            let sums = tiles(grid).map(|tile| {
                let part = file.read_part(tile).unwrap();
                let expected = cut_out(&whole.values, LATTICE, tile.origin, tile.extents);
                assert!(part.values == expected, "{format} {tile}");
                sent(part.checksum)
            });
            assert_eq!(file.verify_checksum(sums.sum()).unwrap(), whole.checksum);
        }
    }
}

#[test]
fn parts_of_spinors_make_up_the_whole_in_every_form() {
    let spinors = [spinor(LATTICE, 1), spinor(LATTICE, 2)];
    for bytes in spinor_files(&spinors, LATTICE) {
        let scratch = Scratch::holding(&bytes);
        let file = SpinorFile::open(&scratch).unwrap();
        for grid in GRIDS {
            let sums = tiles(grid).map(|tile| {
                let part = file.read_part(1, tile).unwrap();
                assert!(part.values == cut_out(&spinors[1], LATTICE, tile.origin, tile.extents));
                assert_eq!(file.scan_part(1, tile).unwrap(), part.checksum);
                sent(part.checksum)
            });
            file.verify_checksum(1, sums.sum()).unwrap();
        }
    }
}

#[test]
fn damage_shows_in_the_part_that_has_it_or_in_the_combined_checksum() {
    let mut links = Links::thermal(LATTICE);
    let mut bytes = ildg(&links, BIG_64);
    bytes[5007] ^= 1;
    let scratch = Scratch::holding(&bytes);
    let file = GaugeFile::open(&scratch).unwrap();
    let sums: Vec<_> =
        tiles(GRIDS[0]).map(|it| file.read_part::<f64>(it).unwrap().checksum).collect();
    assert_refused(file.verify_checksum(sums[0].combine(sums[1])), "checksum mismatch");
    assert_refused(file.verify_checksum(sums[0]), "exactly once");
    assert_refused(file.verify_checksum(sums[0].combine(sums[0])), "exactly once");

    links.values.last_mut().unwrap().re = f64::NAN;
    let scratch = Scratch::holding(&ildg(&links, BIG_64));
    let file = GaugeFile::open(&scratch).unwrap();
    let mut parts = tiles(GRIDS[0]).map(|tile| file.read_part::<f64>(tile));
    assert!(parts.next().unwrap().is_ok());
    assert_refused(parts.next().unwrap(), "(3, 5, 7, 5)");
}

#[test]
fn the_surveys_of_parts_give_the_warnings_of_the_whole() {
    let sound = Links::thermal(LATTICE);
    let mut half_open = Links::thermal(LATTICE);
    // To some parts these zeros look like an open boundary.
    half_open.values.rchunks_mut(36).take(4 * 6 * 4).for_each(|site| site[27..].fill(0.0.into()));
    let wrong_trace =
        replaced(&nersc(&sound, 3, BIG_64), "END_HEADER", "LINK_TRACE = 0.9\nEND_HEADER");
    for (bytes, concern) in [(ildg(&half_open, BIG_64), "from SU(3)"), (wrong_trace, "link trace")]
    {
        let scratch = Scratch::holding(&bytes);
        let file =
            GaugeFile::open_with(&scratch, &ReadOptions::new().with_ignore_mismatch(true)).unwrap();
        for grid in GRIDS {
            let whole = tiles(grid).map(|tile| file.survey_part::<f64>(tile).unwrap().1).sum();
            let warnings = file.verify_links(whole, None, FilePrecision::F64).unwrap();
            assert!(
                matches!(&warnings[..], [only] if only.to_string().contains(concern)),
                "{warnings:?}"
            );
        }
    }
}

#[test]
fn a_sub_lattice_must_lie_within_the_lattice() {
    let scratch = Scratch::holding(&ildg(&Links::thermal(LATTICE), BIG_64));
    let file = GaugeFile::open(&scratch).unwrap();
    let boxes =
        [([1, 0, 0, 0], LATTICE), ([usize::MAX; 4], LATTICE), ([0; 4], [1, 0, 1, 1].into())];
    for (origin, extents) in boxes {
        assert_refused(file.read_part::<f64>(SubLattice::new(origin, extents)), "sub-lattice");
    }
}

#[test]
fn a_file_written_in_parts_equals_one_written_whole() {
    let spinors = [spinor(LATTICE, 1), spinor(LATTICE, 2)];
    let options = WriteOptions::new();
    for format in [Format::Scidac, Format::Npy] {
        let whole = Scratch::new();
        write_spinors(&whole, format, LATTICE, &spinors, &options).unwrap();
        let scratch = Scratch::new();
        let writer = SpinorWriter::create::<f64>(&scratch, format, LATTICE, 2, &options).unwrap();
        let sums = [0, 1].map(|index| {
            let parts = tiles(GRIDS[1 + index]).map(|tile| {
                let values = cut_out(&spinors[index], LATTICE, tile.origin, tile.extents);
                sent(write_spinor_part(writer.temporary_path(), index, tile, &values).unwrap())
            });
            parts.sum()
        });
        assert!(!scratch.as_ref().exists());
        writer.finish(&sums).unwrap();
        assert!(scratch.bytes() == whole.bytes());
        assert_refused(
            write_spinor_part(&whole, 0, LATTICE.into(), &spinors[1]),
            "not the temporary",
        );
    }
}

#[test]
fn links_written_in_parts_equal_those_written_whole() {
    let links = Links::thermal(LATTICE);
    let info = GaugeFile::open(Scratch::holding(&ildg(&links, BIG_64))).unwrap().info().unwrap();
    let means = LinkMeans { plaquette: info.plaquette, link_trace: link_trace(&links.values) };
    assert!((means.link_trace - links.link_trace()).abs() < 1e-15);
    let provenance = Provenance::new().with("SEQUENCE_NUMBER", 600);
    for (format, precision) in [Format::Ildg, Format::Nersc, Format::Npy]
        .into_iter()
        .flat_map(|format| [(format, FilePrecision::F32), (format, FilePrecision::F64)])
    {
        let options =
            WriteOptions::new().with_precision(precision).with_provenance(provenance.clone());
        let whole = Scratch::new();
        write_gauge(&whole, format, LATTICE, &links.values, &options).unwrap();
        for grid in GRIDS {
            let scratch = Scratch::new();
            let writer =
                GaugeWriter::create::<f64>(&scratch, format, LATTICE, means, &options).unwrap();
            let sums = tiles(grid).map(|tile| {
                let values = cut_out(&links.values, LATTICE, tile.origin, tile.extents);
                sent(write_gauge_part(writer.temporary_path(), tile, &values).unwrap())
            });
            let sum = sums.sum();
            writer.finish(sum).unwrap();
            assert!(scratch.bytes() == whole.bytes(), "{format} {precision} {grid:?}");
        }
        assert_refused(
            write_gauge_part(&whole, LATTICE.into(), &links.values),
            "not the temporary",
        );
    }
}

#[test]
fn links_with_a_part_missing_leave_the_old_file() {
    let scratch = Scratch::holding(b"old");
    let (means, options) = (LinkMeans::default(), WriteOptions::new());
    let writer =
        GaugeWriter::create::<f64>(&scratch, Format::Nersc, LATTICE, means, &options).unwrap();
    let tile = tiles(GRIDS[3]).next().unwrap();
    let sum = writer.write_part(tile, &Links::thermal(tile.extents).values).unwrap();
    assert_refused(writer.finish(sum), "exactly once");
    assert_eq!((scratch.bytes(), scratch.files_in_folder()), (b"old".into(), 1));
}

#[test]
fn a_file_with_a_part_or_a_field_missing_is_not_finished() {
    for (count, tile) in [(1, tiles(GRIDS[3]).next().unwrap()), (2, LATTICE.into())] {
        let scratch = Scratch::new();
        let options = WriteOptions::new();
        let writer =
            SpinorWriter::create::<f64>(&scratch, Format::Npy, LATTICE, count, &options).unwrap();
        let sum = writer.write_part(0, tile, &spinor(tile.extents, 1)).unwrap();
        assert_refused(writer.finish(&[sum]), "exactly once");
        assert_eq!(scratch.files_in_folder(), 0);
    }
}

#[test]
fn progress_rises_to_its_total_in_every_format() {
    for (format, _, bytes) in gauge_files(&Links::thermal(LATTICE)) {
        let scratch = Scratch::holding(&bytes);
        let reports = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&reports);
        let options = ReadOptions::new().with_progress(move |it| log.lock().unwrap().push(it));
        GaugeFile::open_with(&scratch, &options).unwrap().read::<f32>().unwrap();
        let reports = reports.lock().unwrap();
        let last = reports.last().unwrap();
        assert!(reports.len() > 1 && reports.is_sorted_by_key(|it| it.done), "{format}");
        assert!(last.done == last.total && bytes.len() as u64 - last.total < 2000, "{format}");
    }
}
