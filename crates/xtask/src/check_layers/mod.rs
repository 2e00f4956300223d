//! `check-layers`: the proof that the host library imports only downwards, and without cycles.

mod cycles;
mod imports;
mod layers;
mod paths;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use sources::Sources;

/// `source_dir` is the folder of the library's `lib.rs`.
pub(crate) fn check(source_dir: &Path) -> Result<()> {
    let complaints = complaints(source_dir)?;
    if !complaints.is_empty() {
        let lines = Vec::from_iter(complaints).join("\n");
        bail!("the layers of {} are broken:\n{lines}", source_dir.display());
    }
    Ok(())
}

fn complaints(source_dir: &Path) -> Result<BTreeSet<String>> {
    let sources = Sources::read(source_dir)?;
    let imports = imports::between_files(&sources);
    let mut complaints = BTreeSet::new();
    complaints.extend(sources.files.iter().filter_map(|file| layers::check_folder(&file.name)));
    complaints.extend(imports.iter().filter_map(layers::check_import));
    complaints.extend(cycles::check(&imports));
    Ok(complaints)
}
