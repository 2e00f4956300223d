//! What is refused, and that a refusal changes nothing.

use std::ops::ControlFlow;

use twisted_clover::{
    Complex, Directions, Error, Flow, Gamma, GaugeField, GaussianSmearing, Projection, Sites,
    SliceMomenta, SpinorField, Steps,
};
use twisted_clover_oracle::{ColourMatrix, Links};
use twisted_clover_testkit::{
    device::lattice,
    fields::{assert_same_bits, random, rough},
};

use crate::setup::*;

const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

#[test]
fn weights_and_steps_must_be_finite_and_stable() {
    let gauge = rough::<f64>(&lattice(EXTENTS));
    for bad in NOT_FINITE {
        assert_error!(
            gauge.ape(bad, Directions::Space, Projection::Polar, 0),
            Error::InvalidParameter { name: "alpha", .. }
        );
        assert_error!(
            gauge.stout(bad, Directions::Space, 1),
            Error::InvalidParameter { name: "rho", .. }
        );
        assert_error!(
            Flow::new(&gauge, bad, 0.0),
            Error::InvalidParameter { name: "the step", .. }
        );
        assert_error!(Flow::new(&gauge, 0.01, bad), Error::InvalidParameter { name: "c1", .. });
    }
    assert_error!(gauge.stout(1e200, Directions::Space, 1), Error::InvalidParameter { .. });
    for (step, c1) in [(0.0, 0.0), (-0.01, 0.0), (0.01, 0.2)] {
        assert_error!(Flow::new(&gauge, step, c1), Error::InvalidParameter { .. });
    }
    assert_error!(Flow::new(&gauge, 0.16, 0.0), Error::UnstableFlow { largest: 0.15625, .. });
    assert_error!(Flow::new(&gauge, 0.1, -1.0 / 12.0), Error::UnstableFlow { .. });
    assert_error!(
        Flow::new(&import(&open_links(EXTENTS)), 0.01, -1.0 / 12.0),
        Error::Unsupported(_)
    );
}

/// The unit field, with this factor on the z link of one site.
fn unit_but_for(factor: ColourMatrix) -> GaugeField<f64> {
    let is_odd_one = |site, m| (site, m) == ([1, 0, 4, 2], 2);
    import(&Links::from_fn(EXTENTS, move |site, m| {
        if is_odd_one(site, m) { factor } else { ColourMatrix::identity() }
    }))
}

#[test]
fn a_sum_without_a_projection_and_a_link_outside_su3_name_their_site() {
    // Four unit staples at 1/4 cancel two entries of this link.
    let signs = ColourMatrix::from_fn(|row, column| {
        ([-1.0, -1.0, 1.0][row] * f64::from(row == column)).into()
    });
    for projection in [Projection::Polar, Projection::LargestTrace] {
        let outcome = unit_but_for(signs).ape(0.25, Directions::Space, projection, 1);
        assert_error!(outcome, Error::Unprojectable { site: [1, 0, 4, 2], .. });
    }
    for factor in [1.001, 0.0] {
        let gauge = unit_but_for(ColourMatrix::identity() * factor);
        assert_error!(
            gauge.stout(0.1, Directions::Space, 1),
            Error::NotSpecialUnitary { site: [1, 0, 4, 2], .. }
        );
        assert_error!(
            Flow::new(&gauge, 0.01, 0.0),
            Error::NotSpecialUnitary { site: [1, 0, 4, 2], .. }
        );
    }
}

#[test]
fn a_refused_call_leaves_its_spinors() {
    let gauge = rough::<f64>(&lattice(EXTENTS));
    let [x, mut psi] = [2, 3].map(|seed| random::<f64>(gauge.lattice(), Sites::All.batch(2), seed));
    let before = psi.to_vec().unwrap();
    let good = GaussianSmearing::new(4.0);
    let mut smearings = vec![GaussianSmearing::new(-1.0 / 6.0), good.clone().on_slices(0..5)];
    smearings.push(good.clone().on_slices(std::ops::Range { start: 3, end: 2 }));
    smearings.extend(NOT_FINITE.map(GaussianSmearing::new));
    smearings.extend(NOT_FINITE.map(|bad| good.clone().with_momentum([0.0, bad, 0.0])));
    for smearing in smearings {
        assert_error!(gauge.smear(&mut psi, &smearing, 1), Error::InvalidParameter { .. });
    }
    for (direction, sign) in [(4, 1), (0, 0), (0, 2)] {
        assert_error!(gauge.shift(direction, sign, &x, &mut psi), Error::InvalidParameter { .. });
    }
    assert_error!(psi.keep_slices(&[0, 4]), Error::InvalidParameter { .. });
    assert_error!(
        psi.set_combinations(&[Complex::ONE; 3], &x),
        Error::WrongLength { expected: 4, .. }
    );
    assert_error!(
        psi.set_combinations(&[Complex::new(0.0, f64::NAN); 4], &x),
        Error::InvalidParameter { .. }
    );

    let elsewhere = rough::<f64>(&lattice([2; 4]));
    assert_error!(elsewhere.smear(&mut psi, &good, 1), Error::LatticeMismatch(_));
    let mut half = random::<f64>(gauge.lattice(), Sites::Odd.batch(2), 2);
    assert_error!(gauge.smear(&mut half, &good, 1), Error::SitesMismatch { .. });
    assert_error!(gauge.shift(0, 1, &half, &mut psi), Error::SitesMismatch { .. });
    assert_error!(psi.set_combinations(&[Complex::ONE; 4], &half), Error::SitesMismatch { .. });
    assert_error!(psi.gram(&half), Error::SitesMismatch { .. });
    assert_same_bits(&psi.to_vec().unwrap(), &before);
}

#[test]
fn contractions_need_their_sources_and_momenta() {
    let lattice = lattice(EXTENTS);
    let [two, twelve] = [2, 12]
        .map(|sources| SpinorField::<f64>::zeros(&lattice, Sites::All.batch(sources)).unwrap());
    let at_rest = SliceMomenta::default();
    assert_error!(
        twelve.meson(&two, Gamma::Five, Gamma::Five, &at_rest),
        Error::SourcesMismatch { argument: "other", .. }
    );
    assert_error!(twelve.bilinears(&two, &[[0, 2]], &at_rest), Error::InvalidParameter { .. });
    assert_error!(two.bilinears(&twelve, &[[2, 0]], &at_rest), Error::InvalidParameter { .. });
    for momenta in [
        SliceMomenta::new([], [0; 3]),
        SliceMomenta::new([[0.0, f64::NAN, 0.0]], [0; 3]),
        SliceMomenta::new([[0.0; 3]], [0, 2, 0]),
    ] {
        assert_error!(
            twelve.meson(&twelve, Gamma::Five, Gamma::Five, &momenta),
            Error::InvalidParameter { .. }
        );
    }
}

#[test]
fn every_long_call_can_be_stopped_and_a_flow_goes_on() {
    let gauge = rough::<f64>(&lattice(EXTENTS));
    let stop = &mut |_| ControlFlow::Break(());
    let mut psi = random::<f64>(gauge.lattice(), Sites::All, 2);
    let smearing = GaussianSmearing::new(4.0);
    assert_error!(
        gauge.ape(0.5, Directions::Space, Projection::Polar, Steps::with_progress(u32::MAX, stop)),
        Error::Interrupted
    );
    assert_error!(
        gauge.stout(0.1, Directions::Space, Steps::with_progress(u32::MAX, stop)),
        Error::Interrupted
    );
    assert_error!(
        gauge.smear(&mut psi, &smearing, Steps::with_progress(u32::MAX, stop)),
        Error::Interrupted
    );

    let [mut stopped, mut whole] = [(); 2].map(|()| Flow::new(&gauge, 0.05, 0.0).unwrap());
    assert_error!(stopped.record(Steps::with_progress(u32::MAX, stop)), Error::Interrupted);
    stopped.advance(2).unwrap();
    whole.advance(3).unwrap();
    assert_eq!(stopped.measure(), whole.measure());
}
