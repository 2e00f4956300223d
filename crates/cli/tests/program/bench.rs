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
    let splits = if cfg!(feature = "mpi") {
        " split-cg-iteration split-multigrid-iteration split-multigrid-setup"
    } else {
        ""
    };
    assert_eq!(
        names.join(" "),
        format!(
            "ape cg-solve clover-build coordinates-hardware coordinates-magic copy \
         default-solve-light doublet-hop-inverse doublet-schur doublet-spectrum doublet-twist-inverse \
         flow flow-measured force-determinant force-doublet force-iwasaki gaussian gaussian-slice \
         heatbath hop-inverse{halos} link-update meson \
         multigrid-refresh multigrid-retwist multigrid-setup multigrid-solve multigrid-solve-light \
         multigrid-solve-normal multishift norm schur-symmetric solve{splits} stout twist twist-arrays \
         twist-general twist-inverse twist-inverse-arrays twist-inverse-general twist-inverse-stored"
        )
    );
    for row in rows {
        assert!(row["device"].as_str().is_some_and(|name| !name.is_empty()));
        assert_eq!(row["extents"], json!([2, 2, 2, 4]));
        let name = row["name"].as_str().unwrap();
        let is_split = name.starts_with("split") || name.contains("halo");
        let has_light_quarks = name.starts_with("multi")
            || name.starts_with("split")
            || ["cg-solve", "default-solve-light", "doublet-spectrum"].contains(&name);
        let is_positive = |key: &str| row[key].as_f64().is_some_and(|value| value > 0.0);
        assert!(is_positive("microseconds"), "{row}");
        assert_eq!(is_positive("peak_bytes"), has_light_quarks && !is_split, "{row}");
        assert_eq!(is_positive("efficiency"), is_split, "{row}");
        assert_eq!(
            is_positive("gb_per_s"),
            !has_light_quarks && !name.starts_with("force"),
            "{row}"
        );
        let counts_steps = ["solve", "ape", "stout", "gaussian", "gaussian-slice"].contains(&name);
        assert_eq!(row["iterations"].is_u64(), has_light_quarks || counts_steps);
    }
}

#[test]
fn a_multigrid_with_a_coarse_level_takes_few_iterations() {
    let arguments = "bench --json --filter multigrid-solve-light --sources 1 --extents 4x4x4x4";
    let rows = Folder::new().run(0, arguments).json();
    let [_copy, solve] = &rows.as_array().unwrap()[..] else { panic!("{rows}") };
    assert!((1..=20).contains(&solve["iterations"].as_u64().unwrap()), "{solve}");
}

#[cfg(feature = "mpi")]
#[test]
fn a_split_row_has_its_efficiency_and_its_traffic_for_an_iteration() {
    let arguments =
        "bench --json --filter split-cg --extents 4x4x4x4 --mirror 1x1x2x4 --network 25";
    let rows = Folder::new().run(0, arguments).json();
    let [_copy, cg] = &rows.as_array().unwrap()[..] else { panic!("{rows}") };
    let number = |key: &str| cg[key].as_f64().unwrap();
    assert_eq!((&cg["extents"], &cg["ranks"]), (&json!([4, 4, 4, 4]), &json!([1, 1, 2, 4])));
    assert_eq!(number("efficiency"), number("unsplit_microseconds") / number("microseconds"));
    // Reliable updates, and the queued iterations that they cut off, add to the four stencils and two
    // sums of an iteration.
    assert!((4.0..8.0).contains(&number("exchanges")), "{cg}");
    assert!((2.0..4.0).contains(&number("sums")), "{cg}");
    // Each exchange sends four faces of 32 sites, with 28 bytes for a site at least.
    assert!(number("bytes") >= number("exchanges") * f64::from(4 * 32 * 28), "{cg}");
}

#[cfg(feature = "mpi")]
#[test]
fn a_mirror_without_ranks_or_a_network_without_a_rate_is_refused() {
    for flag in ["--mirror 1x0x2x2", "--network 0", "--transport pigeon"] {
        Folder::new().run(2, &format!("bench --filter split-cg {flag}"));
    }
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
