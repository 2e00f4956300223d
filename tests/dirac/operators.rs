//! Every operator and its adjoint against the dense oracle.

use twisted_clover::{Boundary, Normalisation, Operator, Parity, SchurForm, Sites, SpinorField};
use twisted_clover_oracle::{self as oracle, Basis, Links};
use twisted_clover_testkit::{
    fields::{Tested, assert_close, assert_same_bits, download, upload},
    in_each_precision,
    setup::{Action, Case, SMALL, Setup},
};

use crate::clovers::{with_general_clover, with_indefinite_clover};

in_each_precision!(
    every_boundary,
    phases_on_the_last_slices_combine_with_theta,
    every_basis_with_both_signs_of_mu,
    every_normalisation,
    vanishing_couplings,
    awkward_extents,
    a_batch_is_its_sources_alone,
    an_imported_clover_term,
    an_indefinite_clover_term,
    preparation_and_reconstruction,
);

/// 24 sites a parity, which fill no tile.
const TINY: Case = Case { extents: [2, 2, 2, 6], ..SMALL };

fn every_boundary<P: Tested>() {
    for boundary in [oracle::Boundary::Periodic, oracle::Boundary::Antiperiodic, SMALL.boundary] {
        Case { boundary, ..SMALL }.setup().check_all::<P>();
    }
}

fn phases_on_the_last_slices_combine_with_theta<P: Tested>() {
    let mut setup = SMALL.setup();
    let angles = [0.25, 1.0, -0.6, 0.5];
    let mut boundary: Boundary = setup.lattice.convention().boundary;
    boundary.last_slice = angles;
    let mut dirac = setup.dirac::<P>();
    dirac.set_boundary(boundary).unwrap();

    // Such phases cancel around every plaquette, so the oracle can have them in its links.
    let links = Links::stored(SMALL.extents, setup.links.clone());
    setup.oracle = SMALL.oracle(Links::from_fn(SMALL.extents, move |site, direction| {
        let leaves = site[direction] + 1 == SMALL.extents[direction];
        let angle = if leaves { std::f64::consts::PI * angles[direction] } else { 0.0 };
        links.at(site, direction) * oracle::Complex64::cis(angle)
    }));
    setup.check(&mut dirac, &Action::all(), 1);
}

fn every_basis_with_both_signs_of_mu<P: Tested>() {
    for basis in Basis::ALL {
        for mu in [TINY.mu, -TINY.mu] {
            Case { basis, mu, ..TINY }.setup().check_all::<P>();
        }
    }
}

fn every_normalisation<P: Tested>() {
    for normalisation in [Normalisation::Mass, Normalisation::KappaWithScaledMu] {
        for basis in [Basis::DeGrandRossi, Basis::Tmlqcd] {
            Case { normalisation, basis, ..TINY }.setup().check_all::<P>();
        }
    }
}

fn vanishing_couplings<P: Tested>() {
    for (mu, csw) in [(0.0, TINY.csw), (TINY.mu, 0.0), (0.0, 0.0)] {
        Case { mu, csw, ..TINY }.setup().check_all::<P>();
    }
    Case { kappa: 0.0, ..TINY }.setup().check_all::<P>();
}

fn awkward_extents<P: Tested>() {
    for extents in [[2, 2, 2, 2], [10, 2, 2, 2], [2, 6, 2, 4], [2, 2, 14, 2]] {
        Case { extents, ..SMALL }.setup().check_all::<P>();
    }
    let setup = Case { extents: [4, 6, 10, 14], ..SMALL }.setup();
    setup.check(&mut setup.dirac::<P>(), &[Action::DIRAC], 1);
}

fn a_batch_is_its_sources_alone<P: Tested>() {
    // With and without phases, which have kernels of their own.
    for boundary in [SMALL.boundary, oracle::Boundary::Antiperiodic] {
        // The workspace grows for 12 sources, and is then larger than 9 and 5 need. A thread takes
        // two sources of the batches of 12 and 9, which leaves one of the 9 over.
        let setup = Case { extents: [6, 2, 2, 4], boundary, ..SMALL }.setup();
        check_batches::<P>(&setup, 3, &[12, 9, 5]);
    }
}

/// Compares a batch of `first` spinors with the oracle, and the `later` ones with their sources alone.
pub(crate) fn check_batches<P: Tested>(setup: &Setup, first: u64, later: &[u64]) {
    let mut dirac = setup.dirac::<P>();
    let actions = Action::of(&dirac);
    setup.check(&mut dirac, &actions, first);
    let source_len = setup.spinor_len() * if dirac.epsilon().is_some() { 2 } else { 1 };
    for batch in later.iter().map(|&spinors| setup.batch(spinors)) {
        for action in &actions {
            let alone: Vec<_> =
                batch.chunks(source_len).flat_map(|it| action.on(&mut dirac, it)).collect();
            assert_same_bits(&action.on(&mut dirac, &batch), &alone);
        }
    }
}

fn an_imported_clover_term<P: Tested>() {
    with_general_clover(TINY).check_all::<P>();
}

fn an_indefinite_clover_term<P: Tested>() {
    for mu in [0.0, TINY.mu] {
        with_indefinite_clover(Case { mu, ..TINY }).check_all::<P>();
    }
    // Built from rough links. The large twist keeps T well conditioned.
    Case { roughness: 0.6, csw: 6.0, mu: 4.0, ..TINY }.setup().check_all::<P>();
}

fn preparation_and_reconstruction<P: Tested>() {
    let mass = Case { normalisation: Normalisation::Mass, basis: Basis::Tmlqcd, ..TINY };
    for setup in [TINY.setup(), mass.setup(), with_indefinite_clover(TINY)] {
        check_preparation_and_reconstruction::<P>(&setup);
    }
}

pub(crate) fn check_preparation_and_reconstruction<P: Tested>(setup: &Setup) {
    let lattice = &setup.lattice;
    let mut dirac = setup.dirac::<P>();
    let x = setup.batch(2);
    let mut b = setup.expected(Action::DIRAC, &x);
    // What a source has on the ends of an open lattice must not matter.
    b.iter_mut().filter(|value| value.re == 0.0).for_each(|value| *value = 1.0.into());
    let b = upload(lattice, Sites::All, &b);
    for sites in Parity::BOTH.map(Sites::from) {
        for (form, operator) in [
            (SchurForm::Asymmetric, Operator::Schur { rho: 0.0 }),
            (SchurForm::Symmetric, Operator::SymmetricSchur { rho: 0.0 }),
        ] {
            let mut prepared = SpinorField::random(lattice, sites.batch(2), 9).unwrap();
            dirac.prepare_source(form, &b, &mut prepared).unwrap();
            let expected = setup.expected(Action::new(operator, sites), &x);
            assert_close::<P>(&download(&prepared), &expected, (form, sites));
        }
        let mut whole = SpinorField::random(lattice, Sites::All.batch(2), 9).unwrap();
        dirac.reconstruct(&b, &upload(lattice, sites, &x), &mut whole).unwrap();
        assert_close::<P>(&download(&whole), &setup.confined(&x), ("the reconstruction", sites));
    }
}
