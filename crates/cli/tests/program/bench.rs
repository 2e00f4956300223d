//! `bench`, on a small lattice. Its cases check their own results.

use serde_json::json;

use crate::folder::Folder;

#[test]
fn every_case_is_right_and_gives_a_row() {
    let rows = Folder::new().report("bench --filter / --extents 2x2x2x4");
    let rows = rows.as_array().unwrap();
    let mut names: Vec<_> = rows.iter().map(|row| row["name"].as_str().unwrap()).collect();
    names.sort();
    names.dedup();
    let halos =
        if cfg!(feature = "mpi") { " hop-inverse-halo-device hop-inverse-halo-host" } else { "" };
    assert_eq!(
        names.join(" "),
        format!(
            "cg-solve clover-build coordinates-hardware coordinates-magic copy default-solve-light \
         doublet-hop-inverse doublet-schur doublet-spectrum doublet-twist-inverse \
         force-determinant force-doublet force-iwasaki heatbath hop-inverse{halos} link-update \
         multigrid-refresh multigrid-retwist multigrid-setup multigrid-solve multigrid-solve-light \
         multigrid-solve-normal multishift norm schur-symmetric solve twist twist-arrays \
         twist-general twist-inverse twist-inverse-arrays twist-inverse-general twist-inverse-stored"
        )
    );
    for row in rows {
        assert!(row["device"].as_str().is_some_and(|name| !name.is_empty()));
        assert_eq!(row["extents"], json!([2, 2, 2, 4]));
        let name = row["name"].as_str().unwrap();
        let has_light_quarks = name.starts_with("multi")
            || ["cg-solve", "default-solve-light", "doublet-spectrum"].contains(&name);
        let is_positive = |key: &str| row[key].as_f64().is_some_and(|value| value > 0.0);
        assert!(is_positive("microseconds"), "{row}");
        assert_eq!(is_positive("peak_bytes"), has_light_quarks, "{row}");
        assert_eq!(
            is_positive("gb_per_s"),
            !has_light_quarks && !name.starts_with("force"),
            "{row}"
        );
        assert_eq!(row["iterations"].is_u64(), has_light_quarks || name == "solve");
    }
}

#[test]
fn a_multigrid_with_a_coarse_level_takes_few_iterations() {
    let arguments = "bench --json --filter multigrid-solve-light --sources 1 --extents 4x4x4x4";
    let rows = Folder::new().run(0, arguments).json();
    let [_copy, solve] = &rows.as_array().unwrap()[..] else { panic!("{rows}") };
    assert!((1..=20).contains(&solve["iterations"].as_u64().unwrap()), "{solve}");
}

#[test]
fn a_filter_keeps_the_copy_and_the_rate_counts_the_bytes_that_move() {
    let arguments = "bench --json --filter hop-inverse/f64/4x4x4x4/12 --extents 4x4x4x4";
    let rows = Folder::new().run(0, arguments).json();
    let [copy, hop] = &rows.as_array().unwrap()[..] else { panic!("{rows}") };
    assert_eq!((&copy["name"], &hop["sources"]), (&json!("copy"), &json!(12)));

    let bytes = 1e3 * hop["microseconds"].as_f64().unwrap() * hop["gb_per_s"].as_f64().unwrap();
    let reals_per_site = 8 * 12 + 54 + 12 * 2 * 24;
    assert_eq!(bytes.round(), f64::from(128 * 8 * reals_per_site));
}
