//! A multigrid whose operator changes.

use std::ops::ControlFlow;

use twisted_clover::Complex;
use twisted_clover_oracle::{self as oracle, ColourMatrix};
use twisted_clover_testkit::{
    fields::{Values, assert_same_bits},
    setup::{Case, THETA},
};

use crate::{
    light::{ITERATIONS, LIGHT, PAST_CRITICAL, thermalised, thermalised_links},
    solving::Solving,
};

/// Each link times a matrix near 1, as after a step of molecular dynamics.
fn moved(solving: &Solving, roughness: f64) -> Values {
    let matrix = |it: &[Complex<f64>]| ColourMatrix::from_fn(|row, column| it[3 * row + column]);
    let steps = oracle::gauge(solving.setup.case.extents, 7, roughness);
    let pairs = steps.chunks(9).zip(solving.setup.links.chunks(9));
    pairs.flat_map(|(step, link)| (matrix(step) * matrix(link)).entries().to_vec()).collect()
}

#[test]
fn on_moved_links_it_goes_on_until_a_refresh_pays() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let fresh = solving.solve_noise().within(ITERATIONS).report.iterations;
    solving.set_links(moved(&solving, 0.4));
    let stale = solving.solve_noise().within(3 * fresh).report.iterations;
    assert!(stale > fresh + 1, "{stale} iterations after {fresh}");

    // A refresh costs about 30 iterations.
    let mut lost = stale - fresh;
    let refreshed = loop {
        let solved = solving.solve_noise();
        if solved.report.refreshes > 0 {
            break solved;
        }
        lost += solved.within(stale).report.iterations - fresh;
        assert!(lost < 60, "it never refreshes");
    };
    assert!(lost > 15, "it refreshed after losing {lost} iterations");
    refreshed.rebuilt(1, 0).converged_within(fresh + 1);
    solving.solve_noise().within(fresh + 1);
}

#[test]
fn links_that_move_before_the_first_solve_do_not_set_the_standard() {
    let mut solving = Solving::new(thermalised(LIGHT));
    solving.set_links(moved(&solving, 0.4));
    let refreshed = (0..20).map(|_| solving.solve_noise()).find(|it| it.report.refreshes > 0);
    refreshed.expect("it never refreshes").rebuilt(1, 0).converged_within(ITERATIONS);
}

#[test]
fn a_refresh_and_a_set_up_can_be_forced() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let links = solving.setup.links.clone();
    let first = solving.solve_noise().within(ITERATIONS);

    solving.set_links(moved(&solving, 0.4));
    solving.multigrid.refresh(&mut solving.dirac).unwrap();
    solving.solve_noise().within(first.report.iterations + 1);

    // A set-up keeps nothing of the past.
    solving.set_links(links);
    solving.multigrid.set_up(&mut solving.dirac).unwrap();
    assert_same_bits(&solving.solve_noise().within(ITERATIONS).x, &first.x);
}

#[test]
fn a_new_kappa_csw_or_boundary_refreshes_it_at_once() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let new_kappa = Case { kappa: 0.139, ..LIGHT };
    for case in [new_kappa, Case { csw: 1.85, ..new_kappa }] {
        solving.set_case(case);
        solving.solve_noise().rebuilt(1, 0).converged_within(ITERATIONS);
        solving.solve_noise().within(ITERATIONS);
    }
    solving.set_boundary(THETA);
    solving.solve_noise().rebuilt(1, 0).converged_within(ITERATIONS + 2);
}

/// Past the critical kappa the smoother alone stalls.
#[test]
fn on_unrelated_links_it_mends_itself_and_says_so() {
    let mut solving = Solving::new(thermalised(PAST_CRITICAL));
    solving.set_links(thermalised_links(PAST_CRITICAL, 2));
    let mended = solving.solve_noise().rebuilt(1, 0).converged_within(70);
    solving.solve_noise().within(mended.report.iterations - 5);
}

#[test]
fn a_set_up_that_was_stopped_is_made_by_the_next_solve() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let expected = solving.solve_noise();
    let mut passes = Vec::new();
    let progress = |done| {
        passes.push(done);
        if done == 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    solving.multigrid.set_up_with_progress(&mut solving.dirac, progress).unwrap();
    assert_eq!(passes, [0, 1]);
    assert_same_bits(&solving.solve_noise().rebuilt(0, 1).x, &expected.x);
}
