//! Fills each target's corpus with the tests' small valid files.

use std::{fs, io, path::Path};

use twisted_clover_testkit::files::samples;

fn main() -> io::Result<()> {
    for (index, (target, bytes)) in samples::of_every_parser().into_iter().enumerate() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("seed-{index}")), bytes)?;
    }
    Ok(())
}
