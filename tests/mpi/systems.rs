//! The solves of an HMC on a split lattice against those on one rank.

use twisted_clover::{Convention, Error, Parity, Sites, SolveOptions, SpinorField, System};

use crate::{
    launch::{on_ranks, world},
    pair::{Pair, dirac, grid, phases},
};

const OPTIONS: SolveOptions = SolveOptions::new(1e-12);

fn pair() -> Pair {
    Pair::new([4, 2, 2, 4], grid([1, 1, 2, 1]), Convention::default().with_boundary(phases()))
}

#[test]
fn systems_shifts_and_the_spectrum() {
    on_ranks(2, || {
        let pair = pair();
        for (epsilon, rho) in [(None, 0.43), (Some(0.29), 0.0)] {
            let problem = |lattice: &_, shifts: usize| {
                let mut dirac = dirac::<f64>(lattice);
                dirac.set_epsilon(epsilon).unwrap();
                let b = SpinorField::random(lattice, Sites::Odd.batch(2), 2).unwrap();
                (dirac, b, SpinorField::zeros(lattice, Sites::Odd.batch(2 * shifts)).unwrap())
            };
            for system in
                [System::Schur { rho }, System::SchurAdjoint { rho }, System::Normal { rho }]
            {
                let solutions = pair.each(|lattice| {
                    let (mut dirac, b, mut x) = problem(lattice, 1);
                    dirac.solve_system(system, &b, &mut x, &OPTIONS).unwrap();
                    x
                });
                pair.assert_fields_match(&solutions, 1e-10, system);
            }
            let solutions = pair.each(|lattice| {
                let (mut dirac, b, mut x) = problem(lattice, 3);
                let report =
                    dirac.solve_shifted(rho, &[0.3, 0.001, 0.02], &b, &mut x, &OPTIONS).unwrap();
                assert!(
                    2 * report.sources.last().unwrap().iterations < report.iterations,
                    "{report:?}"
                );
                x
            });
            pair.assert_fields_match(&solutions, 1e-10, "shifts");

            let ends = pair.each(|lattice| {
                problem(lattice, 1).0.spectrum(Parity::Even, rho, &OPTIONS).unwrap()
            });
            pair.assert_sums_match(ends.map(|it| it.lowest), 1e-11, "the lowest eigenvalue");
        }
    });
}

#[test]
fn the_system_and_the_shifts_must_be_alike() {
    on_ranks(2, || {
        let lattice = pair().part;
        let mut dirac = dirac::<f64>(&lattice);
        let b = SpinorField::random(&lattice, Sites::Odd, 2).unwrap();
        let mut x = b.zeros_like().unwrap();
        let own = world().rank();
        let system = [System::Schur { rho: 0.0 }, System::Normal { rho: 0.0 }][own];
        let outcomes = [
            dirac.solve_system(system, &b, &mut x, &OPTIONS),
            dirac.solve_system(System::Schur { rho: own as f64 }, &b, &mut x, &OPTIONS),
            dirac.solve_shifted(0.0, &[-(own as f64)], &b, &mut x, &OPTIONS),
            dirac.solve_shifted(0.0, &[0.1][..own], &b, &mut x, &OPTIONS),
        ];
        assert!(
            outcomes.iter().all(|it| matches!(it, Err(Error::DiffersBetweenRanks(_)))),
            "{outcomes:?}"
        );
    });
}
