//! The pion's correlators and what follows from them, against what is known in closed form.

use twisted_clover::{
    Boundary, Convention, Dirac, Error, Extents, Gamma, GaugeField, Inverter, Lattice,
    Normalisation, Parameters, Pion, PionSmearing, PionSource, SmearedPion, SolveOptions,
    SpinorField,
};
use twisted_clover_testkit::{device::device, setup::SMALL};

fn solve(dirac: &mut Dirac<f64>, source: PionSource) -> [SpinorField<f64>; 2] {
    let b = source.spinors(dirac.lattice(), 0..source.count()).unwrap();
    let mut x = b.zeros_like().unwrap();
    dirac.solve(&b, &mut x, &SolveOptions::new(1e-13)).unwrap();
    [b, x]
}

fn measure(dirac: &mut Dirac<f64>, source: PionSource) -> Pion {
    let mut pion = Pion::new(dirac, source).unwrap();
    pion.add(source, &solve(dirac, source)[1]).unwrap();
    pion
}

fn dirac_on(convention: Convention, roughness: f64, parameters: Parameters) -> Dirac<f64> {
    let lattice = Lattice::with_convention(&device(), Extents::new(2, 2, 2, 8), convention);
    Dirac::new(&GaugeField::random(&lattice.unwrap(), 1, roughness).unwrap(), parameters).unwrap()
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64) {
    assert!((found.unwrap() / expected - 1.0).abs() < 1e-9, "{found:?} is not {expected}");
}

/// γ5 M is Hermitian but for `2 i kappa mu`.
#[test]
fn the_twisted_ward_identity_holds() {
    let mut dirac = SMALL.setup().dirac();
    let [b, x] = solve(&mut dirac, PionSource::Wall { time: 1, seed: 3, draw: 0 });
    let norms = x.norms_squared_by_slice().unwrap();
    for (norms, contact) in norms.iter().zip(x.inner_products_by_slice(Gamma::Five, &b).unwrap()) {
        assert_near(Some(contact[1].im), 2.0 * SMALL.kappa * SMALL.mu * norms.iter().sum::<f64>());
    }
}

/// Quarks at rest have `A(t) = ±C(t)` and fall by `1 + m0` a slice, and spatial doublers are heavy.
#[test]
fn free_quarks_have_their_known_masses() {
    let bare_mass = 0.05;
    let parameters = Parameters { kappa: 1.0 / (8.0 + 2.0 * bare_mass), mu: 0.0, csw: 0.0 };
    let lattice = Lattice::new(&device(), Extents::new(2, 2, 2, 32)).unwrap();
    let mut dirac = Dirac::new(&GaugeField::random(&lattice, 1, 0.0).unwrap(), parameters).unwrap();
    let pion = measure(&mut dirac, PionSource::Point([1, 0, 1, 3]));
    let energy = (1.0 + bare_mass).ln();
    assert_near(pion.effective_mass()[3 + 14], 2.0 * energy);
    assert_near(pion.pcac_mass(0.0)[3 + 14], (2.0 * energy).sinh() / 2.0);
}

#[test]
fn one_state_gives_back_what_it_was_made_of() {
    let (mass, element, quark_mass, kappa, mu) = (0.4_f64, 0.3_f64, 0.02, 0.13_f64, -0.01);
    let amplitude = element.powi(2) / (2.0 * mass) / (2.0 * kappa).powi(2);
    let waves = |sign: f64, factor: f64| {
        let distance = |t| f64::from((t + 16 - 5) % 16);
        let wave = |d: f64| (-mass * d).exp() + sign * (-mass * (16.0 - d)).exp();
        (0..16).map(|t| factor * amplitude * wave(distance(t))).collect()
    };
    let pion = Pion {
        correlator: waves(1.0, 1.0),
        axial_correlator: waves(-1.0, 2.0 * quark_mass / mass.sinh()),
        source_time: 5,
        kappa,
        mu,
        is_open: false,
    };
    for t in [0, 2, 8, 13, 15] {
        assert_near(pion.pcac_mass(0.0)[t], quark_mass);
        assert_near(pion.pcac_mass(-0.1)[t], quark_mass - 0.1 * (mass.cosh() - 1.0));
        assert_near(pion.decay_constant()[t], 0.02 * element / (mass * mass.sinh()));
    }
    assert_eq!(pion.pcac_mass(0.0)[5], None);
}

#[test]
fn no_normalisation_changes_the_pion() {
    let Parameters { kappa, mu, csw } = SMALL.parameters();
    let pion = |normalisation, mu| {
        let convention = Convention::default().with_normalisation(normalisation);
        let mut dirac = dirac_on(convention, 0.35, Parameters { kappa, mu, csw });
        measure(&mut dirac, PionSource::Wall { time: 0, seed: 1, draw: 0 })
    };
    let expected = pion(Normalisation::Kappa, mu);
    for found in
        [pion(Normalisation::Mass, mu), pion(Normalisation::KappaWithScaledMu, 2.0 * kappa * mu)]
    {
        assert_near(Some(found.axial_correlator[2]), expected.axial_correlator[2]);
        assert_near(found.decay_constant()[2], expected.decay_constant()[2].unwrap());
    }
}

/// On the unit field all points are alike, so that the noise averages to any of them.
#[test]
fn walls_average_to_a_point() {
    let mut dirac = dirac_on(Convention::default(), 0.0, SMALL.parameters());
    let point = measure(&mut dirac, PionSource::Point([0, 0, 0, 0])).correlator[2];
    let wall =
        |draw| measure(&mut dirac, PionSource::Wall { time: 0, seed: 1, draw }).correlator[2];
    let mean = (0..50).map(wall).sum::<f64>() / 50.0;
    // The 150 amplitudes at rest leave an error of 8 %.
    assert!((mean / point - 1.0).abs() < 0.25, "{mean} and {point}");
}

#[test]
fn a_pion_needs_one_flavour_and_a_slice_with_fields() {
    let open = Convention::default().with_boundary(Boundary::open(1.0));
    let mut dirac = dirac_on(open, 0.35, SMALL.parameters());
    for time in [0, 7, 8] {
        let outcome = Pion::new(&dirac, PionSource::Point([0, 0, 0, time]));
        assert_matches!(outcome, Err(Error::InvalidParameter { .. }));
    }
    let source = PionSource::Point([0, 0, 0, 3]);
    let pion = measure(&mut dirac, source);
    let has_mass: Vec<_> = pion.pcac_mass(0.0).iter().map(Option::is_some).collect();
    assert_eq!(has_mass, [false, false, true, false, true, true, false, false]);
    assert_eq!(pion.decay_constant(), [None; 8]);

    dirac.set_epsilon(Some(0.1)).unwrap();
    assert_matches!(Pion::new(&dirac, source), Err(Error::Unsupported(_)));
}

#[test]
fn a_smeared_pion_derives_only_what_still_holds() {
    let mut dirac = dirac_on(Convention::default(), 0.35, SMALL.parameters());
    let source = PionSource::Wall { time: 0, seed: 1, draw: 0 };
    for (steps, expected) in [
        ([0, 0], [true, true, true]),
        ([2, 0], [true, true, false]),
        ([0, 2], [true, false, false]),
    ] {
        let mut smearing = PionSmearing::new(dirac.gauge(), 4.0, 0);
        [smearing.source_steps, smearing.sink_steps] = steps;
        let mut pion = SmearedPion::from(Pion::new(&dirac, source).unwrap());
        let inverter = Inverter::new(&mut dirac, &SolveOptions::new(1e-6));
        pion.measure(source, Some(&smearing), inverter).unwrap();
        let derived = [pion.effective_mass(), pion.pcac_mass(0.0), pion.decay_constant()];
        assert_eq!(derived.map(|values| values[2].is_some()), expected, "{steps:?}");
    }
}
