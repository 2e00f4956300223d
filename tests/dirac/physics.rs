//! Properties that hold whatever the oracle says: it could share a mistake with the kernels.

use std::{array::from_fn, f64::consts::PI};

use twisted_clover::{Complex, Operator, Sites};
use twisted_clover_oracle::{
    self as oracle, Basis, ColourMatrix, GaugeTransformation, SiteMatrix, SpinMatrix,
};
use twisted_clover_testkit::{
    fields::{Tested, assert_close},
    in_each_precision,
    setup::{Action, Case, SMALL},
};

in_each_precision!(plane_waves, gauge_covariance, gamma5_hermiticity);

/// On unit links, M is `1 + i a γ5 - 2 kappa Σ (cos p - i γ sin p)`, with p shifted by `π θ / L`.
fn plane_waves<P: Tested>() {
    let extents = [4, 6, 2, 8];
    let modes = [1, 4, 1, 3];
    let theta = [0.3, -0.7, 1.9, 1.0];
    let boundary = oracle::Boundary::Theta(theta);
    let angle = |m: usize, half_turns: f64| PI * half_turns / extents[m] as f64;
    let wave = |amplitude: oracle::Spinor| {
        oracle::spinor_field(extents, |site| {
            let phases = (0..4).map(|m| angle(m, (2 * (modes[m] * site[m] % extents[m])) as f64));
            let phase: Complex<f64> = phases.map(Complex::cis).product();
            amplitude.map(|value| phase * value)
        })
    };
    let amplitude = oracle::spinor_formula(extents, 2)([0; 4]);
    let momentum: [f64; 4] = from_fn(|m| angle(m, 2.0 * modes[m] as f64 + theta[m]));

    for basis in Basis::ALL {
        let case = Case { extents, roughness: 0.0, boundary, basis, ..SMALL };
        let one = SpinMatrix::identity();
        let hops = momentum.iter().zip(basis.gammas());
        let hop: SpinMatrix =
            hops.map(|(p, gamma)| one * p.cos() - gamma * Complex::new(0.0, p.sin())).sum();
        let twist = basis.gamma5() * Complex::new(0.0, 2.0 * case.kappa * case.mu);
        let symbol = one + twist - hop * (2.0 * case.kappa);
        let expected = SiteMatrix::tensor(symbol, ColourMatrix::identity()).apply(&amplitude);

        let setup = case.setup();
        let gauge = setup.gauge::<P>();
        assert_eq!(gauge.reals_per_link(), 12);
        let actual = Action::DIRAC.on(&mut setup.dirac_on(&gauge), &wave(amplitude));
        assert_close::<P>(&actual, &wave(expected), basis);
    }
}

fn gauge_covariance<P: Tested>() {
    let setup = SMALL.setup();
    let rotation = GaugeTransformation::random(SMALL.extents, 7);
    let mut rotated = SMALL.with_links(rotation.links(&setup.links)).dirac::<P>();
    let mut dirac = setup.dirac::<P>();
    let psi = setup.spinor(2);
    for action in Action::all() {
        let expected = rotation.spinor(&action.on(&mut dirac, &psi));
        assert_close::<P>(&action.on(&mut rotated, &rotation.spinor(&psi)), &expected, action);
    }
}

/// `M(mu)† = γ5 M(-mu) γ5`, and the same for the asymmetric Schur operator with rho.
fn gamma5_hermiticity<P: Tested>() {
    for basis in Basis::ALL {
        let setup = Case { basis, ..SMALL }.setup();
        let gamma5 = setup.oracle.site().gamma5();
        let psi = setup.spinor(2);
        let mut dirac = setup.dirac::<P>();
        let mut opposite = Case { mu: -SMALL.mu, ..setup.case }.setup().dirac::<P>();
        let schur = |rho| Action::new(Operator::Schur { rho }, Sites::Odd);
        for (action, mirrored) in [(Action::DIRAC, Action::DIRAC), (schur(0.3), schur(-0.3))] {
            let expected = gamma5.apply(&mirrored.on(&mut opposite, &gamma5.apply(&psi)));
            assert_close::<P>(&action.adjoint().on(&mut dirac, &psi), &expected, (basis, action));
        }
    }
}
