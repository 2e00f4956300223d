//! Which file each written path leads to.

use std::path::Path;

use super::paths::{self, WrittenPath};
use super::sources::Sources;

/// A path in one file, to something in another.
pub(super) struct Import<'a> {
    pub(super) from: &'a Path,
    pub(super) to: &'a Path,
    /// As it is written.
    pub(super) path: String,
}

pub(super) fn between_files(sources: &Sources) -> Vec<Import<'_>> {
    let mut imports = Vec::new();
    for file in &sources.files {
        let written = paths::written_in(file);
        for path in &written {
            let resolved = absolute(sources, path).or_else(|| through_use(sources, path, &written));
            let Some(mut module) = resolved else { continue };
            while !sources.modules.contains_key(&module) {
                module.pop();
            }
            let targets = &sources.modules[&module];
            if !targets.contains(&file.name) {
                let import = |to| Import { from: &file.name, to, path: path.segments.join("::") };
                imports.extend(targets.iter().map(|target| import(target.as_path())));
            }
        }
    }
    imports
}

/// The path from the crate's root, if it starts with `crate`, `self`, `super` or a child module.
fn absolute(sources: &Sources, path: &WrittenPath) -> Option<Vec<String>> {
    let first = &path.segments[0];
    let is_child = sources.modules.contains_key(&[&path.scope, &path.segments[..1]].concat());
    if !is_child && !matches!(first.as_str(), "crate" | "self" | "super") {
        return None;
    }
    let mut names = path.scope.clone();
    for segment in &path.segments {
        match segment.as_str() {
            "crate" => names.clear(),
            "self" => {}
            "super" => drop(names.pop()),
            _ => names.push(segment.clone()),
        }
    }
    Some(names)
}

/// The path from the crate's root, if it starts with a module which the file has imported.
fn through_use(
    sources: &Sources,
    path: &WrittenPath,
    written: &[WrittenPath],
) -> Option<Vec<String>> {
    let (first, rest) = path.segments.split_first()?;
    let module = written
        .iter()
        .filter(|other| other.binding.as_ref() == Some(first))
        .filter_map(|other| absolute(sources, other))
        .find(|names| sources.modules.contains_key(names))?;
    Some([&module, rest].concat())
}
