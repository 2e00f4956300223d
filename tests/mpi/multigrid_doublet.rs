//! A doublet's shifts through the multigrid of a split lattice, against those on one rank.

use twisted_clover::{
    Convention, Dirac, GaugeField, Lattice, Multigrid, Parameters, Sites, SolveOptions, Solver,
    SourceReport, SpinorField, mpi::RankGrid,
};
use twisted_clover_testkit::dynamics::PHASES;

use crate::{
    launch::{on_ranks, world},
    pair::{Pair, assert_same_on_all_ranks, grid},
};

const DOUBLET: Parameters = Parameters { kappa: 0.16, mu: 0.06, csw: 1.0 };
const EPSILON: f64 = 0.065;
const SHIFTS: [f64; 3] = [1e-5, 2e-3, 0.5];

#[test]
fn a_gathered_level_takes_both_flavours() {
    on_ranks(2, || check([4, 4, 4, 2], grid([1, 1, 1, 2])));
}

#[test]
fn a_split_level_takes_both_flavours() {
    on_ranks(2, || check([4, 4, 4, 10], grid([1, 1, 1, 2]).with_gathered_sites(0)));
}

fn solve(lattice: &Lattice) -> Vec<SourceReport> {
    let gauge = GaugeField::random(lattice, 1, 0.35).unwrap();
    let mut dirac = Dirac::new(&gauge, DOUBLET).unwrap();
    dirac.set_epsilon(Some(EPSILON)).unwrap();
    let mut multigrid = Multigrid::new(&mut dirac).unwrap();
    let b = SpinorField::random(lattice, Sites::Odd.batch(2), 2).unwrap();
    let mut x = SpinorField::zeros(lattice, Sites::Odd.batch(2 * SHIFTS.len())).unwrap();
    let options = SolveOptions::new(1e-10).with_solver(Solver::Multigrid);
    let report = multigrid.solve_shifted(&mut dirac, 0.0, &SHIFTS, &b, &mut x, &options).unwrap();
    assert_eq!((report.fallback, report.refreshes, report.setups), (None, 0, 0));
    let solvers = report.sources.iter().map(|source| source.solver);
    assert!(solvers.eq([Solver::Multigrid, Solver::Multigrid, Solver::Cg]), "{report:?}");
    report.sources
}

fn check(local: [usize; 4], grid: RankGrid) {
    let pair = Pair::new(local, grid, Convention::default().with_boundary(PHASES));
    let reports = solve(&pair.part);
    for source in &reports {
        assert_same_on_all_ranks(&[source.residual, source.iterations as f64]);
    }
    // A set-up is dear, so only one rank makes that of the whole lattice.
    if world().rank() == 0 {
        for (source, alone) in reports.iter().zip(solve(&pair.whole)) {
            let difference = source.iterations.abs_diff(alone.iterations);
            assert!(difference <= 3, "{source:?} against {alone:?}");
        }
    }
}
