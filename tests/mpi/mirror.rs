//! One process as the first of many ranks: its results against its own sites unsplit, and the counts
//! of what it sends and waits for.

use twisted_clover::{
    Boundary, Convention, Dirac, GaugeField, Lattice, Multigrid, Operator, Parameters, Sites,
    SolveOptions, Solver, SpinorField,
    mpi::{Network, RankGrid, Traffic},
};
use twisted_clover_testkit::{device::device, fields::rough};

use crate::{
    launch::{on_ranks, world},
    pair::{PARAMETERS, grid},
};

const LOCAL: [usize; 4] = [4, 4, 4, 8];

fn periodic() -> Convention {
    Convention::default().with_boundary(Boundary::PERIODIC)
}

fn mirror(local: [usize; 4], grid: RankGrid) -> Lattice {
    let extents = std::array::from_fn(|d| local[d] * grid.ranks.to_array()[d]);
    Lattice::split(&device(), extents.into(), periodic(), world(), &grid).unwrap()
}

/// What `work` sends, and how often it waits for the device.
fn count<T>(lattice: &Lattice, work: impl FnOnce() -> T) -> (Traffic, u64, T) {
    let (traffic, waits) = (lattice.traffic(), lattice.device().waits());
    let outcome = work();
    (lattice.traffic() - traffic, lattice.device().waits() - waits, outcome)
}

#[test]
fn it_holds_one_period_of_a_repeated_lattice() {
    on_ranks(1, || {
        let unsplit = Lattice::with_convention(&device(), LOCAL.into(), periodic()).unwrap();
        let links = rough::<f64>(&unsplit).to_vec().unwrap();
        let source = SpinorField::<f64>::random(&unsplit, Sites::All, 2).unwrap().to_vec().unwrap();
        let results = |lattice: &Lattice| {
            let gauge = GaugeField::<f64>::import(lattice, &links).unwrap();
            let mut dirac = Dirac::new(&gauge, PARAMETERS).unwrap();
            let b = SpinorField::import(lattice, Sites::All, &source).unwrap();
            let mut x = b.zeros_like().unwrap();
            dirac.apply(Operator::Dirac, &b, &mut x).unwrap();
            let (image, norm_squared) = (x.to_vec().unwrap(), x.norm_squared().unwrap());
            let options = SolveOptions::new(1e-10).with_solver(Solver::Cg);
            (image, norm_squared, dirac.solve(&b, &mut x, &options).unwrap().iterations)
        };
        let (image, norm_squared, iterations) = results(&unsplit);
        let network = Network { bytes_per_second: 25e9, ranks_per_node: 4 };
        for (ranks, network) in [([1, 6, 6, 6], None), ([2, 4, 8, 8], Some(network))] {
            let lattice = mirror(LOCAL, grid(ranks).as_mirror(network));
            let found = results(&lattice);
            assert!(found.0 == image, "{ranks:?}");
            assert_eq!(found.1, ranks.iter().product::<usize>() as f64 * norm_squared);
            assert!(found.2.abs_diff(iterations) <= 1, "{} against {iterations}", found.2);
        }
    });
}

/// The CPU counts the waits that a GPU has under NCCL: those of the transport are not among them.
#[test]
fn an_iteration_of_cg_takes_four_exchanges_two_sums_and_an_eighth_of_a_wait() {
    on_ranks(1, || {
        let grid = grid([1, 6, 6, 6]).as_mirror(None);
        let extents = [4, 24, 24, 48].into();
        let cpu = twisted_clover::Device::cpu();
        let lattice = Lattice::split(&cpu, extents, periodic(), world(), &grid).unwrap();
        // So light a quark that no reliable update comes in the iterations that are compared.
        let gauge = GaugeField::import(&lattice, &hot_links(&cpu)).unwrap();
        let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.24, mu: 0.0, csw: 0.0 }).unwrap();
        let b = SpinorField::random(&lattice, Sites::All.batch(2), 2).unwrap();
        let mut x = b.zeros_like().unwrap();
        let mut solve = |iterations| {
            let options = SolveOptions::new(1e-10).with_solver(Solver::Cg);
            let solve = || dirac.solve(&b, &mut x, &options.with_max_iterations(iterations));
            let (traffic, waits, outcome) = count(&lattice, solve);
            assert_eq!(outcome.unwrap_err().unconverged().unwrap().0.iterations, iterations);
            (traffic, waits)
        };
        solve(24);
        let [(fewer, fewer_waits), (more, more_waits)] = [24, 32].map(solve);
        let Traffic { exchanges, messages, bytes, sums, gathers, handshakes } = more - fewer;
        assert_eq!([exchanges, messages, sums, gathers], [8 * 4, 8 * 4 * 6, 8 * 2, 0]);
        let face_sites = 2 * (64 + 64 + 32);
        assert_eq!(bytes, exchanges * 2 * face_sites * 28);
        assert_eq!([more_waits - fewer_waits, handshakes], [1, 1]);
    });
}

fn hot_links(device: &twisted_clover::Device) -> Vec<twisted_clover::Complex<f64>> {
    let unsplit = Lattice::new(device, LOCAL.into()).unwrap();
    GaugeField::<f64>::random(&unsplit, 1, 0.8).unwrap().to_vec().unwrap()
}

#[test]
fn a_gathered_level_makes_the_host_wait_no_more_than_on_one_rank() {
    on_ranks(1, || {
        let unsplit = Lattice::with_convention(&device(), LOCAL.into(), periodic()).unwrap();
        let links = rough::<f64>(&unsplit).to_vec().unwrap();
        let cpu = twisted_clover::Device::cpu();
        let grid = grid([1, 1, 1, 2]).as_mirror(None);
        let lattice =
            Lattice::split(&cpu, [4, 4, 4, 16].into(), periodic(), world(), &grid).unwrap();
        let gauge = GaugeField::import(&lattice, &links).unwrap();
        let mut dirac =
            Dirac::new(&gauge, Parameters { kappa: 0.16, mu: 0.002, csw: 1.0 }).unwrap();
        let mut multigrid = Multigrid::new(&mut dirac).unwrap();
        let b = SpinorField::random(&lattice, Sites::All, 2).unwrap();
        let mut x = b.zeros_like().unwrap();
        let report = multigrid.solve(&mut dirac, &b, &mut x, &SolveOptions::new(1e-10)).unwrap();
        assert!(report.solver == Solver::Multigrid && report.iterations < 20, "{report:?}");
        let mut solve = |iterations| {
            let options = SolveOptions::new(1e-10).with_max_iterations(iterations);
            let (traffic, waits, outcome) =
                count(&lattice, || multigrid.solve(&mut dirac, &b, &mut x, &options));
            assert_eq!(outcome.unwrap_err().unconverged().unwrap().0.iterations, iterations);
            (traffic, waits)
        };
        let [(fewer, fewer_waits), (more, more_waits)] = [2, 3].map(&mut solve);
        let Traffic { sums, gathers, handshakes, .. } = more - fewer;
        assert_eq!([sums, gathers, handshakes, more_waits - fewer_waits], [1, 1, 0, 1]);
    });
}
