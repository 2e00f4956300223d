//! K in one pass, on levels that are too small to choose it.

use num_complex::Complex;

use super::{
    fixture::{Fixture, TWISTS, on_each_level},
    host::{FLOAT32, INT8, Values, assert_close, download, download_patches, upload, written},
    plain::{PlainMatrix, coarse_operator, gamma, half, plus, whole},
};
use crate::{
    base::sites::{Parity, Sites},
    lattice::handle::Lattice,
    multigrid::{
        aggregation::CHIRALITIES,
        galerkin::CoarseOperator,
        hops::hops_into,
        level::{Level, Step},
        one_pass::OnePass,
    },
};

/// Calls `test` with the operator of a level, which takes one pass meanwhile and has the twist `a`.
fn in_one_pass<T>(
    fixture: &mut Fixture,
    depth: usize,
    a: f64,
    test: impl FnOnce(&Lattice, &mut CoarseOperator) -> T,
) -> T {
    let lattice = fixture.lattice();
    let operator = &mut fixture.level(depth).coarse.operator;
    operator.twisted.one_pass = Some(OnePass::new(&lattice, operator.grid).unwrap());
    operator.set_twist(a).unwrap();
    let result = test(&lattice, operator);
    (operator.twisted.one_pass, operator.is_in_batch) = (None, false);
    result
}

fn times_k(lattice: &Lattice, operator: &mut CoarseOperator, y: &[Complex<f64>]) -> Values {
    let input = upload(lattice, Sites::Even, 1, y);
    written(lattice, Sites::Even, y.len(), |output| {
        operator.step(Step::K, Some(input.view()), input.view(), output)
    })
}

/// D into the odd sites, as it is stored.
fn odd_hops(lattice: &Lattice, operator: &CoarseOperator) -> PlainMatrix {
    let grid = operator.grid;
    let rows = grid.sites(1).flat_map(|site| CHIRALITIES.map(|to| (site, to)));
    let places = rows.flat_map(|(site, to)| {
        hops_into(grid, site, to)
            .map(move |hop| (grid.segment(site, to), grid.segment(hop.neighbour, hop.from)))
    });
    let stored = places.zip(download_patches(lattice, &operator.twisted.hops[1].patches));
    PlainMatrix {
        size: [grid.segments() as usize; 2],
        patches: stored.map(|((row, column), patch)| (row, column, patch)).collect(),
    }
}

/// Both sides are `X K y`, which needs no inverse on the host.
#[test]
fn it_is_the_stored_hop_and_its_adjoint_about_the_plain_diagonal() {
    on_each_level(|fixture, depth| {
        let noise = fixture.plain[depth].noise(1);
        let y = half(&noise, Parity::Even);
        for a in TWISTS {
            let (found, hops) = in_one_pass(fixture, depth, a, |lattice, operator| {
                (times_k(lattice, operator, y), odd_hops(lattice, operator))
            });
            let times_x = |a, on, vector: &[_]| {
                let forward = &fixture.plain[depth].forward;
                half(&coarse_operator(forward, a, &whole(vector, on)), on).to_vec()
            };
            let odd = times_x(-a, Parity::Odd, &hops.apply(y));
            let expected = gamma(&hops.apply_adjoint(&gamma(&odd)));
            // Only what lies off the diagonals of X and its inverse is rounded to 8 bits.
            assert_close(&times_x(a, Parity::Even, &found), &expected, INT8 / 6.0, (depth, a));
        }
    });
}

#[test]
fn a_source_of_a_batch_takes_two_hops_even_alone_and_they_agree_with_it() {
    on_each_level(|fixture, depth| {
        let sources = fixture.plain[depth].noise(1);
        let y = half(&sources, Parity::Even);
        in_one_pass(fixture, depth, TWISTS[0], |lattice, operator| {
            let mut batch = upload(lattice, Sites::Even, 2, &sources);
            let x = upload(lattice, Sites::Even, 2, &sources);
            operator.step(Step::K, None, x.view(), &mut batch.view_mut()).unwrap();
            let two_hops = &download(batch.view())[..y.len()];

            let one_pass = times_k(lattice, operator, y);
            assert!(one_pass != two_hops && one_pass == times_k(lattice, operator, y));
            assert_close(&one_pass, two_hops, INT8, depth);
            operator.is_in_batch = true;
            assert!(times_k(lattice, operator, y) == two_hops);
        });
    });
}

#[test]
fn a_step_takes_each_weight_and_may_overwrite_its_input() {
    on_each_level(|fixture, depth| {
        let noise = fixture.plain[depth].noise(1);
        let [z, r] = Parity::BOTH.map(|parity| half(&noise, parity));
        in_one_pass(fixture, depth, TWISTS[1], |lattice, operator| {
            let step = Step { hops: 0.7, x: -0.4, old: 0.2, ..Step::K };
            let [mut relaxed, source] = [z, r].map(|it| upload(lattice, Sites::Even, 1, it));
            operator.step(step, None, source.view(), &mut relaxed.view_mut()).unwrap();
            let expected = plus(&plus(z, step.old - 1.0, z), step.x, r);
            let expected = plus(&expected, step.hops, &times_k(lattice, operator, z));
            assert_close(&download(relaxed.view()), &expected, FLOAT32, depth);
        });
    });
}

#[test]
fn inputs_of_any_size_are_rounded_alike_and_a_broken_one_shows() {
    on_each_level(|fixture, depth| {
        let noise = fixture.plain[depth].noise(1);
        let y = half(&noise, Parity::Even);
        let scaled = |size: f64, y: &[Complex<f64>]| -> Values {
            y.iter().map(|value| value.scale(size)).collect()
        };
        in_one_pass(fixture, depth, TWISTS[0], |lattice, operator| {
            let image = times_k(lattice, operator, y);
            for size in [2_f64.powi(-60), 2_f64.powi(100), 0.0] {
                assert!(times_k(lattice, operator, &scaled(size, y)) == scaled(size, &image));
            }
            let mut broken = y.to_vec();
            broken[9].im = f64::NAN;
            assert!(!times_k(lattice, operator, &broken)[9].is_finite());
        });
    });
}
