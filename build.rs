//! With the feature `cuda`, embeds the GPU kernels in the library.
//!
//! `OUT_DIR/kernels.rs` is an expression of type `&[(&str, &[u8])]`, sorted by name: each kernel's
//! name and its own PTX module, deflated. The driver compiles a whole module when it loads it, so
//! with a module for each kernel a program waits only for the kernels that it uses.

#[path = "build/ptx/mod.rs"]
mod ptx;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use ptx::DeviceBuild;

/// Names a file from `cargo xtask ptx`, to use in place of compiling the kernels.
const READY_PTX_VARIABLE: &str = "TWISTED_CLOVER_PTX";
/// A published package has no kernel sources, and carries the PTX that was tested instead.
const PACKAGED_PTX: &str = "ptx/kernels.ptx";
/// Build scripts run unoptimised, where higher levels cost seconds and gain little.
const DEFLATE_LEVEL: u8 = 2;

fn main() {
    // Without any such line, cargo would rerun this script for every file of the package.
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "cuda")
        && let Err(error) = embed_kernels()
    {
        println!("cargo::error={error}");
    }
}

fn embed_kernels() -> io::Result<()> {
    let out_dir = path_from_cargo("OUT_DIR");
    let mut table = String::from("&[\n");
    for kernel in ptx::cut(&whole_ptx(&out_dir)?)? {
        let file = format!("{}.ptx.deflate", kernel.name);
        let deflated = miniz_oxide::deflate::compress_to_vec(kernel.ptx.as_bytes(), DEFLATE_LEVEL);
        fs::write(out_dir.join(&file), deflated)?;
        let bytes = format!(r#"include_bytes!(concat!(env!("OUT_DIR"), "/{file}"))"#);
        table += &format!("    ({:?}, {bytes} as &[u8]),\n", kernel.name);
    }
    fs::write(out_dir.join("kernels.rs"), table + "]\n")
}

fn whole_ptx(out_dir: &Path) -> io::Result<String> {
    let workspace = path_from_cargo("CARGO_MANIFEST_DIR");
    let is_checkout = workspace.join("kernels").is_dir();
    if is_checkout {
        for (folder, _) in ptx::ready::SOURCES {
            println!("cargo::rerun-if-changed={folder}");
        }
    }
    println!("cargo::rerun-if-env-changed={READY_PTX_VARIABLE}");
    if let Some(file) = env::var_os(READY_PTX_VARIABLE) {
        let file = workspace.join(file);
        println!("cargo::rerun-if-changed={}", file.display());
        return ptx::ready::read(&file, &workspace);
    }
    if !is_checkout {
        println!("cargo::rerun-if-changed={PACKAGED_PTX}");
        return fs::read_to_string(workspace.join(PACKAGED_PTX)).map_err(|error| {
            io::Error::other(format!(
                "there is no `kernels` folder, nor `{PACKAGED_PTX}` ({error}): name a file from \
                 `cargo xtask ptx` in {READY_PTX_VARIABLE}"
            ))
        });
    }
    let mut build = DeviceBuild::from_env(&workspace, out_dir.join("ptx-build"));
    build.with_halos = cfg!(feature = "mpi");
    build.compile()
}

fn path_from_cargo(variable: &str) -> PathBuf {
    env::var_os(variable).expect("cargo sets this variable for build scripts").into()
}
