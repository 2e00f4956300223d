//! Open boundaries in time.

use twisted_clover::{
    Boundary, Dirac, Error, FermionForce, Normalisation, Operator, Parity, SchurForm, Sites,
    SolveOptions, SpinorField, System,
};
use twisted_clover_oracle::{self as oracle, noise_blocks};
use twisted_clover_testkit::{
    fields::{Tested, Values, assert_same_bits, download, random, upload},
    in_each_precision,
    setup::{Action, Case, SMALL, all_results},
    systems::{check_report, on_one_parity},
};

use crate::solver::{each_precision, solve, solve_checked};

/// Two of its slices feel neither end.
const OPEN: Case = Case { extents: [4, 2, 2, 6], open: Some(1.0), ..SMALL };
const IMPROVED: Case = Case { open: Some(1.7), ..OPEN };

in_each_precision!(
    every_operator,
    links_that_end_stay_compressed,
    the_ends_of_an_input_are_ignored,
    an_imported_clover_term_gains_the_counterterm_too,
);

fn every_operator<P: Tested>() {
    OPEN.setup().check_all::<P>();
    let basis = oracle::Basis::Tmlqcd;
    Case { basis, normalisation: Normalisation::Mass, ..IMPROVED }.setup().check_all::<P>();
}

/// As in openQCD's files, the last time links are zero.
fn links_that_end() -> Values {
    let mut links = OPEN.links();
    links.rchunks_mut(36).take(16).for_each(|site| site[27..].fill(0.0.into()));
    links
}

#[test]
fn links_that_end_are_refused_until_a_boundary_is_named() {
    let unnamed = Case { open: None, boundary: oracle::Boundary::Antiperiodic, ..OPEN };
    let setup = unnamed.with_links(links_that_end());
    let mut followed = unnamed.setup().dirac::<f64>();
    followed.set_gauge(&setup.gauge()).unwrap();
    let [b, mut x] = [2, 3].map(|seed| random(&setup.lattice, Sites::All, seed));
    let mut half = random(&setup.lattice, Sites::Odd, 2);
    for mut dirac in [setup.dirac(), followed.convert().unwrap(), followed] {
        for outcome in [
            dirac.apply(Operator::Dirac, &b, &mut x),
            dirac.apply_adjoint(Operator::Dirac, &b, &mut x),
            dirac.prepare_source(SchurForm::Symmetric, &b, &mut half),
            dirac.solve(&b, &mut x, &SolveOptions::default()).map(drop),
            dirac.spectrum(Parity::Odd, 0.0, &SolveOptions::new(0.1)).map(drop),
            FermionForce::new(&setup.lattice).unwrap().add_norm(&dirac, 0.0, &[1.0], &half),
        ] {
            assert_eq!(outcome, Err(Error::BoundaryNotNamed));
        }
        dirac.set_boundary(Boundary::ANTIPERIODIC).unwrap();
        setup.check(&mut dirac.convert::<f64>().unwrap(), &[Action::DIRAC], 1);
    }
}

fn links_that_end_stay_compressed<P: Tested>() {
    let setup = OPEN.with_links(links_that_end());
    assert_eq!(setup.gauge::<P>().reals_per_link(), 12);
    setup.check_all::<P>();
    let uncompressed = setup.gauge::<P>().uncompressed().unwrap();
    setup.check(&mut setup.dirac_on(&uncompressed), &[Action::DIRAC], 2);
}

fn the_ends_of_an_input_are_ignored<P: Tested>() {
    let setup = OPEN.setup();
    let quiet = setup.confined(&setup.spinor(2));
    let loud: Vec<_> =
        quiet.iter().map(|&it| if it.re == 0.0 { 1e20.into() } else { it }).collect();
    let results = all_results(&mut setup.dirac::<P>(), &loud);
    assert_eq!(results, all_results(&mut setup.dirac::<P>(), &quiet));
    assert_eq!(results, setup.confined(&results));
}

fn an_imported_clover_term_gains_the_counterterm_too<P: Tested>() {
    let blocks = noise_blocks(IMPROVED.extents, 5, 1.0, 0.1);
    IMPROVED.setup().with_blocks(blocks).check_all::<P>();
}

#[test]
fn the_boundary_opens_changes_and_closes() {
    let closed = Case { open: None, ..OPEN };
    let mut dirac = closed.setup().dirac::<f64>();
    for case in [OPEN, IMPROVED, OPEN, closed, IMPROVED, closed] {
        let setup = case.setup();
        dirac.set_boundary(setup.lattice.convention().boundary).unwrap();
        let psi = setup.spinor(2);
        let mut fresh = setup.dirac::<f64>();
        assert_same_bits(&Action::DIRAC.on(&mut dirac, &psi), &Action::DIRAC.on(&mut fresh, &psi));
        let [found, expected] =
            [&mut dirac, &mut fresh].map(|it| solve(it, &psi, SolveOptions::new(1e-3)).x);
        assert_same_bits(&found, &expected);
    }
    let refusal = dirac.set_boundary(Boundary::open(f64::NAN));
    assert_matches!(refusal, Err(Error::InvalidParameter { name: "cF", .. }));
    assert_eq!(dirac.boundary().open, None);
}

#[test]
fn new_links_and_copies_stay_open() {
    for case in [OPEN, IMPROVED] {
        let mut dirac = case.setup().dirac::<f64>();
        let setup = case.with_links(oracle::gauge(case.extents, 7, 0.3));
        let mut narrow = dirac.convert::<f32>().unwrap();
        dirac.set_gauge(&setup.gauge()).unwrap();
        narrow.set_gauge(&setup.gauge()).unwrap();
        setup.check(&mut dirac, &[Action::DIRAC], 1);
        setup.check(&mut narrow, &[Action::DIRAC], 1);

        assert_eq!(dirac.gauge().to_vec(), setup.gauge::<f64>().to_vec());
        let mut twin = Dirac::with_clover(&dirac.gauge(), &dirac.clover(), case.mu).unwrap();
        setup.check(&mut twin, &[Action::DIRAC], 1);
    }
}

#[test]
fn solves_in_each_precision() {
    for setup in [OPEN.setup(), IMPROVED.setup()] {
        for options in each_precision(1e-11) {
            let x = solve_checked(&setup, &setup.spinor(2), options).converged().x;
            assert_eq!(x, setup.confined(&x));
        }
    }
}

#[test]
fn the_ends_of_a_guess_are_ignored() {
    let setup = OPEN.setup();
    let b = upload(&setup.lattice, Sites::All, &setup.spinor(2));
    let guess = setup.spinor(3);
    let [loud, quiet] = [&guess, &setup.confined(&guess)].map(|guess| {
        let mut x = upload(&setup.lattice, Sites::All, guess);
        setup.dirac().solve(&b, &mut x, &SolveOptions::default().with_initial_guess(true)).unwrap();
        download(&x)
    });
    assert_same_bits(&loud, &quiet);
}

#[test]
fn a_source_on_the_ends_alone_is_zero() {
    let lattice = OPEN.setup().lattice;
    let mut b = SpinorField::zeros(&lattice, Sites::All).unwrap();
    b.set_point_source(0, [0; 4], 0, 0).unwrap();
    let options = SolveOptions::default().with_slice_tolerance(Some(1e-9));
    let mut x = SpinorField::random(&lattice, Sites::All, 1).unwrap();
    assert_eq!(OPEN.setup().dirac().solve(&b, &mut x, &options).unwrap().iterations, 0);
    assert_eq!(x.norm_squared(), Ok(0.0));
}

#[test]
fn a_schur_system_is_prepared_and_completed() {
    crate::operators::check_preparation_and_reconstruction::<f64>(&IMPROVED.setup());
}

#[test]
fn a_doublets_operators_and_every_system_of_one_parity() {
    let options = SolveOptions::default();
    for setup in [OPEN.setup(), OPEN.setup().with_epsilon(0.29), IMPROVED.setup().with_epsilon(0.1)]
    {
        let mut dirac = setup.dirac();
        setup.check(&mut dirac, &Action::without_rho(), 2);
        for (system, sites) in on_one_parity(0.0) {
            let b = upload(&setup.lattice, sites, &setup.batch(2));
            let mut x = b.zeros_like().unwrap();
            let report = dirac.solve_system(system, &b, &mut x, &options).unwrap();
            check_report(&setup, system, 0.0, &b, &x, &report.sources, &options);
        }
    }
}

#[test]
fn shifted_solves() {
    let setup = OPEN.setup();
    let options = SolveOptions::default();
    let shifts = [0.01, 0.5];
    let b = upload(&setup.lattice, Sites::Odd, &setup.spinor(2));
    let mut x = SpinorField::zeros(&setup.lattice, Sites::Odd.batch(2)).unwrap();
    let report = setup.dirac().solve_shifted(0.1, &shifts, &b, &mut x, &options).unwrap();
    for (k, x) in download(&x).chunks(setup.spinor_len()).enumerate() {
        let x = upload(&setup.lattice, Sites::Odd, x);
        let system = System::Normal { rho: 0.1 };
        check_report(&setup, system, shifts[k], &b, &x, &report.sources[k..=k], &options);
    }
}

/// On the ends, S† S would be about 1.
#[test]
fn the_spectrum_is_that_of_the_interior() {
    let case = Case { extents: [2, 2, 2, 4], kappa: 0.01, open: Some(101.0), ..SMALL };
    let mut dirac = case.setup().dirac::<f64>();
    let ends = dirac.spectrum(Parity::Odd, 0.0, &SolveOptions::new(1e-3)).unwrap();
    assert!(8.0 < ends.lowest && ends.highest < 10.0, "{ends:?}");
    assert_matches!(dirac.log_det(Sites::All), Err(Error::Unsupported(_)));
}
