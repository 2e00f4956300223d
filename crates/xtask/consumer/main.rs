//! The main job, as a project that depends on the crates would do it.

use twisted_clover::*;
use twisted_clover_io::{Format, WriteOptions, read_gauge, write_gauge};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let extents = Extents::new(2, 2, 2, 4);
    let lattice = Lattice::new(&Device::cpu(), extents)?;
    let links = GaugeField::<f64>::random(&lattice, 1, 0.35)?.to_vec()?;
    write_gauge("links.ildg", Format::Ildg, extents, &links, &WriteOptions::new())?;

    let gauge = GaugeField::<f64>::import(&lattice, &read_gauge::<f64>("links.ildg")?.values)?;
    let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
    let b = SpinorField::random(&lattice, Sites::All, 2)?;
    let expect_b = |found: &mut SpinorField<f64>, tolerance: f64| -> Result<()> {
        found.axpy(-1.0, &b)?;
        let distance = (found.norm_squared()? / b.norm_squared()?).sqrt();
        println!("The result is off by {distance:.1e}.");
        assert!(distance <= tolerance);
        Ok(())
    };

    let mut result = SpinorField::zeros(&lattice, Sites::All)?;
    dirac.clover().twist(0.1)?.apply(&b, &mut result)?;
    dirac.clover().twist_inverse(0.1)?.apply_in_place(&mut result)?;
    expect_b(&mut result, 1e-14)?;

    let mut x = SpinorField::zeros(&lattice, Sites::All)?;
    dirac.solve(&b, &mut x, &SolveOptions::new(1e-10))?;
    dirac.apply(Operator::Dirac, &x, &mut result)?;
    Ok(expect_b(&mut result, 1e-10)?)
}
