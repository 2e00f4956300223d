//! Applies the twisted clover term T, its inverse and (1 ± i a γ5) C to random fields in every
//! precision, and prints the error against a dense reference and the memory rate.
//!
//! ```sh
//! cargo run --release --example twist
//! cargo xtask gpu run --release --example twist
//! ```

mod common;

use twisted_clover::{Extents, GaugeField, Lattice};
use twisted_clover_oracle::Links;

const SEED: u64 = 1;
const ROUGHNESS: f64 = 0.35;

fn main() -> std::process::ExitCode {
    common::exit_status(run())
}

fn run() -> common::Outcome {
    let device = common::device()?;
    // A GPU needs a large lattice to show its memory rate.
    let length = if device.is_gpu() { 32 } else { 12 };
    let extents = Extents::new(length, length, length, 2 * length);

    let lattice = Lattice::new(&device, extents)?;
    let gauge = GaugeField::<f64>::random(&lattice, SEED, ROUGHNESS)?;
    common::show_site_operators(&gauge, Links::formula(extents.to_array(), SEED, ROUGHNESS))
}
