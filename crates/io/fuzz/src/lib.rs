//! What the fuzz targets share.

use std::io::Write;
use std::sync::Once;

use twisted_clover_testkit::files::exercise;

/// Reads `bytes` in every way if they begin with `magic`, which keeps a target on its own parser.
pub fn read(magic: &[u8], bytes: &[u8]) {
    // Handing such small files to other threads would take most of the time.
    static ONE_THREAD: Once = Once::new();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    ONE_THREAD.call_once(|| pool.build_global().unwrap());

    if bytes.starts_with(magic) {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        exercise::every_reader(file.path());
    }
}
