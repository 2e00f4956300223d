//! The committed header is what cbindgen makes of the source.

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
