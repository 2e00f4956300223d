//! A doublet's shifts through the multigrid of a split lattice, against those on one rank.

use twisted_clover::{
    Convention, Dirac, Extents, GaugeField, Lattice, Multigrid, Parameters, Sites, SolveOptions,
    Solver, SourceReport, SpinorField, mpi::RankGrid,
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
    on_ranks(2, || check([4, 4, 4, 16], grid([1, 1, 1, 2]).with_gathered_sites(0)));
}

/// One rank would take a larger last level here, so it has no count to compare with.
#[test]
fn a_rank_may_have_an_odd_number_of_blocks() {
    on_ranks(2, || {
        let pair = pair([4, 4, 4, 10], grid([1, 1, 1, 2]).with_gathered_sites(0));
        let (levels, reports) = solve_on_all_ranks(&pair.part);
        assert_eq!(levels[0], Extents::new(2, 2, 2, 6));
        assert!(reports.iter().all(|source| source.iterations <= 40), "{reports:?}");
    });
}

fn pair(local: [usize; 4], grid: RankGrid) -> Pair {
    Pair::new(local, grid, Convention::default().with_boundary(PHASES))
}

/// The multigrid's levels, and the report of each shift.
fn solve(lattice: &Lattice) -> (Vec<Extents>, Vec<SourceReport>) {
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
    (multigrid.levels(), report.sources)
}

fn solve_on_all_ranks(lattice: &Lattice) -> (Vec<Extents>, Vec<SourceReport>) {
    let (levels, reports) = solve(lattice);
    for source in &reports {
        assert_same_on_all_ranks(&[source.residual, source.iterations as f64]);
    }
    (levels, reports)
}

fn check(local: [usize; 4], grid: RankGrid) {
    let pair = pair(local, grid);
    let (levels, reports) = solve_on_all_ranks(&pair.part);
    // A set-up is dear, so only one rank makes that of the whole lattice.
    if world().rank() == 0 {
        let (whole_levels, whole_reports) = solve(&pair.whole);
        assert_eq!(levels, whole_levels);
        for (source, alone) in reports.iter().zip(whole_reports) {
            let difference = source.iterations.abs_diff(alone.iterations);
            assert!(difference <= 3, "{source:?} against {alone:?}");
        }
    }
}
