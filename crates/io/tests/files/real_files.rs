//! Files that other programs wrote.

use std::path::Path;
use std::{env, fs};

use twisted_clover_io::{Cause, Error, Extents, GaugeFile, ReadOptions, SpinorFile};
use twisted_clover_testkit::files::fields::Links;

/// Extents in a name such as `run_4x4x4x8.ildg` serve a file that states none, and check the others.
fn extents_in_name(path: &Path) -> Option<Extents> {
    path.file_name()?.to_str()?.split(['_', '.', '-']).find_map(|piece| piece.parse().ok())
}

fn describe(path: &Path) -> Result<String, Error> {
    let options = ReadOptions::new().with_extents(extents_in_name(path));
    match GaugeFile::open_with(path, &options) {
        Ok(file) => {
            let info = file.info()?;
            let field = file.read()?;
            let plaquette = Links { extents: field.extents, values: field.values }.plaquette();
            assert!((info.plaquette - plaquette).abs() < 1e-10, "{}", path.display());
            Ok(format!("{info:?}"))
        }
        Err(error) if matches!(error.cause(), Cause::WrongKind { .. }) => {
            let file = SpinorFile::open_with(path, &options)?;
            let checksums = (0..file.count()).map(|index| Ok(file.read::<f64>(index)?.checksum));
            let checksums = checksums.collect::<Result<Vec<_>, Error>>()?;
            Ok(format!("spinors on {}, checksums {checksums:?}", file.extents()))
        }
        Err(error) => Err(error),
    }
}

#[test]
#[ignore = "needs TWISTED_CLOVER_FILES, a folder of gauge and spinor files"]
fn every_file_in_a_folder_reads_and_verifies() {
    let folder = env::var_os("TWISTED_CLOVER_FILES").expect("TWISTED_CLOVER_FILES is not set");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_note = |path: &Path| path.extension().is_some_and(|it| it == "md" || it == "txt");
    let paths: Vec<_> = paths.filter(|path| path.is_file() && !is_note(path)).collect();
    assert!(!paths.is_empty(), "the folder has no files");
    for path in paths {
        let description = describe(&path).unwrap_or_else(|error| panic!("{error}"));
        println!("{}: {description}", path.display());
    }
}
