//! What a multigrid cannot serve ends in a solution or an honest error.

use std::ops::ControlFlow;

use twisted_clover::{
    Complex, Error, Multigrid, Normalisation, Sites, SolveOptions, Solver, StopCause,
};
use twisted_clover_oracle::{self as oracle, Block, Boundary};
use twisted_clover_testkit::{
    fields::{assert_same_bits, upload},
    setup::{Case, Setup},
};

use crate::{
    light::{ITERATIONS, LIGHT, PAST_CRITICAL, thermalised},
    solving::Solving,
};

/// Massless free quarks: M is zero on constant fields.
const FREE: Case =
    Case { roughness: 0.0, kappa: 0.125, mu: 0.0, boundary: Boundary::Periodic, ..LIGHT };

#[test]
fn a_lattice_too_small_to_coarsen_uses_cg_and_says_so() {
    let mut solving = Solving::new(Case { extents: [2, 4, 4, 4], ..LIGHT }.setup());
    assert_eq!(solving.multigrid.levels(), []);
    solving.multigrid.refresh(&mut solving.dirac).unwrap();
    solving.multigrid.set_up(&mut solving.dirac).unwrap();
    let solved = solving.solve_noise().rebuilt(0, 0);
    assert_eq!((solved.cause, solved.report.solver), (None, Solver::Cg));
}

/// The errors of each call of `multigrid` with the operator of `other`, none of which may change x.
pub(crate) fn refusals(multigrid: &mut Multigrid, other: &Setup) -> [Error; 3] {
    let mut dirac = other.dirac();
    let [b, mut x] = [2, 3].map(|seed| upload(&other.lattice, Sites::All, &other.spinor(seed)));
    let errors = [
        multigrid.solve(&mut dirac, &b, &mut x, &SolveOptions::default()).unwrap_err(),
        multigrid.refresh(&mut dirac).unwrap_err(),
        multigrid.set_up(&mut dirac).unwrap_err(),
    ];
    assert_same_bits(&x.to_vec().unwrap(), &other.spinor(3));
    errors
}

#[test]
fn another_lattice_or_a_singular_clover_term_is_refused_and_does_no_harm() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let before = solving.solve_noise();
    let longer = Case { extents: [4, 4, 4, 6], ..LIGHT };
    for other in [longer, Case { normalisation: Normalisation::Mass, ..LIGHT }] {
        for error in refusals(&mut solving.multigrid, &other.setup()) {
            assert!(matches!(error, Error::LatticeMismatch(_)), "{error}");
        }
    }

    let mut blocks = vec![[Block::identity(); 2]; oracle::volume(LIGHT.extents)];
    blocks[1][0] = Block::ZERO;
    let singular = Case { mu: 0.0, ..LIGHT }.setup().with_blocks(blocks);
    let when_new = Multigrid::new(&mut singular.dirac()).unwrap_err();
    for error in refusals(&mut solving.multigrid, &singular).into_iter().chain([when_new]) {
        assert!(matches!(error, Error::Singular { site: [1, 0, 0, 0], .. }), "{error}");
    }
    assert_same_bits(&solving.solve_noise().within(ITERATIONS).x, &before.x);
}

/// Their low modes are degenerate, and constant within a block.
#[test]
fn unit_links() {
    let antiperiodic = Case { boundary: Boundary::Antiperiodic, ..FREE };
    Solving::new(antiperiodic.setup()).solve_noise().within(6);
}

#[test]
fn a_singular_operator_takes_every_remedy_and_ends_near_the_least_residual() {
    let mut solving = Solving::new(FREE.setup());
    let report = solving.solve_noise().stopped_by(StopCause::Stagnation).rebuilt(1, 1).report;
    // The constant modes, which M cannot give, are about 1 / 16 of the source.
    assert!(report.residual < 0.15 && report.iterations < 1000, "{report:?}");
    assert_eq!(report.solver, Solver::Cg);

    // What the remedies left must still serve.
    solving.set_mu(0.01);
    solving.solve_noise().within(15);
}

#[test]
fn hot_links() {
    Solving::new(Case { roughness: 100.0, ..LIGHT }.setup()).solve_noise().within(5);
}

#[test]
fn a_set_up_at_zero_mu() {
    Solving::new(thermalised(Case { mu: 0.0, ..LIGHT })).solve_noise().within(ITERATIONS);
}

#[test]
fn kappa_past_its_critical_value() {
    Solving::new(thermalised(PAST_CRITICAL)).solve_noise().within(15);
}

/// There the spectrum surrounds zero, and no smoother works.
#[test]
fn far_past_it_cg_takes_over_and_the_report_says_so() {
    let mut solving = Solving::new(thermalised(Case { kappa: 0.4, mu: 0.05, csw: 0.5, ..LIGHT }));
    let limit = SolveOptions::default().with_max_iterations(200);
    let solved = solving.solve(&solving.setup.spinor(2), limit).rebuilt(1, 1);
    assert_eq!((solved.cause, solved.report.solver), (None, Solver::Cg));
    assert!(solved.report.iterations > limit.max_iterations, "CG has iterations of its own");
}

#[test]
fn a_source_or_guess_that_is_not_finite_stops_at_once_and_alone() {
    // Unequal blocks leave gaps in the workspace, where a NaN could stay.
    let mut solving = Solving::new(thermalised(Case { extents: [6, 4, 4, 4], ..LIGHT }));
    let options = SolveOptions::default();
    let good = solving.solve_noise();
    let length = solving.setup.spinor_len();

    // Import refuses such values, but arithmetic can make them.
    let mut values = [solving.setup.spinor(3), solving.setup.spinor(2)].concat();
    let finite = solving.upload(&values);
    values.fill(Complex::ZERO);
    values[5] = f64::MAX.into();
    let spike = solving.upload(&values);
    let mut infinite = finite.try_clone().unwrap();
    infinite.axpy(4.0, &spike).unwrap();
    let mut nan = infinite.try_clone().unwrap();
    nan.axpy(-2.0, &infinite).unwrap();
    nan.scale(-1.0).unwrap();
    assert!(nan.norms_squared().unwrap()[0].is_nan());

    for b in [&infinite, &nan] {
        let solved = solving.solve_unchecked(b, options);
        let solved = solved.stopped_by(StopCause::NotFinite).rebuilt(0, 0);
        assert_eq!(solved.report.sources[0].iterations, 0);
        assert!(solved.x[..length].iter().all(|&value| value == Complex::ZERO));
        assert_same_bits(&solved.x[length..], &good.x);
    }

    let guessing = options.with_initial_guess(true);
    let solved = solving.solve_fields(&finite, nan, guessing, |_| ControlFlow::Continue(()));
    let [bad, other] = solved.stopped_by(StopCause::NotFinite).rebuilt(0, 0).report.sources[..]
    else {
        panic!("there are two sources")
    };
    assert!(bad.iterations == 0 && other.residual <= options.tolerance, "{bad:?} {other:?}");
    assert_same_bits(&solving.solve_noise().x, &good.x);
}

/// The twist is all that keeps M regular, and is smaller than the rounding of the coarse hops.
#[test]
fn a_nearly_singular_operator_gives_a_solution_unless_f64_cannot_hold_it() {
    let mut solving = Solving::new(Case { mu: 0.001, ..FREE }.setup());
    solving.solve_noise().within(100);
    solving.set_mu(0.0001);
    solving.solve_noise().within(140);
    // Only the long window of a slow source gets through here. A GPU's binary16 leaves it to CG.
    solving.set_mu(0.00002);
    let solved = solving.solve_noise();
    if !solving.dirac.lattice().device().is_gpu() {
        solved.within(200);
    }
    solving.set_mu(0.001);

    let b = solving.upload(&vec![Complex::new(1e306, 0.0); solving.setup.spinor_len()]);
    let solved = solving.solve_unchecked(&b, SolveOptions::default());
    assert!(solved.cause.is_some() && solved.report.iterations < 300, "{:?}", solved.report);
    assert!(solved.x.iter().all(|value| value.is_finite()));
}
