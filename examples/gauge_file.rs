//! Does what the example `twist` does, with the clover term of a gauge file in any format.
//!
//! ```sh
//! cargo run --release --example gauge_file -- FILE
//! ```

mod common;

use std::{env, ffi::OsStr, process::ExitCode};

use twisted_clover::{GaugeField, Lattice};
use twisted_clover_io::read_gauge;
use twisted_clover_oracle::Links;

const USAGE: &str = "\
usage: gauge_file FILE

FILE is a gauge field: ILDG, SciDAC, NERSC, MILC, openQCD or .npy. If you have none, make one with

    cargo run --release -p twisted-clover-cli -- random links.ildg";

fn main() -> ExitCode {
    let Some(path) = env::args_os().nth(1) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    common::exit_status(run(&path))
}

fn run(path: &OsStr) -> common::Outcome {
    let file = read_gauge::<f64>(path)?;
    let lattice = Lattice::new(&common::device()?, file.extents)?;
    let gauge = GaugeField::<f64>::import_file_order(&lattice, &file.values)?;
    println!("checksum {}, plaquette {:.12}", file.checksum, gauge.plaquette()?);
    common::show_site_operators(&gauge, Links::stored(file.extents.to_array(), file.values))
}
