//! `check-layers`: the proof that the host library imports only downwards, and that no crate's
//! imports form a cycle.

mod cycles;
mod imports;
mod layers;
mod paths;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use sources::Sources;

/// `library` is the one of the `crate_roots` that has layers.
pub(crate) fn check(library: &Path, crate_roots: &[PathBuf]) -> Result<()> {
    let mut report = String::new();
    for root in crate_roots {
        let name = root.display().to_string();
        for complaint in complaints(root, root == library).context(name.clone())? {
            report += &format!("\n{name}: {complaint}");
        }
    }
    ensure!(report.is_empty(), "some imports point the wrong way:{report}");
    Ok(())
}

fn complaints(root: &Path, has_layers: bool) -> Result<BTreeSet<String>> {
    let sources = Sources::read(root)?;
    let mut imports = imports::between_files(&sources);
    let mut complaints = BTreeSet::new();
    if has_layers {
        complaints.extend(sources.files.iter().filter_map(|file| layers::check_folder(&file.name)));
        complaints.extend(imports.iter().filter_map(layers::check_import));
        // A path through the root has its own complaint, and would put every file on a cycle.
        imports.retain(|import| !layers::is_through_root(import));
    }
    complaints.extend(cycles::check(&imports));
    Ok(complaints)
}
