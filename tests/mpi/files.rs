//! Files that the ranks write together.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use twisted_clover::{
    Complex, Convention, Error, GaugeField, Lattice, Sites, SpinorField,
    dynamic::{
        AnyGaugeField, AnySpinorField, DynamicError, FileError, PrecisionTag, SharedSpinorWriter,
        own_part,
    },
};
use twisted_clover_io::{FilePrecision, Format, GaugeFile, Provenance, WriteOptions};
use twisted_clover_testkit::{device::device, fields::rough};

use crate::{
    launch::{on_ranks, world},
    pair::{Pair, grid, slabs, split},
};

/// A folder for each rank, and the path of the first rank's.
struct Folders {
    own: TempDir,
    shared: PathBuf,
}

impl Folders {
    fn new() -> Self {
        let own = tempfile::tempdir().unwrap();
        let name = own.path().to_str().unwrap().as_bytes();
        let names = world().try_gather(name).unwrap();
        Self { shared: str::from_utf8(&names[..name.len()]).unwrap().into(), own }
    }
}

impl Drop for Folders {
    /// The first rank's folder must outlast the others' use of it.
    fn drop(&mut self) {
        world().try_gather(&[0]).unwrap();
    }
}

/// The plaquette and link trace of a NERSC header, and all other bytes.
fn means_and_rest(path: &Path) -> (Vec<f64>, Vec<u8>) {
    let (mut means, mut rest) = (Vec::new(), Vec::new());
    for line in fs::read(path).unwrap().split_inclusive(|&byte| byte == b'\n') {
        match line.strip_prefix(b"PLAQUETTE =").or(line.strip_prefix(b"LINK_TRACE =")) {
            Some(mean) => means.push(str::from_utf8(mean).unwrap().trim().parse().unwrap()),
            None => rest.extend(line),
        }
    }
    (means, rest)
}

#[test]
fn links_are_written_as_one_rank_writes_them() {
    on_ranks(4, || {
        let folders = Folders::new();
        let paths = [folders.shared.join("parts"), folders.own.path().join("whole")];
        // The plaquette is wrong, and must not be stated as that of these links.
        let provenance = Provenance::new().with("xlf-info", "plaquette = 0.1");
        for (ranks, stored, precision, tolerance) in [
            ([2, 1, 1, 2], PrecisionTag::F64, FilePrecision::F64, 1e-14),
            ([1, 2, 2, 1], PrecisionTag::F64, FilePrecision::F32, 1e-14),
            ([1, 1, 1, 4], PrecisionTag::Fixed16, FilePrecision::F64, 1e-7),
        ] {
            let pair = Pair::new([4, 2, 6, 2], grid(ranks), Convention::quda());
            let fields = pair.each(|on| AnyGaugeField::random(on, stored, 1, 0.35).unwrap());
            let options =
                WriteOptions::new().with_precision(precision).with_provenance(provenance.clone());
            for format in [Format::Ildg, Format::Nersc, Format::Npy] {
                for (field, path) in fields.iter().zip(&paths) {
                    field.write(path, format, &options).unwrap();
                }
                let [(means, rest), (expected_means, expected_rest)] =
                    paths.each_ref().map(|path| means_and_rest(path));
                assert!(rest == expected_rest, "{format} on {ranks:?}");
                assert_eq!(means.len(), expected_means.len());
                for (mean, expected) in means.iter().zip(expected_means) {
                    assert!((mean - expected).abs() <= tolerance, "{mean} for {expected}");
                }
                GaugeFile::open(&paths[0]).unwrap().read::<f64>().unwrap();
            }
        }
    });
}

fn write_spinor(
    field: &AnySpinorField,
    path: &Path,
    options: &WriteOptions,
) -> Result<(), FileError> {
    let mut writer = SharedSpinorWriter::create(field.lattice(), path, Format::Npy, 1, options)?;
    writer.append(field)?;
    writer.finish()
}

fn library_error(outcome: Result<(), FileError>) -> Error {
    match outcome {
        Err(FileError::Other(DynamicError::Typed(error))) => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_write_that_fails_on_any_rank_leaves_only_the_old_file() {
    on_ranks(3, || {
        let (folders, lattice, rank) = (Folders::new(), slabs(), world().rank());
        fs::write(folders.own.path().join("field"), "old").unwrap();
        let path = folders.shared.join("field");
        let options = WriteOptions::new().with_precision(FilePrecision::F32);
        for failing in [0, 2] {
            let check = |outcome: Result<(), FileError>| {
                if rank == failing {
                    assert!(outcome.unwrap_err().to_string().contains("infinite in f32"));
                } else {
                    assert!(
                        matches!(library_error(outcome), Error::OtherRank { rank, .. } if rank == failing)
                    );
                }
                assert_eq!(fs::read(&path).unwrap(), b"old");
                assert_eq!(fs::read_dir(&folders.shared).unwrap().count(), 1);
            };
            let mut values = rough::<f64>(&lattice).to_vec().unwrap();
            values[0] = Complex::from(if rank == failing { 1e100 } else { 0.5 });
            let gauge = AnyGaugeField::from(GaugeField::<f64>::import(&lattice, &values).unwrap());
            for format in [Format::Ildg, Format::Nersc, Format::Npy] {
                check(gauge.write(&path, format, &options));
            }
            let values = &values[..12 * lattice.local_sites(Sites::All)];
            let spinor = SpinorField::<f64>::import(&lattice, Sites::All, values).unwrap();
            check(write_spinor(&spinor.into(), &path, &options));
        }
    });
}

#[test]
fn ranks_that_name_different_files_are_refused() {
    on_ranks(2, || {
        let (folders, lattice, rank) = (Folders::new(), slabs(), world().rank());
        let (own, shared) = (folders.own.path().join("links"), folders.shared.join("links"));
        let gauge = AnyGaugeField::from(rough::<f64>(&lattice));
        let spinor = AnySpinorField::zeros(&lattice, PrecisionTag::F64, Sites::All.into()).unwrap();
        let options = WriteOptions::new();
        let format = [Format::Ildg, Format::Npy][rank];
        let precision = [FilePrecision::F32, FilePrecision::F64][rank];
        for outcome in [
            gauge.write(&own, Format::Ildg, &options),
            gauge.write(&shared, format, &options),
            write_spinor(&spinor, &shared, &options.clone().with_precision(precision)),
        ] {
            assert!(matches!(library_error(outcome), Error::DiffersBetweenRanks(_)));
        }
        assert_eq!(fs::read_dir(folders.own.path()).unwrap().count(), 0);

        let whole = Lattice::new(&device(), lattice.extents()).unwrap();
        let other = AnyGaugeField::random(&whole, PrecisionTag::F64, rank as u64, 0.35).unwrap();
        other.write(&own, Format::Ildg, &options).unwrap();
        let file = GaugeFile::open(&own).unwrap();
        let read = AnyGaugeField::read(&lattice, PrecisionTag::F64, &file, &mut |_| ());
        assert_eq!(library_error(read.map(drop)), Error::DiffersBetweenRanks("the gauge file"));
    });
}

#[cfg(unix)]
#[test]
fn a_mirror_writes_its_part_of_a_sparse_file_of_181_gb() {
    use std::os::unix::fs::MetadataExt;

    on_ranks(1, || {
        let mirror = grid([1, 28, 28, 56]).as_mirror(None);
        let lattice = split(&device(), [112, 112, 112, 224], mirror).unwrap();
        let (gauge, folder) = (rough::<f64>(&lattice), tempfile::tempdir().unwrap());
        let path = folder.path().join("links");
        for format in [Format::Ildg, Format::Nersc, Format::Npy] {
            AnyGaugeField::from(gauge.clone()).write(&path, format, &WriteOptions::new()).unwrap();
            let metadata = fs::metadata(&path).unwrap();
            assert!(metadata.len() > 181_000_000_000 && 512 * metadata.blocks() < 1 << 28);
            let file = GaugeFile::open(&path).unwrap();
            let part = file.read_part::<f64>(own_part(&lattice)).unwrap();
            assert!(part.values == gauge.to_vec().unwrap(), "{format}");
        }
    });
}
