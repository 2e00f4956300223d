//! Every way of reading a file that may be damaged.

use std::path::Path;

use twisted_clover_io::{Complex, Error, Extents, GaugeFile, ReadOptions, SpinorFile, SubLattice};

/// Panics if a reader does, if an error lacks the file's name, or if a field is larger than the
/// file could hold or is not finite.
pub fn every_reader(path: &Path) {
    let lenient = ReadOptions::new().with_ignore_mismatch(true);
    for options in [lenient.clone(), lenient.with_extents(Extents::new(2, 1, 1, 1))] {
        for outcome in [gauge(path, &options), spinors(path, &options)] {
            if let Err(error) = outcome {
                assert!(error.to_string().starts_with(path.to_str().unwrap()));
            }
        }
    }
}

fn gauge(path: &Path, options: &ReadOptions) -> Result<(), Error> {
    let file = GaugeFile::open_with(path, options)?;
    assert_fits(path, file.extents(), 192);
    assert_finite(&file.read_part(last_site(file.extents()))?.values);
    file.info()?;
    assert_finite(&file.read()?.values);
    Ok(())
}

fn spinors(path: &Path, options: &ReadOptions) -> Result<(), Error> {
    let file = SpinorFile::open_with(path, options)?;
    assert_fits(path, file.extents(), 96 * file.count());
    for index in 0..file.count() {
        assert_finite(&file.read_part(index, last_site(file.extents()))?.values);
        assert_finite(&file.read(index)?.values);
    }
    Ok(())
}

fn last_site(extents: Extents) -> SubLattice {
    SubLattice::new(extents.to_array().map(|length| length - 1), Extents::new(1, 1, 1, 1))
}

fn assert_fits(path: &Path, extents: Extents, least_site_bytes: usize) {
    let length = path.metadata().unwrap().len() as usize;
    assert!(extents.volume().unwrap() * least_site_bytes <= length);
}

fn assert_finite(values: &[Complex<f32>]) {
    assert!(values.iter().all(|value| value.re.is_finite() && value.im.is_finite()));
}
