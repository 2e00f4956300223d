//! P, on every level.

use num_complex::Complex;
use twisted_clover_kernels::layout::patches::SEGMENT;
use twisted_clover_oracle::inner_product;

use super::{
    fixture::{Fine, on_each_level},
    host::{INT8, INT16, assert_close, download, download_patches, noise, upload, written},
    plain::{gamma, gram_matrix, half, plus, whole},
};
use crate::{
    base::sites::{Parity, Sites},
    multigrid::{aggregation::CHIRALITIES, prolongator::TEST_VECTORS},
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

/// A large lattice has such modes. Their Gram matrices round to ones that are not positive.
#[test]
fn its_columns_do_not_grow_where_one_local_mode_swamps_every_test_vector() {
    let fine = Fine::new([8; 4], 0.1, 0.1, 0.0);
    let prolongator = &mut fine.coarsening(&[[2; 4]]).prolongator;
    let length = 2 * prolongator.segments() as usize * SEGMENT;
    let envelope = noise(1, length / 6).into_iter().flat_map(|it| [(6.0 * (it.re - 1.0)).exp(); 6]);
    let mode: Vec<_> = envelope.zip(noise(3, length)).map(|(size, value)| size * value).collect();
    for excess in [1e4, 1e5, 1e7] {
        let swamped = |(seed, weight)| plus(&noise(seed, length), excess * weight, &mode);
        let vectors: Vec<_> = (100..).zip(noise(2, TEST_VECTORS)).flat_map(swamped).collect();
        let vectors = upload(&fine.lattice, Sites::All, TEST_VECTORS, &vectors);
        let mut basis = prolongator.empty_basis().unwrap();
        for parity in Parity::BOTH {
            prolongator.set_rows(vectors.view().on(parity).unwrap(), 0, &mut basis).unwrap();
        }
        prolongator.orthonormalise(&mut basis).unwrap();

        let basis = download_patches(&fine.lattice, &basis);
        let aggregation = &prolongator.aggregation;
        for (block, side) in (0..16).flat_map(|block| CHIRALITIES.map(|side| (block, side))) {
            let patches = (0..2).flat_map(|parity| aggregation.aggregate(block, parity, side));
            let gram = gram_matrix(patches.map(|at| basis[at as usize]));
            let norms: Vec<_> = (0..SEGMENT).map(|k| gram.0[k][k].re).collect();
            assert!(
                norms.iter().all(|&norm| norm < 1.01) && norms[0] > 0.99,
                "{excess}: {norms:?}"
            );
        }
    }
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
            // The basis is rounded when it is filled, and in each of the two rounds.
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
            prolongator
                .restriction
                .apply_adjoint(upload(&lattice, Sites::All, 1, &y).view(), output)
        });
        let plain = &fixture.plain[depth].restriction;
        assert_close(&restricted, &plain.apply(&whole(v, Parity::Even)), INT8, depth);
        assert_close(&prolonged, half(&plain.apply_adjoint(&y), Parity::Even), INT8, depth);
    });
}
