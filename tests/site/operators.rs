//! Every site operator, in every precision, against the dense reference.

use twisted_clover::{Shape, Sites};
use twisted_clover_oracle::{self as dense, Parity};
use twisted_clover_testkit::device::{device, lattice};

use crate::{
    problem::{COUPLINGS, Case, Kind, MU, Problem, Term},
    support::{AWKWARD, BASES, SITES, SMALL, assert_close, lattice_in, random_batch},
};

/// Compares whole vectors, since a norm can hide the sign of mu.
pub(crate) fn assert_matches_dense(
    problem: &Problem,
    cases: impl IntoIterator<Item = Case>,
    shapes: &[Shape],
) {
    let clovers = problem.clovers();
    let basis = problem.lattice.convention().basis;
    for case in cases {
        for &shape in shapes {
            let input = random_batch(problem.extents(), shape, 2);
            let expected = problem.expected(case, shape, 2);
            for clover in &clovers {
                let output = clover.apply(case, shape, &input).unwrap();
                let context = (clover.name(), case, shape, basis, &problem.lattice);
                assert_close(&output, &expected, clover.tolerance(), context);
            }
        }
    }
}

#[test]
fn operators_and_adjoints_match_in_every_basis_at_both_signs_of_mu() {
    for basis in BASES {
        for term in Term::ALL {
            let problem = Problem::new(&lattice_in(&device(), SMALL, basis), term, 1);
            assert_matches_dense(&problem, Case::all(), &[Sites::All.into()]);
        }
    }
}

#[test]
fn operators_match_on_each_parity_of_awkward_lattices() {
    for extents in AWKWARD {
        for term in Term::ALL {
            let problem = Problem::new(&lattice(extents), term, 1);
            let cases = Kind::ALL.map(|kind| kind.at(MU));
            assert_matches_dense(&problem, cases, &SITES.map(Shape::from));
        }
    }
}

#[test]
fn operators_match_on_batches() {
    let shapes = [Sites::Even.batch(2), Sites::Odd.batch(12), Sites::All.batch(5)];
    for term in Term::ALL {
        let problem = Problem::new(&lattice(SMALL), term, 1);
        assert_matches_dense(&problem, Kind::ALL.map(|kind| kind.at(-MU)), &shapes);
    }
}

#[test]
fn operators_match_on_the_largest_batch() {
    let problem = Problem::new(&lattice([2; 4]), Term::Compact, 1);
    assert_matches_dense(&problem, [Kind::Inverse.at(MU)], &[Sites::Odd.batch(1024)]);
}

#[test]
fn operators_match_without_twist_or_clover_and_with_extreme_twists() {
    for csw in [0.0, COUPLINGS.csw] {
        let problem = Problem::from_links(&lattice(SMALL), &dense::gauge(SMALL, 1, 0.35), csw);
        let twists = [0.0, 7.2e-4, -40.0, 1e12];
        let cases = twists.into_iter().flat_map(|mu| Kind::ALL.map(|kind| kind.at(mu)));
        assert_matches_dense(&problem, cases, &[Sites::All.into()]);
    }
}

#[test]
fn log_det_matches_on_each_parity_and_both() {
    for term in Term::ALL {
        let problem = Problem::new(&lattice(SMALL), term, 1);
        let clovers = problem.clovers();
        for mu in [0.0, MU, -MU] {
            let twisted = problem.dense.with_twist(2.0 * COUPLINGS.kappa * mu);
            let [even, odd] = [Parity::Even, Parity::Odd].map(|parity| twisted.log_det(parity));
            for (sites, expected) in SITES.into_iter().zip([even, odd, even + odd]) {
                for clover in &clovers {
                    // The error of a site's logarithm is the relative error of its determinant.
                    let error = (clover.log_det(mu, sites).unwrap() - expected).abs()
                        / problem.lattice.local_sites(sites) as f64;
                    let name = clover.name();
                    assert!(error < clover.tolerance(), "{term:?} {name} {mu} {sites}: {error:e}");
                }
            }
        }
    }
}
