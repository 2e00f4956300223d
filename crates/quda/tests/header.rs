//! The committed header is what cbindgen makes of the source.

#[test]
fn quda_h_is_current() {
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file("cbindgen.toml").unwrap())
        .with_src("src/lib.rs")
        .generate()
        .unwrap()
        .write(&mut header);
    expect_test::expect_file!["../include/quda.h"].assert_eq(str::from_utf8(&header).unwrap());
}
