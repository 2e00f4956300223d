//! Solves on a split lattice against those on one rank.

use std::ops::ControlFlow;

use twisted_clover::{
    Convention, Dirac, Error, GaugeField, InnerPrecision, Multigrid, Parameters, Sites,
    SolveOptions, SolveReport, Solver, SpinorField, StopCause,
    mpi::{RankGrid, Transport},
};
use twisted_clover_testkit::{device::device, dynamics::PHASES};

use crate::{
    launch::{on_ranks, world},
    pair::{
        PARAMETERS, Pair, assert_same_on_all_ranks, dirac, direct_transport, gauge_outside_su3,
        grid, split,
    },
};

const TOLERANCE: f64 = 1e-10;
const EVERY: [InnerPrecision; 3] =
    [InnerPrecision::F64, InnerPrecision::F32, InnerPrecision::Fixed16];

#[test]
fn one_rank_exchanging_with_itself() {
    on_ranks(1, || {
        for transport in [Transport::Host, direct_transport()] {
            let alone = grid([1; 4]).with_halo_with_self([false, false, true, true]);
            check([4, 4, 4, 6], alone.with_transport(transport), &EVERY, 1);
        }
    });
}

#[test]
fn two_ranks() {
    on_ranks(2, || check([4, 4, 4, 4], grid([1, 1, 1, 2]), &EVERY, 2));
}

#[test]
fn three_ranks() {
    on_ranks(3, || check([2, 4, 4, 4], grid([3, 1, 1, 1]), &[InnerPrecision::F32], 1));
}

#[test]
fn four_ranks() {
    on_ranks(4, || check([4, 4, 4, 4], grid([1, 1, 2, 2]), &[InnerPrecision::Fixed16], 2));
}

#[test]
fn eight_ranks() {
    on_ranks(8, || check([2, 2, 4, 4], grid([2, 2, 1, 2]), &[InnerPrecision::Fixed16], 1));
}

#[test]
fn links_outside_su3() {
    on_ranks(2, || {
        let pair = Pair::new([4; 4], grid([1, 1, 1, 2]), Convention::default());
        let mut both = pair.each(|it| Dirac::new(&gauge_outside_su3(it), PARAMETERS).unwrap());
        check_solves(&pair, &mut both, &EVERY, 1);

        let [dirac, _] = &mut both;
        let b = SpinorField::random(&pair.part, Sites::All, 2).unwrap();
        let mut x = b.zeros_like().unwrap();
        let mut multigrid = Multigrid::new(dirac).unwrap();
        let report = multigrid.solve(dirac, &b, &mut x, &SolveOptions::new(TOLERANCE)).unwrap();
        assert!(report.solver == Solver::Multigrid && report.iterations < 8, "{report:?}");
    });
}

/// On one rank this takes 670 iterations with its low modes, and over 1000 without.
#[test]
fn low_modes_span_the_ranks() {
    on_ranks(2, || {
        let lattice = split(&device(), [4; 4], grid([1, 1, 1, 2])).unwrap();
        let gauge = GaugeField::random(&lattice, 1, 0.6).unwrap();
        let parameters = Parameters { kappa: 0.21, mu: 0.00072, csw: 1.69 };
        let mut dirac = Dirac::new(&gauge, parameters).unwrap();
        let options = SolveOptions::new(TOLERANCE).with_solver(Solver::Cg);
        let (report, _) = solve(&mut dirac, 1, &options).unwrap();
        assert!(report.iterations < 750, "{report:?}");
        assert_same_on_all_ranks(&[report.residual, report.iterations as f64]);
    });
}

#[test]
fn all_ranks_stop_at_the_iteration_limit() {
    on_ranks(2, || {
        let pair = Pair::new([2; 4], grid([1, 2, 1, 1]), Convention::default());
        let options = SolveOptions::new(TOLERANCE).with_max_iterations(3);
        let Err(Error::NotConverged { cause, report, .. }) =
            solve(&mut dirac(&pair.part), 1, &options)
        else {
            panic!("three iterations were enough")
        };
        assert_eq!((cause, report.iterations), (StopCause::IterationLimit, 3));
        assert_same_on_all_ranks(&[report.residual]);
    });
}

#[test]
fn one_rank_cancels_for_all() {
    on_ranks(2, || {
        let lattice = split(&device(), [4; 4], grid([1, 1, 1, 2])).unwrap();
        let b = SpinorField::random(&lattice, Sites::All, 2).unwrap();
        let (mut x, cancels) = (b.zeros_like().unwrap(), world().rank() == 1);
        let outcome =
            dirac(&lattice).solve_with_progress(&b, &mut x, &SolveOptions::default(), |now| {
                if cancels && now.iterations > 0 {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        assert!(matches!(outcome, Err(Error::NotConverged { cause: StopCause::Cancelled, .. })));
    });
}

fn solve(
    dirac: &mut Dirac<f64>,
    sources: usize,
    options: &SolveOptions,
) -> twisted_clover::Result<(SolveReport, SpinorField<f64>)> {
    let b = SpinorField::random(dirac.lattice(), Sites::All.batch(sources), 2)?;
    let mut x = SpinorField::zeros(dirac.lattice(), b.shape())?;
    dirac.solve(&b, &mut x, options).map(|report| (report, x))
}

fn check(local: [usize; 4], grid: RankGrid, precisions: &[InnerPrecision], sources: usize) {
    let pair = Pair::new(local, grid, Convention::default().with_boundary(PHASES));
    check_solves(&pair, &mut pair.each(dirac), precisions, sources);
}

fn check_solves(
    pair: &Pair,
    both: &mut [Dirac<f64>; 2],
    precisions: &[InnerPrecision],
    sources: usize,
) {
    for &precision in precisions {
        let options = SolveOptions::new(TOLERANCE).with_inner_precision(precision);
        let [(report, x), (alone, expected)] =
            both.each_mut().map(|dirac| solve(dirac, sources, &options).unwrap());
        assert_eq!(report.inner_precision, precision);
        for (source, alone) in report.sources.iter().zip(&alone.sources) {
            assert!(source.residual <= TOLERANCE, "{source:?}");
            let difference = source.iterations.abs_diff(alone.iterations);
            assert!(50 * difference <= alone.iterations, "{source:?} against {alone:?}");
            assert_same_on_all_ranks(&[source.residual, source.iterations as f64]);
        }

        let (repeated, again) = solve(&mut both[0], sources, &options).unwrap();
        assert_eq!(repeated.sources, report.sources);
        assert!(again.to_vec().unwrap() == x.to_vec().unwrap(), "a repeat in {precision} differs");
        pair.assert_fields_match(&[x, expected], 20.0 * TOLERANCE, precision);
    }
}
