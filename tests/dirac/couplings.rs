//! An operator whose kappa or csw changes.

use twisted_clover::{Dirac, Error, Normalisation, SolveOptions};
use twisted_clover_oracle::{self as oracle, noise_blocks};
use twisted_clover_testkit::{
    fields::assert_same_bits,
    setup::{Action, Case, SMALL},
};

use crate::solver::solve;

#[test]
fn it_solves_as_a_new_operator_and_leaves_its_clone_alone() {
    for before in [SMALL, Case { open: Some(1.7), normalisation: Normalisation::Mass, ..SMALL }] {
        let setup = before.setup();
        let b = setup.spinor(2);
        let solution = |dirac: &mut Dirac<f64>| solve(dirac, &b, SolveOptions::new(1e-4)).x;
        let mut dirac = setup.dirac::<f64>();
        let first = solution(&mut dirac);
        let mut clone = dirac.clone();

        dirac.set_kappa(0.11).unwrap();
        let after = Case { kappa: 0.11, ..before };
        assert_same_bits(&solution(&mut dirac), &solution(&mut after.setup().dirac()));
        dirac.set_csw(0.8).unwrap();
        let after = Case { csw: 0.8, ..after };
        assert_same_bits(&solution(&mut dirac), &solution(&mut after.setup().dirac()));

        assert_matches!(dirac.set_kappa(f64::NAN), Err(Error::InvalidParameter { .. }));
        assert_eq!((dirac.kappa(), dirac.csw()), (0.11, Some(0.8)));
        assert_same_bits(&solution(&mut clone), &first);
    }
}

#[test]
fn a_doublet_follows_in_low_precision() {
    let doublet = Case { epsilon: Some(0.2), ..SMALL };
    let mut dirac = doublet.setup().dirac::<f64>().convert::<f32>().unwrap();
    dirac.set_kappa(0.11).unwrap();
    Case { kappa: 0.11, ..doublet }.setup().check(&mut dirac, &[Action::DIRAC], 2);
}

#[test]
fn a_clover_term_that_is_not_of_its_links_is_refused() {
    let imported =
        SMALL.setup().with_blocks(noise_blocks(SMALL.extents, 5, 1.0, 0.1)).dirac::<f64>();
    assert_eq!(imported.csw(), None);
    let smeared = SMALL.with_links(oracle::gauge(SMALL.extents, 7, 0.1)).dirac::<f64>().clover();
    let mixed = Dirac::with_clover(&SMALL.setup().gauge(), &smeared, SMALL.mu).unwrap();
    for mut dirac in [imported, mixed] {
        assert_matches!(dirac.set_kappa(0.11), Err(Error::Unsupported(_)));
        assert_matches!(dirac.set_csw(0.8), Err(Error::Unsupported(_)));
    }
}
