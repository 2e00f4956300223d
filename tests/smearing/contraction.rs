//! Mesons and bilinears against the oracle, in every basis.

use std::array;

use twisted_clover::{Complex, Gamma, Lattice, Sites, SliceMomenta, SpinorField};
use twisted_clover_oracle::{
    self as oracle, Matrix, Meson, Site, Spinor, slice_sum, spinor_stored,
};
use twisted_clover_testkit::{
    device::device,
    fields::{Values, random},
    setup::{Case, SMALL},
};

use crate::setup::*;

/// Some share components, one is there twice, and one is not whole.
fn momenta() -> SliceMomenta {
    let list =
        [[0.0, 0.0, 0.0], [1.0, 0.0, -2.0], [-1.0, 0.0, -2.0], [0.5, 1.0, -2.0], [1.0, 0.0, -2.0]];
    SliceMomenta::new(list, [1, 1, 4])
}

fn in_each_basis() -> [Lattice; 3] {
    oracle::Basis::ALL.map(|basis| Case { extents: EXTENTS, basis, ..SMALL }.lattice(&device()))
}

fn spinor_at(batch: &[Complex<f64>], source: usize, site: Site) -> Spinor {
    let length = 12 * oracle::volume(EXTENTS);
    spinor_stored(EXTENTS, &batch[source * length..][..length])(site)
}

/// `[momentum][t]`.
fn sums(value: impl Fn(Site) -> Complex<f64>) -> Values {
    let SliceMomenta { momenta, origin, .. } = momenta();
    let places = momenta.into_iter().flat_map(|p| (0..EXTENTS[3]).map(move |t| (p, t)));
    places.map(|(p, t)| slice_sum(EXTENTS, t, p, origin, &value)).collect()
}

#[test]
fn every_gamma_matrix_at_either_end_matches_the_oracle() {
    for lattice in in_each_basis() {
        let [quark, other] = [2, 3].map(|seed| random::<f64>(&lattice, Sites::All.batch(12), seed));
        let values = [&quark, &other].map(|it| it.to_vec().unwrap());
        let matrix = |gamma: Gamma| Matrix(gamma.matrix(lattice.convention().basis));
        for (k, sink) in Gamma::ALL.into_iter().enumerate() {
            let source = Gamma::ALL[(5 * k + 3) % 16];
            let meson =
                Meson { sink: matrix(sink), source: matrix(source), gamma5: matrix(Gamma::Five) };
            let at = |site| {
                let [quark, other] =
                    values.each_ref().map(|it| array::from_fn(|k| spinor_at(it, k, site)));
                meson.at(&quark, &other)
            };
            let on_sites: Values = oracle::sites(EXTENTS).map(at).collect();
            let found = quark.meson(&other, sink, source, &momenta()).unwrap();
            assert_within(
                &found.concat(),
                &sums(|site| on_sites[oracle::site_index(EXTENTS, site)]),
                1e-14,
            );
        }
    }
}

#[test]
fn bilinears_of_listed_pairs_match_their_definition() {
    let pairs = [[0, 0], [1, 2], [1, 0]];
    for lattice in in_each_basis() {
        let [left, right]: [SpinorField<f64>; 2] =
            [2, 3].map(|sources| random(&lattice, Sites::All.batch(sources), sources as u64));
        let found = left.bilinears(&right, &pairs, &momenta()).unwrap();
        assert_eq!(found.len(), pairs.len());
        let [left, right] = [left, right].map(|it| it.to_vec().unwrap());
        for ([i, j], bilinear) in pairs.into_iter().zip(found) {
            for (r, s) in (0..16).map(|entry| (entry / 4, entry % 4)) {
                let expected = sums(|site| {
                    let (x, y) = (spinor_at(&left, i, site), spinor_at(&right, j, site));
                    oracle::inner_product(&x[3 * r..][..3], &y[3 * s..][..3])
                });
                let entries: Values =
                    bilinear.iter().flatten().map(|matrix| matrix[r][s]).collect();
                assert_within(&entries, &expected, 1e-14);
            }
        }
    }
}
