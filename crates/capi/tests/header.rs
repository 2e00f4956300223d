//! The committed header is what cbindgen makes of the source, and keeps its own rules.

use std::path::Path;

#[test]
fn header_is_current() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(package.join("cbindgen.toml")).unwrap())
        .with_src(package.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut header);
    expect_test::expect_file![package.join("include/twisted_clover.h")]
        .assert_eq(str::from_utf8(&header).unwrap());
}

#[test]
fn each_enum_has_its_own_hundred() {
    let header = include_str!("../include/twisted_clover.h");
    let mut taken = Vec::new();
    for rest in header.split("typedef enum {").skip(1) {
        let members = rest.lines().take_while(|line| !line.starts_with('}')).map(str::trim);
        let hundreds: Vec<u32> = members
            .filter_map(|line| line.strip_prefix("TWC_")?.strip_suffix(',')?.split_once(" = "))
            .map(|(_, value)| value.parse::<u32>().unwrap() / 100)
            .collect();
        assert!(
            hundreds.iter().all(|&it| it == hundreds[0] && !taken.contains(&it)),
            "{hundreds:?}"
        );
        taken.push(hundreds[0]);
    }
    assert_eq!(taken.first(), Some(&0), "twc_status comes first");
}
