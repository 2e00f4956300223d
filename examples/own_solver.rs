//! Solves M x = b with a solver of one's own: BiCGstab on the symmetric even-odd Schur system.
//!
//! ```sh
//! cargo run --release --example own_solver -- GAUGE_FILE
//! ```

use std::env;

use twisted_clover::*;

const SCHUR: Operator = Operator::SymmetricSchur { rho: 0.0 };
const TOLERANCE: f64 = 1e-11;
const MAX_ITERATIONS: usize = 1000;

/// The solution of `SCHUR x = b`, and the iterations that it took, unless they run out.
fn bicgstab(
    dirac: &mut Dirac<f64>,
    b: &SpinorField<f64>,
) -> Result<Option<(SpinorField<f64>, usize)>> {
    let (mut x, mut v, mut t) = (b.zeros_like()?, b.zeros_like()?, b.zeros_like()?);
    let (mut r, mut p) = (b.try_clone()?, b.try_clone()?);
    let target = TOLERANCE.powi(2) * b.norm_squared()?;
    // b serves as the shadow residual.
    let mut b_dot_r = b.inner_product(&r)?;

    for iteration in 1..=MAX_ITERATIONS {
        dirac.apply(SCHUR, &p, &mut v)?;
        let alpha = b_dot_r / b.inner_product(&v)?;
        r.axpy(-alpha, &v)?;
        dirac.apply(SCHUR, &r, &mut t)?;
        let omega = t.inner_product(&r)? / t.norm_squared()?;
        x.axpy(alpha, &p)?;
        x.axpy(omega, &r)?;
        r.axpy(-omega, &t)?;
        if r.norm_squared()? <= target {
            return Ok(Some((x, iteration)));
        }

        let next_b_dot_r = b.inner_product(&r)?;
        let beta = next_b_dot_r / b_dot_r * (alpha / omega);
        b_dot_r = next_b_dot_r;
        p.axpy(-omega, &v)?;
        p.axpby(1.0, &r, beta)?;
    }
    Ok(None)
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let path = env::args_os().nth(1).ok_or("usage: own_solver GAUGE_FILE")?;
    let device: Device = env::var("TWISTED_CLOVER_DEVICE").as_deref().unwrap_or("cpu").parse()?;
    let file = twisted_clover_io::read_gauge::<f64>(path)?;
    for warning in &file.warnings {
        eprintln!("warning: {warning}");
    }
    let lattice = Lattice::new(&device, file.extents)?;
    let gauge = GaugeField::<f64>::import_file_order(&lattice, &file.values)?;
    println!("{}, plaquette {:.10}", file.extents, gauge.plaquette()?);
    let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;

    let b = SpinorField::random(&lattice, Sites::All, 1)?;
    let mut b_even = SpinorField::zeros(&lattice, Sites::Even)?;
    dirac.prepare_source(SchurForm::Symmetric, &b, &mut b_even)?;
    let (x_even, iterations) = bicgstab(&mut dirac, &b_even)?.ok_or("no convergence")?;
    let mut x = b.zeros_like()?;
    dirac.reconstruct(&b, &x_even, &mut x)?;

    let mut r = b.zeros_like()?;
    dirac.apply(Operator::Dirac, &x, &mut r)?;
    r.axpy(-1.0, &b)?;
    let residual = (r.norm_squared()? / b.norm_squared()?).sqrt();
    println!("|M x - b| / |b| = {residual:.1e} after {iterations} iterations");
    if residual <= 1e-10 { Ok(()) } else { Err("the residual is too large".into()) }
}
