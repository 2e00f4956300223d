//! The order of the library's folders, and the imports that it allows.

use std::path::Path;

use super::imports::Import;

/// Lowest first. Folders in one row are siblings, and may not import each other. The files directly
/// in `src/` are on top.
const LAYERS: [&[&str]; 12] = [
    &["base"],
    &["device"],
    &["comm"],
    &["lattice"],
    &["field"],
    &["operator"],
    &["krylov"],
    &["gauge", "multigrid"],
    &["dirac"],
    &["solver"],
    &["hmc", "measure"],
    &["dynamic"],
];

/// `None` for a file directly in `src/`.
fn folder(file: &Path) -> Option<&str> {
    file.parent()?.iter().next()?.to_str()
}

/// `None` in a folder that is not listed.
fn height(file: &Path) -> Option<usize> {
    match folder(file) {
        Some(folder) => LAYERS.iter().position(|siblings| siblings.contains(&folder)),
        None => Some(LAYERS.len()),
    }
}

/// A complaint if the file lies in no layer.
pub(super) fn check_folder(file: &Path) -> Option<String> {
    let folder = folder(file)?;
    height(file).is_none().then(|| format!("the folder `{folder}` is no layer that xtask lists"))
}

pub(super) fn is_through_root(import: &Import<'_>) -> bool {
    import.to == Path::new("lib.rs")
}

/// A complaint unless the import goes downwards, or stays in its folder.
pub(super) fn check_import(import: &Import<'_>) -> Option<String> {
    let Import { from, to, path } = import;
    let fault = if is_through_root(import) {
        "through the crate's root; name the module that defines it"
    } else if height(to)? > height(from)? {
        "from a higher layer"
    } else if height(to) == height(from) && folder(to) != folder(from) {
        "from a sibling layer"
    } else {
        return None;
    };
    Some(format!("{} imports `{path}` {fault}", from.display()))
}
