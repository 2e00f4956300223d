//! P, on every level.

use num_complex::Complex;
use twisted_clover_testkit::inner_product;

use super::{
    fixture::on_each_level,
    host::{INT8, INT16, assert_close, download, upload, written},
    plain::{gamma, half, plus, whole},
};
use crate::{
    base::sites::{Parity, Sites},
    multigrid::prolongator::TEST_VECTORS,
};

#[test]
fn its_columns_are_orthonormal() {
    on_each_level(|fixture, depth| {
        let level = &fixture.plain[depth];
        let y = level.noise(1);
        let back = level.restriction.apply(&level.restriction.apply_adjoint(&y));
        assert_close(&back, &y, 2.0 * INT16, depth);
    });
}

#[test]
fn it_keeps_chirality() {
    on_each_level(|fixture, depth| {
        let level = &fixture.plain[depth];
        let y = level.noise(1);
        let [v, expected] = [&y, &gamma(&y)].map(|y| level.restriction.apply_adjoint(y));
        assert_close(&fixture.gamma_above(depth, &v), &expected, 2.0 * INT16, depth);
    });
}

#[test]
fn it_spans_the_test_vectors() {
    on_each_level(|fixture, depth| {
        let level = &fixture.plain[depth];
        for v in &level.test_vectors {
            let projected = level.restriction.apply_adjoint(&level.restriction.apply(v));
            // The basis is rounded when it is filled, and in each of the two passes.
            assert_close(&projected, v, 3.0 * INT16, depth);
        }
    });
}

#[test]
fn the_vectors_kept_are_the_test_vectors_after_gram_schmidt() {
    on_each_level(|fixture, depth| {
        let kept = download(fixture.level(depth).prolongator.test_vectors.view());
        let level = &fixture.plain[depth];
        let mut earlier: Vec<Vec<Complex<f64>>> = Vec::new();
        for (v, kept) in level.test_vectors.iter().zip(kept.chunks(kept.len() / TEST_VECTORS)) {
            let new = earlier.iter().fold(v.clone(), |v, q| plus(&v, -inner_product(q, &v), q));
            let length = inner_product(&new, &new).sqrt();
            let q: Vec<_> = new.iter().map(|value| value / length).collect();
            assert_close(&level.restriction.apply_adjoint(kept), &q, 4.0 * INT16, depth);
            earlier.push(q);
        }
    });
}

#[test]
fn restriction_and_prolongation_are_its_even_rows_and_their_adjoint() {
    on_each_level(|fixture, depth| {
        let lattice = fixture.lattice();
        let v = fixture.noise_above(depth, 1);
        let v = half(&v, Parity::Even);
        let y = fixture.plain[depth].noise(2);
        let prolongator = &fixture.level(depth).prolongator;
        let restricted = written(&lattice, Sites::All, y.len(), |output| {
            prolongator.restriction.apply(upload(&lattice, Sites::Even, 1, v).view(), output)
        });
        let prolonged = written(&lattice, Sites::Even, v.len(), |output| {
            prolongator.prolongation.apply(upload(&lattice, Sites::All, 1, &y).view(), output)
        });
        let plain = &fixture.plain[depth].restriction;
        assert_close(&restricted, &plain.apply(&whole(v, Parity::Even)), INT8, depth);
        assert_close(&prolonged, half(&plain.apply_adjoint(&y), Parity::Even), INT8, depth);
    });
}
