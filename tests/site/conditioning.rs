//! Clover terms that are indefinite, singular, huge or tiny.

use twisted_clover::{Error, Shape, Sites};
use twisted_clover_oracle::{self as dense, Block, ColourMatrix, Complex64, Site, SiteMatrix};
use twisted_clover_testkit::{device::lattice, fields::random};

use crate::{
    operators::assert_matches_dense,
    problem::{COUPLINGS, Kind, MU, Problem},
    support::{SMALL, Tested, assert_close, random_batch},
};

const WHOLE: Shape = Sites::All.batch(1);
const ODD_SITES: [Site; 2] = [[3, 1, 4, 1], [2, 0, 4, 1]];

/// Definite blocks, but for the second one of `ODD_SITES`.
fn with_block(block: Block) -> Problem {
    let mut blocks = dense::noise_blocks(SMALL, 1, 1.0, 0.1);
    for site in ODD_SITES {
        blocks[dense::site_index(SMALL, site)][1] = block;
    }
    Problem::from_blocks(&lattice(SMALL), blocks)
}

fn diagonal(entries: [f64; 6]) -> Block {
    Block::from_fn(|row, column| if row == column { entries[row].into() } else { Complex64::ZERO })
}

fn scaled_blocks(size: f64) -> Problem {
    Problem::from_blocks(&lattice(SMALL), dense::noise_blocks(SMALL, 1, size, 0.1 * size))
}

#[test]
fn hot_links_give_an_inverse_that_is_right_to_its_condition_number() {
    let problem = Problem::from_links(&lattice(SMALL), &dense::gauge(SMALL, 5, 3.0), 12.0);
    let input = random_batch(SMALL, WHOLE, 2);
    let gamma5 = SiteMatrix::tensor(dense::Basis::DeGrandRossi.gamma5(), ColourMatrix::identity());
    for mu in [0.0, 0.01] {
        let case = Kind::Inverse.at(mu);
        let expected = problem.expected(case, WHOLE, 2);
        for clover in problem.clovers() {
            let output = clover.apply(case, WHOLE, &input).unwrap();
            let mut worst: f64 = 0.0;
            for (k, site) in dense::sites(SMALL).enumerate() {
                let twist = gamma5 * Complex64::new(0.0, 2.0 * COUPLINGS.kappa * mu);
                let t = problem.dense.clover_matrix(site) + twist;
                // Frobenius norms, scaled so that a unitary matrix gives 1.
                let condition =
                    dense::norm(t.entries()) * dense::norm(t.inverse().entries()) / 12.0;
                let at = 12 * k..12 * k + 12;
                let tolerance = clover.tolerance() * condition;
                assert_close(&output[at.clone()], &expected[at], tolerance, (clover.name(), site));
                worst = worst.max(condition);
            }
            assert!(worst > 10.0, "these links do not make C ill conditioned");
        }
    }
}

#[test]
fn one_block_that_needs_pivoting_is_enough_to_get_it() {
    let exchange = Block::from_fn(|row, column| f64::from(row ^ 1 == column).into());
    for block in [exchange, Block::identity() * -1.0] {
        let cases = [0.0, 1e-9, MU].map(|mu| Kind::INVERSES.map(|kind| kind.at(mu)));
        assert_matches_dense(&with_block(block), cases.concat(), &[WHOLE, Sites::Odd.batch(2)]);
    }
}

#[test]
fn a_singular_block_is_an_error_that_names_the_first_site() {
    fn check<P: Tested>(problem: &Problem) {
        let clover = problem.clover::<P>();
        let first = ODD_SITES[1];
        let inverse = clover.twist_inverse(0.0).unwrap();
        for sites in [Sites::Odd, Sites::All] {
            let [input, mut output] = [2, 3].map(|seed| random::<P>(&problem.lattice, sites, seed));
            let before = output.to_vec().unwrap();
            assert_error!(inverse.apply(&input, &mut output), Error::Singular { site, .. } if site == first);
            assert_error!(inverse.apply_in_place(&mut output), Error::Singular { .. });
            assert!(output.to_vec().unwrap() == before, "{} wrote its output", P::NAME);
            assert_error!(clover.log_det(0.0, sites), Error::Singular { site, .. } if site == first);
        }
        assert_error!(clover.stored_inverse(0.0), Error::Singular { site, .. } if site == first);

        // Success at one twist must not be remembered for another.
        let mut odd = random::<P>(&problem.lattice, Sites::Odd, 2);
        clover.twist_inverse(MU).unwrap().apply_in_place(&mut odd).unwrap();
        assert_error!(inverse.apply_in_place(&mut odd), Error::Singular { .. });
    }
    let all_ones = Block::from_fn(|_, _| Complex64::ONE);
    for block in [Block::ZERO, all_ones, diagonal([1.0, 1.0, 1.0, 1e-17, 1.0, 1.0])] {
        each_precision!(check(&with_block(block)));
    }
}

#[test]
fn a_singular_block_spoils_neither_the_other_parity_nor_a_twisted_inverse() {
    let problem = with_block(diagonal([1.0, 1.0, 0.0, 1.0, 1.0, 1.0]));
    assert_matches_dense(&problem, [Kind::Inverse.at(0.0)], &[Sites::Even.into()]);
    assert_matches_dense(&problem, [Kind::Twist.at(0.0), Kind::Inverse.at(2.0)], &[WHOLE]);
}

#[test]
fn a_pivot_is_singular_by_the_epsilon_of_its_precision() {
    let problem = with_block(diagonal([1.0, 1.0, 1.0, 1.0, 1.0, 1e-10]));
    let case = Kind::Inverse.at(0.0);
    let input = random_batch(SMALL, WHOLE, 2);
    let [double, single, ..] = problem.clovers();
    let output = double.apply(case, WHOLE, &input).unwrap();
    assert_close(&output, &problem.expected(case, WHOLE, 2), f64::TOLERANCE, case);
    assert_error!(single.apply(case, WHOLE, &input), Error::Singular { .. });
}

#[test]
fn huge_and_tiny_clover_terms_are_applied_and_inverted() {
    for size in [1e-25, 1e25] {
        let cases = [Kind::Twist, Kind::Inverse].map(|kind| [kind.at(0.0), kind.at(MU * size)]);
        assert_matches_dense(&scaled_blocks(size), cases.concat(), &[WHOLE]);
    }
}

#[test]
fn a_stored_inverse_that_leaves_the_range_of_its_precision_is_an_error() {
    let input = random_batch(SMALL, WHOLE, 2);
    for size in [1e-25, 1e25] {
        let problem = scaled_blocks(size);
        let case = Kind::StoredInverse.at(0.0);
        let [double, narrow @ .., _] = problem.clovers();
        let output = double.apply(case, WHOLE, &input).unwrap();
        assert_close(&output, &problem.expected(case, WHOLE, 2), f64::TOLERANCE, size);
        for clover in narrow {
            assert_error!(clover.apply(case, WHOLE, &input), Error::InverseOutOfRange { .. });
        }
    }
}
