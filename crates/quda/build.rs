//! Gives the shared library a name of its own, so that no program loads it in place of QUDA's.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        let version = env!("CARGO_PKG_VERSION");
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libquda.so.twisted-clover-{version}");
    }
}
