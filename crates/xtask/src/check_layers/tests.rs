//! The check on small libraries, each with one thing changed.

use std::collections::BTreeMap;
use std::fs;

use tempfile::TempDir;

const SOUND: [(&str, &str); 10] = [
    (
        "lib.rs",
        "mod base; mod facade; mod field; mod gauge; mod multigrid; pub use base::error::E;",
    ),
    ("facade.rs", "use crate::{field::view::View, gauge::Force};"),
    ("base/mod.rs", "pub(crate) mod error;"),
    ("base/error.rs", "pub struct E;"),
    ("field/mod.rs", "pub(crate) mod spinor; pub(crate) mod tiles; pub(crate) mod view;"),
    ("field/spinor.rs", "use super::view::View;"),
    ("field/view.rs", "use crate::field::tiles::Tiles;"),
    ("field/tiles.rs", "use crate::base::error::E;"),
    ("gauge/mod.rs", "use crate::field::view::View;"),
    ("multigrid/mod.rs", "use crate::field::view::View;"),
];

/// The sound library, with each text appended to its file.
fn library_with(additions: &[(&str, &str)]) -> TempDir {
    let mut files = BTreeMap::<&str, String>::new();
    for (name, text) in SOUND.iter().chain(additions) {
        files.entry(name).or_default().push_str(text);
    }
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn complaints_with(additions: &[(&str, &str)]) -> Vec<String> {
    Vec::from_iter(super::complaints(&library_with(additions).path().join("lib.rs"), true).unwrap())
}

#[track_caller]
fn assert_complains(additions: &[(&str, &str)], expected: &str) {
    let complaints = complaints_with(additions);
    assert!(complaints.iter().any(|it| it.contains(expected)), "{additions:?}: {complaints:?}");
}

/// The verdict on a workspace of the sound library and a second crate.
fn passes(in_library: &str, in_program: &str) -> bool {
    let folder = library_with(&[
        ("gauge/mod.rs", in_library),
        ("program/main.rs", "mod options; struct Usage; use options::Options;"),
        ("program/options.rs", in_program),
    ]);
    let roots = ["lib.rs", "program/main.rs"].map(|root| folder.path().join(root));
    super::check(&roots[0], &roots).is_ok()
}

#[test]
fn only_a_sound_workspace_passes() {
    assert!(passes("", ""));
    assert!(!passes("use crate::E;", ""));
    assert!(!passes("", "use crate::Usage;"));
}

#[test]
fn an_import_upwards_is_found_however_it_is_written() {
    for code in [
        "use crate::gauge::Force;",
        "use crate::{base::error, gauge::{self as dynamics}};",
        "use crate::gauge::*;",
        "use super::super::gauge::Force;",
        "use crate::facade::Facade;",
        "fn f(_: Vec<crate::gauge::Force>) {}",
        "fn f() { crate::gauge::step!(); }",
        "impl crate::gauge::Force {}",
        "fn f() { cfg_select! { _ => crate::gauge::force::<f64>() } }",
        "macro_rules! m { () => { use $crate::{gauge::Force}; } }",
        "#[cfg(test)] mod tests { use super::super::super::gauge::Force; }",
    ] {
        assert_complains(&[("field/spinor.rs", code)], "from a higher layer");
    }
}

#[test]
fn siblings_do_not_import_each_other() {
    assert_eq!(
        complaints_with(&[("gauge/mod.rs", "use crate::multigrid::Cycle;")]),
        ["gauge/mod.rs imports `crate::multigrid::Cycle` from a sibling layer"]
    );
}

#[test]
fn nothing_is_imported_through_the_root() {
    for (file, code) in [
        ("field/view.rs", "use crate::E;"),
        ("field/view.rs", "use crate::*;"),
        ("field/view.rs", "fn f() -> crate::E {}"),
        ("facade.rs", "use super::E;"),
    ] {
        assert_complains(&[(file, code)], "through the crate's root");
    }
}

#[test]
fn an_unknown_folder_is_refused() {
    assert_eq!(
        complaints_with(&[("lib.rs", "mod misc;"), ("misc/mod.rs", "use crate::gauge::Force;")]),
        ["the folder `misc` is no layer that xtask lists"]
    );
}

#[test]
fn a_cycle_is_named_once() {
    let cycle = "field/spinor.rs -> field/view.rs -> field/tiles.rs -> field/spinor.rs";
    for code in ["use super::spinor::S;", "use crate::field; type S = field::spinor::S;"] {
        assert_eq!(
            complaints_with(&[("field/tiles.rs", code)]),
            [format!("a cycle of imports: {cycle}")]
        );
    }
}

#[test]
fn a_parent_may_declare_a_child_that_imports_it_but_not_import_that_child() {
    let child = ("field/spinor.rs", "use super::Shared;");
    assert_eq!(complaints_with(&[child]), [""; 0]);
    assert_complains(&[child, ("field/mod.rs", "use spinor::S;")], "a cycle");
}

#[test]
fn comments_strings_visibilities_and_other_crates_are_no_imports() {
    let code = r#"
        /// See [`crate::gauge::Force`].
        pub(in crate::base) const TEXT: &str = "crate::gauge::Force"; // crate::E
        pub(crate) fn f() { ::gauge::force(); println!("crate::E {}", std::gauge::X); }
        mod tests { use super::*; }
    "#;
    assert_eq!(complaints_with(&[("base/error.rs", code)]), [""; 0]);
}

#[test]
fn every_file_that_a_cfg_can_choose_is_checked() {
    let additions = [
        ("base/mod.rs", r#"#[cfg_attr(not(feature = "mpi"), path = "alone.rs")] mod ranks;"#),
        ("base/ranks.rs", ""),
        ("base/alone.rs", "use crate::gauge::Force;"),
    ];
    assert_complains(&additions, "base/alone.rs imports");
}

#[test]
fn a_missing_or_malformed_file_is_an_error() {
    for addition in [("lib.rs", "mod missing;"), ("gauge/mod.rs", "fn")] {
        assert!(super::complaints(&library_with(&[addition]).path().join("lib.rs"), true).is_err());
    }
}
