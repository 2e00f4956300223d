//! The multigrid on a split lattice against that on one rank. A wrong coarse link only slows a solve,
//! so the iterations are compared.

use twisted_clover::{
    Convention, Dirac, Extents, GaugeField, Lattice, Multigrid, Parameters, Sites, SolveOptions,
    Solver, SourceReport, SpinorField,
    mpi::{Communicator, RankGrid, rsmpi::topology::SimpleCommunicator},
};
use twisted_clover_testkit::{device::device, dynamics::PHASES};

use crate::{
    launch::{on_ranks, world},
    pair::{Pair, assert_same_on_all_ranks, direct_transport, grid},
};

const TOLERANCE: f64 = 1e-10;
const LIGHT: Parameters = Parameters { kappa: 0.16, mu: 0.002, csw: 1.0 };
const SOURCES: usize = 2;

/// The levels of 4 x 4 x 4 x 20, the smallest lattice with two. Its blocks are unequal.
const TWO_LEVELS: [[usize; 4]; 2] = [[2, 2, 2, 6], [2, 2, 2, 4]];

/// Each rank has one block in z and in t.
#[test]
fn four_ranks_gather_their_only_level() {
    on_ranks(4, || check([4, 4, 2, 4], grid([1, 1, 2, 2]), &[[2; 4]]));
}

/// Each rank has three blocks in t. The first level's sums and noise are then those of one rank.
#[test]
fn two_ranks_repeat_two_levels() {
    on_ranks(2, || check([4, 4, 4, 10], grid([1, 1, 1, 2]), &TWO_LEVELS));
}

/// Each rank has 1 x 2 x 2 x 3 blocks, and half of them begin with an odd one.
#[test]
fn four_ranks_split_their_first_level() {
    let grid = grid([2, 1, 1, 2]).with_gathered_sites(0);
    on_ranks(4, || check([2, 4, 4, 10], grid, &[TWO_LEVELS[0], [2; 4]]));
}

/// GCR on the first level would hide a fault in the second from the iterations, but not from its own
/// steps, each of which gathers the second. A split level adds its ghost terms last, so its rounding
/// differs. Each of the two ranks has a lattice to itself.
#[test]
fn halos_of_a_coarse_level_change_only_the_rounding() {
    on_ranks(2, || {
        let grid = grid([1; 4]).with_halo_with_self([true, false, false, true]);
        let grid = match world().rank() {
            0 => grid,
            _ => grid.with_transport(direct_transport()).with_gathered_sites(0),
        };
        let alone = Communicator::duplicate(&SimpleCommunicator::self_comm()).unwrap();
        let extents = Extents::new(4, 4, 4, 20);
        let lattice = Lattice::split(&device(), extents, convention(), alone, &grid).unwrap();
        let (levels, reports) = solve(&lattice);
        assert_eq!(levels, TWO_LEVELS);
        let iterations: Vec<_> = reports.iter().map(|it| it.iterations).collect();
        let both = world().try_gather(&iterations).unwrap();
        assert!(both.iter().all(|count| count.abs_diff(both[0]) <= 1), "{both:?}");

        let gauge = GaugeField::random(&lattice, 1, 0.35).unwrap();
        let mut dirac = Dirac::new(&gauge, LIGHT).unwrap();
        let mut multigrid = Multigrid::new(&mut dirac).unwrap();
        let b = SpinorField::random(&lattice, Sites::All, 2).unwrap();
        let (mut x, before) = (b.zeros_like().unwrap(), lattice.traffic());
        let report =
            multigrid.solve(&mut dirac, &b, &mut x, &SolveOptions::new(TOLERANCE)).unwrap();
        let gathers = (lattice.traffic() - before).gathers;
        assert!(gathers <= 3 * report.iterations, "{gathers} in {report:?}");
    });
}

fn convention() -> Convention {
    Convention::default().with_boundary(PHASES)
}

/// A batch, and then another at the opposite twist, for which the coarse levels are made again. It gives
/// their extents too.
fn solve(lattice: &Lattice) -> (Vec<[usize; 4]>, Vec<SourceReport>) {
    let gauge = GaugeField::random(lattice, 1, 0.35).unwrap();
    let mut dirac = Dirac::new(&gauge, LIGHT).unwrap();
    let mut multigrid = Multigrid::new(&mut dirac).unwrap();

    let mut reports = Vec::new();
    for (mu, sources) in [(LIGHT.mu, SOURCES), (-LIGHT.mu, 1)] {
        dirac.set_mu(mu).unwrap();
        let b = SpinorField::random(lattice, Sites::All.batch(sources), 2).unwrap();
        let mut x = b.zeros_like().unwrap();
        let options = SolveOptions::new(TOLERANCE);
        let report = multigrid.solve(&mut dirac, &b, &mut x, &options).unwrap();
        assert_eq!((report.solver, report.refreshes, report.setups), (Solver::Multigrid, 0, 0));
        assert!(report.residual <= TOLERANCE, "{report:?}");
        reports.extend(report.sources);
    }
    (multigrid.levels().iter().map(|it| it.to_array()).collect(), reports)
}

fn check(local: [usize; 4], grid: RankGrid, levels: &[[usize; 4]]) {
    let pair = Pair::new(local, grid, convention());
    let (found, reports) = solve(&pair.part);
    assert_eq!(found, levels);
    for source in &reports {
        assert_same_on_all_ranks(&[source.residual, source.iterations as f64]);
    }
    // A set-up is dear, so only one rank makes that of the whole lattice.
    if world().rank() == 0 {
        for (source, alone) in reports.iter().zip(solve(&pair.whole).1) {
            let difference = source.iterations.abs_diff(alone.iterations);
            assert!(difference <= 2, "{source:?} against {alone:?}");
        }
    }
}
