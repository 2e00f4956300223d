//! PTX that was compiled elsewhere, for a build without a network. Its first line says from what.
//!
//! Kernels from other sources would take their arguments in another layout, and nothing would tell.

use std::path::Path;
use std::{fs, io};

use walkdir::WalkDir;

/// The crates that the PTX is compiled from: each one's folder in a checkout, and its name.
pub(crate) const SOURCES: [(&str, &str); 3] = [
    ("kernels", "twisted-clover-kernels"),
    ("crates/site", "twisted-clover-site"),
    ("crates/primitives", "twisted-clover-primitives"),
];

/// The first line of a ready file for the sources that go with the host crate in `root`.
fn stamp(root: &Path) -> io::Result<String> {
    let mut checksum = crc32fast::Hasher::new();
    for (folder, name) in SOURCES {
        // `cargo vendor` puts the crates side by side, with or without their versions.
        let versioned = format!("../{name}-{}", env!("CARGO_PKG_VERSION"));
        let places = [folder.to_owned(), versioned, format!("../{name}")];
        let source = places.iter().map(|place| root.join(place).join("src")).find(|it| it.is_dir());
        let source =
            source.ok_or_else(|| io::Error::other(format!("{name} has no source here")))?;
        for entry in WalkDir::new(source).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                checksum.update(&fs::read(path)?);
            }
        }
    }
    Ok(format!(
        "// twisted-clover's kernels, from sources with CRC-32 {:08x}\n",
        checksum.finalize()
    ))
}

/// Writes `ptx` to `file`, with the stamp of these sources.
#[allow(dead_code, reason = "the build script only reads such files")]
pub(crate) fn write(file: &Path, root: &Path, ptx: &str) -> io::Result<()> {
    fs::write(file, stamp(root)? + ptx)
}

/// The PTX in `file`, if that has the stamp of these sources.
#[allow(dead_code, reason = "`xtask` only writes such files")]
pub(crate) fn read(file: &Path, root: &Path) -> io::Result<String> {
    let refusal = |reason: String| io::Error::other(format!("{}: {reason}", file.display()));
    let text = fs::read_to_string(file).map_err(|error| refusal(error.to_string()))?;
    let ptx = text.strip_prefix(&stamp(root)?).ok_or_else(|| {
        refusal("`cargo xtask ptx` did not make it from these sources: run that again".to_owned())
    })?;
    Ok(ptx.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ready_file_serves_its_own_sources_alone_also_when_vendored() {
        let scratch = tempfile::tempdir().unwrap();
        let checkout = scratch.path().join("checkout");
        let vendored = scratch.path().join("vendor/twisted-clover");
        fs::create_dir_all(&vendored).unwrap();
        for (folder, name) in SOURCES {
            for place in [checkout.join(folder), vendored.with_file_name(name)] {
                fs::create_dir_all(place.join("src")).unwrap();
                fs::write(place.join("src/lib.rs"), name).unwrap();
            }
        }
        let file = scratch.path().join("kernels.ptx");
        write(&file, &checkout, ".version 6.3").unwrap();
        assert_eq!(read(&file, &checkout).unwrap(), ".version 6.3");
        assert_eq!(read(&file, &vendored).unwrap(), ".version 6.3");

        fs::write(checkout.join("crates/site/src/lib.rs"), "changed").unwrap();
        assert!(read(&file, &checkout).unwrap_err().to_string().contains("run that again"));
    }
}
