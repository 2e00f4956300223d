//! Applies the twisted clover term T, its inverse and (1 ± i a γ5) C to random fields in every
//! precision, and prints the error against a dense reference and the memory rate.
//!
//! The links are random, or those of a gauge file in any format. `TWISTED_CLOVER_DEVICE` names the
//! device; by default it is the GPU in a build that has one.
//!
//! ```sh
//! cargo run --release --example twist [-- GAUGE_FILE]
//! cargo xtask gpu run --release --example twist
//! ```

use std::{env, error::Error, process::ExitCode};

use twisted_clover::{
    CloverField, CloverParameters, Device, Extents, Fixed16, GaugeField, Lattice, Precision,
    SiteOperator, Sites, SpinorField, f16,
};
use twisted_clover_bench::{HostBuffer, sampled_error};
use twisted_clover_oracle::{self as dense, Basis, Links};

const KAPPA: f64 = 0.125;
const MU: f64 = 0.1;
const CSW: f64 = 1.5;
const ROUGHNESS: f64 = 0.35;
const LINK_SEED: u64 = 1;
const SPINOR_SEED: u64 = 2;
const TIMED_CALLS: u32 = 10;

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run() -> Outcome {
    let default = if cfg!(feature = "cuda") { "cuda" } else { "cpu" };
    let device: Device = env::var("TWISTED_CLOVER_DEVICE").as_deref().unwrap_or(default).parse()?;
    if let Some(path) = env::args_os().nth(1) {
        let file = twisted_clover_io::read_gauge::<f64>(path)?;
        let lattice = Lattice::new(&device, file.extents)?;
        let gauge = GaugeField::<f64>::import_file_order(&lattice, &file.values)?;
        println!("checksum {}, plaquette {:.12}", file.checksum, gauge.plaquette()?);
        return show_site_operators(&gauge, Links::stored(file.extents.to_array(), file.values));
    }
    // A GPU needs a large lattice to show its memory rate.
    let length = if device.is_gpu() { 32 } else { 12 };
    let extents = Extents::new(length, length, length, 2 * length);
    let gauge = GaugeField::<f64>::random(&Lattice::new(&device, extents)?, LINK_SEED, ROUGHNESS)?;
    show_site_operators(&gauge, Links::formula(extents.to_array(), LINK_SEED, ROUGHNESS))
}

/// Prints a row for each operator and precision. `links` are those of `gauge`, for the reference.
fn show_site_operators(gauge: &GaugeField<f64>, links: Links) -> Outcome {
    let lattice = gauge.lattice();
    println!("{}, the even sites of {}", lattice.device().name(), lattice.extents());
    println!("{:10} {:16} {:>8} {:>8}", "precision", "operator", "error", "GB/s");

    let clover = CloverField::from_gauge(gauge, CloverParameters { kappa: KAPPA, csw: CSW })?;
    let reference =
        dense::SiteOperator::from_links(links, Basis::DeGrandRossi, KAPPA * CSW, 2.0 * KAPPA * MU);
    show::<f64>(&clover, &reference, 1e-14)?;
    show::<f32>(&clover.convert()?, &reference, 1e-6)?;
    show::<Fixed16>(&clover.convert()?, &reference, 1e-4)?;
    show::<f16>(&clover.convert()?, &reference, 1e-3)
}

fn show<P: Precision>(
    clover: &CloverField<P>,
    reference: &dense::SiteOperator,
    tolerance: f64,
) -> Outcome {
    let lattice = clover.lattice();
    let psi = SpinorField::<P>::random(lattice, Sites::Even, SPINOR_SEED)?;
    let mut out = SpinorField::<P>::zeros(lattice, Sites::Even)?;
    let bytes = clover.bytes() / 2 + psi.bytes() + out.bytes();
    let mut host = HostBuffer::default();

    let mut row = |name: &str, operator: SiteOperator<P>, expected: dense::Map| -> Outcome {
        operator.apply(&psi, &mut out)?;
        let error = sampled_error(&out, &expected, SPINOR_SEED, &mut host)?;

        let repeat = || (0..TIMED_CALLS).try_for_each(|_| operator.apply(&psi, &mut out));
        let time = lattice.device().time(repeat)? / TIMED_CALLS;
        let rate = bytes as f64 / time.as_secs_f64() / 1e9;
        println!("{:10} {name:16} {error:8.1e} {rate:8.1}", P::NAME);
        if error <= tolerance { Ok(()) } else { Err(format!("that is over {tolerance:e}").into()) }
    };
    row("T = C + i a g5", clover.twist(MU)?, reference.twist())?;
    row("T^-1", clover.twist_inverse(MU)?, reference.twist_inverse())?;
    row("(1 + i a g5) C", clover.twist_product(MU)?, reference.twist_product())?;
    row("(1 - i a g5) C", clover.twist_product(MU)?.adjoint(), reference.twist_product().adjoint())
}
