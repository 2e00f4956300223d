//! What molecular dynamics refuses, and that nothing has changed when it does.

use twisted_clover::{
    Boundary, CloverField, Dirac, Error, EvolvingGauge, FermionForce, GaugeAction, GaugeField,
    MomentumField, MomentumFormat, Parameters, Result, Sites, SpinorField,
};
use twisted_clover_oracle::{Complex64, site_index};
use twisted_clover_testkit::fields::packed_clover;

use crate::setup::*;

const EXTENTS: [usize; 4] = [4, 2, 2, 4];
const FAULTY: [usize; 4] = [3, 0, 1, 2];

#[track_caller]
fn assert_not_finite<T: std::fmt::Debug>(outcome: Result<T>, at: [usize; 4]) {
    assert!(matches!(outcome, Err(Error::NotFinite { site, .. }) if site == at), "{outcome:?}");
}

fn imported_clover(dirac: &Dirac<f64>) -> CloverField<f64> {
    CloverField::import(dirac.lattice(), dirac.kappa(), &packed_clover(&dirac.clover())).unwrap()
}

#[test]
fn momenta_and_links_refuse_other_lattices_and_numbers_that_are_not_finite() {
    let (lattice, other) = (lattice(EXTENTS), lattice([2; 4]));
    let mut links = EvolvingGauge::new(&rough(&lattice)).unwrap();
    let (mut momenta, mut foreign) = (gaussian(&lattice, 0), gaussian(&other, 0));
    let mut force = FermionForce::new(&lattice).unwrap();
    let before = (links.gauge().to_vec().unwrap(), entries(&momenta));

    assert_error!(links.update(0.1, &foreign), Error::LatticeMismatch(_));
    assert_error!(links.set_gauge(&rough(&other)), Error::LatticeMismatch(_));
    assert_error!(momenta.axpy(1.0, &foreign), Error::LatticeMismatch(_));
    assert_error!(foreign.add_gauge_force(1.0, &links, WILSON), Error::LatticeMismatch(_));
    assert_error!(foreign.add_fermion_force(1.0, &mut force), Error::LatticeMismatch(_));
    assert_error!(links.update(2e9, &momenta), Error::InvalidParameter { .. });
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let action = GaugeAction::wilson(bad);
        for outcome in [
            links.update(bad, &momenta),
            links.action(action).map(drop),
            momenta.scale(bad),
            momenta.axpy(bad, &gaussian(&lattice, 1)),
            momenta.add_gauge_force(bad, &links, WILSON),
            momenta.add_gauge_force(1.0, &links, action),
            momenta.add_fermion_force(bad, &mut force),
        ] {
            assert_error!(outcome, Error::InvalidParameter { .. });
        }
    }
    assert_error!(
        momenta.overwrite(MomentumFormat::Milc, &[0.0; 10][..]),
        Error::WrongLength { .. }
    );
    assert_error!(
        momenta.export(MomentumFormat::Milc, &mut [0.0; 10][..]),
        Error::WrongLength { .. }
    );

    let mut stretched = before.0.clone();
    stretched[36 * site_index(EXTENTS, FAULTY)] *= 2.0;
    let stretched = GaugeField::import(&lattice, &stretched).unwrap();
    assert_error!(EvolvingGauge::new(&stretched), Error::NotSpecialUnitary { site: FAULTY, .. });
    assert_error!(links.set_gauge(&stretched), Error::NotSpecialUnitary { site: FAULTY, .. });
    assert!((links.gauge().to_vec().unwrap(), entries(&momenta)) == before);
}

#[test]
fn a_sum_of_forces_keeps_its_terms_through_every_refusal() {
    let (lattice, other) = (lattice(EXTENTS), lattice([2; 4]));
    let gauge = rough(&lattice);
    let dirac = phased(&gauge, PARAMETERS);
    let field = |shape| SpinorField::<f64>::random(&lattice, shape, 2).unwrap();
    let [odd, even, whole, three] =
        [Sites::Odd.into(), Sites::Even.into(), Sites::All.into(), Sites::Odd.batch(3)].map(field);
    let foreign = SpinorField::random(&other, Sites::Odd, 2).unwrap();

    let mut doublet = phased(&gauge, PARAMETERS);
    doublet.set_epsilon(Some(0.1)).unwrap();
    let elsewhere = phased(&GaugeField::random(&lattice, 2, 0.35).unwrap(), PARAMETERS);
    let unsupported = [imported_clover(&dirac), elsewhere.clover()]
        .map(|clover| Dirac::with_clover(&gauge, &clover, PARAMETERS.mu).unwrap());
    // With C = 1 and e = 1, T is singular everywhere.
    let mut singular = phased(&gauge, Parameters { mu: 0.0, csw: 0.0, ..PARAMETERS });
    singular.set_epsilon(Some(4.0)).unwrap();

    let found = force_of(&lattice, |sum| {
        sum.add_norm(&dirac, 0.0, &[1.0], &odd)?;
        assert_error!(sum.add_norm(&dirac, 0.0, &[1.0], &foreign), Error::LatticeMismatch(_));
        assert_error!(sum.add_bilinear(&dirac, &[1.0], &foreign, &odd), Error::LatticeMismatch(_));
        assert_error!(sum.add_bilinear(&dirac, &[1.0], &even, &odd), Error::SitesMismatch { .. });
        assert_error!(
            sum.add_bilinear(&dirac, &[1.0], &three, &odd),
            Error::SourcesMismatch { .. }
        );
        assert_error!(sum.add_norm(&dirac, 0.0, &[1.0], &whole), Error::NeedsOneParity);
        assert_error!(sum.add_norm(&dirac, 0.0, &[1.0; 2], &three), Error::WrongLength { .. });
        assert_error!(sum.add_norm(&dirac, 0.0, &[], &odd), Error::WrongLength { .. });
        let pair = field(Sites::Odd.batch(2));
        for outcome in [
            sum.add_norm(&dirac, 0.0, &[1.0, 1.0, f64::NAN], &three),
            sum.add_norm(&dirac, f64::NAN, &[1.0], &odd),
            sum.add_bilinear(&dirac, &[f64::INFINITY], &whole, &whole),
            sum.add_log_det(&dirac, f64::NAN, Sites::Even),
            sum.add_norm(&doublet, 0.0, &[1.0], &three),
            sum.add_norm(&doublet, 0.1, &[1.0], &pair),
        ] {
            assert_error!(outcome, Error::InvalidParameter { .. });
        }
        assert_error!(sum.add_norm(&singular, 0.0, &[1.0], &pair), Error::Singular { .. });
        assert_error!(sum.add_log_det(&singular, 1.0, Sites::Even), Error::Singular { .. });
        for dirac in unsupported.iter().chain([&elsewhere]) {
            assert_error!(sum.add_norm(dirac, 0.0, &[1.0], &odd), Error::Unsupported(_));
            assert_error!(sum.add_bilinear(dirac, &[1.0], &odd, &odd), Error::Unsupported(_));
            assert_error!(sum.add_log_det(dirac, 1.0, Sites::Even), Error::Unsupported(_));
        }
        Ok(())
    });
    let expected = force_of(&lattice, |sum| sum.add_norm(&dirac, 0.0, &[1.0], &odd));
    assert!(entries(&found) == entries(&expected));
}

#[test]
fn open_boundaries_and_an_imported_clover_term_are_named() {
    let lattice = lattice(EXTENTS);
    let gauge = rough(&lattice);
    let x = SpinorField::random(&lattice, Sites::Odd, 2).unwrap();
    let mut sum = FermionForce::new(&lattice).unwrap();
    let mut assert_refused = |dirac: &Dirac<f64>, cause: &str| {
        for outcome in [
            sum.add_norm(dirac, 0.0, &[1.0], &x),
            sum.add_bilinear(dirac, &[1.0], &x, &x),
            sum.add_log_det(dirac, 1.0, Sites::Even),
        ] {
            assert_error!(outcome, Error::Unsupported(text) if text.contains(cause));
        }
    };
    let mut dirac = Dirac::new(&gauge, PARAMETERS).unwrap();
    assert_refused(&Dirac::with_clover(&gauge, &imported_clover(&dirac), 0.1).unwrap(), "imported");
    let closed = |dirac: &Dirac<f64>| {
        entries(&force_of(&lattice, |sum| sum.add_norm(dirac, 0.0, &[1.0], &x)))
    };
    let expected = closed(&dirac);
    for cf in [1.0, 1.3] {
        dirac.set_boundary(Boundary::open(cf)).unwrap();
        assert_refused(&dirac, "open boundaries");
    }
    dirac.set_boundary(Boundary::ANTIPERIODIC).unwrap();
    assert!(closed(&dirac) == expected);
}

#[test]
fn a_nan_in_imported_momenta_is_refused_with_its_site() {
    let mut momenta = gaussian(&lattice(EXTENTS), 0);
    for bad in [f64::NAN, f64::INFINITY, 1e101] {
        let mut values = momenta.to_vec(MomentumFormat::TmlqcdMomentum).unwrap();
        values[32 * site_index(EXTENTS, FAULTY) + 17] = bad;
        assert_not_finite(momenta.overwrite(MomentumFormat::TmlqcdMomentum, &values), FAULTY);
        assert_eq!(momenta.kinetic_energy(), Ok(0.0));
    }
}

#[test]
fn a_nan_from_a_force_stops_the_energy_and_the_update_until_new_momenta_are_drawn() {
    let lattice = lattice(EXTENTS);
    let mut links = EvolvingGauge::new(&rough(&lattice)).unwrap();
    let before = links.gauge().to_vec().unwrap();
    // Their products overflow on the link between two sites, and in the clover terms of both.
    let mut values = vec![Complex64::ZERO; 12 * lattice.local_sites(Sites::All)];
    values[12 * site_index(EXTENTS, [1, 0, 0, 0])..][..24].fill(1e200.into());
    let x = SpinorField::import(&lattice, Sites::All, &values).unwrap();

    for (csw, first) in [(0.0, [1, 0, 0, 0]), (1.5, [0; 4])] {
        let dirac = phased(&links.gauge(), Parameters { csw, ..PARAMETERS });
        let mut momenta = force_of(&lattice, |sum| sum.add_bilinear(&dirac, &[1.0], &x, &x));
        momenta.add_gauge_force(1.0, &links, WILSON).unwrap();
        assert_not_finite(momenta.kinetic_energy(), first);
        assert_not_finite(links.update(0.1, &momenta), first);
        assert_not_finite(momenta.to_vec(MomentumFormat::Matrix), first);
        let mut sum = MomentumField::zeros(&lattice).unwrap();
        sum.axpy(1.0, &momenta).unwrap();
        assert_not_finite(sum.kinetic_energy(), first);
        assert!(links.gauge().to_vec().unwrap() == before);

        momenta.set_gaussian(1, 0).unwrap();
        momenta.kinetic_energy().unwrap();
    }
}
