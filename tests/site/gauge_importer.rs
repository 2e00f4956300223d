//! Links that are imported again and again, with phases that nobody has declared.

use twisted_clover::{Boundary, Convention, Error, GaugeField, GaugeImporter, Lattice, Result};
use twisted_clover_oracle::{Complex64, Extents, relative_error};
use twisted_clover_testkit::{
    device::{lattice_with, open_device},
    fields::{assert_same_bits, scaled},
};

const EXTENTS: Extents = [4, 2, 6, 8];
const THETA: Boundary = Boundary::theta([0.25, 0.0, -0.3, 1.0]);

/// Seeded links in QUDA's order, with these phases in them.
fn links_with(boundary: Boundary, seed: u64) -> Result<Vec<Complex64>> {
    let lattice = lattice_with(EXTENTS, Convention::quda().with_boundary(boundary));
    GaugeField::<f64>::random(&lattice, seed, 0.35)?.to_vec()
}

fn directions(links: &[Complex64]) -> [&[Complex64]; 4] {
    let length = links.len() / 4;
    [0, 1, 2, 3].map(|d| &links[d * length..][..length])
}

/// Its lattice has a device of its own, and declares no phase.
fn importer() -> Result<(Lattice, GaugeImporter)> {
    let convention = Convention::quda().with_boundary(Boundary::PERIODIC);
    let lattice = Lattice::with_convention(&open_device(), EXTENTS.into(), convention)?;
    GaugeImporter::new(&lattice).map(|importer| (lattice, importer))
}

#[test]
fn phases_are_found_taken_off_and_put_back() -> Result<()> {
    let (_, mut importer) = importer()?;
    let plain = links_with(Boundary::PERIODIC, 1)?;
    let signed = Boundary::ANTIPERIODIC;
    for boundary in [THETA, signed, Boundary::PERIODIC, signed.with_theta(THETA.theta)] {
        let links = links_with(boundary, 1)?;
        let found = importer.import(directions(&links))?;
        assert_eq!((found.boundary, found.gauge.reals_per_link()), (boundary, 12));
        assert!(relative_error(&found.gauge.to_vec()?, &plain) < 1e-15);

        let mut back = [(); 4].map(|()| vec![Complex64::ZERO; links.len() / 4]);
        found.export(back.each_mut().map(Vec::as_mut_slice))?;
        assert!(relative_error(&back.concat(), &links) < 1e-15);
    }
    Ok(())
}

#[test]
fn an_angle_that_is_no_short_decimal_keeps_its_bits_as_the_links_change() -> Result<()> {
    let (_, mut importer) = importer()?;
    let boundary = Boundary::theta([1.0 / 3.0, 0.0, 0.0, 0.5_f64.sqrt()]);
    let first = importer.import(directions(&links_with(boundary, 1)?))?;
    let second = importer.import(directions(&links_with(boundary, 2)?))?;
    assert!((first.boundary.theta[3] - boundary.theta[3]).abs() < 1e-14);
    assert_eq!((second.boundary, second.gauge.reals_per_link()), (first.boundary, 12));
    Ok(())
}

#[test]
fn a_loop_soon_allocates_nothing_and_leaves_held_links_alone() -> Result<()> {
    let (lattice, mut importer) = importer()?;
    let held = importer.import(directions(&links_with(THETA, 1)?))?.gauge;
    let before = held.to_vec()?;
    let mut allocations = Vec::new();
    for seed in 2..6 {
        let links = links_with(THETA, seed)?;
        let gauge = importer.import(directions(&links))?.gauge;
        assert!(importer.import(directions(&links))?.gauge.is_clone_of(&gauge));
        assert!(relative_error(&gauge.to_vec()?, &links_with(Boundary::PERIODIC, seed)?) < 1e-15);
        allocations.push(lattice.device().memory_use().allocations);
    }
    assert_eq!(allocations[1], allocations[3]);
    assert_same_bits(&held.to_vec()?, &before);
    Ok(())
}

#[test]
fn links_outside_su3_keep_their_rows_and_bad_ones_are_refused() -> Result<()> {
    let (_, mut importer) = importer()?;
    let mut links = links_with(THETA, 1)?;
    importer.import(directions(&links))?;
    let shrunk = importer.import(directions(&scaled(0.9, &links)))?;
    assert_eq!((shrunk.boundary, shrunk.gauge.reals_per_link()), (THETA, 18));

    let short = importer.import(directions(&links[..36]));
    assert!(matches!(short, Err(Error::WrongLength { .. })), "{short:?}");
    links[0] = f64::NAN.into();
    let broken = importer.import(directions(&links));
    assert!(matches!(broken, Err(Error::NotFinite { .. })), "{broken:?}");
    Ok(())
}
