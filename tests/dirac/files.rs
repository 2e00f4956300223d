//! Fields and solutions that other programs wrote, from the folder in `TWISTED_CLOVER_FILES`.

use std::{env, path::PathBuf};

use twisted_clover::{Complex, SolveOptions};
use twisted_clover_io::{read_gauge, read_spinors};
use twisted_clover_oracle as oracle;
use twisted_clover_testkit::{
    fields::{Values, scaled},
    setup::{Action, Case, Setup},
};

use crate::{
    reference::{QUDA, TMLQCD},
    solver::{
        hard::{ILL_CONDITIONED, assert_low_precision_costs_little, iteration_counts},
        solve,
    },
};

fn path(name: &str) -> PathBuf {
    let folder = env::var_os("TWISTED_CLOVER_FILES").expect("TWISTED_CLOVER_FILES is not set");
    PathBuf::from(folder).join(name)
}

fn on_file(name: &str, case: Case) -> Setup {
    let gauge = read_gauge::<f64>(path(name)).unwrap();
    Case { extents: gauge.extents.to_array(), ..case }.with_links(gauge.values)
}

/// The twelve unit sources at the origin.
fn point_sources(setup: &Setup) -> Values {
    let mut sources = vec![Complex::ZERO; 12 * setup.spinor_len()];
    sources.iter_mut().step_by(setup.spinor_len() + 1).for_each(|value| *value = Complex::ONE);
    sources
}

#[test]
#[ignore = "needs TWISTED_CLOVER_FILES"]
fn low_precision_costs_little_on_a_thermalised_field() {
    let setup = on_file("szin_6x6x6x6.nersc", ILL_CONDITIONED);
    assert_low_precision_costs_little(iteration_counts(&setup, 640));
}

#[test]
#[ignore = "needs TWISTED_CLOVER_FILES"]
fn the_solutions_of_tmlqcd_satisfy_our_operator() {
    let setup = on_file("milc_4x4x4x4.ildg", TMLQCD);
    let solutions = read_spinors::<f64>(path("milc_4x4x4x4_tmclover_prop12.lime")).unwrap();
    assert_eq!(solutions.len(), 12);
    let mut dirac = setup.dirac::<f64>();
    for (solution, b) in solutions.iter().zip(point_sources(&setup).chunks(setup.spinor_len())) {
        // The file holds 2 kappa M⁻¹ b.
        let x = scaled(0.5 / TMLQCD.kappa, &solution.values);
        let error = oracle::relative_error(&Action::DIRAC.on(&mut dirac, &x), b);
        assert!(error < 1e-13, "the residual is {error:e}");
    }
}

#[test]
#[ignore = "needs TWISTED_CLOVER_FILES"]
fn the_pion_correlator_is_that_of_tmlqcd() {
    // From the solutions of tmLQCD 6.1.0.
    let expected = [16.54227701977, 1.332972271224, 0.5365133487966, 1.240758299030];
    for case in [TMLQCD, Case { mu: -TMLQCD.mu, ..QUDA }] {
        let setup = on_file("milc_4x4x4x4.ildg", case);
        let solved = solve(&mut setup.dirac(), &point_sources(&setup), SolveOptions::default());
        let x = solved.converged().x;
        for (time, expected) in expected.into_iter().enumerate() {
            let slices = x.chunks(setup.spinor_len() / 4).skip(time).step_by(4);
            let sum: f64 = slices.map(oracle::norm_squared).sum();
            assert!((sum / expected - 1.0).abs() < 1e-9, "{sum} at t = {time}");
        }
    }
}

#[test]
#[ignore = "needs TWISTED_CLOVER_FILES"]
fn the_sign_in_a_file_of_quda_is_applied_once() {
    let setup =
        on_file("quda_8x8x8x4.scidac", Case { boundary: oracle::Boundary::Periodic, ..QUDA });
    let gauge = setup.gauge::<f64>();
    assert!(gauge.had_boundary_sign());
    // The oracle keeps the sign in its links, and adds none.
    let mut dirac = setup.dirac_on(&gauge);
    dirac.set_boundary(twisted_clover::Boundary::ANTIPERIODIC).unwrap();
    setup.check(&mut dirac, &[Action::DIRAC], 1);
}
