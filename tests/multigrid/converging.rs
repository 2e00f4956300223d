//! Every kind of operator and lattice converges in a few iterations.

use twisted_clover::{Convention, Extents, Multigrid, Normalisation, SolveOptions, Solver};
use twisted_clover_oracle::{self as oracle, Basis, relative_error};
use twisted_clover_testkit::{
    fields::{assert_same_bits, download, scaled},
    setup::{Case, Setup, THETA},
};

use crate::{
    light::{ITERATIONS, LIGHT, PAST_CRITICAL, THREE_LEVELS, thermalised, thermalised_links},
    solving::Solving,
};

#[test]
fn the_solution_is_that_of_cg_in_a_fraction_of_the_iterations() {
    let mut solving = Solving::new(thermalised(Case { extents: [4, 4, 8, 8], ..LIGHT }));
    assert_eq!(solving.multigrid.levels(), [Extents::new(2, 2, 2, 2)]);
    let solved = solving.solve_noise().within(10);

    let b = solving.upload(&solving.setup.spinor(2));
    let mut x = b.zeros_like().unwrap();
    let by_cg = solving.dirac.solve(&b, &mut x, &SolveOptions::default()).unwrap();
    assert_eq!(by_cg.solver, Solver::Cg);
    assert!(by_cg.iterations > 20 * solved.report.iterations, "{by_cg:?}");
    // No singular value of M is under 2 kappa mu.
    let residuals = (by_cg.residual + solved.report.residual) * b.norm_squared().unwrap().sqrt();
    let bound = residuals / (2.0 * LIGHT.kappa * LIGHT.mu) / oracle::norm(&solved.x);
    assert!(relative_error(&download(&x), &solved.x) < bound);
}

#[test]
fn one_set_up_serves_every_mu() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let first = solving.solve_noise().within(ITERATIONS);
    for mu in [-LIGHT.mu, 0.0, 0.05, -0.05, 1.0, -30.0] {
        solving.set_mu(mu);
        solving.solve_noise().within(first.report.iterations + 1);
    }
    solving.set_mu(LIGHT.mu);
    assert_same_bits(&solving.solve_noise().x, &first.x);
}

/// It keeps parts of its coarse levels for eight values of mu, until it is refreshed.
#[test]
fn a_solve_does_not_depend_on_the_values_of_mu_before_it() {
    let [mut fresh, mut used] = [(); 2].map(|()| Solving::new(thermalised(LIGHT)));
    let solve_at = |solving: &mut Solving, step: i32| {
        solving.set_mu(0.01 * f64::from(step));
        solving.solve_noise().x
    };
    let first: Vec<_> = (1..=9).map(|step| solve_at(&mut used, step)).collect();
    for step in [8, 2, 1, 9] {
        assert_same_bits(&solve_at(&mut used, step), &first[step as usize - 1]);
    }
    for solving in [&mut fresh, &mut used] {
        solving.set_mu(LIGHT.mu);
        solving.multigrid.refresh(&mut solving.dirac).unwrap();
    }
    assert_same_bits(&solve_at(&mut used, 9), &solve_at(&mut fresh, 9));
}

/// A heavy twist leaves the first coarse level to its smoother, and the second with the twist before.
#[test]
fn a_heavy_quark_between_two_light_ones_changes_no_bit() {
    let mut solving = Solving::new(thermalised(THREE_LEVELS));
    let first = solving.solve_noise().within(9);
    for mu in [0.05, -0.3] {
        solving.set_mu(mu);
        solving.solve_noise().within(first.report.iterations + 1);
    }
    solving.set_mu(THREE_LEVELS.mu);
    assert_same_bits(&solving.solve_noise().x, &first.x);
}

#[test]
fn a_second_run_gives_the_same_bits() {
    let [first, second] = [(); 2].map(|()| {
        let mut solving = Solving::new(thermalised(LIGHT));
        solving.multigrid.refresh(&mut solving.dirac).unwrap();
        solving.solve_noise().within(ITERATIONS)
    });
    assert_same_bits(&second.x, &first.x);
    assert_eq!(second.report.sources, first.report.sources);
}

#[test]
fn blocks_may_be_odd_unequal_or_one_site_thick() {
    for extents in [[6, 4, 6, 4], [14, 4, 2, 6], [2, 4, 10, 4]] {
        Solving::new(thermalised(Case { extents, ..LIGHT })).solve_noise().within(9);
    }
}

/// Its solution is thousands of times as large as it is, and so is the rounding of the cycle.
#[test]
fn a_source_may_be_the_lowest_mode() {
    let mut solving = Solving::new(thermalised(Case { extents: [2, 4, 10, 4], ..PAST_CRITICAL }));
    let mut b = solving.upload(&solving.setup.spinor(2));
    for _ in 0..3 {
        let x = solving.solve_unchecked(&b, SolveOptions::new(1e-4)).x;
        b = solving.upload(&scaled(oracle::norm(&x).recip(), &x));
        b.apply_gamma5().unwrap();
    }
    let solved = solving.solve(&download(&b), SolveOptions::default()).within(30);
    assert!(oracle::norm(&solved.x) > 2000.0);
}

#[test]
fn theta_phases_and_links_of_18_reals() {
    let setup = thermalised(Case { boundary: THETA, ..LIGHT });
    let mut dirac = setup.dirac_on(&setup.gauge().uncompressed().unwrap());
    assert_eq!(dirac.gauge().reals_per_link(), 18);
    let multigrid = Multigrid::new(&mut dirac).unwrap();
    Solving { setup, dirac, multigrid }.solve_noise().within(ITERATIONS);
}

/// Unlike those above, these keep their 18 reals in 16 bits too.
#[test]
fn links_outside_su3() {
    let setup = || LIGHT.with_links(scaled(0.99, &thermalised_links(LIGHT, 1)));
    for setup in [setup(), with_imported_clover(setup())] {
        Solving::new(setup).solve_noise().within(ITERATIONS);
    }
}

#[test]
fn an_imported_clover_term() {
    Solving::new(with_imported_clover(thermalised(LIGHT))).solve_noise().within(ITERATIONS);
}

fn with_imported_clover(setup: Setup) -> Setup {
    let noise = oracle::noise_blocks(LIGHT.extents, 5, 0.0, 0.01);
    let with_noise = |(site, noise): (_, [oracle::Block; 2])| {
        let own = setup.oracle.site().clover_matrix(site).blocks();
        [own[0] + noise[0], own[1] + noise[1]]
    };
    let blocks = oracle::sites(LIGHT.extents).zip(noise).map(with_noise).collect();
    setup.with_blocks(blocks)
}

#[test]
fn mass_normalisation_in_the_basis_of_ukqcd() {
    let case = Case { normalisation: Normalisation::Mass, basis: Basis::Ukqcd, mu: 0.3, ..LIGHT };
    Solving::new(thermalised(case)).solve_noise().within(ITERATIONS);
}

/// Its mu includes 2 kappa, and its γ5 has the other sign.
#[test]
fn the_convention_of_tmlqcd() {
    let case = Case {
        normalisation: Convention::tmlqcd().normalisation,
        basis: Basis::Tmlqcd,
        boundary: oracle::Boundary::Theta([0.0, 0.0, 0.0, 1.0]),
        mu: 0.1,
        ..LIGHT
    };
    Solving::new(thermalised(case)).solve_noise().within(ITERATIONS);
}

#[test]
fn the_size_of_a_source_does_not_matter() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let b = solving.setup.spinor(2);
    let iterations = solving.solve_noise().report.iterations;
    for size in [1e-290, 1e-160, 1e-40, 1e40, 1e160, 1e300] {
        let source = solving.upload(&scaled(size, &b));
        let mut solved = solving.solve_unchecked(&source, SolveOptions::default());
        solved.x = scaled(size.recip(), &solved.x);
        solving.check(&b, &solved.within(iterations));
    }
}
