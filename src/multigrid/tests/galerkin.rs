//! The coarse operators. Their hops are small beside X, so each test looks at them on their own.

use num_complex::Complex;
use twisted_clover_oracle::{inner_product, norm};

use super::{
    fixture::{TWISTS, on_each_level},
    host::{FLOAT16, FLOAT32, INPUT, INT8, INT16, Values, assert_close, download, upload, written},
    plain::{coarse_operator, gamma, half, plus, whole},
};
use crate::{
    base::sites::{Parity, Sites},
    lattice::handle::Lattice,
    multigrid::{
        cycle::CoarseSolver,
        galerkin::CoarseOperator,
        level::{Level, Step},
        sparse::Weights,
    },
};

/// What a solve reads of a coarse operator, on vectors of the host.
struct Stored<'a> {
    lattice: &'a Lattice,
    operator: &'a mut CoarseOperator,
}

impl Stored<'_> {
    /// `X y` on the even sites.
    fn diagonal(&mut self, y: &[Complex<f64>]) -> Values {
        let input = upload(self.lattice, Sites::Even, 1, y);
        written(self.lattice, Sites::Even, y.len(), |output| {
            self.operator.multiply_to_segments(input.view(), output)
        })
    }

    /// `X⁻¹ y` on all sites.
    fn inverse(&mut self, y: &[Complex<f64>]) -> Values {
        let input = upload(self.lattice, Sites::All, 1, y);
        written(self.lattice, Sites::All, y.len(), |output| {
            self.operator.invert_diagonal(input.view(), output)
        })
    }

    /// `D y` from one parity.
    fn hop(&mut self, from: Parity, y: &[Complex<f64>]) -> Values {
        let input = upload(self.lattice, from.into(), 1, y);
        written(self.lattice, from.opposite().into(), y.len(), |output| {
            self.operator.hop(Weights::PRODUCT, input.view(), output)
        })
    }

    fn two_hops(&mut self, y: &[Complex<f64>]) -> Values {
        let between = self.hop(Parity::Even, y);
        self.hop(Parity::Odd, &between)
    }

    fn schur(&mut self, y: &[Complex<f64>]) -> Values {
        let input = upload(self.lattice, Sites::Even, 1, y);
        written(self.lattice, Sites::Even, y.len(), |output| {
            self.operator.step(Step::SCHUR, Some(input.view()), input.view(), output)
        })
    }
}

#[test]
fn each_is_the_projection_of_the_one_above() {
    on_each_level(|fixture, depth| {
        for (a, from) in TWISTS.into_iter().zip(Parity::BOTH) {
            let y = whole(half(&fixture.plain[depth].noise(1), from), from);
            let prolonged = fixture.plain[depth].restriction.apply_adjoint(&y);
            let image = fixture.operator_above(depth, a, &prolonged);
            let expected = fixture.plain[depth].restriction.apply(&image);
            let found = coarse_operator(&fixture.plain[depth].forward, a, &y);
            // The matrices are rounded, and so are the spinors or the products on the way. On the
            // lattice, tensor cores also take their factors in binary16.
            let rounding = 3.0 * INT16 + if depth == 0 { FLOAT16 } else { 0.0 };
            for to in Parity::BOTH {
                assert_close(half(&found, to), half(&expected, to), rounding, (depth, from, to));
            }
        }
    });
}

#[test]
fn the_stored_matrices_are_x_its_inverse_and_that_times_the_hops() {
    on_each_level(|fixture, depth| {
        let lattice = &fixture.lattice();
        let y = fixture.plain[depth].noise(1);
        for a in TWISTS {
            let forward = &fixture.plain[depth].forward;
            let images =
                Parity::BOTH.map(|on| coarse_operator(forward, a, &whole(half(&y, on), on)));
            let [from_even, from_odd] = &images;
            let diagonal = [half(from_even, Parity::Even), half(from_odd, Parity::Odd)].concat();
            let hops = [half(from_odd, Parity::Even), half(from_even, Parity::Odd)].concat();

            let mut stored =
                Stored { lattice, operator: &mut fixture.level(depth).coarse.operator };
            stored.operator.set_twist(a).unwrap();
            let found = stored.diagonal(half(&y, Parity::Even));
            assert_close(&found, half(&diagonal, Parity::Even), 2.0 * INT16, ("X", depth, a));
            assert_close(&stored.inverse(&diagonal), &y, 2.0 * INT16, ("X⁻¹", depth, a));
            let found = [Parity::Odd, Parity::Even].map(|from| stored.hop(from, half(&y, from)));
            assert_close(&found.concat(), &stored.inverse(&hops), INT8, ("D", depth, a));
        }
    });
}

#[test]
fn the_schur_operator_and_its_smoother_are_two_hops() {
    on_each_level(|fixture, depth| {
        let lattice = &fixture.lattice();
        let noise = fixture.plain[depth].noise(1);
        let [z, r] = Parity::BOTH.map(|parity| half(&noise, parity));
        let mut stored = Stored { lattice, operator: &mut fixture.level(depth).coarse.operator };
        stored.operator.set_twist(TWISTS[0]).unwrap();
        let image = plus(z, -1.0, &stored.two_hops(z));
        assert_close(&stored.schur(z), &image, FLOAT32, ("S", depth));

        let step = Step { hops: 0.7, x: -0.4, old: 0.2, ..Step::K };
        let [mut relaxed, source] = [z, r].map(|it| upload(lattice, Sites::Even, 1, it));
        stored.operator.step(step, None, source.view(), &mut relaxed.view_mut()).unwrap();
        let expected = plus(&plus(z, step.old - 1.0, z), step.x, r);
        let expected = plus(&expected, step.hops, &stored.two_hops(z));
        assert_close(&download(relaxed.view()), &expected, FLOAT32, ("a step", depth));

        let odd = written(lattice, Sites::Odd, r.len(), |odd| {
            stored.operator.extend_to_segments(source.view(), odd)
        });
        let negated: Values = odd.iter().map(|value| -value).collect();
        assert_close(&negated, &stored.hop(Parity::Even, r), FLOAT32, ("odd sites", depth));
    });
}

/// For `X⁻¹`, and for `X D D`, which is what the hops add to the asymmetric Schur operator.
#[test]
fn the_adjoint_is_gamma_times_the_opposite_twist_times_gamma() {
    type Apply = fn(&mut Stored<'_>, &[Complex<f64>]) -> Values;
    let inverse: Apply = |stored, y| stored.inverse(y);
    let hops: Apply = |stored, y| {
        let hopped = stored.two_hops(y);
        stored.diagonal(&hopped)
    };
    on_each_level(|fixture, depth| {
        let lattice = &fixture.lattice();
        let noise = [1, 2].map(|seed| fixture.plain[depth].noise(seed));
        let all = noise.each_ref().map(|it| &it[..]);
        let even = all.map(|it| half(it, Parity::Even));
        let mut stored = Stored { lattice, operator: &mut fixture.level(depth).coarse.operator };
        for (apply, [u, v], rounding) in
            [(inverse, all, 2.0 * INT16 + INPUT), (hops, even, 4.0 * INT8)]
        {
            stored.operator.set_twist(TWISTS[0]).unwrap();
            let image = apply(&mut stored, v);
            stored.operator.set_twist(-TWISTS[0]).unwrap();
            let adjoint_image = gamma(&apply(&mut stored, &gamma(u)));
            let difference = inner_product(u, &image) - inner_product(&adjoint_image, v);
            let typical = norm(u) * norm(&image) / (u.len() as f64).sqrt();
            assert!(difference.norm() < rounding * typical, "{difference} of {typical} at {depth}");
        }
    });
}

#[test]
fn a_twist_gives_the_same_matrices_whichever_came_before() {
    on_each_level(|fixture, depth| {
        let lattice = &fixture.lattice();
        let noise = fixture.plain[depth].noise(1);
        let mut stored = Stored { lattice, operator: &mut fixture.level(depth).coarse.operator };
        let mut images: Vec<(f64, _)> = Vec::new();
        for a in [0.01, 0.02, -0.02, 0.02, -0.02, 0.01, -0.01, 0.02, 0.01, -0.01, -0.02] {
            stored.operator.set_twist(a).unwrap();
            let image = stored.schur(half(&noise, Parity::Even));
            assert!(images.iter().all(|(twist, earlier)| (*twist == a) == (*earlier == image)));
            images.push((a, image));
        }
    });
}

#[test]
fn the_coarsest_level_has_the_inverse_of_its_schur_operator() {
    on_each_level(|fixture, depth| {
        let lattice = &fixture.lattice();
        let noise = fixture.plain[depth].noise(1);
        let y = half(&noise, Parity::Even);
        let is_last = depth + 1 == fixture.plain.len();
        if !is_last {
            return;
        }
        // From the top, as a solve does.
        fixture.level(0).coarse.set_twist(-0.01).unwrap();
        let level = fixture.level(depth);
        let CoarseSolver::Coarsest(dense) = &level.coarse.solver else { panic!("it is iterated") };
        let solution = written(lattice, Sites::Even, y.len(), |output| {
            dense.inverse.matrix.apply(upload(lattice, Sites::Even, 1, y).view(), output)
        });
        let image = Stored { lattice, operator: &mut level.coarse.operator }.schur(&solution);
        assert_close(&image, y, 2.0 * INT16, depth);
        assert!(
            norm(&plus(&solution, -1.0, y)) > 20.0 * INT16 * norm(y),
            "S is too near 1 to tell"
        );
    });
}
