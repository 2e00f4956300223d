//! Numbers from a separate NumPy implementation, on the fields of the oracle's reference. That
//! implementation reproduces the output of MILC and Chroma which `files.rs` quotes.

use twisted_clover::{
    Complex, Directions, Flow, Gamma, GaussianSmearing, Projection, Sites, SliceMomenta,
    SpinorField,
};
use twisted_clover_oracle::{self as oracle, inner_product, reference};
use twisted_clover_testkit::fields::{Values, upload};

use crate::setup::*;

#[test]
fn smeared_links_have_their_plaquettes_and_the_start_its_observables() {
    use {Directions::*, Projection::*};

    let gauge = import(&rough_links(reference::EXTENTS));
    for (smeared, plaquette) in [
        (gauge.ape(0.5, Space, Polar, 1), 0.820946176981119),
        (gauge.ape(0.5, Space, LargestTrace, 1), 0.820915013870733),
        (gauge.ape(0.5, Spacetime, Polar, 1), 0.938316419555353),
        (gauge.stout(0.12, Spacetime, 1), 0.944917388711568),
        (gauge.stout(0.12, Space, 1), 0.810261040342131),
    ] {
        assert_reals_within(&[smeared.unwrap().plaquette().unwrap()], &[plaquette], 1e-14);
    }
    let start = Flow::new(&gauge, 0.01, 0.0).unwrap().measure().unwrap();
    assert_reals_within(
        &[start.clover_energy, start.charge],
        &[1.31817449736858, -0.119761661690293],
        1e-14,
    );
}

#[test]
fn shifted_and_smeared_quarks_have_their_overlaps() {
    let gauge = import(&rough_links(reference::EXTENTS));
    let mut psi = upload(gauge.lattice(), Sites::All, &reference::psi());
    let mut shifted = psi.zeros_like().unwrap();
    gauge.shift(1, -1, &psi, &mut shifted).unwrap();
    gauge.smear(&mut psi, &GaussianSmearing::new(4.0).with_momentum([0.6, 0.0, 1.0]), 5).unwrap();
    for (field, re, im) in [
        (shifted, -74.8982771986955, -12.5527102408055),
        (psi, -2.30815412212327, -1.55424640471399),
    ] {
        let overlap = inner_product(&reference::chi(), &field.to_vec().unwrap());
        assert_within(&[overlap], &[Complex::new(re, im)], 1e-13);
    }
}

#[test]
fn a_meson_of_unequal_quarks_has_its_value() {
    let (lattice, sites) = (
        twisted_clover_testkit::device::lattice(reference::EXTENTS),
        oracle::volume(reference::EXTENTS),
    );
    // The noise runs through all twelve sources of one site before the next.
    let [quark, other]: [SpinorField<f64>; 2] = [2, 3].map(|seed| {
        let noise: Values = bytemuck::cast_slice(&oracle::noise(seed, 288 * sites)).to_vec();
        let source = |source| noise.chunks(12).skip(source).step_by(12).flatten().copied();
        upload(&lattice, Sites::All, &(0..12).flat_map(source).collect::<Values>())
    });
    let momenta = SliceMomenta::new([[1.0, 0.0, -2.0]], [1, 2, 3]);
    let found = quark.meson(&other, Gamma::Five, Gamma::Five, &momenta).unwrap();
    assert_within(&found[0][..1], &[Complex::new(-76.0461200122707, -57.4277578947901)], 1e-13);
}
